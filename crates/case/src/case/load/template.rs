//! Fills in `{name}` for sweeps, families and sequences.

use std::rc::Rc;

use super::{
    diagnostics::{Diagnostics, Span},
    node::{Entry, MAX_DEPTH, Node, Value},
};

/// Parameters that repeat each other could otherwise grow without bound. Counts nodes and bytes.
const MAX_FILLED_SIZE: usize = 1 << 18;

/// A later binding hides an earlier one.
#[derive(Clone, Default)]
pub struct Parameters(Vec<(Rc<str>, Node)>);

impl Parameters {
    pub fn bind(&mut self, name: &str, node: Node) {
        self.0.push((name.into(), node));
    }

    /// Binds the parameters of a sequence or family to what `usage` gives in `with`. False if one is missing.
    pub fn bind_usage(&mut self, definition: &Node, usage: &Node, diagnostics: &Diagnostics) -> bool {
        let table = |node| Node::as_table(node, diagnostics);
        let defaults = definition.get("defaults").and_then(table).unwrap_or_default();
        let given = usage.get("with").and_then(table).unwrap_or_default();
        let required: Vec<&str> = definition.all("params").iter().filter_map(|name| name.text(diagnostics)).collect();
        let known = || required.iter().copied().chain(defaults.iter().map(|entry| &*entry.key));
        for entry in given.iter().filter(|entry| !known().any(|name| name == &*entry.key)) {
            diagnostics.unknown(entry.key_span, "parameter", &entry.key, known());
        }
        self.0.extend(defaults.iter().chain(given).map(|entry| (entry.key.clone(), entry.node.clone())));
        let mut missing = required.iter().filter(|name| !given.iter().any(|entry| &*entry.key == **name)).peekable();
        let complete = missing.peek().is_none();
        missing.for_each(|name| diagnostics.error(usage.span, format!("`with` must give `{name}`")));
        complete
    }

    /// Braces that name no parameter stay, as in the source of a kernel.
    pub fn fill(&self, node: &Node, diagnostics: &Diagnostics) -> Node {
        let mut filler = Filler { parameters: self, diagnostics, size: 0, active: Vec::new(), too_large: false };
        let filled = filler.node(node, 0);
        if filler.too_large {
            diagnostics.error(node.span, "this grows too large or too deep when its parameters are filled in");
            return Node { span: node.span, value: Value::List([].into()) };
        }
        filled
    }
}

struct Filler<'a> {
    parameters: &'a Parameters,
    diagnostics: &'a Diagnostics,
    size: usize,
    /// The bindings being filled in. A value may mention other parameters, but not itself.
    active: Vec<usize>,
    too_large: bool,
}

impl Filler<'_> {
    fn node(&mut self, node: &Node, depth: usize) -> Node {
        self.size += 1;
        self.too_large |= self.size > MAX_FILLED_SIZE || depth > 2 * MAX_DEPTH;
        let value = match &node.value {
            _ if self.too_large => node.value.clone(),
            Value::Text(text) if text.contains('{') => {
                let whole = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
                if let Some(value) = whole.and_then(|name| self.parameter(name, depth)) {
                    return value;
                }
                Value::Text(self.text(text, node.span, depth))
            }
            Value::List(items) => Value::List(items.iter().map(|item| self.node(item, depth + 1)).collect()),
            Value::Table(entries) => Value::Table(entries.iter().map(|entry| self.entry(entry, depth)).collect()),
            plain => plain.clone(),
        };
        Node { span: node.span, value }
    }

    fn entry(&mut self, entry: &Entry, depth: usize) -> Entry {
        let key =
            if entry.key.contains('{') { self.text(&entry.key, entry.key_span, depth) } else { entry.key.clone() };
        Entry { key, key_span: entry.key_span, node: self.node(&entry.node, depth + 1) }
    }

    fn parameter(&mut self, name: &str, depth: usize) -> Option<Node> {
        let bindings = &self.parameters.0;
        let index = (0..bindings.len()).rfind(|index| &*bindings[*index].0 == name && !self.active.contains(index))?;
        self.active.push(index);
        let value = self.node(&bindings[index].1, depth + 1);
        self.active.pop();
        Some(value)
    }

    fn text(&mut self, text: &str, span: Span, depth: usize) -> Rc<str> {
        let mut pieces = text.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let before = filled.len();
            match piece.split_once('}').and_then(|(name, rest)| Some((name, self.parameter(name, depth)?, rest))) {
                None => filled.extend(["{", piece]),
                Some((name, node, rest)) => {
                    match node.value {
                        Value::Text(value) => filled.push_str(&value),
                        Value::Integer(value) => filled.push_str(&value.to_string()),
                        Value::Boolean(value) => filled.push_str(&value.to_string()),
                        _ => self.diagnostics.error(span, format!("`{name}` cannot stand inside a string")),
                    }
                    filled.push_str(rest);
                }
            }
            self.size += filled.len() - before;
            self.too_large |= self.size > MAX_FILLED_SIZE;
            if self.too_large {
                break;
            }
        }
        filled.into()
    }
}
