//! Reads the stored formats: snapshots of every format, and the version of a TOML file.

use std::{collections::BTreeMap, mem};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::de::DeserializeOwned;

use super::{
    CaseHash, Record, Snapshot,
    render::{END, FORMAT, FORMAT_PREFIX, HEADER_RULE, NOTE_PREFIX, UNCOMPARED},
};
use crate::{
    case::Expected,
    judge::{Answer, Fact, Mismatch, ObservedCall, Outcome, Outputs, Transcript, Verdict},
    spec::Code,
    support::text::printable,
};

#[derive(Debug, thiserror::Error)]
#[error("this version of cl-errata reads {0}")]
pub struct OtherFormat(pub String);

/// That of each of a recording's TOML files.
pub const TOML_FORMAT: i64 = 1;

/// The file's keys but for `format`, which it need not state.
pub fn without_format(mut table: toml::Table) -> Result<toml::Table> {
    let stated = table.remove("format").map_or(Some(TOML_FORMAT), |stated| stated.as_integer());
    let stated = stated.context("`format` must be a number")?;
    ensure!(stated == TOML_FORMAT, OtherFormat(format!("only `format = {TOML_FORMAT}`")));
    Ok(table)
}

/// A file that holds something for each of some cases, by their ids.
pub fn by_case<T: DeserializeOwned>(text: &str) -> Result<BTreeMap<String, T>> {
    Ok(without_format(text.parse()?)?.try_into()?)
}

/// What follows the insta header.
pub fn body(text: &str) -> Result<&str> {
    let mut lines = text.split_inclusive('\n');
    let first = lines.next().filter(|line| line.trim_end() == HEADER_RULE).context("it has no insta header")?;
    let header = lines.take_while_inclusive(|line| line.trim_end() != HEADER_RULE).collect_vec();
    ensure!(header.last().is_some_and(|line| line.trim_end() == HEADER_RULE), "its insta header has no end");
    Ok(&text[first.len() + header.iter().map(|line| line.len()).sum::<usize>()..])
}

/// The verdicts are those that the file shows.
pub fn snapshot(text: &str) -> Result<Snapshot> {
    let body = body(text)?;
    let first_number = text[..text.len() - body.len()].lines().count() + 1;
    let mut lines = body.lines().map(str::trim_end).zip(first_number..).filter(|(line, _)| !line.is_empty());
    let format = lines.next().and_then(|(line, _)| line.strip_prefix(FORMAT_PREFIX)).context("it names no format")?;
    ensure!(
        ["1", "2", FORMAT].contains(&format),
        OtherFormat(format!("up to format {FORMAT}, and it has format {format}"))
    );

    let mut parser = Parser { is_format_1: format == "1", records: Vec::new() };
    loop {
        let (line, number) = lines.next().context("it is cut short")?;
        if line == END {
            break;
        }
        // We write no control character, and one from elsewhere must not reach a terminal.
        let is_plain = line.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        let added = if is_plain { parser.add(line) } else { parser.add(&printable(line)) };
        added.with_context(|| format!("cannot read line {number}"))?;
    }
    ensure!(lines.next().is_none(), "it goes on after its end");
    let mut snapshot = Snapshot::new();
    for (name, mut record) in parser.records {
        for outcome in &mut record.outcomes {
            ensure!(!outcome.transcript.0.is_empty(), "`{name}` has a verdict and no answer");
            *outcome = Outcome::as_stored(outcome.verdict, mem::take(&mut outcome.transcript));
        }
        ensure!(snapshot.insert(name.clone(), record).is_none(), "it holds `{name}` twice");
    }
    Ok(snapshot)
}

struct Parser {
    is_format_1: bool,
    /// Their outcomes have no lines yet.
    records: Vec<(String, Record)>,
}

impl Parser {
    fn add(&mut self, line: &str) -> Option<()> {
        if let Some(note) = line.strip_prefix(NOTE_PREFIX) {
            self.records.last_mut().map(|(_, record)| record.notes.push(note.to_owned()))
        } else if let Some(detail) = line.strip_prefix("        ") {
            add_detail(self.records.last_mut()?.1.outcomes.last_mut()?.transcript.0.last_mut()?, detail)
        } else if let Some(fact) = line.strip_prefix("    ") {
            self.add_fact(fact)
        } else if let Some(alternative) = line.strip_prefix("  or ") {
            self.add_outcome(alternative)
        } else {
            let (name, hash, head) = line.splitn(3, ' ').collect_tuple()?;
            let hash = if self.is_format_1 { hash.parse().map(CaseHash::Format1) } else { hash.parse() }.ok()?;
            self.records.push((name.to_owned(), Record { hash, notes: Vec::new(), outcomes: Vec::new() }));
            self.add_outcome(head)
        }
    }

