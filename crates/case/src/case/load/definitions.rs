//! Fixtures, sequences, families, sweeps and capabilities, by name.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    diagnostics::Diagnostics,
    forms::{self, Form},
    node::Node,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Sort {
    Fixture,
    Sequence,
    Family,
    Sweep,
    Capability,
}

impl Sort {
    fn form(self) -> Option<&'static Form> {
        match self {
            Self::Fixture => Some(&forms::FIXTURE),
            Self::Sequence => Some(&forms::SEQUENCE),
            Self::Family => Some(&forms::FAMILY),
            Self::Sweep | Self::Capability => None,
        }
    }
}

/// One layer of definitions. A file's hide the shared ones, so a new shared name breaks no existing file.
pub struct Definitions<'a> {
    /// Tells this layer's fixtures from others of the same name.
    pub label: String,
    pub outer: Option<&'a Definitions<'a>>,
    by_sort: BTreeMap<Sort, BTreeMap<Rc<str>, Node>>,
}

impl<'a> Definitions<'a> {
    pub fn new(label: impl Into<String>, outer: Option<&'a Definitions<'a>>) -> Self {
        Self { label: label.into(), outer, by_sort: BTreeMap::new() }
    }

    pub fn add_from(&mut self, file: &Node, diagnostics: &Diagnostics) {
        for sort in <Sort as strum::IntoEnumIterator>::iter() {
            let entries = file.get(sort.into()).and_then(|table| table.as_table(diagnostics)).unwrap_or_default();
            for entry in
                entries.iter().filter(|entry| sort.form().is_none_or(|form| form.admits(&entry.node, diagnostics)))
            {
                if let Some(earlier) =
                    self.by_sort.entry(sort).or_default().insert(entry.key.clone(), entry.node.clone())
                {
                    let first = diagnostics.describe(earlier.span);
                    diagnostics.error(entry.key_span, format!("`{}` is already defined at {first}", entry.key));
                }
            }
        }
    }

    /// The definition, and the layer in which its own names are looked up.
    pub fn find(&'a self, sort: Sort, name: &str) -> Option<(&'a Node, &'a Self)> {
        let own = self.by_sort.get(&sort).and_then(|defined| defined.get(name));
        own.map(|node| (node, self)).or_else(|| self.outer?.find(sort, name))
    }

    /// Like [`Self::find`], for a name that must exist.
    pub fn named_by(&'a self, sort: Sort, name: &Node, diagnostics: &Diagnostics) -> Option<&'a Node> {
        let text = name.text(diagnostics)?;
        let found = self.find(sort, text).map(|(node, _)| node);
        if found.is_none() {
            diagnostics.unknown(name.span, sort.into(), text, self.names(sort));
        }
        found
    }

    pub fn own_names(&self, sort: Sort) -> impl Iterator<Item = &str> {
        self.by_sort.get(&sort).into_iter().flat_map(|defined| defined.keys()).map(|name| &**name)
    }

    pub fn names(&self, sort: Sort) -> Vec<&str> {
        self.own_names(sort).chain(self.outer.into_iter().flat_map(|outer| outer.names(sort))).collect()
    }
}
