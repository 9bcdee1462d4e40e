//! Collects every mistake in the case files, and shows each in its place.

use std::{
    cell::{OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
    fmt,
    ops::Range,
    rc::Rc,
};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::support::text::{counted, did_you_mean};

const MOST_SHOWN: usize = 200;
/// Searching for a spelling takes as long as loading a hundred cases.
const MOST_HINTS: usize = 25;
const LONGEST_MESSAGE: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    file: FileId,
    start: usize,
    end: usize,
}

impl Span {
    pub fn new(file: FileId, range: Range<usize>) -> Self {
        Self { file, start: range.start, end: range.end }
    }
}

struct Source {
    path: String,
    text: Rc<str>,
    line_ends: OnceCell<Vec<usize>>,
}

impl Source {
    fn line_number(&self, offset: usize) -> usize {
        let ends = self.line_ends.get_or_init(|| self.text.match_indices('\n').map(|(end, _)| end).collect());
        ends.partition_point(|end| *end < offset) + 1
    }
}

#[derive(Default)]
pub struct Diagnostics {
    sources: RefCell<Vec<Source>>,
    /// A mistake in a family or a sweep is met once for each case. It is kept once, with the first of them.
    placed: RefCell<BTreeMap<(Span, String), Option<String>>>,
    unplaced: RefCell<Vec<String>>,
    /// By the message that they follow.
    hints: RefCell<HashMap<String, String>>,
    current_case: RefCell<Option<String>>,
    reported: std::cell::Cell<usize>,
}

impl Diagnostics {
    pub fn add_file(&self, path: String, text: Rc<str>) -> FileId {
        let mut sources = self.sources.borrow_mut();
        sources.push(Source { path, text, line_ends: OnceCell::new() });
        FileId(sources.len() as u32 - 1)
    }

    pub fn set_case(&self, id: Option<&str>) {
        self.current_case.replace(id.map(str::to_owned));
    }

    /// Grows with every report, repeats included.
    pub fn count(&self) -> usize {
        self.reported.get()
    }

    pub fn error(&self, span: Span, message: impl Into<String>) {
        self.reported.set(self.count() + 1);
        let message = message.into().chars().take(LONGEST_MESSAGE).collect();
        self.placed.borrow_mut().entry((span, message)).or_insert_with(|| self.current_case.borrow().clone());
    }

    pub fn unknown<S: AsRef<str>>(&self, span: Span, what: &str, name: &str, known: impl IntoIterator<Item = S>) {
        self.error(span, self.unknown_message(what, name, known));
    }

    /// "unknown WHAT `name`", with the nearest of the known names. Every case that meets the mistake asks for this.
    pub fn unknown_message<S: AsRef<str>>(&self, what: &str, name: &str, known: impl IntoIterator<Item = S>) -> String {
        let message = format!("unknown {what} `{name}`");
        let mut hints = self.hints.borrow_mut();
        if hints.len() < MOST_HINTS && !hints.contains_key(&message) {
            hints.insert(message.clone(), did_you_mean(name, known));
        }
        format!("{message}{}", hints.get(&message).map_or("", String::as_str))
    }

    pub fn error_without_place(&self, error: &anyhow::Error) {
        self.unplaced.borrow_mut().push(format!("{error:#}"));
    }

    /// The place of part of a string, or of all of it if the file has it escaped or templated.
    pub fn within(&self, string: Span, contents: &str, part: Range<usize>) -> Span {
        let sources = self.sources.borrow();
        let written = sources[string.file.0 as usize].text.get(string.start..string.end).unwrap_or_default();
        match written.find(contents).filter(|_| !part.is_empty()) {
            Some(offset) => {
                Span::new(string.file, string.start + offset + part.start..string.start + offset + part.end)
            }
            None => string,
        }
    }

    /// `path:line`
    pub fn describe(&self, span: Span) -> String {
        let sources = self.sources.borrow();
        let source = &sources[span.file.0 as usize];
        format!("{}:{}", source.path, source.line_number(span.start))
    }

    pub fn into_result(self) -> Result<(), Rejection> {
        let (sources, placed, unplaced) = (self.sources.take(), self.placed.take(), self.unplaced.take());
        let count = placed.len() + unplaced.len();
        if count == 0 {
            return Ok(());
        }
        let mut shown: Vec<String> = unplaced.iter().map(|message| format!("error: {message}")).collect();
        for ((span, message), case) in placed.iter().take(MOST_SHOWN) {
            shown.push(render(&sources[span.file.0 as usize], *span, message, case.as_deref()));
        }
        Err(Rejection { shown, count })
    }
}

fn render(source: &Source, span: Span, message: &str, case: Option<&str>) -> String {
    let text = &*source.text;
    let boundary = |offset: usize| (0..=offset.min(text.len())).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0);
    let start = boundary(span.start);
    let line_start = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let line_end = text[start..].find('\n').map_or(text.len(), |newline| start + newline);
    let underlined = start - line_start..boundary(span.end).clamp(start, line_end) - line_start;
    let snippet = Snippet::source(&text[line_start..line_end])
        .path(&source.path)
        .line_start(source.line_number(start))
        .annotation(AnnotationKind::Primary.span(underlined));
    let note = case.map(|id| Level::NOTE.message(format!("in the case {id}")));
    Renderer::styled().render(&[Level::ERROR.primary_title(message).element(snippet).elements(note)])
}

/// Case files that did not pass their checks.
#[derive(Debug)]
pub struct Rejection {
    shown: Vec<String>,
    count: usize,
}

impl Rejection {
    pub fn and(self, other: Self) -> Self {
        Self { shown: [self.shown, other.shown].concat(), count: self.count + other.count }
    }

    /// Each mistake with its source line, in colour.
    pub fn details(&self) -> String {
        self.shown.join("\n\n")
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in the case files", counted(self.count, "mistake"))?;
        if self.count > self.shown.len() {
            write!(f, ", of which the first {} are shown", self.shown.len())?;
        }
        Ok(())
    }
}

impl std::error::Error for Rejection {}
