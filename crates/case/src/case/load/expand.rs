//! Turns a file's cases, groups, families and sweeps into one draft for each case.

use std::ops::ControlFlow;

use super::{
    definitions::{Definitions, Sort},
    diagnostics::{Diagnostics, Span},
    forms,
    node::{Entry, Node, Value},
    template::Parameters,
};

const MAX_SWEEP_ROWS: usize = 4096;

/// A case with its parameters filled in, not yet checked.
pub struct Draft {
    pub name: String,
    pub name_span: Span,
    /// The family that it comes from, and its name as written there.
    pub in_family: Option<String>,
    /// The tables that give it `requires`, `tags` and `links`. The last is the case's own.
    pub parts: Vec<Node>,
    pub steps: Vec<Node>,
}

/// One combination of sweep rows.
#[derive(Clone, Default)]
struct Row {
    parameters: Parameters,
    suffix: String,
    /// The rows' tables, for their `requires`, `tags` and `situation`.
    tables: Vec<Node>,
    in_family: Option<String>,
}

pub struct Expander<'a> {
    pub definitions: &'a Definitions<'a>,
    pub diagnostics: &'a Diagnostics,
    /// Takes each draft, and may call a halt.
    pub take: &'a mut dyn FnMut(Draft) -> ControlFlow<()>,
}

