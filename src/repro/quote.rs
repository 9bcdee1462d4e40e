//! Keeps a user's text from being read as C, and keeps lines short.

use std::fmt::Write;

use itertools::Itertools;

pub const WIDTH: usize = 120;
pub const INDENT: &str = "    ";

/// One line that is safe inside `/* */`.
pub fn comment(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in visible(text).chars() {
        // `??` starts a trigraph.
        if matches!((safe.chars().next_back(), c), (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')) {
            safe.push(' ');
        }
        safe.push(c);
    }
    safe
}

/// One line, with control characters and those that reorder text spelt out.
pub fn visible(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.trim().chars() {
        match c {
            '\n' | '\r' | '\t' => line.push(' '),
            ' '..='~' => line.push(c),
            _ => line.extend(c.escape_debug()),
        }
    }
    line
}

/// A literal for the program to print.
pub fn message(text: &str) -> String {
    string(visible(text).as_bytes())
}

/// The names and numbers in C code.
pub fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A literal of exactly these bytes, in ASCII.
pub fn string(bytes: &[u8]) -> String {
    let mut literal = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => literal.push_str("\\n"),
            b'\t' => literal.push_str("\\t"),
            b'"' | b'\\' => literal.extend(['\\', byte.into()]),
            b'?' if literal.ends_with('?') => literal.push_str("\\?"),
            b' '..=b'~' => literal.push(byte.into()),
            // Unlike a hexadecimal escape, this one cannot swallow the digits after it.
            _ => _ = write!(literal, "\\{byte:03o}"),
        }
    }
    literal + "\""
}

/// What follows `=` in the definition of an array of these bytes and a NUL.
pub fn initializer(bytes: &[u8]) -> String {
    let is_text = |text: &str| !text.contains(|c: char| c.is_control() && !c.is_whitespace());
    if str::from_utf8(bytes).is_ok_and(is_text) && !bytes.is_empty() {
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        return lines.map(|line| format!("\n{INDENT}{}", string(line))).collect();
    }
    let escaped = |row: &[u8]| row.iter().format_with("", |byte, f| f(&format_args!("\\x{byte:02x}"))).to_string();
    let rows: String = bytes.chunks(24).map(|row| format!("\n{INDENT}\"{}\"", escaped(row))).collect();
    if rows.is_empty() { " \"\"".to_owned() } else { rows }
}

/// Breaks prose into lines, between words.
pub fn fill(text: &str, width: usize) -> Vec<String> {
    pack(text.split(' ').filter(|word| !word.is_empty()), width)
}

/// Breaks code into lines, after a comma, a logical operator or a prototype, and never inside a literal.
pub fn fold(code: &str, width: usize) -> Vec<String> {
    let (mut pieces, mut start, mut in_literal, mut is_escaped) = (Vec::new(), 0, false, false);
    for (at, c) in code.char_indices() {
        in_literal ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        if c == ' ' && !in_literal && [",", "&&", "||", ") ="].iter().any(|end| code[..at].ends_with(end)) {
            pieces.push(&code[start..at]);
            start = at + 1;
        }
    }
    pack(pieces.into_iter().chain([&code[start..]]), width)
}

fn pack<S: AsRef<str>>(pieces: impl IntoIterator<Item = S>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces {
        match (lines.last_mut(), piece.as_ref()) {
            (Some(line), piece) if line.len() + 1 + piece.len() <= width => line.extend([" ", piece]),
            (_, piece) => lines.push(piece.to_owned()),
        }
    }
    lines
}
