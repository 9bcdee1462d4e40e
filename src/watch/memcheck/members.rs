//! PTX has no structs, so an index that leaves a member and stays in its struct is checked in the source.

use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::Regex;

use super::{
    access::{Access, Fault, Line},
    case_file::Source,
    regex,
};

/// Gives whether there was anything to check.
pub fn add_checks(sources: &mut [Source]) -> bool {
    let mut has_any = false;
    for (unit, source) in sources.iter_mut().enumerate() {
        let text: String = source.text.split_inclusive('\n').map(checked).collect();
        if text != source.text {
            source.replace(unit, include_str!("members.cl"), &text);
            has_any = true;
        }
    }
    has_any
}

fn checked(line: &str) -> String {
    static MEMBER: LazyLock<Regex> = regex!(r"(?:\.|->)[A-Za-z_]\w*\[");
    let mut insertions = Vec::new();
    for found in MEMBER.find_iter(line) {
        let (bracket, start) = (found.end() - 1, start_of_operand(&line[..found.start()]));
        // The address just past an array may be taken.
        let start = start.filter(|start| !line[..*start].trim_end().ends_with('&'));
        if let Some((start, end)) = start.zip(partner(line.bytes().enumerate().skip(bracket))) {
            let opening = format!("cl_errata_index(__LINE__, CL_ERRATA_LENGTH(({})), (", &line[start..bracket]);
            insertions.extend([(bracket + 1, opening), (end, "))".to_owned())]);
        }
    }
    let mut line = line.to_owned();
    insertions.iter().sorted().rev().for_each(|(at, text)| line.insert_str(*at, text));
    line
}

/// Of the postfix expression that ends the text, such as `a[i]->b` or `((T *)p)`.
fn start_of_operand(text: &str) -> Option<usize> {
    let before_name = text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    if before_name.len() < text.len() {
        let owner = before_name.strip_suffix('.').or(before_name.strip_suffix("->"));
        return owner.map_or(Some(before_name.len()), start_of_operand);
    }
    let opening = partner(text.bytes().enumerate().rev())?;
    // What stands before a parenthesis may be a cast or a keyword.
    if text.ends_with(')') { Some(opening) } else { start_of_operand(&text[..opening]) }
}

/// The place of the bracket that pairs with the first byte, in either direction.
fn partner(mut bytes: impl Iterator<Item = (usize, u8)>) -> Option<usize> {
    let step = |byte| i32::from(b"([".contains(&byte)) - i32::from(b")]".contains(&byte));
    let mut depth = bytes.next().map(|(_, byte)| step(byte)).filter(|depth| *depth != 0)?;
    bytes.find_map(|(at, byte)| {
        depth += step(byte);
        (depth == 0).then_some(at)
    })
}

/// From what the kernel printed.
pub fn accesses(output: &str) -> impl Iterator<Item = Access> {
    static INDEX: LazyLock<Regex> = regex!(r"cl-errata index ([-\d ]+)\.");
    INDEX.captures_iter(output).filter_map(|found| {
        let numbers = found[1].split(' ').filter_map(|number| number.parse::<i64>().ok());
        let [line, index, length, ids @ ..] = numbers.collect_array::<6>()?;
        let fault = Fault::Index { index, length: length as usize };
        Some(Access { fault, line: Some(Line::Captured(line as usize)), work_item: ids.map(|id| id as usize) })
    })
}

#[test]
fn an_index_is_held_against_its_own_member() {
    let brief = |line| checked(line).replace("cl_errata_index(__LINE__, CL_ERRATA_LENGTH(", "<").replace("), (", ">(");
    assert_eq!(brief("x = s.a[i];"), "x = s.a[<(s.a)>(i))];");
    assert_eq!(brief("(int)((T *)p)->a[i] = 1"), "(int)((T *)p)->a[<(((T *)p)->a)>(i))] = 1");
    assert_eq!(brief("p[f(1)].b.a[q->c[0]]"), "p[f(1)].b.a[<(p[f(1)].b.a)>(q->c[<(q->c)>(0))]))]");
    for plain in ["a[i].x", "& s.a[4]", "{ .a[1] = 2 }", "s.a[i +", "s).a[1]"] {
        assert_eq!(checked(plain), plain);
    }
}
