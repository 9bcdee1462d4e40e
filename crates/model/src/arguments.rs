//! A launch as plain data, with no handle in it, so that another process can make it again.

use std::ops::Range;

use cl_errata_spec::Handle;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    call::Call,
    condition::Declared,
    objects::{Declaration, Object},
    settings::Setting,
    shape::Name,
};

/// The most work-items in a group that we choose, where the program leaves that to the driver.
const CHOSEN_GROUP: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Argument {
    pub name: Option<String>,
    pub value: Passed,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Passed {
    Bytes(Vec<u8>),
    /// So many bytes of it.
    Local(usize),
    Null,
    /// A place in one of the launch's memories. Only a pointer has an offset.
    Memory {
        index: usize,
        offset: usize,
    },
    /// A pointer into an allocation that has since been freed.
    Freed,
    /// Whether its coordinates are normalized, its addressing mode and its filter mode.
    Sampler([usize; 3]),
}

impl Passed {
    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

/// What one or more arguments point to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Operand {
    pub form: Form,
    pub bytes: usize,
    pub flags: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Form {
    Buffer,
    SubBuffer {
        origin: usize,
    },
    /// An allocation of SVM or USM.
    Shared,
    /// `region` is all of it, as a transfer would give it.
    Image {
        image_type: usize,
        format: [usize; 2],
        region: [usize; 3],
    },
}

/// Each list has an element for each dimension.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WorkSize {
    pub offset: Vec<usize>,
    pub global: Vec<usize>,
    pub local: Option<Vec<usize>>,
}

/// A launch's objects, by their handles.
pub struct Launched {
    pub program: usize,
    pub context: usize,
    pub device: usize,
    pub is_in_order: bool,
}

impl Call<'_> {
    pub fn kernel_name(&self) -> Option<&str> {
        Some(&self.kernel()?.name)
    }

    pub fn launched(&self) -> Option<Launched> {
        let (kernel, queue) = (self.object(self.shape.position(Name::Kernel)?)?, self.object(0)?);
        let properties = queue.queue()?.properties();
        Some(Launched {
            program: kernel.within(Handle::Program)?.handle,
            context: queue.within(Handle::Context)?.handle,
            device: queue.queue()?.device.as_ref()?.handle,
            is_in_order: properties.is_some_and(|bits| bits & cl!(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0),
        })
    }

    pub fn work_size(&self) -> Option<WorkSize> {
        let Some(dimensions) = self.named(Name::WorkDim) else {
            return Some(WorkSize { offset: vec![0], global: vec![1], local: Some(vec![1]) });
        };
        let list = |name| {
            let words = self.world.words(self.named(name)?, dimensions.min(3)).collect_vec();
            (words.len() == dimensions).then_some(words)
        };
        let global = list(Name::GlobalWorkSize)?;
        let offset = list(Name::GlobalWorkOffset).unwrap_or_else(|| vec![0; dimensions]);
        Some(WorkSize { offset, global, local: list(Name::LocalWorkSize) })
    }

    /// The size of the launch's groups. If the program gives none, it is one that a GPU's driver might choose.
    pub fn group_size(&self, size: &WorkSize, device: usize) -> Vec<usize> {
        let kernel = self.named(Name::Kernel).unwrap_or(0);
        let required = || {
            let question = [kernel, device, cl!(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)];
            let answer = self.world.bytes("clGetKernelWorkGroupInfo", &question)?;
            Some(crate::world::elements(&answer).take(size.global.len()).collect_vec()).filter(|it| !it.contains(&0))
        };
        size.local.clone().or_else(required).unwrap_or_else(|| {
            let most = self.world.number("clGetKernelWorkGroupInfo", &[kernel, device, cl!(CL_KERNEL_WORK_GROUP_SIZE)]);
            let mut room = most.unwrap_or(1).clamp(1, CHOSEN_GROUP);
            let largest_divisor = |(axis, global): (usize, &usize)| {
                // GPUs allow fewer in the third dimension.
                let most = if axis == 2 { room.min(CHOSEN_GROUP / 4) } else { room };
                let local = (1..=most).rfind(|local| global % local == 0).unwrap_or(1);
                room /= local;
                local
            };
            size.global.iter().enumerate().map(largest_divisor).collect()
        })
    }

    /// The kernel's arguments, and its memories, each with its handle or its address. `remembered` gives what the
    /// model does not keep: a value of over a word, or that a pointer was once valid. The error names an argument.
    #[allow(clippy::type_complexity, reason = "two lists")]
    pub fn kernel_arguments(
        &self,
        remembered: impl Fn(usize) -> Option<Passed>,
    ) -> Result<(Vec<Argument>, Vec<(usize, Operand)>), String> {
        let kernel = self.kernel().filter(|kernel| kernel.arg_count.is_some()).ok_or("0")?;
        let mut memories = Vec::new();
        let argument = |(index, setting): (usize, Setting)| {
            let declared = kernel.declarations.get(index);
            let name = declared.map(|declared| declared.name.clone()).filter(|name| !name.is_empty());
            let value = self.passed(setting, declared, || remembered(index), &mut memories);
            value.map(|value| Argument { name: name.clone(), value }).ok_or_else(|| name.unwrap_or(index.to_string()))
        };
        let arguments = kernel.settings.iter().enumerate().map(argument).try_collect()?;
        Ok((arguments, memories))
    }

    fn passed(
        &self,
        setting: Setting,
        declared: Option<&Declaration>,
        remembered: impl Fn() -> Option<Passed>,
        memories: &mut Vec<(usize, Operand)>,
    ) -> Option<Passed> {
        let mut place_in = |memory: (usize, Operand), offset| {
            let index = memories.iter().position(|known| *known == memory).unwrap_or(memories.len());
            memories.extend((index == memories.len()).then_some(memory));
            Some(Passed::Memory { index, offset })
        };
        let kind = declared.and_then(|declared| declared.kind);
        match (setting, kind) {
            (Setting::Unset | Setting::Unknown, _) => None,
            (Setting::Pointer(0), _) | (Setting::Value(_, None | Some(0)), Some(Declared::Buffer)) => {
                Some(Passed::Null)
            }
            (Setting::Pointer(address), _) => match self.model.allocation_at(address).map(|(rows, _)| rows.hull()) {
                Some(whole) => {
                    let memory = Operand { form: Form::Shared, bytes: whole.len(), flags: 0 };
                    place_in((whole.start, memory), address - whole.start)
                }
                None => remembered(),
            },
            (Setting::Value(size, None), _) => Some(Passed::Local(size)),
            (Setting::Value(9.., _), _) => remembered(),
            (Setting::Value(size, Some(bits)), _) => {
                let object = self.model.live(bits).filter(|_| size == 8 && kind != Some(Declared::Value));
                match object.as_deref() {
                    Some(object @ Object { kind: Handle::Mem, .. }) => place_in((bits, operand(object)?), 0),
                    Some(Object { kind: Handle::Sampler, .. }) => self.sampler(bits),
                    None if matches!(kind, None | Some(Declared::Value)) => {
                        Some(Passed::Bytes(bits.to_le_bytes()[..size].to_vec()))
                    }
                    _ => None,
                }
            }
        }
    }

    fn sampler(&self, handle: usize) -> Option<Passed> {
        let names = [cl!(CL_SAMPLER_NORMALIZED_COORDS), cl!(CL_SAMPLER_ADDRESSING_MODE), cl!(CL_SAMPLER_FILTER_MODE)];
        let answers = names.into_iter().filter_map(|name| self.world.number("clGetSamplerInfo", &[handle, name]));
        answers.collect_array().map(Passed::Sampler)
    }

    /// Whether the pointer that this call sets is into a live allocation.
    pub fn sets_live_pointer(&self) -> bool {
        self.model.allocation_at(self.word(2)).is_some()
    }

    /// The bytes of a buffer that nothing can have written.
    pub fn unwritten_bytes(&self, buffer: usize) -> Option<Vec<Range<usize>>> {
        let object = self.model.live(buffer)?;
        let memory = object.memory().filter(|memory| memory.size.is_some())?;
        let (storage, rows) = memory.bytes?;
        let in_storage = self.model.unwritten(&memory.store, storage, &rows).into_iter();
        Some(in_storage.map(|bytes| bytes.start - rows.start..bytes.end - rows.start).collect())
    }
}

/// `None` for a pipe, and for an image whose layout is not known.
fn operand(object: &Object) -> Option<Operand> {
    let memory = object.memory()?;
    let (flags, [width, height, depth, layers]) = (memory.flags.unwrap_or(0), memory.extent);
    if let Some(bytes) = memory.size {
        let form = if memory.parent == 0 { Form::Buffer } else { Form::SubBuffer { origin: memory.origin } };
        return Some(Operand { form, bytes, flags });
    }
    let regions = [
        (cl!(CL_MEM_OBJECT_IMAGE1D), [width, 1, 1]),
        (cl!(CL_MEM_OBJECT_IMAGE1D_BUFFER), [width, 1, 1]),
        (cl!(CL_MEM_OBJECT_IMAGE1D_ARRAY), [width, layers, 1]),
        (cl!(CL_MEM_OBJECT_IMAGE2D), [width, height, 1]),
        (cl!(CL_MEM_OBJECT_IMAGE2D_ARRAY), [width, height, layers]),
        (cl!(CL_MEM_OBJECT_IMAGE3D), [width, height, depth]),
    ];
    let (image_type, region) = regions.into_iter().find(|(image_type, _)| *image_type == memory.memory_type)?;
    let bytes = region.into_iter().try_fold(memory.pixel_bytes?, usize::checked_mul)?;
    Some(Operand { form: Form::Image { image_type, format: memory.format, region }, bytes, flags })
}
