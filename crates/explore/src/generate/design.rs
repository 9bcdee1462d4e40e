//! A generated kernel: its signature, its simple body, and the range that it is launched over.

use itertools::Itertools;

use super::{formats::Class, images::ImageType};
use crate::{notation::constant, recipe::Chooser};

/// With their sizes, and how many of those bytes count.
const VALUES: [(&str, usize, usize); 12] = [
    ("uint", 4, 4),
    ("char", 1, 1),
    ("ushort", 2, 2),
    ("float", 4, 4),
    ("uchar2", 2, 2),
    ("uchar3", 4, 3),
    ("int2", 8, 8),
    ("int3", 16, 12),
    ("short8", 16, 16),
    ("uint16", 64, 64),
    ("struct five", 20, 20),
    ("struct three", 3, 3),
];
const STRUCTS: [(&str, &str); 2] =
    [("struct five", " { uint words[5]; }; "), ("struct three", " { uchar a, b, c; }; ")];
/// The first three need no local size.
const ID_FUNCTIONS: [&str; 7] =
    ["global_id", "global_size", "global_offset", "local_id", "group_id", "local_size", "num_groups"];

pub struct Design {
    pub name: &'static str,
    pub task: Task,
    pub parameters: Vec<Parameter>,
    pub range: Range,
    body: String,
}

pub enum Task {
    /// Adds `BIAS` to each byte, where its build defines that.
    Copy,
    /// Stores each further argument at its place in the first, and for a pointer whether it is one.
    Echo(Vec<usize>),
    /// Each work-item stores what these functions give for the three axes, as one number.
    Ids(Vec<&'static str>),
    ReadPixel,
    WritePixel,
}

#[derive(Clone, Copy)]
pub struct Range {
    pub axes: usize,
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
    pub offset: Option<[usize; 3]>,
}

pub struct Parameter {
    pub name: String,
    /// Its address space or its access, and `const`.
    qualifiers: &'static str,
    type_name: String,
    pub wants: Wants,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wants {
    /// With the least size in bytes, as the next four.
    Output(usize),
    Input(usize),
    Constant(usize),
    Local(usize),
    /// And how many of its bytes count.
    Value(usize, usize),
    /// Memory or NULL.
    Optional,
    Source(ImageType, Class),
    Target(ImageType, Class),
    Sampler,
    /// Of a pixel in the image.
    Place,
    Colour,
}

fn parameter(
    qualifiers: &'static str,
    type_name: impl Into<String>,
    name: impl Into<String>,
    wants: Wants,
) -> Parameter {
    Parameter { name: name.into(), qualifiers, type_name: type_name.into(), wants }
}

impl Parameter {
    pub fn address_space(&self) -> &'static str {
        match self.wants {
            Wants::Constant(_) => "CL_KERNEL_ARG_ADDRESS_CONSTANT",
            Wants::Local(_) => "CL_KERNEL_ARG_ADDRESS_LOCAL",
            _ if self.qualifiers.is_empty() => "CL_KERNEL_ARG_ADDRESS_PRIVATE",
            _ => "CL_KERNEL_ARG_ADDRESS_GLOBAL",
        }
    }

    pub fn access(&self) -> &'static str {
        match self.wants {
            Wants::Source(..) => "CL_KERNEL_ARG_ACCESS_READ_ONLY",
            Wants::Target(..) => "CL_KERNEL_ARG_ACCESS_WRITE_ONLY",
            _ => "CL_KERNEL_ARG_ACCESS_NONE",
        }
    }

    /// Of `clGetKernelArgInfo`, for the model.
    pub fn answer(&self, query: usize) -> Option<Vec<u8>> {
        let number = |name| constant(name).to_le_bytes().to_vec();
        let qualifier =
            if self.qualifiers.contains("const") { "CL_KERNEL_ARG_TYPE_CONST" } else { "CL_KERNEL_ARG_TYPE_NONE" };
        Some(match query.checked_sub(constant("CL_KERNEL_ARG_ADDRESS_QUALIFIER"))? {
            0 => number(self.address_space()),
            1 => number(self.access()),
            2 => self.type_name.clone().into(),
            3 => number(qualifier),
            _ => self.name.clone().into(),
        })
    }
}

impl Range {
    const ONE: Self = Self { axes: 1, global: [1; 3], local: Some([1; 3]), offset: None };

