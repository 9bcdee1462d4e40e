//! Which bytes a command reads and writes, by its parameters' roles.

use std::{ptr, sync::Arc};

use cl_errata_spec::{Effect::*, Handle, Kind, Role, Type};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{
    call::Call,
    condition::Declared,
    objects::{Description, Kernel, Memory, Object, lock},
    rows::Rows,
    settings::Setting,
    shape::Extents,
    shape::Name,
    state::Model,
    store::{Sort, Store},
};

const MAP_FOR_WRITING: usize = cl!(CL_MAP_WRITE) | cl!(CL_MAP_WRITE_INVALIDATE_REGION);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Storage {
    /// A memory object that is made from no other, by a serial number. An image is laid out with no gaps.
    Object(u64),
    /// Host memory, SVM and USM.
    Addresses,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    pub storage: Storage,
    pub rows: Rows,
    pub writes: bool,
    /// False if a kernel's code decides which of these bytes are used.
    pub is_certain: bool,
    /// The position of the function's parameter, or for a launch the index of the kernel's argument. It is
    /// `usize::MAX` for an allocation that the kernel was only told of.
    pub parameter: usize,
}

impl Touch {
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && self.storage == other.storage && self.rows.overlaps(&other.rows)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Manner {
    /// A fill is one too.
    Transfer,
    /// Of a kernel. An object's flags can make it write-only too.
    Argument {
        /// `None` if the driver does not tell.
        is_declared_read_only: Option<bool>,
        is_write_only: bool,
    },
    /// A kernel may reach it through a pointer that is no argument.
    Indirect,
    Map,
    Unmap,
    Migration,
    Free,
    /// It is handed to a native kernel, or to or from another API.
    Other,
}

/// A touch, with what the checks need to judge it and to tell of it.
#[derive(Clone)]
pub struct Use {
    pub touch: Touch,
    pub manner: Manner,
    /// All of the object or allocation that the command names.
    pub whole: Rows,
    /// `None` for the program's own memory.
    pub store: Option<Arc<Store>>,
    /// Of the kernel whose argument it is.
    pub kernel: Option<Arc<Description>>,
}

pub type Uses = SmallVec<[Use; 2]>;

impl Use {
    /// Whether qualifiers or flags tell in which direction a kernel uses its argument.
    pub fn is_settled(&self) -> bool {
        matches!(self.manner, Manner::Argument { is_write_only, .. } if is_write_only || !self.touch.writes)
    }

    /// Whether whatever conflicts with the other conflicts as surely with this one.
    pub fn stands_for(&self, other: &Self) -> bool {
        let sureness = |used: &Self| match used.manner {
            Manner::Migration | Manner::Indirect => 0,
            Manner::Map | Manner::Unmap if !used.needs_mapping() => 0,
            Manner::Argument { .. } | Manner::Other => 1 + u8::from(used.is_settled()),
            _ => 3,
        };
        let (own, others) = (&self.touch, &other.touch);
        own.writes >= others.writes && own.rows.covers(&others.rows) && sureness(self) >= sureness(other)
    }

    /// Then a kernel can tell the host, or another kernel, how far it has come.
    pub fn may_use_atomics(&self) -> bool {
        matches!(self.manner, Manner::Argument { .. } | Manner::Indirect)
            && self.store.as_ref().is_some_and(|it| it.has_atomics)
    }

    pub fn needs_mapping(&self) -> bool {
        self.store.as_ref().is_some_and(|store| matches!(store.sort, Sort::Buffer | Sort::Image | Sort::CoarseSvm))
    }

    /// Whether it is a transfer's side in memory that the host can read.
    pub fn is_on_host(&self) -> bool {
        let is_readable = self.store.as_ref().is_none_or(|store| matches!(store.sort, Sort::FineSvm | Sort::HostUsm));
        self.manner == Manner::Transfer && is_readable
    }
}

/// All of an object or an allocation.
struct Operand(Storage, Rows, Option<Arc<Store>>);

impl Operand {
    fn of(object: &Object) -> Option<Self> {
        let memory = object.memory()?;
        memory.bytes.map(|(storage, whole)| Self(storage, whole, Some(memory.store.clone())))
    }

    fn at(model: &Model, address: usize) -> Option<Self> {
        model.allocation_at(address).map(|(whole, store)| Self(Storage::Addresses, whole, Some(store)))
    }

