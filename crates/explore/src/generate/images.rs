//! Images of every type, images over buffers, and samplers.

use cl_errata_case::case::{Action, Expr, Slot, ValueType};
use cl_errata_model::Rows;
use cl_errata_spec::{Layout, Type};
use itertools::Itertools;

use super::{
    Style,
    buffers::{Memory, READ_ONLY},
    builder::Builder,
    formats::Format,
    objects::{Detail, Object},
};
use crate::{
    notation::{Draft, Term, binary, constant, host},
    program::Note,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageType {
    Flat,
    Line,
    Volume,
    FlatArray,
    LineArray,
    LineBuffer,
}

impl ImageType {
    pub const ALL: [Self; 6] =
        [Self::Flat, Self::Line, Self::Volume, Self::FlatArray, Self::LineArray, Self::LineBuffer];

    pub fn name(self) -> &'static str {
        match self {
            Self::Flat => "CL_MEM_OBJECT_IMAGE2D",
            Self::Line => "CL_MEM_OBJECT_IMAGE1D",
            Self::Volume => "CL_MEM_OBJECT_IMAGE3D",
            Self::FlatArray => "CL_MEM_OBJECT_IMAGE2D_ARRAY",
            Self::LineArray => "CL_MEM_OBJECT_IMAGE1D_ARRAY",
            Self::LineBuffer => "CL_MEM_OBJECT_IMAGE1D_BUFFER",
        }
    }

    /// How many numbers of an origin count. An array's layer is the last.
    pub fn axes(self) -> usize {
        match self {
            Self::Line | Self::LineBuffer => 1,
            Self::Flat | Self::LineArray => 2,
            Self::Volume | Self::FlatArray => 3,
        }
    }

    pub fn has_rows(self) -> bool {
        matches!(self, Self::Flat | Self::Volume | Self::FlatArray)
    }

    pub fn has_slices(self) -> bool {
        matches!(self, Self::Volume | Self::FlatArray | Self::LineArray)
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub kind: ImageType,
    pub format: Format,
    /// As the region that is all of it.
    pub size: [usize; 3],
    /// Of rows and of slices, as they were given.
    pub pitches: [usize; 2],
}

impl Image {
    /// The height, the depth and the array size, each 0 if it has none.
    pub fn described(self) -> [usize; 3] {
        let [_, y, z] = self.size;
        match self.kind {
            ImageType::Line | ImageType::LineBuffer => [0, 0, 0],
            ImageType::Flat => [y, 0, 0],
            ImageType::Volume => [y, z, 0],
            ImageType::FlatArray => [y, 0, z],
            ImageType::LineArray => [0, 0, y],
        }
    }

    /// How a region lies in host memory with these pitches, from its first byte.
    pub fn rows(self, [x, y, z]: [usize; 3], [row_pitch, slice_pitch]: [usize; 2]) -> Rows {
        let (width, (height, depth)) = (x * self.format.pixel, if self.kind.has_rows() { (y, z) } else { (1, y) });
        let row_pitch = row_pitch.max(width);
        Rows { start: 0, width, height, depth, row_pitch, slice_pitch: slice_pitch.max(row_pitch * height) }
    }

    fn descriptor(self, buffer: Option<Slot>) -> Expr {
        let numbers = [self.size[0]].into_iter().chain(self.described()).chain(self.pitches).chain([0, 0]);
        let fields = [self.kind.name().expr()].into_iter().chain(numbers.map(Term::expr));
        Expr::Struct(Layout::ImageDesc, fields.chain([buffer.map_or(0.expr(), Term::expr)]).collect())
    }
}

#[derive(Clone, Copy)]
pub struct Sampler {
    pub is_normalised: bool,
    pub addressing: &'static str,
    pub filter: &'static str,
}

impl Sampler {
    /// Only these may be given whole coordinates.
    pub fn takes_integers(self) -> bool {
        !self.is_normalised && self.filter == "CL_FILTER_NEAREST"
    }
}

impl Object {
    pub fn image(&self) -> Option<(Memory, Image)> {
        self.memory().and_then(|memory| Some((memory, memory.image?)))
    }
}

impl Builder<'_> {
    pub fn some_image(&mut self, operand: &'static str) -> Option<(Memory, Image)> {
        self.some_or_new(operand, Object::image, Self::any_image)
    }

    pub fn any_image(&mut self) -> Option<Slot> {
        self.new_image(None, &|_| true, "")
    }

    fn some_format(&mut self, kind: ImageType, suits: &dyn Fn(Format) -> bool) -> Option<Format> {
        let offered = self.setting.device.formats.iter().filter(|(own, format)| *own == kind && suits(*format));
        let offered = Some(offered.map(|(_, format)| *format).collect_vec()).filter(|all| !all.is_empty())?;
        self.choose.implied("image", 1);
        self.choose.implied("image type", kind as usize);
        let format = self.choose.pick("format", &offered);
        if self.setting.style == Style::Reading && !format.is_universal() {
            self.require_format(kind, format)?;
        }
        Some(format)
    }

    /// Another device that lacks the format skips the case.
    fn require_format(&mut self, kind: ImageType, format: Format) -> Option<()> {
        use cl_errata_case::case::BinaryOp::{BitOr, ShiftLeft};
        let draft = Draft::of("clGetSupportedImageFormats").with("context", self.held_context()?);
        let draft = draft.with("flags", if format.is_writable { "CL_MEM_READ_WRITE" } else { READ_ONLY });
        self.hoisted(None, |builder| {
            let list = builder.bind("formats", ValueType::Pointer, host(4096));
            let draft = draft.with("image_type", kind.name()).with("num_entries", 512).with("image_formats", list);
            builder.push(Action::Call(draft.0), Note::None);
            let [order, channel_type] = format.names();
            let value = binary(binary(channel_type, ShiftLeft, 32), BitOr, order).into();
            let condition =
                Expr::Holds { pointer: list.expr().into(), element: Type::ULong, count: 512.expr().into(), value };
            builder
                .push(Action::Require { condition, because: format!("needs {order} with {channel_type}") }, Note::None);
        });
        Some(())
    }

    /// `access` is what kernels must be able to do, if anything.
    pub fn new_image(
        &mut self,
        kind: Option<ImageType>,
        suits: &dyn Fn(Format) -> bool,
        access: &'static str,
    ) -> Option<Slot> {
        let kind = kind.unwrap_or_else(|| self.choose.pick("image type", &ImageType::ALL));
        if kind == ImageType::LineBuffer {
            return self.image_over_buffer(kind, suits, access);
        }
        let (format, mut flags) = (self.some_format(kind, suits)?, self.some_flags(access, true));
        flags.access = if format.is_writable { flags.access } else { READ_ONLY };
        let most = if self.choose.flag("large", 1200) {
            [[2048, 0, 0], [256, 200, 0], [64, 48, 16]][kind.axes() - 1]
        } else {
            [19, 6, 4]
        };
        let side = |axis| match (axis < kind.axes()).then(|| self.choose.amount(("size", axis), most[axis])) {
            Some(0) => 4 - axis,
            // Before OpenCL 2.0, a 3D image has at least two slices.
            Some(1) if axis == 2 && kind == ImageType::Volume && !self.setting.device.is_at_least(2, 0) => 2,
            size => size.unwrap_or(1),
        };
        let mut image = Image { kind, format, size: [0, 1, 2].map(side), pitches: [0, 0] };
        let data = flags.takes_host_memory().then(|| {
            image.pitches = self.some_pitches(image, image.size, true);
            let rows = image.rows(image.size, image.pitches);
            let data = self.host_block(rows.slice_pitch * rows.depth, format.pixel, true);
            (data, Rows { start: self.address(data), ..rows })
        });
        let draft = self.creation(image).with("context", self.held_context()?).with("flags", flags);
        let slot =
            self.create("image", draft.with("image_format", format).with("host_ptr", data.map(|data| data.0)))?;
        self.add_memory(slot, flags, Some(image), data)
    }

    fn creation(&mut self, image: Image) -> Draft {
        let ([width, height, depth], [row_pitch, slice_pitch]) = (image.size, image.pitches);
        let older = |name| {
            Draft::of(name).with("image_width", width).with("image_height", height).with("image_row_pitch", row_pitch)
        };
        match (self.choose.pick("function", &[0, 1, 2, 0, 0, 0]), image.kind) {
            (1, ImageType::Flat) => older("clCreateImage2D"),
            (1, ImageType::Volume) if depth > 1 => {
                older("clCreateImage3D").with("image_depth", depth).with("image_slice_pitch", slice_pitch)
            }
            (2, _) => Draft::of("clCreateImageWithProperties").with("image_desc", image.descriptor(None)),
            _ => Draft::of("clCreateImage").with("image_desc", image.descriptor(None)),
        }
    }

    /// Of a region in host memory, each 0 if it is left to the driver. A new image's slices are whole rows apart.
    pub fn some_pitches(&mut self, image: Image, region: [usize; 3], is_in_whole_rows: bool) -> [usize; 2] {
        let mut padded = |name, tight, unit| match self.choose.amount(name, 5) {
            0 => 0,
            5 => tight,
            units => tight + unit * units,
        };
        let row_pitch = padded("row pitch", image.rows(region, [0, 0]).width, image.format.pixel);
        let rows = image.rows(region, [row_pitch, 0]);
        let unit = if is_in_whole_rows { rows.row_pitch } else { image.format.pixel };
        [row_pitch, if image.kind.has_slices() { padded("slice pitch", rows.slice_pitch, unit) } else { 0 }]
    }

    pub fn new_image_view(&mut self) -> Option<Slot> {
        let kind = self.choose.function(&[ImageType::LineBuffer, ImageType::Flat]);
        self.image_over_buffer(kind, &|_| true, "")
    }

    fn image_over_buffer(
        &mut self,
        kind: ImageType,
        suits: &dyn Fn(Format) -> bool,
        access: &'static str,
    ) -> Option<Slot> {
        let (device, format) = (self.setting.device, self.some_format(kind, suits)?);
        let mut image = Image { kind, format, size: [1; 3], pitches: [0, 0] };
        let mut least = 4 * format.pixel;
        self.choose.implied("over a buffer", 1);
        if kind == ImageType::Flat {
            let pixels = device.number("CL_DEVICE_IMAGE_PITCH_ALIGNMENT");
            let is_offered = pixels != 0 && device.says("CL_DEVICE_EXTENSIONS", "cl_khr_image2d_from_buffer");
            self.requires(
                is_offered,
                format!("cl_khr_image2d_from_buffer && device.CL_DEVICE_IMAGE_PITCH_ALIGNMENT <= {pixels}"),
            )?;
            image.size = [4 + self.choose.amount(("size", 0), 15), 3 + self.choose.amount(("size", 1), 3), 1];
            let padding = self.choose.amount("row pitch", 2);
            image.pitches[0] = (image.size[0].next_multiple_of(pixels) + padding * pixels) * format.pixel;
            least = image.pitches[0] * image.size[1];
        }
        // The base of a 2D image must be aligned as that of a sub-buffer need not be.
        let is_base = |it: &Memory| it.rows.start == 0 || kind == ImageType::LineBuffer && it.host.is_none();
        let fits = |it: &Memory| {
            it.size() >= least && it.is_aligned() && is_base(it) && (access.is_empty() || it.allows(access))
        };
        let needed = if access.is_empty() { "CL_MEM_READ_WRITE" } else { access };
        let buffer =
            self.some_or_new("parent", |object| object.buffer().filter(fits), |it| it.new_buffer(least, needed))?;
        if kind == ImageType::LineBuffer {
            let most = (buffer.size() / format.pixel).min(2048);
            image.size[0] = most - self.choose.amount(("short of the end", 0), most - 1);
        }
        let mut flags = self.some_flags(access, false);
        flags.access = if format.is_writable { flags.access } else { READ_ONLY };
        let draft = Draft::of("clCreateImage").with("context", self.held_context()?).with("flags", flags);
        let draft = draft.with("image_format", format).with("image_desc", image.descriptor(Some(buffer.slot)));
        let slot = self.create("image", draft)?;
        self.add_view(slot, flags, Some(image), buffer, 0)
    }

    /// An origin and a region within these sizes. The simplest is all.
    pub fn some_box(&mut self, size: [usize; 3]) -> ([usize; 3], [usize; 3]) {
        let spans = [0, 1, 2].map(|axis| self.some_span(axis, size[axis], 1).unwrap_or((0, 1)));
        (spans.map(|span| span.0), spans.map(|span| span.1))
    }

    pub fn any_sampler(&mut self) -> Option<Slot> {
        self.new_sampler(false)
    }

    pub fn new_sampler(&mut self, takes_integers: bool) -> Option<Slot> {
        const MODES: [&str; 5] = [
            "CL_ADDRESS_CLAMP",
            "CL_ADDRESS_NONE",
            "CL_ADDRESS_CLAMP_TO_EDGE",
            "CL_ADDRESS_REPEAT",
            "CL_ADDRESS_MIRRORED_REPEAT",
        ];
        self.setting.device.formats.first()?;
        let is_normalised = !takes_integers && self.choose.flag("normalised", 2);
        let addressing = self.choose.pick("addressing", &MODES[..if is_normalised { 5 } else { 3 }]);
        let filter =
            if !takes_integers && self.choose.flag("linear", 3) { "CL_FILTER_LINEAR" } else { "CL_FILTER_NEAREST" };
        let values = [is_normalised.expr(), addressing.expr(), filter.expr()];
        let draft = if self.choose.flag("property list", 2) {
            let names = ["CL_SAMPLER_NORMALIZED_COORDS", "CL_SAMPLER_ADDRESSING_MODE", "CL_SAMPLER_FILTER_MODE"];
            let defaults = ["CL_TRUE", MODES[0], "CL_FILTER_NEAREST"].map(|name| Some(constant(name) as i128));
            let omits = self.choose.flag("defaults left out", 2);
            let given = names
                .into_iter()
                .zip(values)
                .zip(defaults)
                .filter(|((_, it), usual)| !omits || it.constant() != *usual);
            let list = given.flat_map(|((name, value), _)| [name.expr(), value]).chain([0.expr()]);
            Draft::of("clCreateSamplerWithProperties").listing("sampler_properties", list)
        } else {
            values.into_iter().zip(1..).fold(Draft::of("clCreateSampler"), |draft, (value, at)| draft.at(at, value))
        };
        let slot = self.create("sampler", draft.with("context", self.held_context()?))?;
        self.add(slot, Detail::Sampler(Sampler { is_normalised, addressing, filter }));
        Some(slot)
    }
}