impl Expander<'_> {
    pub fn file(&mut self, file: &Node) -> ControlFlow<()> {
        let diagnostics = self.diagnostics;
        for case in file.all("case").into_iter().filter(|case| forms::CASE.admits(case, diagnostics)) {
            for row in self.rows(case, Row::default()) {
                let case = self.filled(case, &row, &["sweep"]);
                let steps = case.all("step").into_iter().cloned().collect();
                self.emit(None, case, &row, steps)?;
            }
        }
        for group in file.all("group").into_iter().filter(|group| forms::GROUP.admits(group, diagnostics)) {
            self.group(group)?;
        }
        ControlFlow::Continue(())
    }

    fn group(&mut self, group: &Node) -> ControlFlow<()> {
        let Some(call) = group.get("call") else { return ControlFlow::Continue(()) };
        if group.get("case").is_none() && group.get("families").is_none() {
            self.diagnostics.error(group.span, "this group has no cases and no families");
        }
        let mut start = Row::default();
        start.parameters.bind("call", call.clone());
        for row in self.rows(group, start) {
            for case in group.all("case") {
                self.group_case(group, case, row.clone())?;
            }
            let families = group.get("families").map(|families| row.parameters.fill(families, self.diagnostics));
            for usage in families.iter().flat_map(Node::flattened) {
                self.family(group, usage, row.clone())?;
            }
        }
        ControlFlow::Continue(())
    }

    fn family(&mut self, group: &Node, usage: &Node, mut row: Row) -> ControlFlow<()> {
        let diagnostics = self.diagnostics;
        let name = match usage.value {
            Value::Text(_) => Some(usage),
            _ => forms::FAMILY_USE.admits(usage, diagnostics).then(|| usage.get("use")).flatten(),
        };
        let family = name.and_then(|name| self.definitions.named_by(Sort::Family, name, diagnostics));
        let Some(family) = family.filter(|family| row.parameters.bind_usage(family, usage, diagnostics)) else {
            return ControlFlow::Continue(());
        };
        let name_of = |case: &Node| {
            let name = row.parameters.fill(case.get("name")?, diagnostics);
            name.text(diagnostics).map(str::to_owned)
        };
        let mut members: Vec<_> =
            family.all("case").into_iter().map(|case| (name_of(case).unwrap_or_default(), case)).collect();
        for left_out in usage.all("except") {
            let Some(name) = left_out.text(diagnostics) else { continue };
            match members.iter().position(|(member, _)| member == name) {
                Some(position) => drop(members.remove(position)),
                None => diagnostics.unknown(left_out.span, "case", name, members.iter().map(|(member, _)| member)),
            }
        }
        members.into_iter().try_for_each(|(_, case)| {
            let names = [name, case.get("name")].into_iter().filter_map(|name| name?.text(diagnostics));
            self.group_case(group, case, Row { in_family: Some(names.collect::<Vec<_>>().join(": ")), ..row.clone() })
        })
    }

    fn group_case(&mut self, group: &Node, case: &Node, outer: Row) -> ControlFlow<()> {
        if !forms::GROUP_CASE.admits(case, self.diagnostics) {
            return ControlFlow::Continue(());
        }
        for row in self.rows(case, outer) {
            let group = self.filled(group, &row, &["case", "families", "sweep"]);
            let case = self.filled(case, &row, &["sweep"]);
            let call = self.call_step(&group, &case);
            let steps = [group.all("before"), case.all("before"), vec![&call], case.all("after"), group.all("after")];
            let steps = steps.into_iter().flatten().cloned().collect();
            self.emit(Some(group), case, &row, steps)?;
        }
        ControlFlow::Continue(())
    }

    /// The step that a group and one of its cases describe between them.
    fn call_step(&self, group: &Node, case: &Node) -> Node {
        let own_or_group = |key| case.entry(key).or(group.entry(key)).cloned();
        let mut entries: Vec<Entry> =
            ["call", "let", "misuse", "expect", "covers", "check", "as"].into_iter().filter_map(own_or_group).collect();
        if let Some(args) = own_or_group("args") {
            let given =
                |node: &Node| node.get("args").and_then(|args| args.as_table(self.diagnostics)).map(<[_]>::to_vec);
            let (mut merged, own) = (given(group).unwrap_or_default(), given(case).unwrap_or_default());
            merged.retain(|entry| own.iter().all(|replacing| replacing.key != entry.key));
            entries.push(Entry { node: Node::table(args.node.span, merged.into_iter().chain(own)), ..args });
        }
        Node::table(case.span, entries)
    }

    fn filled(&self, table: &Node, row: &Row, leave_out: &[&str]) -> Node {
        let kept = table.entries().iter().filter(|entry| !leave_out.contains(&&*entry.key));
        row.parameters.fill(&Node::table(table.span, kept.cloned()), self.diagnostics)
    }

    fn emit(&mut self, group: Option<Node>, case: Node, row: &Row, steps: Vec<Node>) -> ControlFlow<()> {
        let names = group.iter().chain([&case]).filter_map(|part| part.get("name"));
        let names: Vec<&str> =
            names.filter_map(|name| self.name_part(name.text(self.diagnostics)?, name.span)).collect();
        let name = names.join("-") + &row.suffix;
        let name_span = case.get("name").map_or(case.span, |name| name.span);
        let rows = row.tables.iter().map(|table| row.parameters.fill(table, self.diagnostics));
        let parts = rows.chain(group).chain([case]).collect();
        (self.take)(Draft { name, name_span, in_family: row.in_family.clone(), parts, steps })
    }

    fn name_part<'t>(&self, name: &'t str, span: Span) -> Option<&'t str> {
        let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !is_plain {
            self.diagnostics.error(span, format!("`{name}` cannot be part of an id: use letters, digits, `-` and `_`"));
        }
        is_plain.then_some(name)
    }

    /// `outer`, extended by each combination of the rows of the sweeps that `owner` names.
    fn rows(&self, owner: &Node, outer: Row) -> Vec<Row> {
        let Some(sweeps) = owner.get("sweep") else { return vec![outer] };
        let sweeps = outer.parameters.fill(sweeps, self.diagnostics);
        let mut rows = vec![outer];
        for sweep in sweeps.flattened() {
            let table = match sweep.value {
                Value::Text(_) => self.definitions.named_by(Sort::Sweep, sweep, self.diagnostics),
                _ => Some(sweep),
            };
            let Some(entries) = table.and_then(|table| table.as_table(self.diagnostics)) else { return Vec::new() };
            if entries.is_empty() || rows.len() * entries.len() > MAX_SWEEP_ROWS {
                self.diagnostics.error(sweep.span, format!("a sweep must make between 1 and {MAX_SWEEP_ROWS} cases"));
                return Vec::new();
            }
            rows = rows.iter().flat_map(|row| entries.iter().map(|entry| self.extended(row, entry))).collect();
        }
        rows
    }

    fn extended(&self, outer: &Row, entry: &Entry) -> Row {
        let mut row = outer.clone();
        row.suffix += &format!(".{}", self.name_part(&entry.key, entry.key_span).unwrap_or_default());
        row.parameters.bind("label", Node { span: entry.key_span, value: Value::Text(entry.key.clone()) });
        if let Value::Table(values) = &entry.node.value {
            values.iter().for_each(|value| row.parameters.bind(&value.key, value.node.clone()));
            let adds_to_case = values.iter().filter(|value| ["requires", "tags", "situation"].contains(&&*value.key));
            row.tables.push(Node::table(entry.node.span, adds_to_case.cloned()));
        } else {
            row.parameters.bind("value", entry.node.clone());
        }
        row
    }
}
