//! Reads, writes, copies, fills and migrations of memory objects.

use cl_errata_case::case::{Expr, ValueType};
use cl_errata_model::{Storage, Touch};
use itertools::Itertools;

use super::{
    buffers::Memory, builder::Builder, contents::Byte, formats::Format, host_memory::Pointer, images::Image,
    objects::Object,
};
use crate::{
    notation::{Draft, flags},
    program::Part,
};

/// A command that moves or fills bytes, but for its queue and events.
#[derive(Clone)]
pub struct Transfer {
    pub draft: Draft,
    pub operands: Vec<Memory>,
    /// What a fill repeats, and the variable that holds its pattern, if that is to be overwritten.
    pub fill: Option<(Vec<Byte>, Option<Pointer>)>,
    pub reads_from: Option<Pointer>,
    /// With what it shows.
    pub writes_to: Option<(Pointer, &'static str)>,
}

impl Transfer {
    pub fn of(draft: Draft, operands: &[Memory]) -> Self {
        Self { draft, operands: operands.to_vec(), fill: None, reads_from: None, writes_to: None }
    }
}

/// Where a rectangle lies in a buffer or in host memory.
struct Frame {
    origin: [usize; 3],
    /// Each is 0 if it is left to the driver.
    pitches: [usize; 2],
    /// Up to the end of its last slice.
    bytes: usize,
}

pub type Proposal = fn(&mut Builder) -> Option<Transfer>;

/// Those between memory objects, which a command buffer can hold too.
pub const OF_BUFFERS: [Proposal; 3] = [|it| it.copy_buffer(), |it| it.fill_buffer(), |it| it.copy_rectangle()];
pub const OF_IMAGES: [Proposal; 4] =
    [|it| it.copy_image(), |it| it.fill_image(), |it| it.copy_pixels(false), |it| it.copy_pixels(true)];

impl Builder<'_> {
    pub fn move_buffer(&mut self) -> Option<()> {
        let transfer = match self.choose.function(&[0, 1, 2, 3, 4, 5, 6]) {
            way @ (0 | 1) => self.some_buffer("buffer", 1).and_then(|buffer| self.exchange(buffer, way == 1)),
            way @ (2 | 3) => self.exchange_rectangle(way == 3),
            way => OF_BUFFERS[way - 4](self),
        };
        self.transfer(transfer?)
    }

    pub fn move_image(&mut self) -> Option<()> {
        let transfer = match self.choose.function(&[0, 1, 2, 3, 4, 5]) {
            way @ (0 | 1) => self.some_image("image").and_then(|(image, _)| self.exchange(image, way == 1)),
            way => OF_IMAGES[way - 2](self),
        };
        self.transfer(transfer?)
    }

    /// Reads all of a memory object or an allocation, in the plainest way.
    pub fn verify(&mut self) -> Option<()> {
        let slot = self.some("object", |it| (it.memory().is_some() || it.allocation().is_some()).then_some(it.slot))?;
        let dice = self.choose.dice.take();
        let (memory, allocation) = (self.object(slot).memory(), self.object(slot).allocation());
        let transfer =
            memory.map(|it| self.exchange(it, false)).or_else(|| allocation.map(|it| self.read_allocation(it)));
        let done = transfer.flatten().and_then(|it| self.playing(Part::Observes, |builder| builder.transfer(it)));
        self.choose.dice = dice;
        done
    }

    pub fn transfer(&mut self, transfer: Transfer) -> Option<()> {
        let touches = self.enqueue(transfer.draft.clone(), &transfer.operands)?.touches;
        self.apply(&transfer, &touches);
        self.take_back_host_memory(&transfer);
        self.perhaps_release_at_once(&transfer.operands)
    }

    pub fn take_back_host_memory(&mut self, transfer: &Transfer) {
        if let Some((_, Some(pattern))) = transfer.fill {
            let whole = self.whole_block(pattern.block);
            self.overwrite(Expr::Variable(pattern.block), whole.storage, whole.rows);
        }
        transfer.reads_from.into_iter().for_each(|data| self.perhaps_reuse_once_read(data));
        transfer.writes_to.into_iter().for_each(|(seen, shows)| self.check_once_written(seen, shows));
    }

