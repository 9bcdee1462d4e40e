//! Finds the code and the function in what someone typed, or pasted from a log.

use std::{cmp::Reverse, collections::HashMap};

use super::{Code, Function, code_notes::CodeNotes};

/// Words that announce a code.
const ANNOUNCERS: [&str; 9] =
    ["err", "error", "errcode", "errorcode", "code", "status", "returned", "returns", "failed"];
/// The most words that a code's name has.
const LONGEST_NAME: usize = 8;

#[derive(Debug, PartialEq)]
pub struct Question<'a> {
    pub code: Option<Code>,
    pub function: Option<Function>,
    /// A word like `clSomething` that names no function we know, if there is no other that does.
    pub unknown_function: Option<&'a str>,
}

/// How surely some words mean a code, the least sure first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Clue {
    /// Logs mention success beside their errors.
    Success,
    UnknownNumber,
    /// Such as "out of resources", with the number of its words.
    Phrase(usize),
    Number,
    AnnouncedNumber,
    Name,
}

/// A run of letters, digits and underscores, with the text on each side.
struct Word<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

impl<'a> Question<'a> {
    pub fn read(line: &'a str, notes: &CodeNotes) -> Self {
        let words = words(line);
        let function = find_function(&words);
        let is_call = |text: &&str| text.strip_prefix("cl").is_some_and(|rest| rest.starts_with(char::is_uppercase));
        let unknown_function = words.iter().map(|word| word.text).find(is_call).filter(|_| function.is_none());
        let code = Code::parse(line).or_else(|| as_unsigned(line.trim())).or_else(|| {
            let is_alone = words.len() == 2 && (function.is_some() || unknown_function.is_some());
            let clues = names(&words, notes).into_iter().chain(numbers(&words, is_alone, notes));
            clues.min_by_key(|(clue, _)| Reverse(*clue)).map(|(_, code)| code)
        });
        Self { code, function, unknown_function }
    }
}

fn words(line: &str) -> Vec<Word<'_>> {
    let texts = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|text| !text.is_empty());
    let word = |text: &str| {
        let start = text.as_ptr().addr() - line.as_ptr().addr();
        Word { before: &line[..start], text: &line[start..][..text.len()], after: &line[start + text.len()..] }
    };
    texts.map(word).collect()
}

/// The same for each way in which bindings spell a name: `CL_INVALID_KERNEL_ARGS`, `InvalidKernelArguments`.
fn spelling(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    // SYCL's runtime passes OpenCL's codes on under its own prefix.
    let bare = ["cl_", "pi_error_", "pi_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(&name);
    bare.replace('_', "").replace("memory", "mem").replace("argument", "arg")
}

fn names(words: &[Word], notes: &CodeNotes) -> Vec<(Clue, Code)> {
    let known: HashMap<String, Code> = notes.names().map(|(name, code)| (spelling(name), code)).collect();
    let mut clues = Vec::new();
    for start in 0..words.len() {
        let mut phrase = String::new();
        for (word, length) in words[start..].iter().zip(1..=LONGEST_NAME) {
            phrase += &spelling(word.text);
            let code = known.get(&phrase).or_else(|| known.get(&format!("{phrase}khr")));
            clues.extend(code.map(|code| match (*code, length) {
                (Code::SUCCESS, _) => (Clue::Success, *code),
                (code, 1) => (Clue::Name, code),
                (code, _) => (Clue::Phrase(length), code),
            }));
        }
    }
    clues
}

/// `is_alone` if the only other word is a function's name.
fn numbers(words: &[Word], is_alone: bool, notes: &CodeNotes) -> Vec<(Clue, Code)> {
    let clue = |(at, word): (usize, &Word)| {
        let is_announcer = |word: &Word| ANNOUNCERS.iter().any(|known| known.eq_ignore_ascii_case(word.text));
        let is_announced = is_alone || words[..at].last().is_some_and(is_announcer);
        let code = number(word, is_announced)?;
        match (notes.on(code).is_some() && code != Code::SUCCESS, is_announced) {
            (true, true) => Some((Clue::AnnouncedNumber, code)),
            (true, false) if code.0 < 0 => Some((Clue::Number, code)),
            (is_known, _) => {
                let is_signed = code.0 < 0 && word.before.ends_with(is_minus);
                (is_known || is_announced || is_signed).then_some((Clue::UnknownNumber, code))
            }
        }
    };
    words.iter().enumerate().filter_map(clue).collect()
}

/// Not a part of a version, a date or a name such as `gpu-1`.
fn number(word: &Word, is_announced: bool) -> Option<Code> {
    let is_digit = |c: char| c.is_ascii_digit();
    let joins = |c: char| c == '.' || c == '-';
    if word.after.strip_prefix(joins).is_some_and(|rest| rest.starts_with(is_digit))
        || word.before.strip_suffix(joins).is_some_and(|rest| rest.ends_with(is_digit))
    {
        return None;
    }
    match word.before.strip_suffix(is_minus) {
        Some(rest) if rest.ends_with(char::is_alphanumeric) && !is_announced => None,
        Some(_) => format!("-{}", word.text).parse().ok().map(Code),
        None => word.text.parse().ok().map(Code).or_else(|| as_unsigned(word.text)),
    }
}

/// Web pages and word processors replace the hyphen.
fn is_minus(c: char) -> bool {
    matches!(c, '-' | '\u{2212}' | '\u{2013}' | '\u{2011}')
}

/// Logs often print a code with `%u` or `%x`.
fn as_unsigned(text: &str) -> Option<Code> {
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    // With `%x`, a negative code has eight digits and no prefix.
    let hex = hex.or(Some(text).filter(|text| text.len() == 8));
    hex.map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16)).ok().map(|bits| Code(bits.cast_signed()))
}

