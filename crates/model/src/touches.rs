//! Which bytes a command reads and writes, by its parameters' roles.

use cl_errata_spec::{Effect::*, Handle, Kind, Role, Type};
use itertools::Itertools;

use crate::{
    call::Call,
    condition::Declared,
    objects::{Memory, Setting, lock},
    rows::Rows,
    state::Model,
};

pub const MAP_FOR_WRITING: usize = cl!(CL_MAP_WRITE) | cl!(CL_MAP_WRITE_INVALIDATE_REGION);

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
    /// The position of the function's parameter, or for a launch the index of the kernel's argument.
    pub parameter: usize,
}

impl Touch {
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && self.storage == other.storage && self.rows.overlaps(&other.rows)
    }
}

impl Model<'_> {
    /// All of a buffer or an image.
    pub fn extent_of(&self, handle: usize) -> Option<(Storage, Rows)> {
        self.live(handle)?.memory()?.bytes
    }

    /// All of the SVM or USM allocation that holds this address.
    pub(crate) fn allocation_at(&self, address: usize) -> Option<Rows> {
        let latest = lock(&self.svm).range(..=address).next_back().map(|(start, it)| Rows::span(*start, it.size));
        latest.filter(|rows| rows.hull().contains(&address))
    }
}

impl Call<'_> {
    /// Of a command that is enqueued or recorded, or of a free. Ask before [`Call::begin`].
    ///
    /// A migration and a free count as writes. Memory whose layout is unknown, such as a mipmap's, is left out.
    pub fn touches(&self) -> Vec<Touch> {
        let (mut touches, does) = (Vec::new(), |effect| self.function.does(effect));
        if does(Launches) {
            self.add_arguments(&mut touches);
        } else if does(Enqueues) || does(Records) || does(Frees) {
            (0..self.function.parameters.len()).for_each(|position| _ = self.add_operand(position, &mut touches));
        }
        touches
    }

    fn add_operand(&self, position: usize, touches: &mut Vec<Touch>) -> Option<()> {
        let (parameter, word) = (&self.function.parameters[position], self.word(position));
        let does = |effect| self.function.does(effect);
        let mut add = |(storage, rows), writes, is_certain| {
            touches.push(Touch { storage, rows, writes, is_certain, parameter: position });
        };
        let is_object = parameter.kind == Kind::Value(Type::Handle(Handle::Mem));
        let is_address = parameter.kind == Kind::Memory && parameter.role == Some(Role::Extent);
        match (parameter.kind, parameter.role) {
            (_, Some(role @ (Role::Read | Role::Written))) => add(self.part(position)?, role == Role::Written, true),
            _ if does(Maps) && (is_object || is_address) => add(self.part(position)?, self.maps_for_writing(), true),
            _ if does(Unmaps) && position == 1 => {
                let mapped = self.with_mapping(|mappings, at| mappings[at].touch.clone())??;
                add((mapped.storage, mapped.rows), mapped.writes, true);
            }
            _ if does(Frees) && is_address => add((Storage::Addresses, self.model.allocation_at(word)?), true, true),
            _ if does(Migrates) && is_address => add(self.part(position)?, true, true),
            (Kind::List(Type::Handle(Handle::Mem)), _) => {
                let objects = self.list(parameter.name)?.filter_map(|handle| self.model.extent_of(handle));
                objects.for_each(|whole| add(whole, true, does(Migrates)));
            }
            (Kind::List(Type::Pointer), Some(Role::Extent)) => {
                let allocations = self.list(parameter.name)?.filter_map(|address| self.model.allocation_at(address));
                allocations.for_each(|whole| add((Storage::Addresses, whole), true, true));
            }
            _ => {}
        }
        Some(())
    }

    pub(crate) fn maps_for_writing(&self) -> bool {
        self.named("map_flags").or_else(|| self.named("flags")).is_some_and(|flags| flags & MAP_FOR_WRITING != 0)
    }

    /// The bytes of an operand that the extents name. An extent belongs to the operand whose prefix it has.
    fn part(&self, position: usize) -> Option<(Storage, Rows)> {
        let parameter = &self.function.parameters[position];
        let is_address = parameter.kind == Kind::Memory;
        let prefixes: &[&str] = match parameter.name.split_once('_') {
            Some(("src", _)) => &["src_"],
            Some(("dst", _)) => &["dst_"],
            _ if is_address => &["host_", "input_", ""],
            _ => &["buffer_", ""],
        };
        let extent = |suffix| {
            let is_meant = |name: &str| name.strip_suffix(suffix).is_some_and(|prefix| prefixes.contains(&prefix));
            Some(self.word(self.function.parameters.iter().position(|extent| is_meant(extent.name))?))
        };
        let three = |list: Option<usize>| self.world.words(list?, 3).collect_array::<3>();
        let memory = if is_address { None } else { Some(self.object(position)?.memory()?) };
        let (storage, whole) = match memory {
            Some(memory) => memory.bytes?,
            None => (Storage::Addresses, Rows::span(Some(self.word(position)).filter(|address| *address != 0)?, 0)),
        };
        let offset = || [if is_address { 0 } else { extent("offset").unwrap_or(0) }, 0, 0];
        let pitches = || ["row_pitch", "slice_pitch"].map(|pitch| extent(pitch).unwrap_or(0));
        let rows = match self.named("region") {
            None => Rows::new(whole.start, offset(), [self.named("size")?, 1, 1], [0, 0]),
            region => match (memory.filter(|memory| memory.size.is_none()), self.image_operand()?) {
                (Some(image), _) => {
                    let (origin, size) =
                        (image.in_bytes(three(extent("origin"))?, 0)?, image.in_bytes(three(region)?, 1)?);
                    Rows::new(whole.start, origin, size, [whole.row_pitch, whole.slice_pitch])
                }
                (None, Some(image)) => Rows::new(whole.start, offset(), image.in_bytes(three(region)?, 1)?, pitches()),
                (None, None) => Rows::new(whole.start, three(extent("origin"))?, three(region)?, pitches()),
            },
        }?;
        (is_address || rows.hull().end <= whole.hull().end).then_some((storage, rows))
    }

    /// The image in whose pixels the call's region is given, if any. `None` if an operand's type is unknown.
    fn image_operand(&self) -> Option<Option<&Memory>> {
        let objects = self.function.parameters.iter().positions(|it| it.kind == Kind::Value(Type::Handle(Handle::Mem)));
        let mut image = None;
        for position in objects {
            image = image.or(Some(self.object(position)?.memory()?).filter(|memory| memory.size.is_none()));
        }
        Some(image)
    }

    fn add_arguments(&self, touches: &mut Vec<Touch>) -> Option<()> {
        let kernel = self.object(self.function.position("kernel")?)?.kernel()?;
        for (index, setting) in lock(&kernel.settings).iter().enumerate() {
            let declared = kernel.declarations.get(index);
            let may_be_object = !matches!(declared.and_then(|it| it.kind), Some(Declared::Value | Declared::Local));
            let found = match *setting {
                Setting::Value(8, Some(handle)) if may_be_object => {
                    self.with(handle, |object| object.memory().and_then(|memory| Some((memory.bytes?, memory.flags))))
                }
                Setting::Pointer(address) => {
                    self.model.allocation_at(address).map(|whole| ((Storage::Addresses, whole), None))
                }
                _ => None,
            };
            let Some(((storage, rows), flags)) = found else { continue };
            let only_reads = declared.is_some_and(|declared| declared.is_read_only)
                || flags.is_some_and(|flags| flags & cl!(CL_MEM_READ_ONLY) != 0);
            touches.push(Touch { storage, rows, writes: !only_reads, is_certain: false, parameter: index });
        }
        Some(())
    }
}

impl Memory {
    /// An image's origin or region, in bytes, rows and slices. A 1D array's layers are slices, which leaves `rows`.
    pub fn in_bytes(&self, [x, y, z]: [usize; 3], rows: usize) -> Option<[usize; 3]> {
        let x = x.checked_mul(self.pixel_bytes?)?;
        Some(if self.memory_type == cl!(CL_MEM_OBJECT_IMAGE1D_ARRAY) { [x, rows, y] } else { [x, y, z] })
    }
}