    /// The model says which bytes are read and which are written, and in the same order.
    pub fn apply(&mut self, transfer: &Transfer, touches: &[Touch]) {
        let read = touches.iter().find(|touch| !touch.writes).map(|it| self.contents.read(it.storage, it.rows));
        let mut bytes = transfer.fill.clone().map(|fill| fill.0).or(read).expect("a transfer fills or reads");
        transfer
            .operands
            .iter()
            .filter_map(|it| it.image)
            .for_each(|image| image.format.forget_unused_bits(&mut bytes));
        let written = touches.iter().find(|touch| touch.writes).expect("a transfer writes");
        self.contents.write(written.storage, written.rows, &bytes);
    }

    fn with_host(&mut self, draft: Draft, memory: Memory, length: usize, writes: bool) -> Transfer {
        let host = self.host_block(length, memory.image.map_or(1, |image| image.format.pixel), writes);
        let (reads_from, writes_to) = (writes.then_some(host), (!writes).then_some((host, memory.noun())));
        Transfer { reads_from, writes_to, ..Transfer::of(draft.at(1, memory.slot).with("ptr", host), &[memory]) }
    }

    /// Reads or writes part of a buffer or an image.
    fn exchange(&mut self, memory: Memory, writes: bool) -> Option<Transfer> {
        let (draft, length) = if let Some(image) = memory.image {
            let (origin, region) = self.some_box(image.size);
            let pitches = self.some_pitches(image, region, false);
            let (draft, rows) = (
                Draft::of(if writes { "clEnqueueWriteImage" } else { "clEnqueueReadImage" }),
                image.rows(region, pitches),
            );
            let draft = draft.with("origin", origin).with("region", region).at(5, pitches[0]).at(6, pitches[1]);
            (draft, rows.slice_pitch * rows.depth)
        } else {
            let (offset, size) = self.some_span(0, memory.size(), 1)?;
            let draft = Draft::of(if writes { "clEnqueueWriteBuffer" } else { "clEnqueueReadBuffer" });
            (draft.with("offset", offset).with("size", size), size)
        };
        Some(self.with_host(draft, memory, length, writes))
    }

    fn some_rectangle(&mut self, room: usize) -> [usize; 3] {
        let (height, depth) = (self.choose.pick("height", &[2, 1, 3, 4]), self.choose.pick("depth", &[1, 2, 3]));
        let widest = (room / (2 * height * depth)).max(1);
        let width = Some(self.choose.amount("width", widest)).filter(|width| *width != 0).unwrap_or(widest.min(4));
        [width, height, depth]
    }

    /// With no gaps, if those chosen do not fit.
    fn some_frame(&mut self, side: usize, [width, height, depth]: [usize; 3], room: usize) -> Option<Frame> {
        let gaps = [self.choose.amount(("row pitch", side), 9), self.choose.amount(("slice pitch", side), 2)];
        let [x, y] = [0, 1].map(|axis| self.choose.amount((["first column", "first row"][axis], side), gaps[axis]));
        let (row, z) = (width + gaps[0], self.choose.amount(("first slice", side), 2));
        let slice = row * (height + gaps[1]);
        let pitches = [if gaps[0] > 0 { row } else { 0 }, if gaps[1] > 0 { slice } else { 0 }];
        let tight = Frame { origin: [0; 3], pitches: [0, 0], bytes: width * height * depth };
        [Frame { origin: [x, y, z], pitches, bytes: slice * (z + depth) }, tight]
            .into_iter()
            .find(|it| it.bytes <= room)
    }

    fn exchange_rectangle(&mut self, writes: bool) -> Option<Transfer> {
        let buffer = self.some_buffer("buffer", 24)?;
        let region = self.some_rectangle(buffer.size());
        let (own, host) = (self.some_frame(0, region, buffer.size())?, self.some_frame(1, region, usize::MAX)?);
        let draft = Draft::of(if writes { "clEnqueueWriteBufferRect" } else { "clEnqueueReadBufferRect" });
        Some(self.with_host(framed(draft, region, [&own, &host]), buffer, host.bytes, writes))
    }

