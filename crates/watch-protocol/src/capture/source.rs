//! A program's source with its headers put in, as they were when it was built. Then it builds anywhere, and a line's
//! number is enough to find it.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

/// Past this, further headers are left to the compiler.
const MOST_BYTES: usize = 3 << 20;

/// What one call compiles.
#[derive(Clone, Default, Hash, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub lines: Vec<Line>,
    pub files: Vec<String>,
    pub options: String,
    /// Where it was built. A header that a macro names is still looked for from there.
    pub folder: PathBuf,
}

#[derive(Clone, Hash, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    /// Among the unit's files, unless it is of the source itself.
    pub file: Option<usize>,
    pub number: usize,
}

struct Includer<'a> {
    unit: Unit,
    embedded: &'a HashMap<String, String>,
    folders: Vec<PathBuf>,
    /// The headers that are being put in.
    open: Vec<PathBuf>,
    bytes: usize,
}

impl Unit {
    /// `embedded` holds the headers that `clCompileProgram` was given, by name.
    pub fn new(source: &str, options: String, embedded: &HashMap<String, String>) -> Self {
        let folders = include_folders(&options);
        let unit = Self { options, folder: env::current_dir().unwrap_or_default(), ..Self::default() };
        let mut includer = Includer { unit, embedded, folders, open: Vec::new(), bytes: 0 };
        includer.add(source, None);
        includer.unit
    }

    pub fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [&line.text, "\n"]).collect()
    }

    /// The words of its options. A quoted one keeps its quotes.
    pub fn option_words(&self) -> impl Iterator<Item = &str> {
        words(&self.options)
    }
}

fn words(options: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let separates = move |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    };
    options.split(separates).filter(|word| !word.is_empty())
}

fn include_folders(options: &str) -> Vec<PathBuf> {
    let (mut words, mut folders) = (words(options), Vec::new());
    while let Some(word) = words.next() {
        let folder =
            word.strip_prefix("-I").and_then(|joined| if joined.is_empty() { words.next() } else { Some(joined) });
        folders.extend(folder.map(|folder| PathBuf::from(folder.trim_matches('"'))));
    }
    folders
}

/// What follows `#name`.
fn directive<'t>(line: &'t str, name: &str) -> Option<&'t str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim())
}

/// Whether a comment is still open at the end of the line.
fn ends_in_comment(line: &str, mut in_comment: bool) -> bool {
    let (mut bytes, mut quote) = (line.bytes().peekable(), None);
    while let Some(byte) = bytes.next() {
        match (byte, in_comment, quote) {
            (b'*', true, _) => in_comment = bytes.next_if_eq(&b'/').is_none(),
            (_, true, _) => {}
            (b'\\', _, Some(_)) => _ = bytes.next(),
            (_, _, Some(opened)) => quote = (byte != opened).then_some(opened),
            (b'"' | b'\'', ..) => quote = Some(byte),
            (b'/', ..) if bytes.peek() == Some(&b'/') => break,
            (b'/', ..) => in_comment = bytes.next_if_eq(&b'*').is_some(),
            _ => {}
        }
    }
    in_comment
}

