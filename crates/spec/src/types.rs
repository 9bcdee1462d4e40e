//! The C types that cross the API, as laid out on a 64-bit host.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{EnumDiscriminants, EnumIter, IntoEnumIterator};

use super::{
    Extension,
    names::{self, Name},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, EnumIter, EnumDiscriminants)]
pub enum Handle {
    Platform,
    Device,
    Context,
    Queue,
    Mem,
    Sampler,
    Program,
    Kernel,
    Event,
    /// An extension's, by its name in C.
    #[strum(disabled)]
    Declared(#[serde(deserialize_with = "names::deserialize")] Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Type {
    UChar,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Size,
    Pointer,
    Handle(Handle),
    Char,
    Short,
    /// Held as its bits.
    Float,
}

impl Type {
    pub fn all() -> impl Iterator<Item = Self> {
        // Lazily, since most names are found before it.
        let added = std::iter::once_with(Extension::all).flatten().flat_map(|extension| &extension.handles);
        Self::core().chain(added.map(|handle| Self::Handle(*handle)))
    }

    pub(super) fn core() -> impl Iterator<Item = Self> {
        [Self::UChar, Self::UShort, Self::Int, Self::UInt, Self::Long, Self::ULong, Self::Size, Self::Pointer]
            .into_iter()
            .chain([Self::Char, Self::Short, Self::Float])
            .chain(Handle::iter().map(Self::Handle))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|candidate| candidate.name() == name)
    }

    /// The name in a case file, which is also the name in C, but for `pointer`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Char => "cl_char",
            Self::Short => "cl_short",
            Self::Float => "cl_float",
            Self::UChar => "cl_uchar",
            Self::UShort => "cl_ushort",
            Self::Int => "cl_int",
            Self::UInt => "cl_uint",
            Self::Long => "cl_long",
            Self::ULong => "cl_ulong",
            Self::Size => "size_t",
            Self::Pointer => "pointer",
            Self::Handle(Handle::Platform) => "cl_platform_id",
            Self::Handle(Handle::Device) => "cl_device_id",
            Self::Handle(Handle::Context) => "cl_context",
            Self::Handle(Handle::Queue) => "cl_command_queue",
            Self::Handle(Handle::Mem) => "cl_mem",
            Self::Handle(Handle::Sampler) => "cl_sampler",
            Self::Handle(Handle::Program) => "cl_program",
            Self::Handle(Handle::Kernel) => "cl_kernel",
            Self::Handle(Handle::Event) => "cl_event",
            Self::Handle(Handle::Declared(name)) => name,
        }
    }

    #[inline]
    pub fn size(self) -> usize {
        match self {
            Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Long | Self::ULong | Self::Size | Self::Pointer | Self::Handle(_) => 8,
        }
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// Either signedness will do, as in C: -1 is a fair way to write a `cl_uint` of all ones.
    pub fn holds(self, value: i128) -> bool {
        let bits = self.size() * 8;
        (-(1 << (bits - 1))..1 << bits).contains(&value)
    }

    /// The number that the low bytes of `word` stand for.
    #[inline]
    pub fn decode(self, word: u64) -> i128 {
        let unused = 64 - self.size() * 8;
        match self.is_signed() {
            true => ((word << unused).cast_signed() >> unused).into(),
            false => (word << unused >> unused).into(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A struct that the API takes by pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    BufferRegion,
    ImageFormat,
    ImageDesc,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::BufferRegion => "cl_buffer_region",
            Self::ImageFormat => "cl_image_format",
            Self::ImageDesc => "cl_image_desc",
        }
    }

    pub fn fields(self) -> &'static [(&'static str, Type)] {
        match self {
            Self::BufferRegion => &[("origin", Type::Size), ("size", Type::Size)],
            Self::ImageFormat => &[("image_channel_order", Type::UInt), ("image_channel_data_type", Type::UInt)],
            Self::ImageDesc => &[
                ("image_type", Type::UInt),
                ("image_width", Type::Size),
                ("image_height", Type::Size),
                ("image_depth", Type::Size),
                ("image_array_size", Type::Size),
                ("image_row_pitch", Type::Size),
                ("image_slice_pitch", Type::Size),
                ("num_mip_levels", Type::UInt),
                ("num_samples", Type::UInt),
                ("buffer", Type::Handle(Handle::Mem)),
            ],
        }
    }

    pub fn field_index(self, name: &str) -> Option<usize> {
        // The last member of cl_image_desc is a union with two names.
        let name = if name == "mem_object" { "buffer" } else { name };
        self.fields().iter().position(|(field, _)| *field == name)
    }
}
