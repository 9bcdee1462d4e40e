//! Mapping memory objects and SVM, and what the host does with a mapping once it may.

use cl_errata_case::case::{BinaryOp, Expr, Slot, ValueType};
use cl_errata_model::{CommandId, Rows, Storage, Touch};
use cl_errata_spec::{Effect, Function, Type};
use itertools::Itertools;

use super::{buffers::Memory, builder::Builder, objects::Object, shared_memory::Allocation};
use crate::{
    notation::{Draft, Term, binary, equal, flags, plus},
    program::Promise,
};

const INVALIDATE: &str = "CL_MAP_WRITE_INVALIDATE_REGION";
const WAYS: [[&str; 2]; 5] =
    [["CL_MAP_READ", ""], ["CL_MAP_WRITE", ""], ["CL_MAP_READ", "CL_MAP_WRITE"], [INVALIDATE, ""], ["CL_MAP_READ", ""]];
/// The host looks at no more of a mapping's rows.
const MOST_ROWS: usize = 6;
/// Where the model is told that a memory object is mapped, times its handle.
const MAPPED: usize = 1 << 48;

#[derive(Clone)]
pub struct Mapping {
    /// `None` for SVM.
    pub memory: Option<Memory>,
    pointer: Expr,
    /// The variables that hold an image's pitches.
    pitches: [Option<Slot>; 2],
    touch: Touch,
    command: CommandId,
    /// The host has yet to look at what it shows.
    is_unvisited: bool,
    host_writes: bool,
}