    fn used(self, part: Option<Rows>, manner: Manner, writes: bool, parameter: usize) -> Use {
        let (Self(storage, whole, store), is_certain) =
            (self, !matches!(manner, Manner::Argument { .. } | Manner::Indirect | Manner::Other));
        let touch = Touch { storage, rows: part.unwrap_or(whole), writes, is_certain, parameter };
        Use { touch, manner, whole, store, kernel: None }
    }
}

impl Model<'_> {
    /// All of a buffer or an image.
    pub fn extent_of(&self, handle: usize) -> Option<(Storage, Rows)> {
        self.live(handle)?.memory()?.bytes
    }

    /// The SVM or USM allocation that holds this address.
    pub(crate) fn allocation_at(&self, address: usize) -> Option<(Rows, Arc<Store>)> {
        let allocations = lock(&self.svm);
        let (start, store) = allocations.range(..=address).next_back()?;
        (address - start < store.size).then(|| (Rows::span(*start, store.size), store.clone()))
    }
}

impl Call<'_> {
    /// Of a command that is enqueued or recorded, or of a free. Ask before [`Call::begin`].
    ///
    /// A migration and a free count as writes. Memory whose layout is unknown, such as a mipmap's, is left out.
    pub fn touches(&self) -> Vec<Touch> {
        self.uses().into_iter().map(|used| used.touch).collect()
    }

    #[inline]
    pub(crate) fn uses(&self) -> Uses {
        let (mut uses, does) = (Uses::new(), |effect| self.function.does(effect));
        if does(Launches) {
            self.kernel().inspect(|kernel| self.add_arguments(kernel, &mut uses));
        } else if does(Enqueues) || does(Records) || does(Frees) {
            self.shape.operands.for_each(|position| _ = self.add_operand(position, &mut uses));
        }
        uses
    }

    fn add_operand(&self, position: usize, uses: &mut Uses) -> Option<()> {
        let (parameter, word) = (&self.function.parameters[position], self.word(position));
        let does = |effect| self.function.does(effect);
        let is_object = matches!(parameter.kind, Kind::Value(Type::Handle(Handle::Mem)));
        let is_address = matches!(parameter.kind, Kind::Memory) && parameter.role == Some(Role::Extent);
        let operand = || match is_object {
            true => Operand::of(self.object(position)?),
            false => Operand::at(self.model, word).or(Some(Operand(Storage::Addresses, Rows::span(word, 0), None))),
        };
        let part = |manner, writes| Some(operand()?.used(Some(self.part(position)?), manner, writes, position));
        let whole = |operand: Operand| {
            let manners = [(Frees, Manner::Free), (Migrates, Manner::Migration)];
            let manner = manners.into_iter().find(|(effect, _)| does(*effect)).map_or(Manner::Other, |it| it.1);
            operand.used(None, manner, true, position)
        };
        match (parameter.kind, parameter.role) {
            (_, Some(role @ (Role::Read | Role::Written))) => uses.push(part(Manner::Transfer, role == Role::Written)?),
            _ if does(Maps) && (is_object || is_address) => {
                let flags = self.named(Name::MapFlags).or_else(|| self.named(Name::Flags))?;
                uses.push(part(Manner::Map, flags & MAP_FOR_WRITING != 0)?);
            }
            _ if does(Unmaps) && position == 1 => {
                let mapped = self.with_mapping(|mappings, at| Some(mappings[at].map.as_ref()?.touch.clone()))??;
                uses.push(operand()?.used(Some(mapped.rows), Manner::Unmap, mapped.writes, position));
            }
            _ if does(Frees) && is_address => uses.push(whole(Operand::at(self.model, word)?)),
            _ if does(Migrates) && is_address => uses.push(part(Manner::Migration, true)?),
            (Kind::List(Type::Handle(Handle::Mem)), _) => {
                uses.extend(self.list_at(position)?.filter_map(|handle| self.with(handle, Operand::of)).map(whole));
            }
            (Kind::List(Type::Pointer), Some(Role::Extent)) => {
                uses.extend(self.list_at(position)?.filter_map(|at| Operand::at(self.model, at)).map(whole));
            }
            (Kind::Value(Type::Handle(Handle::Declared(_))), _) if does(Enqueues) => {
                uses.extend(lock(self.object(position)?.recording()?).iter().cloned());
            }
            _ => {}
        }
        Some(())
    }

    /// The bytes of an operand that the extents name.
    fn part(&self, position: usize) -> Option<Rows> {
        let parameter = &self.function.parameters[position];
        let is_address = parameter.kind == Kind::Memory;
        let Extents { offset, origin, pitches } = self.shape.extents[position];
        let three = |list: Option<usize>| self.world.words(list?, 3).collect_array::<3>();
        let memory = if is_address { None } else { Some(self.object(position)?.memory()?) };
        let whole = match memory {
            Some(memory) => memory.bytes?.1,
            None => Rows::span(Some(self.word(position)).filter(|address| *address != 0)?, 0),
        };
        let offset = || [if is_address { 0 } else { self.first(offset).unwrap_or(0) }, 0, 0];
        let pitches = || pitches.map(|pitch| self.first(pitch).unwrap_or(0));
        let rows = match self.named(Name::Region) {
            None => Rows::new(whole.start, offset(), [self.named(Name::Size)?, 1, 1], [0, 0]),
            region => match (memory.filter(|memory| memory.size.is_none()), self.image_operand()?) {
                (Some(image), _) => image.part(three(self.first(origin))?, three(region)?),
                (None, Some(image)) => Rows::new(whole.start, offset(), image.in_bytes(three(region)?, 1)?, pitches()),
                (None, None) => Rows::new(whole.start, three(self.first(origin))?, three(region)?, pitches()),
            },
        }?;
        (is_address || rows.hull().end <= whole.hull().end).then_some(rows)
    }

    /// The image in whose pixels the call's region is given, if any. `None` if an operand's type is unknown.
    fn image_operand(&self) -> Option<Option<&Memory>> {
        let mut image = None;
        for position in self.shape.memory_objects {
            image = image.or(Some(self.object(position)?.memory()?).filter(|memory| memory.size.is_none()));
        }
        Some(image)
    }

    fn add_arguments(&self, kernel: &Kernel, uses: &mut Uses) {
        for (index, setting) in kernel.settings.iter().enumerate() {
            let declared = kernel.declarations.get(index);
            let may_be_object = !matches!(declared.and_then(|it| it.kind), Some(Declared::Value | Declared::Local));
            let found = match setting {
                Setting::Value(8, Some(handle)) if may_be_object => {
                    self.with(handle, |object| Some((Operand::of(object)?, object.memory()?.flags.unwrap_or(0))))
                }
                Setting::Pointer(address) => Operand::at(self.model, address).zip(Some(0)),
                _ => None,
            };
            let Some((operand, flags)) = found else { continue };
            let is_declared_read_only = declared.map(|declared| declared.is_read_only);
            let is_write_only = flags & cl!(CL_MEM_WRITE_ONLY) != 0
                || declared.is_some_and(|declared| declared.access == cl!(CL_KERNEL_ARG_ACCESS_WRITE_ONLY));
            let writes = is_declared_read_only != Some(true) && flags & cl!(CL_MEM_READ_ONLY) == 0;
            let used = operand.used(None, Manner::Argument { is_declared_read_only, is_write_only }, writes, index);
            uses.push(Use { kernel: Some(kernel.description.clone()), ..used });
        }
        for (address, store) in lock(&kernel.indirect).iter().flatten() {
            let is_same = |it: &Operand| it.2.as_ref().is_some_and(|now| ptr::eq(&**now, store.as_ptr()));
            let operand = Operand::at(self.model, *address).filter(is_same);
            uses.extend(operand.map(|operand| operand.used(None, Manner::Indirect, true, usize::MAX)));
        }
    }
}

impl Memory {
    /// In pixels of an image, or in bytes of a buffer.
    pub fn part(&self, origin: [usize; 3], size: [usize; 3]) -> Option<Rows> {
        let (_, whole) = self.bytes?;
        let (origin, size) = match self.size {
            Some(_) => (origin, size),
            None => (self.in_bytes(origin, 0)?, self.in_bytes(size, 1)?),
        };
        Rows::new(whole.start, origin, size, [whole.row_pitch, whole.slice_pitch])
    }

    /// An image's origin or region, in bytes, rows and slices. A 1D array's layers are slices, which leaves `rows`.
    pub fn in_bytes(&self, [x, y, z]: [usize; 3], rows: usize) -> Option<[usize; 3]> {
        let x = x.checked_mul(self.pixel_bytes?)?;
        Some(if self.memory_type == cl!(CL_MEM_OBJECT_IMAGE1D_ARRAY) { [x, rows, y] } else { [x, y, z] })
    }
}
