//! Buffers and sub-buffers, and what all memory objects have in common.

use cl_errata_case::case::{Expr, Slot};
use cl_errata_model::{Rows, Storage};
use cl_errata_spec::Layout;

use super::{
    builder::Builder,
    host_memory::Pointer,
    images::Image,
    objects::{Detail, Object},
};
use crate::notation::{Draft, Term, flags};

pub const READ_WRITE: &str = "CL_MEM_READ_WRITE";
pub const READ_ONLY: &str = "CL_MEM_READ_ONLY";
pub const WRITE_ONLY: &str = "CL_MEM_WRITE_ONLY";
const USE: &str = "CL_MEM_USE_HOST_PTR";
const COPY: &str = "CL_MEM_COPY_HOST_PTR";
const ALLOC: &str = "CL_MEM_ALLOC_HOST_PTR";
const SOURCES: [[&str; 2]; 7] = [[COPY, ""], [USE, ""], ["", ""], [ALLOC, ""], [ALLOC, COPY], [COPY, ""], [USE, ""]];
const HOST_ACCESSES: [&str; 3] = ["CL_MEM_HOST_READ_ONLY", "CL_MEM_HOST_WRITE_ONLY", "CL_MEM_HOST_NO_ACCESS"];
const PLAIN_SIZE: usize = 64;
const LARGE: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Memory {
    pub slot: Slot,
    pub storage: Storage,
    /// Its bytes in the storage.
    pub rows: Rows,
    pub image: Option<Image>,
    pub parent: Option<Slot>,
    /// In its parent.
    pub origin: usize,
    pub flags: Flags,
    /// What kernels may do with it, which it may have inherited.
    pub access: &'static str,
    /// Where it lies, if that is in the program's own memory.
    pub host: Option<Pointer>,
}

/// As they were given. One that is left out is empty.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub access: &'static str,
    host_access: &'static str,
    source: [&'static str; 2],
}

impl Term for Flags {
    fn expr(self) -> Expr {
        flags(&[self.access, self.host_access, self.source[0], self.source[1]])
    }
}

impl Flags {
    pub fn takes_host_memory(self) -> bool {
        self.source.iter().any(|flag| [USE, COPY].contains(flag))
    }
}

impl Memory {
    pub fn size(&self) -> usize {
        self.rows.bytes()
    }

    pub fn noun(&self) -> &'static str {
        match (self.image, self.parent) {
            (Some(_), _) => "an image",
            (None, Some(_)) => "a sub-buffer",
            (None, None) => "a buffer",
        }
    }

    pub fn is_sub_buffer(&self) -> bool {
        self.image.is_none() && self.parent.is_some()
    }

    /// Whether the two may be used at the same time, with one written.
    pub fn lies_apart_from(&self, other: &Self) -> bool {
        self.storage != other.storage
            || self.is_sub_buffer() && other.is_sub_buffer() && !self.rows.overlaps(&other.rows)
    }

    /// For any type that a kernel may use.
    pub fn is_aligned(&self) -> bool {
        self.host.is_none_or(|host| host.offset == self.rows.start)
    }

    pub fn allows(&self, access: &str) -> bool {
        [READ_WRITE, access].contains(&self.access)
    }
}

impl Object {
    pub fn buffer(&self) -> Option<Memory> {
        self.memory().filter(|memory| memory.image.is_none())
    }
}