    fn chosen(choose: &mut Chooser, axes: usize) -> Self {
        let mut along = |name, ways: &[usize]| {
            [0, 1, 2].map(|axis| choose.pick((name, axis), if axis < axes { ways } else { &ways[..1] }))
        };
        let (local, groups, offset) =
            (along("group size", &[1, 2, 4]), along("groups", &[1, 2, 3]), along("global offset", &[0, 1, 7]));
        let global = [0, 1, 2].map(|axis| local[axis] * groups[axis]);
        let local = (!choose.flag("no local size", 3)).then_some(local);
        Self { axes, global, local, offset: (offset != [0; 3]).then_some(offset) }
    }

    pub fn items(self) -> usize {
        self.global.iter().product()
    }

    /// What the function gives a work-item, which counts from 0 along this axis.
    pub fn id(self, function: &str, axis: usize, item: usize) -> usize {
        let (offset, local) = (self.offset.map_or(0, |it| it[axis]), self.local.map_or(1, |it| it[axis]));
        let all =
            [offset + item, self.global[axis], offset, item % local, item / local, local, self.global[axis] / local];
        ID_FUNCTIONS.iter().zip(all).find(|(name, _)| **name == function).map_or(0, |(_, value)| value)
    }
}

impl Design {
    pub fn chosen(choose: &mut Chooser, has_images: bool, has_bias: bool) -> Self {
        match choose.pick("kind of kernel", &[0, 1, 2, 3, 4, 3, 4][..if has_images { 7 } else { 3 }]) {
            0 => Self::copy(choose, has_bias),
            1 => Self::echo(choose),
            2 => Self::ids(choose),
            task => Self::pixel(choose, task == 4),
        }
    }

    pub fn may_ignore_memory(&self) -> bool {
        self.body.is_empty() || self.parameters.iter().any(|it| it.wants == Wants::Optional)
    }

    pub fn source(&self) -> String {
        let declared =
            |it: &Parameter| format!("{} {} {}", it.qualifiers, it.type_name, it.name).trim_start().replace("* ", " *");
        let is_used = |(name, _): &&(&str, &str)| self.parameters.iter().any(|it| it.type_name == *name);
        let structs: String = STRUCTS.iter().filter(is_used).flat_map(|(name, members)| [*name, *members]).collect();
        format!(
            "{structs}kernel void {}({}) {{ {} }}",
            self.name,
            self.parameters.iter().map(declared).format(", "),
            self.body
        )
    }

    fn copy(choose: &mut Chooser, has_bias: bool) -> Self {
        let ((element, size), range) =
            (choose.pick("element type", &[("uchar4", 4), ("uchar", 1), ("uchar16", 16)]), Range::chosen(choose, 1));
        let (bytes, pointer) = (size * range.items(), format!("{element}*"));
        let (space, wants) = choose.pick(
            "input",
            &[
                ("global const", Wants::Input(bytes)),
                ("global", Wants::Input(bytes)),
                ("constant", Wants::Constant(bytes)),
            ],
        );
        let mut parameters =
            vec![parameter("global", &pointer, "to", Wants::Output(bytes)), parameter(space, &pointer, "from", wants)];
        let bias = if has_bias { " + (uchar)BIAS" } else { "" };
        let copy = if choose.flag("through local memory", 3) {
            parameters.push(parameter("local", &pointer, "tile", Wants::Local(bytes)));
            format!("tile[i] = from[i]; barrier(CLK_LOCAL_MEM_FENCE); to[i] = tile[i]{bias};")
        } else {
            format!("to[i] = from[i]{bias};")
        };
        let offset = if range.offset.is_some() { " - get_global_offset(0)" } else { "" };
        Self {
            name: "copy",
            task: Task::Copy,
            parameters,
            range,
            body: format!("size_t i = get_global_id(0){offset}; {copy}"),
        }
    }

