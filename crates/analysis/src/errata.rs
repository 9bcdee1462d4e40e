//! Which recordings have which erratum.

use crate::{
    grid::{Grid, Row},
    judge::{Answer, Line, Outcome, Verdict},
    spec::errata::{Erratum, Symptom},
};

/// Whether the outcome is a violation with this symptom.
pub fn shows(outcome: &Outcome, symptom: Symptom) -> bool {
    let mut answers = outcome.lines.iter().filter_map(Line::answer);
    let wrong_call = outcome.calls().find(|call| !call.is_allowed());
    outcome.verdict.is_violation()
        && match symptom {
            Symptom::Crash => answers.any(|answer| matches!(answer, Answer::Crash(_))),
            Symptom::Hang => outcome.has_hang(),
            Symptom::WrongResult | Symptom::WrongAnswer | Symptom::Leak => {
                matches!(outcome.verdict, Verdict::WrongEffect | Verdict::Accepted)
            }
            Symptom::Refused(code) => {
                wrong_call.is_some_and(|call| call.answer == code.map_or(Answer::Null, Answer::Code))
            }
        }
}

/// Each column that has the erratum, with the symptoms that it shows there.
pub fn affected(grid: &Grid, erratum: &Erratum) -> Vec<(usize, Vec<Symptom>)> {
    let rows: Vec<&Row> = grid.cases().map(|(row, _)| row).filter(|row| erratum.cases.contains(&row.link.id)).collect();
    let symptoms = |column: usize| {
        let outcomes = || rows.iter().flat_map(|row| row.cells[column].outcomes());
        let shown = erratum.symptoms.iter().filter(|symptom| outcomes().any(|outcome| shows(outcome, **symptom)));
        (column, shown.copied().collect::<Vec<_>>())
    };
    (0..grid.subjects.len()).map(symptoms).filter(|(_, symptoms)| !symptoms.is_empty()).collect()
}
