//! Whether a driver's code alone tells "this device lacks the extension" from "the request is malformed".

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::{
    cell::is_error,
    grid::{CaseLink, Grid, TableRow},
};
use crate::{case::Tag, judge::Answer, support::text::counted};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Distinct {
    /// Every unsupported request gets an error that no malformed one gets.
    Yes,
    /// Some do.
    Partly,
    No,
}

#[derive(Serialize)]
pub struct Comparison<'a> {
    function: &'static str,
    unsupported: Vec<Evidence<'a>>,
    malformed: Vec<Evidence<'a>>,
    /// `None` unless both sides have an answer.
    distinct: Option<Distinct>,
}

#[derive(Serialize)]
struct Evidence<'a> {
    answer: String,
    cases: Vec<&'a CaseLink<'a>>,
}

/// One device's answers.
#[derive(Serialize)]
pub struct ExtensionSummary<'a> {
    /// `None` if no function has answers on both sides.
    pub distinct: Option<Distinct>,
    conclusion: String,
    functions: Vec<Comparison<'a>>,
}

/// Counts of implementations, by what their newest releases do.
#[derive(Serialize)]
pub struct Tally {
    compared: usize,
    always: usize,
    sometimes: usize,
    never: usize,
}

#[derive(Default)]
struct Sides<'a> {
    unsupported: BTreeMap<&'a Answer, Vec<&'a CaseLink<'a>>>,
    malformed: BTreeMap<&'a Answer, Vec<&'a CaseLink<'a>>>,
}

impl Sides<'_> {
    fn distinct(&self) -> Option<Distinct> {
        // Success or a crash tells the caller nothing, even if no malformed request meets it.
        let telling =
            self.unsupported.keys().filter(|answer| is_error(answer) && !self.malformed.contains_key(*answer)).count();
        (!self.unsupported.is_empty() && !self.malformed.is_empty()).then_some(match telling {
            0 => Distinct::No,
            all if all == self.unsupported.len() => Distinct::Yes,
            _ => Distinct::Partly,
        })
    }
}

pub fn summarise<'a>(grid: &'a Grid, column: usize) -> ExtensionSummary<'a> {
    let mut by_function: BTreeMap<_, Sides> = BTreeMap::new();
    for (row, case) in grid.cases().filter(|(_, case)| case.has(Tag::Unsupported) || case.has(Tag::Malformed)) {
        let Some(function) = case.principal_call().map(|call| call.function) else { continue };
        for outcome in row.cells[column].answered() {
            let Some(call) = outcome.principal_call().filter(|call| call.function == function.name) else { continue };
            let sides = by_function.entry(function).or_default();
            let side = if case.has(Tag::Unsupported) { &mut sides.unsupported } else { &mut sides.malformed };
            side.entry(&call.answer).or_default().push(&row.link);
        }
    }
    let evidence = |side: &BTreeMap<&Answer, Vec<&'a CaseLink>>| {
        side.iter().map(|(answer, cases)| Evidence { answer: answer.to_string(), cases: cases.clone() }).collect()
    };
    let functions = by_function.iter().map(|(function, sides)| Comparison {
        function: function.name,
        unsupported: evidence(&sides.unsupported),
        malformed: evidence(&sides.malformed),
        distinct: sides.distinct(),
    });
    let functions: Vec<_> = functions.collect();
    let having = |distinct| functions.iter().filter(|function| function.distinct == Some(distinct)).count();
    let (distinct, conclusion) = conclude([Distinct::Yes, Distinct::Partly, Distinct::No].map(having));
    ExtensionSummary { distinct, conclusion, functions }
}

pub fn tally(grid: &Grid) -> Tally {
    let of_implementation = |columns: Vec<usize>| {
        let answers = columns.into_iter().filter_map(|column| summarise(grid, column).distinct);
        answers.reduce(|one, other| if one == other { one } else { Distinct::Partly })
    };
    let answers = grid.implementations().into_iter().filter_map(of_implementation).collect_vec();
    let having = |distinct| answers.iter().filter(|answer| **answer == distinct).count();
    let [always, sometimes, never] = [Distinct::Yes, Distinct::Partly, Distinct::No].map(having);
    Tally { compared: answers.len(), always, sometimes, never }
}

fn conclude(counts @ [yes, partly, no]: [usize; 3]) -> (Option<Distinct>, String) {
    let compared = format!("{} compared", counted(yes + partly + no, "function"));
    match counts {
        [0, 0, 0] => (None, "No function has recorded answers on both sides.".to_owned()),
        [_, 0, 0] => (Some(Distinct::Yes), format!("The code tells them apart in each of {compared}.")),
        [0, 0, _] => (Some(Distinct::No), format!("The code tells them apart in none of {compared}.")),
        _ => (
            Some(Distinct::Partly),
            format!(
                "Of {compared}, the code tells them apart always in {yes}, sometimes in {partly} and never in {no}."
            ),
        ),
    }
}

/// The cases with the tag that drivers answer.
pub fn table<'a>(grid: &'a Grid<'a>, tag: Tag) -> Vec<TableRow<'a>> {
    let tagged = grid.cases().filter(|(_, case)| case.has(tag) && !case.has(Tag::Loader));
    tagged.map(|(row, _)| grid.table_row(row)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::Code;

    fn distinct(unsupported: &[i32], malformed: &[i32]) -> Option<Distinct> {
        let answers = |codes: &[i32]| codes.iter().map(|code| Answer::Code(Code(*code))).collect::<Vec<_>>();
        let (unsupported, malformed) = (answers(unsupported), answers(malformed));
        let [unsupported, malformed] =
            [&unsupported, &malformed].map(|side| side.iter().map(|answer| (answer, Vec::new())).collect());
        Sides { unsupported, malformed }.distinct()
    }

    #[test]
    fn only_an_error_of_its_own_tells_unsupported_apart() {
        assert_eq!(distinct(&[-59], &[-64, 0]), Some(Distinct::Yes));
        assert_eq!(distinct(&[-9999, -30], &[-30]), Some(Distinct::Partly));
        assert_eq!(distinct(&[-64], &[-64, -30]), Some(Distinct::No));
        assert_eq!(distinct(&[0], &[-64]), Some(Distinct::No));
        assert_eq!(distinct(&[-59], &[]), None);
    }
}