    fn echo(choose: &mut Chooser) -> Self {
        let (mut parameters, mut places, mut body, mut end) = (Vec::new(), Vec::new(), Vec::new(), 0_usize);
        for index in (0..6).filter(|index| *index == 0 || choose.flag(("argument", *index), 2)).collect_vec() {
            let (name, (type_name, size, counted)) = (format!("a{index}"), choose.pick(("type", index), &VALUES));
            let (declared, size, statement) = match choose.pick(("argument kind", index), &[0, 0, 0, 1, 2]) {
                0 => {
                    end = end.next_multiple_of(size.next_power_of_two());
                    let statement = format!("*(global {type_name} *)(out + {end}) = {name};");
                    (parameter("", type_name, name, Wants::Value(size, counted)), size, Some(statement))
                }
                1 => (
                    parameter("global const", "uchar*", &name, Wants::Optional),
                    1,
                    Some(format!("out[{end}] = {name} != 0;")),
                ),
                _ => (parameter("local", "uchar*", name, Wants::Local(size)), 0, None),
            };
            parameters.push(declared);
            places.push(end);
            body.extend(statement);
            end += size;
        }
        parameters.insert(0, parameter("global", "uchar*", "out", Wants::Output(end.max(1))));
        Self { name: "echo", task: Task::Echo(places), parameters, range: Range::ONE, body: body.join(" ") }
    }

    fn ids(choose: &mut Chooser) -> Self {
        let axes = choose.pick("axes", &[1, 2, 3]);
        let range = Range::chosen(choose, axes);
        let offered = ID_FUNCTIONS.into_iter().take(if range.local.is_some() { 7 } else { 3 }).enumerate();
        let is_called = |(at, _): &(usize, &str)| *at == 0 || !choose.detail(("called", *at)).is_multiple_of(4);
        let functions = offered.filter(is_called).map(|(_, function)| function).collect_vec();
        let adds = |axis: &str| functions.iter().map(|it| format!("id = 31 * id + get_{it}({axis});")).join(" ");
        let sum = match choose.flag("axis in a loop", 2) {
            true => format!("uint id = 0; for (uint axis = 0; axis < 3; axis++) {{ {} }}", adds("axis")),
            false => format!("uint id = 0; {}", ["0", "1", "2"].map(adds).join(" ")),
        };
        let term = |axis: usize| {
            let (stride, offset) =
                (range.global[..axis].iter().product::<usize>(), range.offset.map_or(0, |it| it[axis]));
            let id = if offset == 0 {
                format!("get_global_id({axis})")
            } else {
                format!("(get_global_id({axis}) - {offset})")
            };
            if stride == 1 { id } else { format!("{stride} * {id}") }
        };
        let parameters = vec![parameter("global", "uint*", "out", Wants::Output(4 * range.items()))];
        let body = format!("{sum} out[{}] = id;", (0..axes).map(term).format(" + "));
        Self { name: "ids", task: Task::Ids(functions), parameters, range, body }
    }

    fn pixel(choose: &mut Chooser, writes: bool) -> Self {
        // Writing to a 3D image takes an extension.
        let kinds = ImageType::ALL.into_iter().filter(|kind| !writes || *kind != ImageType::Volume).collect_vec();
        let (kind, class) = (
            choose.pick("image type", &kinds),
            choose.pick("channels", &[Class::Unsigned, Class::Signed, Class::Unorm, Class::Float]),
        );
        let type_name = kind.name().trim_start_matches("CL_MEM_OBJECT_").to_lowercase() + "_t";
        let ((ending, vector), at) = (class.in_kernels(), ["at.x", "at.xy", "at"][kind.axes() - 1]);
        let place = parameter("", "int4", "at", Wants::Place);
        if writes {
            let image = parameter("write_only", type_name, "image", Wants::Target(kind, class));
            let parameters = vec![image, place, parameter("", vector, "colour", Wants::Colour)];
            let body = format!("write_image{ending}(image, {at}, colour);");
            return Self { name: "write_pixel", task: Task::WritePixel, parameters, range: Range::ONE, body };
        }
        let image = parameter("read_only", type_name, "image", Wants::Source(kind, class));
        let mut parameters = vec![image, place, parameter("global", "uint4*", "out", Wants::Output(16))];
        let has_sampler = kind != ImageType::LineBuffer && choose.flag("sampler", 2);
        parameters.extend(has_sampler.then(|| parameter("", "sampler_t", "sampler", Wants::Sampler)));
        let read = format!("read_image{ending}(image, {}{at})", if has_sampler { "sampler, " } else { "" });
        let body = match class {
            Class::Unsigned => format!("*out = {read};"),
            Class::Unorm => format!("*out = convert_uint4_rte(255.0f * {read});"),
            _ => format!("*out = as_uint4({read});"),
        };
        Self { name: "read_pixel", task: Task::ReadPixel, parameters, range: Range::ONE, body }
    }
}