impl Builder<'_> {
    /// `access` is what kernels must be able to do, if anything. What is made from another object has no source.
    pub fn some_flags(&mut self, access: &'static str, has_source: bool) -> Flags {
        let access = match access {
            "" => self.choose.pick("access flag", &["", READ_WRITE, READ_ONLY, WRITE_ONLY, "", READ_WRITE]),
            needed => self.choose.pick("access flag", &["", READ_WRITE, needed]),
        };
        let is_restricted = self.setting.device.is_at_least(1, 2) && self.choose.flag("host access", 10);
        let host_access = if is_restricted { self.choose.pick("which host access", &HOST_ACCESSES) } else { "" };
        Flags {
            access,
            host_access,
            source: if has_source { self.choose.pick("host memory flags", &SOURCES) } else { [""; 2] },
        }
    }

    pub fn some_size(&mut self, plain: usize) -> usize {
        if self.choose.flag("large", 600) {
            return LARGE + self.choose.detail("size beyond") * 45;
        }
        Some(self.choose.amount("size", 2100)).filter(|size| *size != 0).unwrap_or(plain)
    }

    pub fn any_buffer(&mut self) -> Option<Slot> {
        self.new_buffer(1, "")
    }

    pub fn new_buffer(&mut self, least: usize, access: &'static str) -> Option<Slot> {
        let (size, flags) = (self.some_size(PLAIN_SIZE).max(least), self.some_flags(access, true));
        let has_properties = self.setting.device.is_at_least(3, 0) && self.choose.flag("property list", 8);
        let draft = Draft::of(if has_properties { "clCreateBufferWithProperties" } else { "clCreateBuffer" });
        let unit = if access.is_empty() { 1 } else { 0 };
        let data = flags.takes_host_memory().then(|| self.host_block(size, unit, true));
        let draft = draft.with("context", self.held_context()?).with("flags", flags).with("size", size);
        let slot = self.create("buffer", draft.with("host_ptr", data))?;
        self.add_memory(slot, flags, None, data.map(|data| (data, Rows::span(self.address(data), size))))
    }

    pub fn some_buffer(&mut self, operand: &'static str, least: usize) -> Option<Memory> {
        let suits = |object: &Object| object.buffer().filter(|buffer| buffer.size() >= least);
        self.some_or_new(operand, suits, |builder| builder.new_buffer(least, ""))
    }

    pub fn new_sub_buffer(&mut self) -> Option<Slot> {
        let bits = self.setting.device.number("CL_DEVICE_MEM_BASE_ADDR_ALIGN");
        let alignment = Some(bits / 8).filter(|alignment| *alignment != 0)?;
        let suits = |object: &Object| object.buffer().filter(|it| it.parent.is_none() && it.size() > alignment);
        let parent = self.some_or_new("parent", suits, |builder| builder.new_buffer(3 * alignment, ""))?;
        let origin = alignment * self.choose.amount("origin", (parent.size() - 1) / alignment);
        let room = parent.size() - origin;
        let size = Some(self.choose.amount("size", room)).filter(|size| *size != 0).unwrap_or(room.min(PLAIN_SIZE));
        self.requires(origin > 0, format!("device.CL_DEVICE_MEM_BASE_ADDR_ALIGN <= {bits}"));
        self.choose.implied("sub-buffer", 1);
        let flags = self.some_flags("", false);
        let draft = Draft::of("clCreateSubBuffer").with("buffer", parent.slot).with("flags", flags);
        let draft = draft.with("buffer_create_type", "CL_BUFFER_CREATE_TYPE_REGION");
        let region = Expr::Struct(Layout::BufferRegion, vec![origin.expr(), size.expr()]);
        let slot = self.create("sub_buffer", draft.with("buffer_create_info", region))?;
        self.add_view(slot, flags, None, parent, origin)
    }

    /// `data` is the host memory that it was given, and where its bytes lie there.
    pub fn add_memory(
        &mut self,
        slot: Slot,
        flags: Flags,
        image: Option<Image>,
        data: Option<(Pointer, Rows)>,
    ) -> Option<Slot> {
        let (storage, rows) = self.model.extent_of(self.stage.get(slot))?;
        let given = data.map(|(_, rows)| self.contents.read(Storage::Addresses, rows));
        self.contents.add(storage, 0, given.unwrap_or_else(|| vec![None; rows.bytes()]));
        let (lent, copied) = data.map(|(pointer, _)| pointer).map_or((None, None), |pointer| match flags.source[0] {
            USE => (Some(pointer), None),
            _ => (None, Some(pointer)),
        });
        copied.into_iter().for_each(|pointer| self.perhaps_reuse_once_read(pointer));
        let access = if flags.access.is_empty() { READ_WRITE } else { flags.access };
        let memory = Memory { slot, storage, rows, image, parent: None, origin: 0, flags, access, host: lent };
        self.add(slot, Detail::Memory(memory));
        Some(slot)
    }

    pub fn add_view(
        &mut self,
        slot: Slot,
        flags: Flags,
        image: Option<Image>,
        of: Memory,
        origin: usize,
    ) -> Option<Slot> {
        let (storage, rows) = self.model.extent_of(self.stage.get(slot))?;
        let access = if flags.access.is_empty() { of.access } else { flags.access };
        let host = of.host.map(|host| Pointer { offset: host.offset + origin, ..host });
        let memory = Memory { slot, storage, rows, image, parent: Some(of.slot), origin, flags, access, host };
        self.add(slot, Detail::Memory(memory));
        Some(slot)
    }

    /// An offset and a length within `size`, in whole units. The simplest is all of it.
    pub fn some_span(&mut self, axis: usize, size: usize, unit: usize) -> Option<(usize, usize)> {
        let last = (size / unit).checked_sub(1)?;
        let skipped = self.choose.amount(("offset", axis), last);
        let length = last + 1 - skipped - self.choose.amount(("short of the end", axis), last - skipped);
        Some((skipped * unit, length * unit))
    }
}