    /// The destination of a copy: the source itself, or an object that shares no bytes with it.
    fn other_buffer(&mut self, source: Memory, least: usize) -> Option<Memory> {
        if source.image.is_none() && self.choose.flag("within one object", 5) {
            return Some(source);
        }
        let suits = |object: &Object| object.buffer().filter(|it| it.size() >= least && it.lies_apart_from(&source));
        self.some_or_new("other buffer", suits, |builder| builder.new_buffer(least, ""))
    }

    fn copy_buffer(&mut self) -> Option<Transfer> {
        let from = self.some_buffer("buffer", 2)?;
        let to = self.other_buffer(from, 1)?;
        let room = if from.slot == to.slot { from.size() / 2 } else { from.size() };
        let (offset, size) = self.some_span(0, room, 1)?;
        let size = size.min(to.size());
        let mut offsets = [offset, self.choose.amount(("offset", 1), to.size() - size)];
        if from.slot == to.slot {
            offsets[1] = offsets[1].max(offset + size);
            offsets.rotate_left(self.choose.flag("backwards", 2).into());
        }
        let draft = Draft::of("clEnqueueCopyBuffer").with("src_buffer", from.slot).with("dst_buffer", to.slot);
        let draft = draft.with("src_offset", offsets[0]).with("dst_offset", offsets[1]).with("size", size);
        Some(Transfer::of(draft, &[from, to]))
    }

    fn copy_rectangle(&mut self) -> Option<Transfer> {
        let from = self.some_buffer("buffer", 24)?;
        let to = self.other_buffer(from, 24)?;
        let region = self.some_rectangle(from.size().min(to.size()));
        let source = self.some_frame(0, region, from.size())?;
        let target = match (from.slot == to.slot, source.origin) {
            (true, [x, y, z]) if 2 * source.bytes <= to.size() => Frame { origin: [x, y, z + region[2]], ..source },
            (true, _) => return None,
            (false, _) => self.some_frame(1, region, to.size())?,
        };
        let draft = Draft::of("clEnqueueCopyBufferRect").with("src_buffer", from.slot).with("dst_buffer", to.slot);
        Some(Transfer::of(framed(draft, region, [&source, &target]), &[from, to]))
    }

    /// Gives `draft` a pattern of this many bytes.
    pub fn filled(&mut self, draft: Draft, unit: usize, operands: &[Memory]) -> Transfer {
        let (pattern, bytes) = self.new_pattern(unit);
        self.filled_from(draft.with("pattern_size", unit), "pattern", (pattern, unit, bytes), operands)
    }

    /// The value, its length, and the bytes that it stands for.
    fn filled_from(
        &mut self,
        draft: Draft,
        parameter: &str,
        value: (Expr, usize, Vec<Byte>),
        operands: &[Memory],
    ) -> Transfer {
        let (mut value, length, bytes) = value;
        let reused = self.choose.flag("pattern reused", 4).then(|| {
            let block = self.bind("filling", ValueType::Pointer, std::mem::replace(&mut value, Expr::Null));
            let address = self.stage.new_address();
            self.stage.set(block, address);
            self.contents.add(Storage::Addresses, address, vec![None; length]);
            value = Expr::Variable(block);
            Pointer { block, offset: 0 }
        });
        Transfer { fill: Some((bytes, reused)), ..Transfer::of(draft.with(parameter, value), operands) }
    }

    pub fn some_unit(&mut self, room: usize) -> usize {
        self.choose.pick("pattern size", &[4, 1, 2, 8, 16, 32, 64, 128]).min(1 << room.ilog2())
    }

    fn fill_buffer(&mut self) -> Option<Transfer> {
        let buffer = self.some_buffer("buffer", 1)?;
        let unit = self.some_unit(buffer.size());
        let (offset, size) = self.some_span(0, buffer.size(), unit)?;
        let draft =
            Draft::of("clEnqueueFillBuffer").with("buffer", buffer.slot).with("offset", offset).with("size", size);
        Some(self.filled(draft, unit, &[buffer]))
    }

    fn fill_image(&mut self) -> Option<Transfer> {
        let (memory, image) = self.some_image("image")?;
        let ((origin, region), (colour, pixel)) =
            (self.some_box(image.size), image.format.colour(self.choose.detail("colour")));
        let draft =
            Draft::of("clEnqueueFillImage").with("image", memory.slot).with("origin", origin).with("region", region);
        Some(self.filled_from(draft, "fill_color", (colour, 16, pixel), &[memory]))
    }

