//! Kernel objects, their arguments, and what a launch does.

use cl_errata_case::case::{Expr, Slot, ValueType};
use cl_errata_model::{Rows, Storage};
use cl_errata_spec::{Handle, Type};
use itertools::Itertools;

use super::{
    Feature,
    buffers::{Memory, READ_ONLY, WRITE_ONLY},
    builder::Builder,
    builds::Executable,
    contents::{Byte, defined},
    design::{Parameter, Task, Wants},
    formats::{Class, Format},
    objects::{Detail, Object},
    shared_memory::Allocation,
};
use crate::{
    notation::{Draft, Term, array, plus, text},
    program::Part,
};

/// Each argument's choices are about an operand of its own.
const OPERANDS: [&str; 7] =
    ["argument 0", "argument 1", "argument 2", "argument 3", "argument 4", "argument 5", "argument 6"];
/// Of the largest type that a kernel uses.
const ALIGNMENT: usize = 64;

type Place = (Storage, Rows);

#[derive(Clone)]
pub struct Kernel {
    pub slot: Slot,
    pub program: Executable,
    arguments: Vec<Option<Setting>>,
    /// It came in a list, so a worker does not know to release it.
    pub is_listed: bool,
}

#[derive(Clone)]
enum Setting {
    Memory(Box<Memory>),
    /// With an offset.
    Pointer(Allocation, usize),
    Sampler(Slot),
    /// Also local memory.
    Null,
    Bytes(Vec<Byte>),
    /// These two are made for one image.
    Place(Slot, [usize; 3]),
    Pixel(Slot, Vec<Byte>),
}

impl Setting {
    fn object(&self) -> Option<Slot> {
        match self {
            Self::Memory(memory) => Some(memory.slot),
            Self::Pointer(Allocation { slot, .. }, _) | Self::Sampler(slot) => Some(*slot),
            _ => None,
        }
    }
}

impl Kernel {
    pub fn is_given(&self, slot: Slot) -> bool {
        self.arguments.iter().flatten().any(|setting| setting.object() == Some(slot))
    }

    fn image(&self) -> Option<Memory> {
        if let Some(Setting::Memory(memory)) = &self.arguments[0] { memory.image.map(|_| **memory) } else { None }
    }
}

