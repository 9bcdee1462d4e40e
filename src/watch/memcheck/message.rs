//! A bad access as the user is told of it: with its line, its work-item and its launch.

use std::{fs, path::Path};

use cl_errata_watch_protocol::capture::Launch;
use itertools::Itertools;
use serde::Serialize;

use super::{
    access::{Access, Fault, Line},
    conditionals,
    gaps::NO_SOURCE,
    task::Checker,
};
use crate::{
    support::{files::show_path, text::printable},
    watch::{log::Level, place::Place, report::level},
};

const LONGEST_LINE_SHOWN: usize = 160;

/// One mistake, on one line of a kernel.
#[derive(Serialize)]
pub struct BadAccess {
    kind: &'static str,
    #[serde(serialize_with = "level_word")]
    pub level: Level,
    place: Place,
    pub says: String,
    kernel: String,
    pub source: Option<SourceLine>,
    work_item: Vec<usize>,
    global_size: Vec<usize>,
    global_offset: Vec<usize>,
    /// Among its kernel's, from 1.
    launch: usize,
    checker: String,
    /// The command that makes a C program of its case.
    pub repro: Option<String>,
    #[serde(skip)]
    doubt: Option<&'static str>,
    #[serde(skip)]
    is_from_binary: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct SourceLine {
    /// `None` for the text that the program passed.
    file: Option<String>,
    line: usize,
    text: String,
}

fn level_word<S: serde::Serializer>(level: &Level, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(if *level == Level::Error { "error" } else { "warning" })
}

impl SourceLine {
    fn of(launch: &Launch, line: &Line) -> Option<Self> {
        let units = launch.program.units();
        let (file, line, text) = match line {
            Line::Captured(number) => {
                let mut lines = units.iter().flat_map(|unit| unit.lines.iter().map(move |line| (unit, line)));
                let (unit, line) = lines.nth(number.checked_sub(1)?)?;
                (line.file.map(|file| unit.files[file].clone()), line.number, line.text.clone())
            }
            Line::InHeader(file, number) => {
                let header = units.first().and_then(|unit| fs::read_to_string(unit.folder.join(file)).ok());
                let text =
                    header.unwrap_or_default().lines().nth(number.checked_sub(1)?).unwrap_or_default().to_owned();
                (Some(file.clone()), *number, text)
            }
        };
        Some(Self { file, line, text: text.trim().to_owned() })
    }
}

impl BadAccess {
    pub fn new(launch: &Launch, Access { fault, line, work_item }: &Access, checker: Checker, place: Place) -> Self {
        let source = line.as_ref().and_then(|line| SourceLine::of(launch, line));
        let lines = launch.program.units().iter().flat_map(|unit| &unit.lines);
        let may_differ = matches!((checker, line), (Checker::Oclgrind, Some(Line::Captured(number)))
            if conditionals::depends_on_compiler(&lines.take(*number).collect_vec()));
        Self {
            kind: fault.kind(),
            level: if fault.is_error() && !may_differ { Level::Error } else { Level::Warning },
            place,
            says: format!("{} {}", launch.kernel, fault.in_words(launch)),
            kernel: launch.kernel.clone(),
            source,
            work_item: work_item[..launch.size.global.len()].to_vec(),
            global_size: launch.size.global.clone(),
            global_offset: launch.size.offset.clone(),
            launch: launch.number,
            checker: checker.to_string(),
            repro: None,
            doubt: match fault {
                _ if may_differ => {
                    Some("the device's compiler takes another branch than Oclgrind's at an #if above it")
                }
                Fault::Unwritten(_) => Some("no result depends on that value"),
                Fault::Index { .. } => Some("the index is meant to run on into what follows the array"),
                _ => None,
            },
            is_from_binary: launch.program.units().is_empty(),
        }
    }

    pub fn text(&self) -> String {
        let line = match &self.source {
            Some(SourceLine { file, line, text }) => {
                let file = file.as_ref().map_or("its source".to_owned(), |file| show_path(Path::new(file)));
                let cut = if text.chars().count() > LONGEST_LINE_SHOWN { "…" } else { "" };
                format!("at line {line} of {file}: {:.LONGEST_LINE_SHOWN$}{cut}", text.replace('\t', " "))
            }
            None if self.is_from_binary => format!("at a line that is not known, as {NO_SOURCE}"),
            None => format!("at a line that {} cannot tell", self.checker),
        };
        let tuple = |list: &[usize]| {
            if let [only] = list { only.to_string() } else { format!("({})", list.iter().format(", ")) }
        };
        let offset = self
            .global_offset
            .iter()
            .any(|offset| *offset != 0)
            .then(|| format!(" from {}", tuple(&self.global_offset)));
        let number = (self.launch > 1).then(|| format!(" (its launch {})", self.launch));
        let (item, size) = (tuple(&self.work_item), self.global_size.iter().format(" x "));
        let (offset, number) = (offset.unwrap_or_default(), number.unwrap_or_default());
        let lines = [
            Some(line),
            Some(format!("work-item {item} of {size}{offset}, launched at {}{number}", self.place)),
            self.doubt.map(|doubt| format!("harmless if: {doubt}")),
            self.repro.as_ref().map(|command| format!("kept as a case; for a C program: {command}")),
        ];
        let lines = lines.into_iter().flatten().map(|line| format!("\n  {}", printable(&line))).join("");
        format!("{}: {}{lines}", level(self.level), printable(&self.says))
    }
}
