//! Learns how a kernel declares its arguments.

use std::{collections::HashMap, sync::Arc};

use crate::{
    call::Call,
    condition::{Declared, MadeFrom},
    objects::{Build, Declaration, Description, Kernel, Object, lock},
    settings::Settings,
    shape::Name,
    world::World,
};

/// No device takes more, so a larger count is a driver's mistake.
const MOST_ARGUMENTS: usize = 1 << 16;

/// Of each kernel of a program, by its name.
pub type Declarations = HashMap<String, Arc<[Declaration]>>;

pub fn declarations_of(world: &dyn World, kernel: usize) -> Option<(String, Arc<[Declaration]>)> {
    Some((name(world, kernel), declarations(world, kernel, arg_count(world, kernel)?)?))
}

pub fn new_kernel(world: &dyn World, handle: usize, program: Option<&Object>) -> Kernel {
    let (name, build) = (name(world, handle), program.and_then(|program| Some(&program.program()?.build)));
    let known = build.and_then(|build| lock(build).kernels.get(&name).cloned());
    let description = known.unwrap_or_else(|| {
        let description = Arc::new(describe(world, handle, name.clone(), program));
        build.filter(|_| !name.is_empty()).map(|build| lock(build).kernels.insert(name, description.clone()));
        description
    });
    Kernel { settings: Settings::unset(description.arg_count.unwrap_or(0)), description, ..Kernel::default() }
}

fn describe(world: &dyn World, kernel: usize, name: String, program: Option<&Object>) -> Description {
    let arg_count = arg_count(world, kernel);
    let declared = || {
        let (program, count) = (program.filter(|program| program.can_describe_kernels())?, arg_count?);
        let in_copy =
            || lock(&program.program()?.build).declarations.get(&name).filter(|all| all.len() == count).cloned();
        declarations(world, kernel, count).or_else(in_copy)
    };
    let local_bytes = program.and_then(|program| local_bytes(world, kernel, program)).unwrap_or(0);
    Description { declarations: declared().unwrap_or_default(), name, arg_count, local_bytes }
}

fn local_bytes(world: &dyn World, kernel: usize, program: &Object) -> Option<usize> {
    let device = *lock(&program.program()?.build).devices.first()?;
    let bytes = world.number("clGetKernelWorkGroupInfo", &[kernel, device, cl!(CL_KERNEL_LOCAL_MEM_SIZE)])?;
    // A driver may count a few bytes of its own.
    Some(bytes - bytes % 16)
}

fn name(world: &dyn World, kernel: usize) -> String {
    world.text("clGetKernelInfo", &[kernel, cl!(CL_KERNEL_FUNCTION_NAME)]).unwrap_or_default()
}

fn arg_count(world: &dyn World, kernel: usize) -> Option<usize> {
    world.number("clGetKernelInfo", &[kernel, cl!(CL_KERNEL_NUM_ARGS)]).filter(|count| *count <= MOST_ARGUMENTS)
}

fn declarations(world: &dyn World, kernel: usize, count: usize) -> Option<Arc<[Declaration]>> {
    let declaration = |index| {
        let number = |name| world.number("clGetKernelArgInfo", &[kernel, index, name]);
        let text = |name| world.text("clGetKernelArgInfo", &[kernel, index, name]);
        let (space, access) =
            (number(cl!(CL_KERNEL_ARG_ADDRESS_QUALIFIER))?, number(cl!(CL_KERNEL_ARG_ACCESS_QUALIFIER))?);
        let type_name = text(cl!(CL_KERNEL_ARG_TYPE_NAME))?;
        let (size, image_type) = (size_of_type(&type_name), image_type(&type_name));
        let qualifiers = number(cl!(CL_KERNEL_ARG_TYPE_QUALIFIER))?;
        let kind = match &*type_name {
            _ if qualifiers & cl!(CL_KERNEL_ARG_TYPE_PIPE) != 0 => Some(Declared::Pipe),
            _ if image_type.is_some() => Some(Declared::Image),
            _ if space == cl!(CL_KERNEL_ARG_ADDRESS_LOCAL) => Some(Declared::Local),
            "sampler_t" => Some(Declared::Sampler),
            "queue_t" => Some(Declared::Queue),
            _ if space == cl!(CL_KERNEL_ARG_ADDRESS_PRIVATE) => size.map(|_| Declared::Value),
            _ => type_name.ends_with('*').then_some(Declared::Buffer),
        };
        let name = text(cl!(CL_KERNEL_ARG_NAME)).unwrap_or_default();
        let is_read_only = match kind {
            Some(Declared::Buffer) => {
                qualifiers & cl!(CL_KERNEL_ARG_TYPE_CONST) != 0 || space == cl!(CL_KERNEL_ARG_ADDRESS_CONSTANT)
            }
            _ => access == cl!(CL_KERNEL_ARG_ACCESS_READ_ONLY),
        };
        Some(Declaration { name, type_name, kind, size, access, is_read_only, image_type })
    };
    (0..count).map(declaration).collect()
}

/// Most drivers describe arguments only after a build with `-cl-kernel-arg-info`. Adding that to the program's own
/// build would change what it is told, so a copy is built: at once, while its headers are as they were, and only where
/// the program has itself waited for a build.
pub fn learn_from_copy(call: &Call) -> Option<()> {
    let (world, program) = (call.world, call.object(0).filter(|program| program.can_describe_kernels())?);
    let detail = program.program().filter(|detail| detail.made_from == MadeFrom::Source)?;
    (call.named(Name::PfnNotify)? == 0).then_some(())?;
    let Build { devices, options, .. } = lock(&detail.build).clone();
    let options = format!("{} -w -cl-kernel-arg-info", options?);
    let source = world.text("clGetProgramInfo", &[program.handle, cl!(CL_PROGRAM_SOURCE)])?;
    let found = world.build_privately(program.handle, *devices.first()?, &source, &options)?;
    lock(&detail.build).declarations = found;
    Some(())
}

impl Call<'_> {
    /// The name of the call's kernel, if the types of its arguments could not be learnt.
    pub fn undescribed_kernel(&self) -> Option<&str> {
        let kernel = self.kernel()?;
        (kernel.arg_count != Some(kernel.declarations.len())).then_some(&kernel.name)
    }
}

/// Of a built-in scalar or vector.
fn size_of_type(name: &str) -> Option<usize> {
    let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let bytes = match scalar {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    let lanes = [("", 1), ("2", 2), ("3", 4), ("4", 4), ("8", 8), ("16", 16)];
    lanes.into_iter().find(|(width, _)| *width == &name[scalar.len()..]).map(|(_, lanes)| lanes * bytes)
}

fn image_type(name: &str) -> Option<usize> {
    Some(match name {
        "image1d_t" => cl!(CL_MEM_OBJECT_IMAGE1D),
        "image1d_array_t" => cl!(CL_MEM_OBJECT_IMAGE1D_ARRAY),
        "image1d_buffer_t" => cl!(CL_MEM_OBJECT_IMAGE1D_BUFFER),
        "image2d_t" => cl!(CL_MEM_OBJECT_IMAGE2D),
        "image2d_array_t" => cl!(CL_MEM_OBJECT_IMAGE2D_ARRAY),
        "image3d_t" => cl!(CL_MEM_OBJECT_IMAGE3D),
        _ => return None,
    })
}