    fn add_outcome(&mut self, head: &str) -> Option<()> {
        let reason = head.find(" because ").map(|at| &head[at + 1..]);
        let verdict = head.strip_suffix(reason.unwrap_or_default())?.trim_end().parse().ok()?;
        self.records.last_mut()?.1.outcomes.push(Outcome {
            verdict,
            lines: Vec::new(),
            transcript: Transcript::default(),
        });
        reason.map_or(Some(()), |reason| self.add_fact(reason))
    }

    fn add_fact(&mut self, line: &str) -> Option<()> {
        let outcome = self.records.last_mut()?.1.outcomes.last_mut()?;
        outcome.transcript.0.push(match parse_fact(line)? {
            // Format 1 had one word for both.
            Fact::Skip(reason) if self.is_format_1 && outcome.verdict == Verdict::Blocked => Fact::Error(reason),
            fact => fact,
        });
        Some(())
    }
}

fn add_detail(fact: &mut Fact, detail: &str) -> Option<()> {
    match (fact, detail.strip_prefix("at step ")) {
        (Fact::Call { step, .. } | Fact::Value { step, .. }, Some(number)) => {
            *step = Some(number.parse::<usize>().ok()?.checked_sub(1)?)
        }
        (Fact::Call { outputs, .. }, None) => *outputs = detail.parse().ok()?,
        (Fact::Value { mismatch: Some(mismatch), .. }, None) if detail == UNCOMPARED => mismatch.is_compared = false,
        _ => return None,
    }
    Some(())
}

fn parse_fact(line: &str) -> Option<Fact> {
    if line.starts_with('(') {
        return line.parse().ok().map(Fact::Unknown);
    }
    let (word, rest) = line.split_once(' ')?;
    let (label, rest) =
        if rest.starts_with('"') { quoted(rest).map(|(label, rest)| (Some(label), rest))? } else { (None, rest) };
    let result = || rest.trim_start().strip_prefix("-> ");
    let failed_call =
        || rest.split_once(" -> ").and_then(|(function, answer)| Some((function.to_owned(), parse_answer(answer)?)));
    Some(match word {
        "because" if rest.is_empty() => match label.as_ref()?.strip_suffix(Fact::HAZARD_SUFFIX) {
            Some(what) => Fact::Hazard(what.to_owned()),
            None => Fact::Skip(label?),
        },
        "error" if rest.is_empty() => Fact::Error(label?),
        "check" => {
            let (value, mismatch) = match result()?.strip_prefix("false | ") {
                Some(values) => (0, Some(Mismatch::parse(values)?)),
                None => (result()?.parse::<bool>().ok()?.into(), None),
            };
            Fact::Value { value, label: label?, is_check: true, step: None, mismatch }
        }
        "record" => {
            Fact::Value { value: result()?.parse().ok()?, label: label?, is_check: false, step: None, mismatch: None }
        }
        "control" | "set-up" => {
            let (function, answer) = failed_call()?;
            Fact::Blocker { in_control: word == "control", function, answer }
        }
        "clean-up" => failed_call().map(|(function, answer)| Fact::CleanUp { function, answer })?,
        function => {
            let (answer, expected) = result()?.split_once(" | expected ")?;
            let codes = || expected.split(" or ").map(parse_code).collect::<Option<_>>().map(Expected::Codes);
            let expected = codes().or_else(|| Expected::keyword(expected))?;
            let call = ObservedCall { function: function.to_owned(), label, answer: parse_answer(answer)?, expected };
            Fact::Call { call, outputs: Outputs::Usual, step: None }
        }
    })
}

/// A JSON string at the start of the text, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let string = strings.next()?.ok()?;
    Some((string, &text[strings.byte_offset()..]))
}

fn parse_answer(text: &str) -> Option<Answer> {
    if let Some(how) = text.strip_prefix("crash: ") {
        return Some(Answer::Crash(how.to_owned()));
    }
    let plain = || [Answer::Unwritten, Answer::Null, Answer::NonNull, Answer::Returned, Answer::Hang].into_iter();
    parse_code(text).map(Answer::Code).or_else(|| plain().find(|answer| answer.to_string() == text))
}

/// The number counts: a code that is unregistered today may have a name tomorrow. A name that we know to be another
/// code's shows a bad edit.
fn parse_code(text: &str) -> Option<Code> {
    let (name, number) = text.strip_suffix(')')?.split_once(" (")?;
    let code = Code(number.parse().ok()?);
    (code.name() == Some(name) || Code::parse(name).is_none_or(|named| named == code)).then_some(code)
}
