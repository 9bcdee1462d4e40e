//! The size of an image's pixels.

const CHANNELS: [(usize, &[usize]); 4] = [
    (1, &[cl!(CL_R), cl!(CL_A), cl!(CL_INTENSITY), cl!(CL_LUMINANCE), cl!(CL_DEPTH)]),
    (2, &[cl!(CL_RG), cl!(CL_RA)]),
    (3, &[cl!(CL_RGB), cl!(CL_sRGB)]),
    (4, &[cl!(CL_RGBA), cl!(CL_BGRA), cl!(CL_ARGB), cl!(CL_ABGR), cl!(CL_sRGBA), cl!(CL_sBGRA), cl!(CL_sRGBx)]),
];

const CHANNEL_BYTES: [(usize, &[usize]); 4] = [
    (1, &[cl!(CL_SNORM_INT8), cl!(CL_UNORM_INT8), cl!(CL_SIGNED_INT8), cl!(CL_UNSIGNED_INT8)]),
    (2, &[cl!(CL_SNORM_INT16), cl!(CL_UNORM_INT16), cl!(CL_SIGNED_INT16), cl!(CL_UNSIGNED_INT16)]),
    (2, &[cl!(CL_HALF_FLOAT)]),
    (4, &[cl!(CL_SIGNED_INT32), cl!(CL_UNSIGNED_INT32), cl!(CL_FLOAT)]),
];

/// Types that hold all of a pixel's channels.
const PACKED_BYTES: [(usize, &[usize]); 2] = [
    (2, &[cl!(CL_UNORM_SHORT_565), cl!(CL_UNORM_SHORT_555)]),
    (4, &[cl!(CL_UNORM_INT_101010), cl!(CL_UNORM_INT_101010_2), cl!(CL_UNORM_INT_2_101010_EXT)]),
];

/// In bytes. `None` for a vendor's format, and where the specification leaves the padding open.
pub fn element_size(order: usize, channel_type: usize) -> Option<usize> {
    let find = |table: &[(usize, &[usize])], name| table.iter().find(|row| row.1.contains(&name)).map(|row| row.0);
    find(&PACKED_BYTES, channel_type).or_else(|| Some(find(&CHANNELS, order)? * find(&CHANNEL_BYTES, channel_type)?))
}
