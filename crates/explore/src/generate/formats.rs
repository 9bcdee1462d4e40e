//! Image formats, and the colours that each holds exactly.

use cl_errata_case::case::Expr;
use cl_errata_model::element_size;
use cl_errata_spec::{Layout, Type};
use itertools::Itertools;

use super::contents::{Byte, defined};
use crate::notation::{Term, array, constant};

/// With the colour's component in each channel. The first of each table is the plainest.
const ORDERS: &[(&str, &[usize])] = &[
    ("CL_RGBA", &[0, 1, 2, 3]),
    ("CL_R", &[0]),
    ("CL_RG", &[0, 1]),
    ("CL_BGRA", &[2, 1, 0, 3]),
    ("CL_ARGB", &[3, 0, 1, 2]),
    ("CL_ABGR", &[3, 2, 1, 0]),
    ("CL_A", &[3]),
    ("CL_RA", &[0, 3]),
    ("CL_RGB", &[0, 1, 2]),
    ("CL_RGBx", &[0, 1, 2]),
    ("CL_INTENSITY", &[0]),
    ("CL_LUMINANCE", &[0]),
    ("CL_DEPTH", &[0]),
    ("CL_sRGBA", &[0, 1, 2, 3]),
    ("CL_sBGRA", &[2, 1, 0, 3]),
];

/// With each channel's bits, from the highest if they are packed into one word.
const CHANNEL_TYPES: &[(&str, Class, &[u32])] = &[
    ("CL_UNSIGNED_INT8", Class::Unsigned, &[8]),
    ("CL_UNSIGNED_INT16", Class::Unsigned, &[16]),
    ("CL_UNSIGNED_INT32", Class::Unsigned, &[32]),
    ("CL_SIGNED_INT8", Class::Signed, &[8]),
    ("CL_SIGNED_INT16", Class::Signed, &[16]),
    ("CL_SIGNED_INT32", Class::Signed, &[32]),
    ("CL_UNORM_INT8", Class::Unorm, &[8]),
    ("CL_UNORM_INT16", Class::Unorm, &[16]),
    ("CL_SNORM_INT8", Class::Snorm, &[8]),
    ("CL_SNORM_INT16", Class::Snorm, &[16]),
    ("CL_FLOAT", Class::Float, &[32]),
    ("CL_HALF_FLOAT", Class::Float, &[16]),
    ("CL_UNORM_SHORT_565", Class::Unorm, &[5, 6, 5]),
    ("CL_UNORM_SHORT_555", Class::Unorm, &[5, 5, 5]),
    ("CL_UNORM_INT_101010", Class::Unorm, &[10, 10, 10]),
    ("CL_UNORM_INT_101010_2", Class::Unorm, &[10, 10, 10, 2]),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Unsigned,
    Signed,
    Unorm,
    Snorm,
    Float,
}

