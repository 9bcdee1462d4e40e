//! Neither checker sees every pixel that lies outside its image, so the source is given checks of its own.

use std::sync::LazyLock;

use cl_errata_model::{Form, Passed};
use cl_errata_watch_protocol::capture::Launch;
use itertools::Itertools;
use regex_lite::Regex;

use super::{
    access::{Access, Fault, Line, Verb},
    case_file::Source,
    constant, regex,
};

pub fn are_used_by(launch: &Launch) -> bool {
    launch.memories.iter().any(|memory| matches!(memory.operand.form, Form::Image { .. }))
}

pub fn add_checks(launch: &Launch, sources: &mut [Source]) {
    static CALL: LazyLock<Regex> = regex!(r"\b((?:read|write)_image(?:f|i|ui))[ \t]*\(");
    let unclamped = u8::from(has_only_unclamped_samplers(launch, sources));
    let checks = format!("#define CL_ERRATA_UNCLAMPED {unclamped}\n{}", include_str!("images.cl"));
    for (unit, source) in sources.iter_mut().enumerate().filter(|(_, it)| CALL.is_match(&it.text)) {
        let text = CALL.replace_all(&source.text, "cl_errata_$1(__LINE__, ").into_owned();
        source.replace(unit, &checks, &text);
    }
}

/// A kernel cannot ask a sampler for its mode, so this goes by all the modes that are named anywhere.
fn has_only_unclamped_samplers(launch: &Launch, sources: &[Source]) -> bool {
    static MODE: LazyLock<Regex> = regex!(r"CLK_ADDRESS_\w*|sampler_t\s+\w+\s*=[\s(]*\d");
    let texts = sources.iter().flat_map(|source| [&source.text, &source.options]);
    let named = texts.flat_map(|text| MODE.find_iter(text)).map(|mode| mode.as_str() == "CLK_ADDRESS_NONE");
    let passed = launch.arguments.iter().filter_map(|argument| match argument.value {
        Passed::Sampler([_, addressing, _]) => Some(addressing == constant("CL_ADDRESS_NONE")),
        _ => None,
    });
    named.chain(passed).all_equal_value() == Ok(true)
}

/// From what the kernel printed.
pub fn accesses(output: &str) -> impl Iterator<Item = Access> {
    static PIXEL: LazyLock<Regex> = regex!(r"cl-errata pixel ([-\d ]+)\.");
    PIXEL.captures_iter(output).filter_map(|found| {
        let numbers = found[1].split(' ').filter_map(|number| number.parse::<i64>().ok());
        let [line, writes, axes, x, y, z, width, height, depth, ids @ ..] = numbers.collect_array::<12>()?;
        let (at, size) = ([x, y, z].get(..axes as usize)?.to_vec(), [width, height, depth][..axes as usize].to_vec());
        let fault = Fault::Pixel { verb: if writes == 1 { Verb::Writes } else { Verb::Reads }, at, size };
        Some(Access { fault, line: Some(Line::Captured(line as usize)), work_item: ids.map(|id| id as usize) })
    })
}
