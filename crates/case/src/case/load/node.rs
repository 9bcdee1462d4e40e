//! A TOML tree that remembers where each part was written. Cloning it is cheap.

use std::{ops::Range, rc::Rc};

use toml::de::{DeTable, DeValue};

use super::diagnostics::{Diagnostics, FileId, Span};

pub use crate::spec::syntax::MAX_DEPTH;

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Text(Rc<str>),
    Integer(i128),
    Boolean(bool),
    List(Rc<[Node]>),
    Table(Rc<[Entry]>),
    /// A TOML type that nothing takes, by its name.
    Unusable(&'static str),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Rc<str>,
    pub key_span: Span,
    pub node: Node,
}

impl Node {
    /// `None` after a syntax error: checking half a tree would only add noise.
    pub fn parse(text: &str, file: FileId, diagnostics: &Diagnostics) -> Option<Self> {
        let (table, errors) = DeTable::parse_recoverable(text);
        for error in &errors {
            diagnostics.error(Span::new(file, error.span().unwrap_or_default()), error.message());
        }
        let converter = Converter { file, diagnostics };
        errors.is_empty().then(|| converter.convert(&DeValue::Table(table.into_inner()), 0..0, 0))
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.value {
            Value::Table(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| &*entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node)
    }

    /// The items of a list, however nested, or else the node itself.
    pub fn flattened(&self) -> Vec<&Node> {
        match &self.value {
            Value::List(items) => items.iter().flat_map(Self::flattened).collect(),
            _ => vec![self],
        }
    }

    /// The items under `key`, if there are any.
    pub fn all(&self, key: &str) -> Vec<&Node> {
        self.get(key).map(Self::flattened).unwrap_or_default()
    }

    pub fn table(span: Span, entries: impl IntoIterator<Item = Entry>) -> Self {
        Self { span, value: Value::Table(entries.into_iter().collect()) }
    }

    pub fn text(&self, diagnostics: &Diagnostics) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => self.mistyped("a string", diagnostics),
        }
    }

    pub fn as_table(&self, diagnostics: &Diagnostics) -> Option<&[Entry]> {
        match &self.value {
            Value::Table(entries) => Some(entries),
            _ => self.mistyped("a table", diagnostics),
        }
    }

    pub fn mistyped<T>(&self, wanted: &str, diagnostics: &Diagnostics) -> Option<T> {
        let found = match self.value {
            Value::Text(_) => "a string",
            Value::Integer(_) => "an integer",
            Value::Boolean(_) => "a boolean",
            Value::List(_) => "a list",
            Value::Table(_) => "a table",
            Value::Unusable(name) => name,
        };
        diagnostics.error(self.span, format!("expected {wanted}, found {found}"));
        None
    }
}

struct Converter<'a> {
    file: FileId,
    diagnostics: &'a Diagnostics,
}

impl Converter<'_> {
    fn convert(&self, value: &DeValue, range: Range<usize>, depth: usize) -> Node {
        let span = Span::new(self.file, range);
        let value = match value {
            _ if depth > MAX_DEPTH => {
                self.diagnostics.error(span, format!("values may nest at most {MAX_DEPTH} deep"));
                Value::Integer(0)
            }
            DeValue::String(text) => Value::Text(text.as_ref().into()),
            DeValue::Integer(digits) => i128::from_str_radix(digits.as_str(), digits.radix())
                .map_or(Value::Unusable("an integer that overflows"), Value::Integer),
            DeValue::Boolean(flag) => Value::Boolean(*flag),
            DeValue::Float(_) => Value::Unusable("a fraction"),
            DeValue::Datetime(_) => Value::Unusable("a date"),
            DeValue::Array(items) => {
                Value::List(items.iter().map(|item| self.convert(item.get_ref(), item.span(), depth + 1)).collect())
            }
            DeValue::Table(table) => {
                let entries = table.iter().map(|(key, item)| Entry {
                    key: key.get_ref().as_ref().into(),
                    key_span: Span::new(self.file, key.span()),
                    node: self.convert(item.get_ref(), item.span(), depth + 1),
                });
                Value::Table(entries.collect())
            }
        };
        Node { span, value }
    }
}