impl Class {
    /// How the names of its built-in functions end, and the type that they take.
    pub fn in_kernels(self) -> (&'static str, &'static str) {
        match self {
            Self::Unsigned => ("ui", "uint4"),
            Self::Signed => ("i", "int4"),
            _ => ("f", "float4"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Format {
    order: usize,
    channel_type: usize,
    /// In bytes.
    pub pixel: usize,
    /// By kernels.
    pub is_writable: bool,
}

impl Term for Format {
    fn expr(self) -> Expr {
        Expr::Struct(Layout::ImageFormat, self.names().map(Term::expr).into())
    }
}

impl Format {
    /// `None` for one whose bytes the core specification does not lay out.
    pub fn numbered(order: usize, channel_type: usize, is_writable: bool) -> Option<Self> {
        Some(Self {
            pixel: element_size(order, channel_type)?,
            order: ORDERS.iter().position(|(name, _)| constant(name) == order)?,
            channel_type: CHANNEL_TYPES.iter().position(|(name, ..)| constant(name) == channel_type)?,
            is_writable,
        })
    }

    pub fn names(self) -> [&'static str; 2] {
        [ORDERS[self.order].0, CHANNEL_TYPES[self.channel_type].0]
    }

    /// Every device with images has it.
    pub fn is_universal(self) -> bool {
        self.order == 0 && CHANNEL_TYPES[self.channel_type].2.len() == 1 && self.class() != Class::Snorm
    }

    pub fn class(self) -> Class {
        CHANNEL_TYPES[self.channel_type].1
    }

    fn is_srgb(self) -> bool {
        self.names()[0].starts_with("CL_s")
    }

    /// A depth image has types of its own in kernels, and sRGB is converted only approximately.
    pub fn suits_kernels(self) -> bool {
        self.names()[0] != "CL_DEPTH" && !self.is_srgb()
    }

    fn bits(self) -> impl Iterator<Item = u32> + Clone {
        CHANNEL_TYPES[self.channel_type].2.iter().copied().cycle().take(ORDERS[self.order].1.len())
    }

    fn is_packed(self) -> bool {
        CHANNEL_TYPES[self.channel_type].2.len() > 1
    }

    /// A driver need not keep the bits that no channel uses, which are in a pixel's last byte.
    pub fn forget_unused_bits(self, pixels: &mut [Byte]) {
        if self.bits().sum::<u32>() < 8 * self.pixel as u32 {
            pixels.iter_mut().skip(self.pixel - 1).step_by(self.pixel).for_each(|byte| *byte = None);
        }
    }

    /// Four components as the API takes them, and the pixel that they must become.
    pub fn colour(self, number: usize) -> (Expr, Vec<Byte>) {
        let channels = ORDERS[self.order].1;
        let component = |index: usize| {
            let bits = self.bits().nth(channels.iter().position(|own| *own == index).unwrap_or(0)).unwrap_or(8);
            self.component(index + 1 + (number >> (4 * index) & 15) * 23, bits)
        };
        let (components, stored): (Vec<_>, Vec<_>) = (0..4).map(component).unzip();
        let stored = channels.iter().map(|index| stored[*index]).zip(self.bits());
        let mut pixel = match self.is_packed() {
            true => defined(stored.fold(0, |word, (value, bits)| word << bits | value).to_le_bytes()),
            false => defined(stored.flat_map(|(value, bits)| value.to_le_bytes().into_iter().take(bits as usize / 8))),
        };
        pixel.truncate(self.pixel);
        self.forget_unused_bits(&mut pixel);
        let element = [(Class::Unsigned, Type::UInt), (Class::Signed, Type::Int)].into_iter();
        let element = element.filter(|(class, _)| *class == self.class()).map(|(_, element)| element).next();
        (array(element.unwrap_or(Type::Float), components), pixel)
    }

    /// One that lies on a step of the channel, so that no rounding is open to the driver.
    fn component(self, number: usize, bits: u32) -> (Expr, u32) {
        let most = (1_i64 << (bits - u32::from(matches!(self.class(), Class::Signed | Class::Snorm)))) - 1;
        let step = number as i64 % (most + 1);
        let signed = if number.is_multiple_of(3) { -step } else { step };
        let fraction = |step: i64| (Expr::Float((step as f32 / most as f32).to_bits()), step as u32);
        match self.class() {
            Class::Unsigned => (Expr::Number(step.into()), step as u32),
            Class::Signed => (Expr::Number(signed.into()), signed as u32),
            Class::Unorm if self.is_srgb() => fraction(step % 2 * most),
            Class::Unorm => fraction(step),
            Class::Snorm => fraction(signed),
            Class::Float => {
                let single = (signed as f32 / 4.0).to_bits();
                let half = single >> 16 & 0x8000 | ((single & 0x7FFF_FFFF) >> 13).saturating_sub(112 << 10);
                (Expr::Float(single), if bits == 16 { half } else { single })
            }
        }
    }

    /// What a kernel reads, as four integers: a normalised 8-bit channel times 255, and a float as its bits.
    pub fn components_read(self, pixel: &[Byte]) -> Option<Vec<Byte>> {
        let (order, channels) = ORDERS[self.order];
        let bits = self.bits().all_equal_value().ok().filter(|_| !self.is_packed())?;
        let one = match (self.class(), bits) {
            (Class::Unsigned | Class::Signed, _) => 1,
            (Class::Unorm, 8) => 255,
            (Class::Float, 32) => 1_f32.to_bits(),
            _ => return None,
        };
        let value = |bytes: &[Byte]| {
            let stored = bytes.iter().rev().try_fold(0_u32, |word, byte| Some(word << 8 | u32::from((*byte)?)))?;
            match self.class() {
                Class::Signed => Some(((stored << (32 - bits)) as i32 >> (32 - bits)) as u32),
                Class::Float => Some(stored).filter(|bits| f32::from_bits(*bits).is_normal()),
                _ => Some(stored),
            }
        };
        let mut read = [Some(0), Some(0), Some(0), Some(one)];
        channels.iter().zip(pixel.chunks(bits as usize / 8)).for_each(|(index, bytes)| read[*index] = value(bytes));
        let copies = if order == "CL_INTENSITY" { 4 } else { 3 * usize::from(order == "CL_LUMINANCE") };
        let red = read[0];
        read[..copies].fill(red);
        Some(read.iter().flat_map(|word| (0..4).map(|at| word.map(|word| word.to_le_bytes()[at]))).collect())
    }
}