/// By its C name, or else as a binding or a command's type names it: `enqueue_nd_range_kernel`, `CL_COMMAND_READ_BUFFER`.
fn find_function(words: &[Word]) -> Option<Function> {
    let known: HashMap<String, Function> = Function::all().map(|one| (one.name.to_ascii_lowercase(), one)).collect();
    let find = |prefix: &str| {
        words.iter().find_map(|word| {
            let name = word.text.replace("CL_COMMAND_", "enqueue").replace('_', "").to_ascii_lowercase();
            known.get(&format!("{prefix}{name}")).copied()
        })
    };
    find("").or_else(|| find("cl"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_logs_give_their_code_and_function() {
        let (launch, finish) = ("clEnqueueNDRangeKernel", "clFinish");
        let lines = [
            ("cl_Invalid_Buffer_Size", Some(-61), ""),
            ("0xFFFFFFC3", Some(-61), ""),
            ("ffffffc3", Some(-61), ""),
            ("4294967235", Some(-61), ""),
            ("success", Some(0), ""),
            ("clFinish -36", Some(-36), finish),
            ("-36 CLFINISH()", Some(-36), finish),
            ("clFinish 36", Some(36), finish),
            ("clFinish ffffffdc", Some(-36), finish),
            ("clFinish returned \u{2212}36.", Some(-36), finish),
            ("clFinish()", None, finish),
            ("* Device #1: clFinish(): CL_INVALID_COMMAND_QUEUE", Some(-36), finish),
            (
                "pyopencl._cl.LogicError: clGetPlatformIDs failed: PLATFORM_NOT_FOUND_KHR",
                Some(-1001),
                "clGetPlatformIDs",
            ),
            ("pyopencl._cl.RuntimeError: clFinish failed: <unknown error -9999>", Some(-9999), finish),
            ("error: (-220:Unknown error code -220) OpenCL error (-5) during call: clFinish(q)", Some(-5), finish),
            ("CL_OUT_OF_RESOURCES error executing CL_COMMAND_NDRANGE_KERNEL on GPU (Device 0).", Some(-5), launch),
            ("[2024-01-05 10:11:12] worker-1 v1.2-3: enqueue_nd_range_kernel gave -54", Some(-54), launch),
            ("enqueueNDRangeKernel: Invalid kernel arguments", Some(-52), launch),
            ("kernel.cl:999: clFinish(queue, -1) failed: 4294967260", Some(-36), finish),
            ("Error creating context: clCreateContext: 999", Some(999), "clCreateContext"),
            ("Err-9999:Unknown OpenCL error", Some(-9999), ""),
            ("error code (0 is success):-48", Some(-48), ""),
            ("CLException$InvalidKernelName", Some(-46), ""),
            ("PI_ERROR_INVALID_WORK_GROUP_SIZE", Some(-54), ""),
            ("kernel_illegal_buffer_read_write_nv", Some(-9999), ""),
            ("GL_INVALID_OPERATION at 0xdeadbeef, line 30, on 2024-01-05", None, ""),
            ("-99999999999", None, ""),
            ("", None, ""),
        ];
        let notes = CodeNotes::load().unwrap();
        for (line, code, function) in lines {
            let question = Question::read(line, &notes);
            assert_eq!((question.code, question.function), (code.map(Code), Function::named(function)), "{line}");
        }
    }

    #[test]
    fn every_name_gives_its_own_code() {
        let notes = CodeNotes::load().unwrap();
        for (name, code) in notes.names() {
            assert_eq!(Question::read(&format!("it said {name} twice"), &notes).code, Some(code), "{name}");
        }
    }
}