impl Builder<'_> {
    pub fn any_kernel(&mut self) -> Option<Slot> {
        let is_own = |object: &Object| object.program().filter(|_| !object.is_fixture);
        let program = self
            .some("own program", is_own)
            .or_else(|| self.shared_program().and_then(|it| self.object(it).program()))?;
        self.stage.design = Some(program.design.clone());
        let is_listed = self.choose.flag("made with all its program's kernels", 8);
        let slot = if is_listed {
            let slot = self.variable("kernel", ValueType::Handle(Handle::Kernel));
            let draft = Draft::of("clCreateKernelsInProgram").with("program", program.slot).with("num_kernels", 1);
            self.call(draft.writing("kernels", slot, Type::Handle(Handle::Kernel))).map(|_| slot)?
        } else {
            self.create(
                "kernel",
                Draft::of("clCreateKernel")
                    .with("program", program.slot)
                    .with("kernel_name", text(program.design.name)),
            )?
        };
        let arguments = vec![None; program.design.parameters.len()];
        self.add(slot, Detail::Kernel(Kernel { slot, program, arguments, is_listed }));
        Some(slot)
    }

    fn some_kernel(&mut self) -> Option<Kernel> {
        self.some_or_new("kernel", Object::kernel, Self::any_kernel)
    }

    pub fn clone_kernel(&mut self) -> Option<()> {
        let original = self.some_kernel()?;
        let is_sound = |index: usize| original.arguments[index].is_none() || self.is_usable(&original, index);
        (0..original.arguments.len()).all(is_sound).then_some(())?;
        self.choose.implied("clone", 1);
        let slot = self.create("clone", Draft::of("clCloneKernel").with("source_kernel", original.slot))?;
        self.add(slot, Detail::Kernel(Kernel { slot, is_listed: false, ..original }));
        Some(())
    }

    /// A kernel does not keep what it is given alive.
    fn is_usable(&self, kernel: &Kernel, index: usize) -> bool {
        kernel.arguments[index].as_ref().is_some_and(|setting| match setting {
            Setting::Place(image, _) | Setting::Pixel(image, _) => kernel.image().is_some_and(|own| own.slot == *image),
            _ => setting.object().is_none_or(|slot| self.holds(slot)),
        })
    }

    pub fn change_argument(&mut self) -> Option<()> {
        let mut kernel = self.some_kernel()?;
        let index = self.choose.detail("index") % kernel.arguments.len();
        self.set_argument(&mut kernel, index)
    }

    fn set_argument(&mut self, kernel: &mut Kernel, index: usize) -> Option<()> {
        self.about(OPERANDS[index], |builder| {
            let (setting, size, value) = builder.argument_for(kernel, index)?;
            let draft = match setting {
                Setting::Pointer(allocation, _) if allocation.is_usm() => Draft::of("clSetKernelArgMemPointerINTEL"),
                Setting::Pointer(..) => Draft::of("clSetKernelArgSVMPointer"),
                _ => Draft::of("clSetKernelArg").with("arg_size", size),
            };
            builder.call(draft.with("kernel", kernel.slot).with("arg_index", index).with("arg_value", value))?;
            kernel.arguments[index] = Some(setting);
            builder.object_mut(kernel.slot).detail = Detail::Kernel(kernel.clone());
            Some(())
        })
    }

    /// With its size and its value. No two of a kernel's arguments share a byte.
    fn argument_for(&mut self, kernel: &Kernel, index: usize) -> Option<(Setting, usize, Expr)> {
        let (operand, parameter) = (OPERANDS[index], &kernel.program.design.parameters[index]);
        let others = || kernel.arguments.iter().enumerate().filter_map(|(at, it)| it.as_ref().filter(|_| at != index));
        let is_apart =
            |it: &Memory| others().all(|other| !matches!(other, Setting::Memory(other) if !it.lies_apart_from(other)));
        let handle = |setting, slot: Slot| Some((setting, 8, array(Type::ULong, [slot])));
        let (least, access) = match parameter.wants {
            Wants::Output(bytes) => (bytes, WRITE_ONLY),
            Wants::Input(bytes) | Wants::Constant(bytes) => (bytes, READ_ONLY),
            Wants::Optional if self.choose.flag("given", 2) => (1, READ_ONLY),
            Wants::Optional => {
                let is_listed = self.choose.flag("NULL in a list", 2);
                return Some((Setting::Null, 8, is_listed.then(|| array(Type::ULong, [Expr::Null])).expr()));
            }
            Wants::Local(bytes) => return Some((Setting::Null, bytes, Expr::Null)),
            Wants::Value(size, counted) => {
                let (value, mut bytes) = self.new_pattern(size);
                // A float that is no ordinary number need not keep its bits.
                let is_odd = size == 4 && bytes[3].is_some_and(|top| [0, 0x7F].contains(&(top & 0x7F)));
                bytes[if is_odd { 0 } else { counted }..].fill(None);
                return Some((Setting::Bytes(bytes), size, value));
            }
            Wants::Sampler => {
                let suits = |object: &Object| object.sampler().filter(|it| it.takes_integers()).map(|_| object.slot);
                let sampler = self.some_or_new(operand, suits, |builder| builder.new_sampler(true))?;
                return handle(Setting::Sampler(sampler), sampler);
            }
            Wants::Place => {
                let (memory, image) = kernel.image().and_then(|memory| Some((memory, memory.image?)))?;
                let at = [0, 1, 2].map(|axis| self.choose.amount(("pixel", axis), image.size[axis] - 1));
                return Some((Setting::Place(memory.slot, at), 16, array(Type::Int, [at[0], at[1], at[2], 0])));
            }
            Wants::Colour => {
                let (colour, pixel) = kernel.image()?.image?.format.colour(self.choose.detail("colour"));
                return Some((Setting::Pixel(kernel.image()?.slot, pixel), 16, colour));
            }
            Wants::Source(kind, class) | Wants::Target(kind, class) => {
                let reads = matches!(parameter.wants, Wants::Source(..));
                let fits = |format: Format| {
                    let is_alike =
                        format.class() == class || class == Class::Unorm && format.class() == Class::Snorm && !reads;
                    is_alike
                        && format.suits_kernels()
                        && if reads { format.components_read(&[]).is_some() } else { format.is_writable }
                };
                let access = if reads { READ_ONLY } else { WRITE_ONLY };
                let suits = |object: &Object| {
                    let image = object
                        .image()
                        .filter(|(it, image)| image.kind == kind && fits(image.format) && it.allows(access));
                    image.map(|(memory, _)| memory).filter(is_apart)
                };
                let image = self.some_or_new(operand, suits, |builder| builder.new_image(Some(kind), &fits, access))?;
                return handle(Setting::Memory(image.into()), image.slot);
            }
        };
        let is_constant = matches!(parameter.wants, Wants::Constant(_));
        if self.allows(Feature::Svm) && !is_constant && self.choose.flag("a pointer", 6) {
            let is_free = |it: &Allocation| {
                others().all(|other| !matches!(other, Setting::Pointer(other, _) if other.slot == it.slot))
            };
            let suits = |object: &Object| object.allocation().filter(|it| it.size >= least).filter(is_free);
            if let Some(allocation) = self.some_or_new(operand, suits, |builder| builder.new_allocation(least, None)) {
                let offset = ALIGNMENT * self.choose.amount("offset", (allocation.size - least) / ALIGNMENT);
                return Some((Setting::Pointer(allocation, offset), 0, plus(allocation.slot, offset)));
            }
        }
        let fits = |it: &Memory| {
            it.size() >= least && it.allows(access) && it.is_aligned() && (!is_constant || it.size() <= 1024)
        };
        let suits = |object: &Object| object.buffer().filter(fits).filter(is_apart);
        let buffer = self.some_or_new(operand, suits, |builder| builder.new_buffer(least, access))?;
        handle(Setting::Memory(buffer.into()), buffer.slot)
    }

    /// A kernel whose arguments are all usable, and its launch.
    pub fn ready_kernel(&mut self) -> Option<(Kernel, Draft)> {
        let mut kernel = self.some_kernel()?;
        for index in 0..kernel.arguments.len() {
            if !self.is_usable(&kernel, index) {
                self.playing(Part::Creates, |builder| builder.set_argument(&mut kernel, index))?;
            }
        }
        let range = kernel.program.design.range;
        let sizes = |sizes: Option<[usize; 3]>| sizes.into_iter().flatten().take(range.axes);
        let draft = Draft::of("clEnqueueNDRangeKernel")
            .with("kernel", kernel.slot)
            .listing("global_work_offset", sizes(range.offset));
        Some((
            kernel,
            draft.listing("global_work_size", sizes(Some(range.global))).listing("local_work_size", sizes(range.local)),
        ))
    }

    pub fn launch(&mut self) -> Option<()> {
        let (kernel, mut draft) = self.ready_kernel()?;
        let memory = |setting: &Setting| if let Setting::Memory(memory) = setting { Some(**memory) } else { None };
        let (operands, range) =
            (kernel.arguments.iter().flatten().filter_map(memory).collect_vec(), kernel.program.design.range);
        if range.items() == 1 && range.offset.is_none() && self.choose.flag("as a task", 6) {
            draft = Draft::of("clEnqueueTask").with("kernel", kernel.slot);
        }
        self.enqueue(draft, &operands)?;
        self.state.issued.last_mut()?.may_ignore_operands = kernel.program.design.may_ignore_memory();
        self.run(&kernel);
        self.perhaps_release_at_once(&operands)
    }

    /// The bytes that an argument leads to, from this offset.
    fn bytes_of(&self, setting: &Setting, offset: usize, length: usize) -> Option<Place> {
        let (storage, start) = match setting {
            Setting::Memory(memory) => (memory.storage, memory.rows.start),
            Setting::Pointer(allocation, offset) => (Storage::Addresses, self.stage.get(allocation.slot) + offset),
            _ => return None,
        };
        Some((storage, Rows::span(start + offset, length)))
    }

    pub fn run(&mut self, kernel: &Kernel) {
        let writes = self.writes_of(kernel).expect("a kernel's arguments suit its task");
        writes.into_iter().for_each(|((storage, rows), bytes)| self.contents.write(storage, rows, &bytes));
    }

    /// What the kernel's body does.
    fn writes_of(&self, kernel: &Kernel) -> Option<Vec<(Place, Vec<Byte>)>> {
        let (design, arguments) = (&kernel.program.design, kernel.arguments.iter().flatten().collect_vec());
        let read = |(storage, rows)| self.contents.read(storage, rows);
        let pixel = || {
            let (memory, Setting::Place(_, at)) = (kernel.image()?, arguments[1]) else { return None };
            let (image, rows) = (memory.image?, memory.rows);
            let [y, z] = if image.kind.has_rows() { [at[1], at[2]] } else { [0, at[1]] };
            self.bytes_of(
                arguments[0],
                at[0] * image.format.pixel + y * rows.row_pitch + z * rows.slice_pitch,
                image.format.pixel,
            )
        };
        let output = |index: usize, bytes: Vec<Byte>| Some((self.bytes_of(arguments[index], 0, bytes.len())?, bytes));
        Some(match (&design.task, design.parameters[0].wants) {
            (Task::Copy, Wants::Output(length)) => {
                let biased = |byte: Byte| Some(byte?.wrapping_add(kernel.program.bias));
                vec![output(0, read(self.bytes_of(arguments[1], 0, length)?).into_iter().map(biased).collect())?]
            }
            (Task::Echo(places), _) => {
                let echo = |((setting, parameter), place): ((&&Setting, &Parameter), &usize)| {
                    let bytes = match (setting, parameter.wants) {
                        (Setting::Bytes(bytes), _) => bytes.clone(),
                        (_, Wants::Optional) => defined([u8::from(!matches!(setting, Setting::Null))]),
                        _ => return None,
                    };
                    Some((self.bytes_of(arguments[0], *place, bytes.len())?, bytes))
                };
                arguments.iter().zip(&design.parameters).skip(1).zip(places).filter_map(echo).collect()
            }
            (Task::Ids(functions), _) => {
                let [width, height, _] = design.range.global;
                let id = |item: usize| {
                    let place = [item % width, item / width % height, item / (width * height)];
                    let values =
                        (0..3).cartesian_product(functions).map(|(axis, it)| design.range.id(it, axis, place[axis]));
                    values.fold(0_u32, |id, value| id.wrapping_mul(31).wrapping_add(value as u32))
                };
                vec![output(0, defined((0..design.range.items()).flat_map(|item| id(item).to_le_bytes())))?]
            }
            (Task::ReadPixel, _) => vec![output(2, kernel.image()?.image?.format.components_read(&read(pixel()?))?)?],
            (Task::WritePixel, _) => {
                let Setting::Pixel(_, bytes) = arguments[2] else { return None };
                vec![(pixel()?, bytes.clone())]
            }
            _ => return None,
        })
    }
}
