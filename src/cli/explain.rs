//! `cl-errata explain`

use std::ffi::OsString;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use itertools::Itertools;

use super::sources::Sources;
use crate::{
    analysis::{
        codes::{Explanation, Returner},
        errata_sheet::Entry,
        look_up::Topic,
    },
    case::Catalogue,
    flags::{Folders, Snapshots},
    report::{FunctionFacts, Reply},
    spec::{Function, code_notes::CodeNotes, code_question::Question, errata::Symptom, rules::Ledger},
    support::{
        project::Project,
        text::{did_you_mean, printable},
    },
    terminal,
};

#[derive(Args)]
pub struct Explain {
    /// A code (-9999, or a name in any letter case), a function, a symptom (crash, hang, wrong results,
    /// growing memory), or a line from a log that holds them
    #[arg(required = true, allow_negative_numbers = true)]
    words: Vec<String>,
    /// List every cause and case, not only what fits 50 lines
    #[arg(long, short)]
    verbose: bool,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    snapshots: Snapshots,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    /// Everything, as data
    Json,
}

/// Puts a space before words such as `-5: out of resources` and `->`, which clap would take for options. Its own
/// `allow_hyphen_values` would take the real options that follow them for words.
pub fn with_words_protected(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let looks_like_an_option = |text: &str| {
        let name = text.trim_start_matches('-').split('=').next().unwrap_or_default();
        text == "--" || name.starts_with(char::is_alphabetic) && !name.contains(' ')
    };
    let mut arguments = arguments.collect_vec();
    if let [_program, command, words @ ..] = &mut arguments[..]
        && command == "explain"
    {
        for word in words {
            if let Some(text) = word.to_str().filter(|text| text.starts_with('-') && !looks_like_an_option(text)) {
                *word = format!(" {text}").into();
            }
        }
    }
    arguments
}

impl Explain {
    pub fn execute(self, project: &Project) -> Result<()> {
        Catalogue::declare_extensions(project, None)?;
        let notes = CodeNotes::load()?;
        let line = self.words.iter().map(|word| word.trim()).join(" ");
        let question = Question::read(&line, &notes);
        // The numbers in a report of a crash are seldom OpenCL's codes, which are negative.
        let symptom = Symptom::named_in(&line).filter(|_| question.code.is_none_or(|code| code.0 >= 0));
        let Question { code, function, .. } =
            if symptom.is_some() { Question { code: None, ..question } } else { understood(question, &line, &notes)? };
        let (sources, ledger) = (
            Sources { folders: Folders { cases: None, snapshots: self.snapshots }, pending: false },
            Ledger::load(&project.rules)?,
        );
        let answers = sources.answers(project)?;
        let from = function.map_or(Returner::Any, |function| Returner::Function(function.to_string()));
        let causes = code.map(|code| answers.to(Topic::Code(code, from.clone()))).transpose()?;
        let pitfalls = function.map(|function| answers.to(Topic::Function(function.to_string()))).transpose()?;
        let mut errata: Vec<Entry> = answers.to(Topic::Errata)?;
        let wanted = symptom.or(code.map(|code| Symptom::Refused(Some(code))));
        errata.retain(|erratum| {
            erratum.current().any(|release| wanted.is_none_or(|wanted| release.symptoms.contains(&wanted)))
                && function.is_none_or(|function| erratum.functions.contains(&function.name))
        });
        let reply = Reply {
            symptom,
            errata,
            code: code.zip(causes).map(|(code, causes)| Explanation::new(code, &from, causes, &notes, &ledger)),
            function: function
                .zip(pitfalls)
                .map(|(function, pitfalls)| FunctionFacts::new(function, pitfalls, &ledger)),
        };
        terminal::say(match self.format {
            Format::Text => reply.text(self.verbose),
            Format::Json => reply.json(),
        })
    }
}

/// Fails if the line names neither a code nor a function, and warns of a part that it seems to misspell.
fn understood<'a>(question: Question<'a>, line: &str, notes: &CodeNotes) -> Result<Question<'a>> {
    const LONGEST_ECHO: usize = 100;
    let code_names = || notes.names().map(|(name, _)| name).sorted();
    let near_function = |word| did_you_mean(word, Function::all().map(|function| function.name));
    let near_code =
        || line.split_whitespace().rfind(|word| word.contains('_')).map(|word| did_you_mean(word, code_names()));
    match question {
        Question { code: None, function: None, unknown_function } => {
            let hint = unknown_function.map(near_function).or_else(near_code);
            let hint = hint.unwrap_or_else(|| did_you_mean(line, code_names()));
            let echo = printable(&line.chars().take(LONGEST_ECHO).collect::<String>());
            bail!("`{echo}` holds no 32-bit number, code's name, function's name or symptom{hint}")
        }
        Question { code: None, .. } if line.contains(' ') => {
            terminal::warn(format_args!("found a function, but no error code{}", near_code().unwrap_or_default()));
        }
        Question { unknown_function: Some(name), .. } => {
            terminal::warn(format_args!("no case calls `{name}`, so this is for any function{}", near_function(name)));
        }
        _ => {}
    }
    Ok(question)
}
