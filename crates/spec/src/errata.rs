//! The drivers' defects on valid calls, read from `errata/`. No erratum names a driver: the recordings say who has it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use cl_errata_support::{files::Folder, text::did_you_mean};
use serde::{Deserialize, Serialize};

use crate::{Code, Function};

const FORMAT: i64 = 1;

/// docs/errata.md describes each key.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Erratum {
    #[serde(skip_deserializing)]
    pub id: String,
    /// As a message names it.
    #[serde(skip)]
    pub file: String,
    pub title: String,
    /// The trigger in words.
    pub when: String,
    /// By the name of a function: a condition, as a rule's, that holds before the call which sets the defect off.
    #[serde(default)]
    pub trigger: BTreeMap<String, String>,
    /// Why no condition can be written.
    pub no_trigger: Option<String>,
    pub symptoms: Vec<Symptom>,
    pub workaround: String,
    /// What the driver's source or an experiment showed.
    pub cause: Option<String>,
    /// A driver has the defect if one of these fails with one of the symptoms.
    pub cases: Vec<String>,
    /// Cases that belong to the defect on a driver that has it, but may fail elsewhere for other reasons.
    #[serde(default)]
    pub also_fails: Vec<String>,
    /// They do the same job by the workaround, and pass on the newest releases that have the defect.
    #[serde(default)]
    pub workaround_cases: Vec<String>,
    /// The trigger holds in these, and yet a driver that has the defect passes.
    #[serde(default)]
    pub passes: Vec<String>,
}

/// What a program sees of a defect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Symptom {
    Crash,
    Hang,
    /// Wrong data, order or lifetime.
    WrongResult,
    /// A query's, where no data is harmed.
    WrongAnswer,
    /// Memory that is never given back.
    Leak,
    /// `None` where the function fails by returning NULL.
    Refused(Option<Code>),
}

const WORDS: [(&str, Symptom); 6] = [
    ("crash", Symptom::Crash),
    ("hang", Symptom::Hang),
    ("wrong-result", Symptom::WrongResult),
    ("wrong-answer", Symptom::WrongAnswer),
    ("leak", Symptom::Leak),
    ("NULL", Symptom::Refused(None)),
];

impl Symptom {
    /// The one that a person's words, or a shell's, tell of.
    pub fn named_in(text: &str) -> Option<Self> {
        let starts = [
            (Self::Crash, "crash segfault segv sigsegv segmentation sigabrt abort sigbus sigfpe sigill"),
            (Self::Hang, "hang hung freez froze deadlock stuck"),
            (Self::Leak, "leak grow"),
            (Self::WrongResult, "wrong incorrect garbage corrupt"),
        ];
        let text = text.to_lowercase();
        let has = |start| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word.starts_with(start));
        starts.into_iter().find(|(_, starts)| starts.split(' ').any(has)).map(|(symptom, _)| symptom)
    }
}

impl TryFrom<String> for Symptom {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let word = WORDS.iter().find(|(word, _)| *word == text).map(|(_, symptom)| *symptom);
        let unknown = || format!("`{text}` is no symptom and no code{}", did_you_mean(&text, WORDS.map(|it| it.0)));
        word.or_else(|| Some(Self::Refused(Some(Code::parse(&text)?)))).ok_or_else(unknown)
    }
}

impl From<Symptom> for String {
    fn from(symptom: Symptom) -> Self {
        match symptom {
            Symptom::Refused(Some(code)) => code.name().map_or(code.0.to_string(), str::to_owned),
            _ => WORDS.iter().filter(|(_, own)| *own == symptom).map(|(word, _)| *word).collect(),
        }
    }
}

impl Erratum {
    /// Sorted by id.
    pub fn load_all(folder: &Folder) -> Result<Vec<Self>> {
        let mut all = BTreeMap::new();
        for file in folder.files_ending(".toml")? {
            let added = Self::add(&folder.read_text(&file)?, &folder.show(&file), &mut all);
            added.with_context(|| format!("in {}", folder.show(&file)))?;
        }
        Ok(all.into_values().collect())
    }

    fn add(text: &str, file: &str, all: &mut BTreeMap<String, Self>) -> Result<()> {
        let mut tables: toml::Table = text.parse()?;
        ensure!(tables.remove("format") == Some(FORMAT.into()), "expected `format = {FORMAT}`");
        for (id, table) in tables {
            let erratum = Self {
                id: id.clone(),
                file: file.to_owned(),
                ..table.try_into().with_context(|| format!("under {id}"))?
            };
            erratum.check().with_context(|| format!("under {id}"))?;
            ensure!(all.insert(id.clone(), erratum).is_none(), "{id} is stated twice");
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        ensure!(!self.id.is_empty() && self.id.chars().all(is_plain), "an id takes small letters, digits and `-`");
        for (key, words) in [("title", &self.title), ("when", &self.when), ("workaround", &self.workaround)] {
            ensure!(!words.trim().is_empty(), "`{key}` is empty");
        }
        ensure!(self.trigger.is_empty() == self.no_trigger.is_some(), "it needs either `trigger` or `no_trigger`");
        ensure!(!self.cases.is_empty() && !self.symptoms.is_empty(), "it needs a case and a symptom");
        self.trigger.keys().try_for_each(|name| crate::rules::function_named(name).map(drop))
    }

    pub fn triggers(&self) -> impl Iterator<Item = (Function, &str)> {
        self.trigger.iter().filter_map(|(name, condition)| Some((Function::named(name)?, &**condition)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symptom_is_found_in_a_persons_words() {
        let texts = ["it Crashed", "my app hangs", "wrong results", "growing memory", "no change", "CL_INVALID_VALUE"];
        let symptoms = [Symptom::Crash, Symptom::Hang, Symptom::WrongResult, Symptom::Leak].map(Some);
        assert_eq!(texts.map(Symptom::named_in)[..], [&symptoms[..], &[None, None]].concat());
    }

    #[test]
    fn a_mistake_is_told_with_its_erratum() {
        let good = "format = 1\n[a]\ntitle = 't'\nwhen = 'w'\ntrigger.clFinish = '1'\nsymptoms = ['crash']\n\
                    workaround = 'x'\ncases = ['b/c']";
        let read =
            |text: &str| Erratum::add(text, "e.toml", &mut BTreeMap::new()).map_err(|error| format!("{error:#}"));
        assert_eq!(read(good), Ok(()));
        for (right, wrong, message) in [
            ("'crash'", "'crahs'", "did you mean `crash`"),
            ("clFinish", "clFinis", "unknown function"),
            ("trigger.clFinish = '1'", "", "either `trigger` or `no_trigger`"),
            ("['b/c']", "[]", "needs a case"),
            ("'t'", "' '", "`title` is empty"),
        ] {
            let error = read(&good.replace(right, wrong)).unwrap_err();
            assert!(error.starts_with("under a") && error.contains(message), "{error}");
        }
    }
}
