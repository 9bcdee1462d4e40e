//! Whether a driver's code alone tells "this device lacks the extension" from "the request is malformed".

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::{cell::is_error, grid::Grid};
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

/// The rows of the cases that get each answer.
type Side<'a> = BTreeMap<&'a Answer, Vec<usize>>;

#[derive(Serialize)]
struct Comparison {
    function: &'static str,
    unsupported: Vec<(String, Vec<usize>)>,
    malformed: Vec<(String, Vec<usize>)>,
    /// `None` unless both sides have an answer.
    distinct: Option<Distinct>,
}

/// One device's answers.
#[derive(Serialize)]
pub struct ExtensionSummary {
    /// `None` if no function has answers on both sides.
    pub distinct: Option<Distinct>,
    conclusion: String,
    functions: Vec<Comparison>,
}

impl Distinct {
    fn between(unsupported: &Side, malformed: &Side) -> Option<Self> {
        // Success or a crash tells the caller nothing, even if no malformed request meets it.
        let tells =
            |answer: &&Answer| if is_error(answer) && !malformed.contains_key(answer) { Self::Yes } else { Self::No };
        Self::of_all(unsupported.keys().map(tells)).filter(|_| !malformed.is_empty())
    }

    pub fn of_all(all: impl Iterator<Item = Self>) -> Option<Self> {
        all.reduce(|one, other| if one == other { one } else { Self::Partly })
    }
}

pub fn summarise(grid: &Grid, column: usize) -> ExtensionSummary {
    let mut by_function: BTreeMap<_, [Side; 2]> = BTreeMap::new();
    for (row, case) in grid.numbered_cases().filter(|(_, case)| case.has(Tag::Unsupported) || case.has(Tag::Malformed))
    {
        let Some(function) = case.principal_call().map(|call| call.function) else { continue };
        let calls = grid.rows[row].cells[column].answered().filter_map(|outcome| outcome.principal_call());
        for call in calls.filter(|call| call.function == function.name) {
            let [unsupported, malformed] = by_function.entry(function).or_default();
            let side = if case.has(Tag::Unsupported) { unsupported } else { malformed };
            side.entry(&call.answer).or_default().push(row);
        }
    }
    let functions = by_function.into_iter().map(|(function, sides)| {
        let distinct = Distinct::between(&sides[0], &sides[1]);
        let [unsupported, malformed] =
            sides.map(|side| side.into_iter().map(|(it, rows)| (it.to_string(), rows)).collect());
        Comparison { function: function.name, unsupported, malformed, distinct }
    });
    let functions = functions.collect_vec();
    let all = functions.iter().filter_map(|function| function.distinct);
    let having = |distinct| all.clone().filter(|own| *own == distinct).count();
    let [yes, partly, no] = [Distinct::Yes, Distinct::Partly, Distinct::No].map(having);
    let (distinct, compared) = (Distinct::of_all(all), format!("{} compared", counted(yes + partly + no, "function")));
    let conclusion = match distinct {
        None => "No function has recorded answers on both sides.".to_owned(),
        Some(Distinct::Yes) => format!("The code tells them apart in each of {compared}."),
        Some(Distinct::No) => format!("The code tells them apart in none of {compared}."),
        _ => format!(
            "Of {compared}, the code tells them apart always in {yes}, sometimes in {partly} and never in {no}."
        ),
    };
    ExtensionSummary { distinct, conclusion, functions }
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
        Distinct::between(&unsupported, &malformed)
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
