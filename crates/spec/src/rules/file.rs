//! Reads the files of `rules/`. docs/rules.md describes their format.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, de::IntoDeserializer};
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::{Condition, Definition, Definitions, Ledger, Rule, RuleId};
use crate::{Function, Version};
use cl_errata_support::{files::Folder, text::did_you_mean};

/// Format 1 had no families and no conditions, so it is a part of this one.
const FORMAT: u32 = 2;

/// What a rule, a family or a family's variant states.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct Entry {
    family: Option<String>,
    name: Option<String>,
    says: Option<String>,
    since: Option<Version>,
    until: Option<Version>,
    extension: Option<String>,
    reading: Option<String>,
    reason: Option<String>,
    when: Option<String>,
    if_refused: Option<String>,
    #[serde(default)]
    is_probe: bool,
    undecidable: Option<String>,
    #[serde(default)]
    variant: BTreeMap<String, Entry>,
}

/// Rules wait for the last file, since a family may be in any.
#[derive(Default)]
struct Reader {
    ledger: Ledger,
    families: HashMap<String, Entry>,
}

impl Ledger {
    pub fn load(folder: &Folder) -> Result<Self> {
        let (mut reader, mut names) = (Reader::default(), HashSet::new());
        let in_file = |file| format!("in {}", folder.show(file));
        let files = folder.files_ending(".toml")?;
        let entries = files.iter().map(|file| reader.read(&folder.read_text(file)?).with_context(|| in_file(file)));
        for (file, entries) in files.iter().zip(entries.collect::<Result<Vec<_>>>()?) {
            for (id, entry) in &entries {
                let added = reader.add(*id, entry, &mut names);
                added.with_context(|| format!("{}: {id}", in_file(file)))?;
            }
        }
        Ok(reader.ledger)
    }
}

impl Reader {
    fn read(&mut self, text: &str) -> Result<Vec<(RuleId, Entry)>> {
        let mut tables = DeTable::parse(text)?.into_inner();
        let format = tables.remove("format").map(|format| read::<u32>(format, text)).transpose()?;
        ensure!(matches!(format, Some(1..=FORMAT)), "expected `format = {FORMAT}`, or an earlier one");
        let mut entries = Vec::new();
        for (name, table) in tables {
            match &**name.get_ref() {
                "define" => define(&mut self.ledger.definitions, read(table, text)?, false)?,
                "value" => define(&mut self.ledger.definitions, read(table, text)?, true)?,
                "family" => {
                    for (name, family) in read::<BTreeMap<String, Entry>>(table, text)? {
                        let is_plain = |entry: &Entry| entry.family.is_none() && entry.name.is_none();
                        let are_plain = is_plain(&family) && family.variant.values().all(is_plain);
                        ensure!(are_plain, "the family `{name}` has a `family` or a `name`, which are for rules");
                        ensure!(!self.families.contains_key(&name), "the family `{name}` is stated twice");
                        self.families.insert(name, family);
                    }
                }
                name => {
                    let function = super::function_named(name)?;
                    let DeValue::Table(table) = table.into_inner() else { bail!("{name} must be a table") };
                    self.read_function(function, table, text, &mut entries).with_context(|| format!("under {name}"))?;
                }
            }
        }
        Ok(entries)
    }

    fn read_function(
        &mut self,
        function: Function,
        table: DeTable,
        text: &str,
        entries: &mut Vec<(RuleId, Entry)>,
    ) -> Result<()> {
        for (key, value) in table {
            match (&**key.get_ref(), value.get_ref().as_str()) {
                ("let", _) => define(self.ledger.locals.entry(function).or_default(), read(value, text)?, false)?,
                ("like", Some(other)) => _ = self.ledger.like.insert(function, super::function_named(other)?),
                (key, Some(family)) => entries
                    .push((RuleId::of(function, key)?, Entry { family: Some(family.into()), ..Entry::default() })),
                (key, None) => entries.push((RuleId::of(function, key)?, read(value, text)?)),
            }
        }
        Ok(())
    }

    fn add(&mut self, id: RuleId, entry: &Entry, names: &mut HashSet<(Function, String)>) -> Result<()> {
        ensure!(entry.variant.is_empty(), "only a family has variants");
        ensure!(entry.family.is_none() || entry.name.is_none(), "a rule with a `family` has that as its name");
        // The nearest statement of each thing wins.
        let (mut layers, mut name) = (vec![entry], entry.name.as_deref());
        if let Some(path) = &entry.family {
            let mut parts = path.splitn(2, '.');
            name = parts.next();
            let family = name.and_then(|name| self.families.get(name));
            let family = family
                .with_context(|| format!("unknown family `{path}`{}", did_you_mean(path, self.families.keys())))?;
            if let Some(variant) = parts.next() {
                layers.push(family.variant.get(variant).with_context(|| format!("unknown variant `{path}`"))?);
            }
            layers.push(family);
        }
        if let Some(name) = name {
            ensure!(!name.contains('/'), "the name `{name}` has a `/`, so `covers` would take it for an id");
            ensure!(names.insert((id.function, name.into())), "another rule of this function is named `{name}`");
        }
        let text = |field: fn(&Entry) -> &Option<String>| layers.iter().find_map(|layer| field(layer).clone());
        let rule = Rule {
            id,
            name: name.map(str::to_owned),
            says: text(|it| &it.says).context("it needs `says`, or a `family`")?,
            since: layers.iter().find_map(|it| it.since).unwrap_or(Version::FIRST).max(id.function.since()),
            until: layers.iter().find_map(|it| it.until),
            extension: text(|it| &it.extension).or(id.function.extension().map(str::to_owned)),
            reading: text(|it| &it.reading),
            reason: text(|it| &it.reason),
            condition: layers.iter().find_map(|it| it.condition().transpose()).transpose()?,
        };
        ensure!(self.ledger.rules.insert(id, rule).is_none(), "it is stated twice");
        Ok(())
    }
}

impl Entry {
    fn condition(&self) -> Result<Option<Condition>> {
        let (when, if_refused, is_probe) = (self.when.clone(), self.if_refused.clone(), self.is_probe);
        Ok(match (&self.undecidable, when.is_some() || if_refused.is_some()) {
            (Some(_), true) => bail!("it has both a condition and `undecidable`"),
            (_, false) if is_probe => bail!("`is_probe` belongs beside `when` or `if_refused`"),
            (None, true) => Some(Condition::Stated { when, if_refused, is_probe }),
            (why, false) => why.clone().map(Condition::Undecidable),
        })
    }
}

/// A mistake is shown in its line of the text.
fn read<'a, T: Deserialize<'a>>(value: Spanned<DeValue<'a>>, text: &str) -> Result<T, toml::de::Error> {
    T::deserialize(value.into_deserializer()).map_err(|mut error| {
        error.set_input(Some(text));
        error
    })
}

/// Each key is `name` or `name(a, b)`.
fn define(definitions: &mut Definitions, table: BTreeMap<String, String>, is_shown: bool) -> Result<()> {
    for (head, body) in table {
        let mut words = head.split(['(', ',', ')', ' ']).filter(|word| !word.is_empty()).map(str::to_owned);
        let name = words.next().context("a definition has no name")?;
        let earlier = definitions.insert(name.clone(), Definition { parameters: words.collect(), body, is_shown });
        ensure!(earlier.is_none(), "`{name}` is defined twice");
    }
    Ok(())
}