    fn copy_image(&mut self) -> Option<Transfer> {
        let (from, source) = self.some_image("image")?;
        let is_alike = |format: Format| format.names() == source.format.names();
        let suits =
            |object: &Object| object.image().filter(|(it, image)| is_alike(image.format) && it.lies_apart_from(&from));
        let (to, target): (Memory, Image) = match self.choose.flag("within one object", 5) {
            true => (from, source),
            false => self.some_or_new("other image", suits, |builder| builder.new_image(None, &is_alike, ""))?,
        };
        // Between types, only the axes that mean the same in both may be longer than 1.
        let shared = if source.kind == target.kind {
            3
        } else {
            1 + usize::from(source.kind.has_rows() && target.kind.has_rows())
        };
        let (origin, region) = self.some_box(source.size);
        let region = [0, 1, 2].map(|axis| if axis < shared { region[axis].min(target.size[axis]) } else { 1 });
        let place = [0, 1, 2].map(|axis| self.choose.amount(("destination", axis), target.size[axis] - region[axis]));
        let draft = Draft::of("clEnqueueCopyImage").with("src_image", from.slot).with("dst_image", to.slot);
        Some(Transfer::of(
            draft.with("src_origin", origin).with("dst_origin", place).with("region", region),
            &[from, to],
        ))
    }

    /// Between an image and a buffer.
    fn copy_pixels(&mut self, is_to_image: bool) -> Option<Transfer> {
        let (memory, image) = self.some_image("image")?;
        let (origin, region) = self.some_box(image.size);
        let length = image.rows(region, [0, 0]).bytes();
        let buffer = self.other_buffer(memory, length)?;
        let offset = self.choose.amount("buffer offset", buffer.size() - length);
        let draft = match is_to_image {
            true => Draft::of("clEnqueueCopyBufferToImage")
                .at(1, buffer.slot)
                .at(2, memory.slot)
                .with("src_offset", offset)
                .with("dst_origin", origin),
            false => Draft::of("clEnqueueCopyImageToBuffer")
                .at(1, memory.slot)
                .at(2, buffer.slot)
                .with("dst_offset", offset)
                .with("src_origin", origin),
        };
        Some(Transfer::of(draft.with("region", region), &[memory, buffer]))
    }

    pub fn migration_flags(&mut self) -> (Expr, bool) {
        let to_host = if self.choose.flag("to the host", 2) { "CL_MIGRATE_MEM_OBJECT_HOST" } else { "" };
        let discards = self.choose.flag("contents undefined", 6);
        (flags(&[to_host, if discards { "CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED" } else { "" }]), discards)
    }

    pub fn migrate(&mut self) -> Option<()> {
        let first = self.some_or_new("object", Object::memory, Self::any_buffer)?;
        let is_other = |object: &Object| object.memory().filter(|other| other.lies_apart_from(&first));
        let second = self.choose.flag("two objects", 3).then(|| self.some("other object", is_other)).flatten();
        let (objects, (flags, discards)) = ([first].into_iter().chain(second).collect_vec(), self.migration_flags());
        let draft = Draft::of("clEnqueueMigrateMemObjects").listing("mem_objects", objects.iter().map(|it| it.slot));
        let touches = self.enqueue(draft.with("flags", flags), &objects)?.touches;
        for (memory, Touch { storage, rows, .. }) in objects.iter().zip(touches).filter(|_| discards) {
            // The text does not say how much of a buffer goes with an image that lies in it.
            let lost = if memory.image.is_some() { self.contents.whole(storage, rows) } else { rows };
            self.contents.write(storage, lost, &[None]);
        }
        Some(())
    }
}

/// The two origins and the four pitches of a rectangle's transfer are its parameters 3 and 4, and 6 to 9.
fn framed(draft: Draft, region: [usize; 3], frames: [&Frame; 2]) -> Draft {
    frames.into_iter().enumerate().fold(draft.with("region", region), |draft, (side, frame)| {
        draft.at(3 + side, frame.origin).at(6 + 2 * side, frame.pitches[0]).at(7 + 2 * side, frame.pitches[1])
    })
}
