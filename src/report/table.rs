//! Every case with its result on every device. Pages refer to it by row and column.

use anyhow::Result;
use indexmap::IndexSet;
use itertools::Itertools;
use minijinja::{Value, context};
use serde_json::json;
use strum::IntoEnumIterator;

use super::{legend::legend, paths, render::value};
use crate::{
    analysis::{
        cell::Summary,
        grid::{Grid, Row},
        rule_link::RuleLink,
    },
    judge::Verdict,
    support::threads::in_parallel,
};

pub struct Table<'a> {
    grid: &'a Grid<'a>,
    /// Most cells are like many others, so each distinct one is kept once.
    summaries: IndexSet<Summary>,
    /// For each row and column, its place in `summaries`.
    places: Vec<Vec<usize>>,
}

impl<'a> Table<'a> {
    pub fn of(grid: &'a Grid<'a>) -> Self {
        let mut summaries = IndexSet::new();
        let rows = in_parallel(&grid.rows, |row| row.cells.iter().map(|cell| cell.summary()).collect_vec());
        let places = rows.into_iter().map(|row| row.into_iter().map(|cell| summaries.insert_full(cell).0).collect());
        Self { grid, places: places.collect(), summaries }
    }

    /// For the templates.
    pub fn rows(&self) -> Value {
        let summaries = self.summaries.iter().map(value).collect_vec();
        let row = |(Row { link, case, .. }, places): &(&Row, &Vec<usize>)| {
            let rules = case.iter().flat_map(|case| &case.covers).filter_map(|id| self.grid.catalogue.ledger.get(*id));
            let rules = Value::from_iter(rules.map(|rule| value(RuleLink::to(rule))));
            let cells = Value::from_iter(places.iter().map(|place| &summaries[*place]));
            context! { id => &link.id, function => link.function, about => &link.about, rules, cells }
        };
        in_parallel(&self.grid.rows.iter().zip(&self.places).collect_vec(), row).into()
    }

    /// For the matrix, since a page opened from a folder may not fetch a file. `assets/matrix.js` declares these types.
    pub fn script(&self) -> Result<String> {
        let rows = self.grid.rows.iter().zip(&self.places).map(|(row @ Row { link, .. }, cells)| {
            json!({
                "id": link.id,
                "page": paths::case(&link.id),
                "function": link.function,
                "about": link.about,
                "functions": row.functions(),
                "rules": row.case.iter().flat_map(|case| &case.covers).join(" "),
                "cells": cells,
                "answers": row.answer_classes(),
            })
        });
        let (rows, cells) = (rows.collect_vec(), self.summaries.iter().collect_vec());
        let violations = Verdict::iter().filter(|verdict| verdict.is_violation()).collect_vec();
        let data = json!({ "legend": legend(), "violations": violations, "cells": cells, "rows": rows }).to_string();
        // Parsing a string is quicker than parsing a literal. Without `<`, it is harmless even if pasted into a page.
        Ok(format!("window.MATRIX = JSON.parse({});\n", serde_json::to_string(&data)?.replace('<', "\\u003c")))
    }
}