impl Builder<'_> {
    pub fn map(&mut self) -> Option<()> {
        let memory = self.some_or_new("object", Object::memory, Self::any_buffer)?;
        let (mut pitches, way) = ([None; 2], self.choose.pick("map flags", &WAYS));
        let mut draft = if let Some(image) = memory.image {
            let (origin, region) = self.some_box(image.size);
            let mut draft = Draft::of("clEnqueueMapImage").with("origin", origin).with("region", region);
            let count = 1 + usize::from(image.kind.has_slices() || self.choose.flag("slice pitch asked", 3));
            for (axis, name) in ["row_pitch", "slice_pitch"].into_iter().enumerate().take(count) {
                let pitch = *pitches[axis].insert(self.variable(name, ValueType::Integer));
                draft = draft.writing(&format!("image_{name}"), pitch, Type::Size);
            }
            draft
        } else {
            let (offset, size) = self.some_span(0, memory.size(), 1)?;
            Draft::of("clEnqueueMapBuffer").with("offset", offset).with("size", size)
        };
        let (function, pointer) = (draft.0.function, self.variable("mapped", ValueType::Pointer));
        draft.0.result = Some(pointer);
        let draft = draft.at(1, memory.slot).with("map_flags", flags(&way));
        // As on most drivers, two mappings that start at one byte get one pointer.
        let start = self.probe(&draft, |call| call.touches()).first()?.rows.start;
        let mapped = self.enqueue_giving(draft, &[memory], MAPPED + (self.stage.get(memory.slot) << 28) + start)?;
        if let Some(host) = memory.host.filter(|_| memory.image.is_none()) {
            let expected = plus(host.block, host.offset + start - memory.rows.start);
            let fault = "a mapping does not lie in its buffer's host memory".to_owned();
            self.promise(
                Promise { function, guarantee: "mapping-uses-host-ptr", fault },
                "the mapping lies in the buffer's host memory",
                equal(pointer, expected),
            );
        }
        self.add_mapping(Some(memory), pointer.expr(), pitches, way, (mapped.command, mapped.touches.first()?.clone()));
        Some(())
    }

    pub fn map_allocation(&mut self, allocation: Allocation) -> Option<()> {
        let ((offset, size), way) = (self.some_span(0, allocation.size, 1)?, self.choose.pick("map flags", &WAYS));
        let pointer = plus(allocation.slot, offset);
        let draft = Draft::of("clEnqueueSVMMap").with("flags", flags(&way)).with("svm_ptr", pointer.clone());
        let mapped = self.enqueue(draft.with("size", size), &[])?;
        self.add_mapping(None, pointer, [None; 2], way, (mapped.command, mapped.touches.first()?.clone()));
        Some(())
    }

    fn add_mapping(
        &mut self,
        memory: Option<Memory>,
        pointer: Expr,
        pitches: [Option<Slot>; 2],
        way: [&str; 2],
        (command, touch): (CommandId, Touch),
    ) {
        if way[0] == INVALIDATE {
            self.contents.write(touch.storage, touch.rows, &[None]);
        }
        let host_writes = touch.writes && !self.choose.flag("nothing written", 5);
        self.state.mappings.push(Mapping { memory, pointer, pitches, touch, command, is_unvisited: true, host_writes });
    }

    pub fn visit_mappings(&mut self) {
        for at in 0..self.state.mappings.len() {
            let mapping = &mut self.state.mappings[at];
            if mapping.is_unvisited && self.model.has_ended(mapping.command) {
                mapping.is_unvisited = false;
                self.visit(&self.state.mappings[at].clone());
            }
        }
    }

    fn visit(&mut self, Mapping { memory, pointer, pitches, touch, host_writes, .. }: &Mapping) {
        let Touch { storage, rows, .. } = *touch;
        let located = |(number, row): (usize, std::ops::Range<usize>)| {
            let steps =
                [number % rows.height, number / rows.height].into_iter().zip(*pitches).filter(|(count, _)| *count > 0);
            let pointer = steps.fold(pointer.clone(), |pointer, (count, pitch)| {
                binary(
                    pointer,
                    BinaryOp::Add,
                    if count == 1 { pitch.expr() } else { binary(count, BinaryOp::Multiply, pitch) },
                )
            });
            (pointer, Rows::span(row.start, row.len()))
        };
        let chosen = rows
            .ranges()
            .enumerate()
            .step_by((rows.height * rows.depth).div_ceil(MOST_ROWS))
            .map(located)
            .collect_vec();
        let format = memory.and_then(|memory| memory.image).map(|image| image.format);
        let required = |(pointer, row): &(Expr, Rows)| {
            let mut bytes = self.contents.read(storage, *row);
            format.inspect(|format| format.forget_unused_bits(&mut bytes));
            (pointer.clone(), bytes)
        };
        self.check_bytes("a mapping", &chosen.iter().map(required).collect_vec());
        for (pointer, row) in chosen.into_iter().filter(|_| *host_writes) {
            self.overwrite(pointer, storage, row);
            let mut bytes = self.contents.read(storage, row);
            format.inspect(|format| format.forget_unused_bits(&mut bytes));
            self.contents.write(storage, row, &bytes);
        }
    }

    pub fn any_unmap(&mut self) -> Option<()> {
        let count = Some(self.state.mappings.len()).filter(|count| *count > 0)?;
        let at = self.choose.detail("mapping") % count;
        self.state.mappings[at].memory.inspect(|memory| self.uses("object", memory.slot));
        self.unmap(at)
    }

    fn unmap(&mut self, at: usize) -> Option<()> {
        let Mapping { memory, pointer, .. } = self.state.mappings[at].clone();
        let draft = match memory {
            Some(memory) => {
                Draft::of("clEnqueueUnmapMemObject").with("memobj", memory.slot).with("mapped_ptr", pointer)
            }
            None => Draft::of("clEnqueueSVMUnmap").with("svm_ptr", pointer),
        };
        self.enqueue(draft, memory.as_slice())?;
        let ended = self.state.mappings.remove(at);
        self.state.closed_maps.push((ended.touch.storage, ended.command));
        // Which of the mappings at one pointer has ended is the driver's choice.
        let is_twin = |other: &&mut Mapping| {
            (other.touch.storage, other.touch.rows.start) == (ended.touch.storage, ended.touch.rows.start)
        };
        self.state.mappings.iter_mut().filter(is_twin).for_each(|twin| twin.is_unvisited = false);
        Some(())
    }

    /// If a known defect is in the way, it tries again once nothing is pending.
    pub fn end_mappings(&mut self, is_meant: impl Fn(&Self, &Mapping) -> bool) -> Option<()> {
        while let Some(at) = self.state.mappings.iter().position(|mapping| is_meant(self, mapping)) {
            let dice = self.choose.dice.take();
            let done = self
                .serving(|builder| builder.unmap(at).or_else(|| builder.await_all().and_then(|()| builder.unmap(at))));
            self.choose.dice = dice;
            done?;
        }
        Some(())
    }

    /// While any part of an allocation is mapped, commands may only read it, and not even that if the host may write.
    pub fn end_mappings_in_the_way(&mut self, function: Function, touches: &[Touch]) -> Option<()> {
        let is_in_the_way = |builder: &Self, Mapping { touch: mapped, .. }: &Mapping| {
            let mut same = touches.iter().filter(|touch| touch.storage == mapped.storage);
            same.any(|touch| match (function.does(Effect::Maps), touch.storage) {
                (true, Storage::Object(_)) => (touch.writes || mapped.writes) && touch.rows.overlaps(&mapped.rows),
                (maps, _) => {
                    (maps || touch.writes || mapped.writes)
                        && builder.contents.whole(touch.storage, touch.rows).overlaps(&mapped.rows)
                }
            })
        };
        if !function.does(Effect::Unmaps) {
            self.end_mappings(is_in_the_way)?;
        }
        // The text leaves open what a map finds behind one that was unmapped before it had run.
        let is_mapped_again = |(storage, _): &&(Storage, CommandId)| touches.iter().any(|it| it.storage == *storage);
        let earlier = self.state.closed_maps.iter().filter(is_mapped_again).filter(|_| function.does(Effect::Maps));
        earlier.map(|(_, command)| *command).collect_vec().into_iter().try_for_each(|map| self.await_command(map))
    }
}