impl Includer<'_> {
    fn add(&mut self, text: &str, mut file: Option<usize>) {
        let (mut number, mut in_comment, mut is_guarded) = (0, false, false);
        for line in text.trim_start_matches('\u{FEFF}').lines() {
            let code = if in_comment { "" } else { line };
            (number, in_comment) = (number + 1, ends_in_comment(line, in_comment));
            // A directive that is replaced may have opened a comment.
            let rest = if in_comment { "/*" } else { "" };
            if let Some((path, header)) = directive(code, "include").and_then(|name| self.header(name)) {
                self.add_header(path, &header);
                self.push(rest, file, number);
            } else if let Some((next, name)) = directive(code, "line").and_then(renumbering) {
                self.push(rest, file, number);
                (number, file) = (next.saturating_sub(1), name.map(|name| self.file_named(name)).or(file));
            } else if let (Some(header), Some("once"), false) =
                (self.open.last(), directive(code, "pragma"), is_guarded)
            {
                let header = header.display().to_string();
                let guard = format!("CL_ERRATA_ONCE_{}", self.file_named(&header));
                self.push(&format!("#ifndef {guard}"), file, number);
                self.push(&format!("#define {guard}"), file, number);
                is_guarded = true;
            } else {
                self.push(line, file, number);
            }
        }
        if is_guarded {
            self.push("#endif", file, number);
        }
    }

    /// One that includes itself has a guard, which leaves nothing of it the second time.
    fn add_header(&mut self, path: PathBuf, text: &str) {
        if !self.open.contains(&path) {
            let file = self.file_named(&path.to_string_lossy());
            self.open.push(path);
            self.add(text, Some(file));
            self.open.pop();
        }
    }

    fn header(&self, operand: &str) -> Option<(PathBuf, String)> {
        let name = operand.strip_prefix(['"', '<']).filter(|_| self.bytes < MOST_BYTES)?.split(['"', '>']).next()?;
        if let Some(text) = self.embedded.get(name) {
            return Some((name.into(), text.clone()));
        }
        let beside = self.open.last().and_then(|header| header.parent()).filter(|_| operand.starts_with('"'));
        let folders = beside.into_iter().chain(self.folders.iter().map(PathBuf::as_path)).chain([Path::new("")]);
        let path = folders.map(|folder| folder.join(name)).find(|path| path.is_file())?.canonicalize().ok()?;
        let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
        Some((path, text))
    }

    fn file_named(&mut self, name: &str) -> usize {
        let files = &mut self.unit.files;
        files.iter().position(|known| known == name).unwrap_or_else(|| {
            files.push(name.to_owned());
            files.len() - 1
        })
    }

    fn push(&mut self, text: &str, file: Option<usize>, number: usize) {
        self.bytes += text.len() + 1;
        self.unit.lines.push(Line { text: text.to_owned(), file, number });
    }
}

/// The number and the file of `#line 7 "name"`.
fn renumbering(operands: &str) -> Option<(usize, Option<&str>)> {
    Some((operands.split_whitespace().next()?.parse().ok()?, operands.split('"').nth(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(source: &str, headers: &[(&str, &str)]) -> Vec<String> {
        let headers = headers.iter().map(|(name, text)| ((*name).to_owned(), (*text).to_owned())).collect();
        let unit = Unit::new(source, String::new(), &headers);
        let place =
            |line: &Line| format!("{}:{} {}", line.file.map_or("", |it| &unit.files[it]), line.number, line.text);
        unit.lines.iter().filter(|line| !line.text.is_empty()).map(place).collect()
    }

    #[test]
    fn each_line_keeps_its_place() {
        let headers = [("a.h", "#pragma once\n#include \"a.h\"\nint a;")];
        let found = places("#include <a.h>\nint b;\n#line 40 \"own.cl\"\nint c;\n#include \"absent.h\"", &headers);
        let guard =
            ["a.h:1 #ifndef CL_ERRATA_ONCE_0", "a.h:1 #define CL_ERRATA_ONCE_0", "a.h:3 int a;", "a.h:3 #endif"];
        assert_eq!(found[..4], guard);
        assert_eq!(found[4..], [":2 int b;", "own.cl:40 int c;", "own.cl:41 #include \"absent.h\""]);
    }

    #[test]
    fn a_comment_includes_nothing() {
        let source = "/*\n#include \"a.h\"\n*/ char *s = \"/*\"; // /*\n#include \"a.h\" /* opens\n*/";
        let found = places(source, &[("a.h", "int a;")]);
        assert_eq!(
            (&*found[1], &found[3..]),
            (":2 #include \"a.h\"", &["a.h:1 int a;", ":4 /*", ":5 */"].map(String::from)[..])
        );
    }

    #[test]
    fn folders_may_be_joined_apart_or_quoted() {
        let folders = include_folders(r#"-Ia -D "X=-I b" -I c -I"d e" -w"#);
        assert_eq!(folders, ["a", "c", "d e"].map(PathBuf::from));
    }
}
