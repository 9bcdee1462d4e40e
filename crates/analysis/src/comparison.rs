//! Compares two recordings, case by case.

use itertools::Itertools;

use crate::{
    judge::{Change, Line, Outcome, Verdict},
    recording::Recording,
};

pub struct Difference<'a> {
    pub case: String,
    pub change: Change,
    pub before: &'a [Outcome],
    pub after: &'a [Outcome],
    /// One side skips the case, so it shows a difference in features and not in behaviour.
    pub is_one_sided: bool,
    /// A run passes if each of its outcomes is among the recorded ones, or a `flaky` case is no worse than those.
    pub fails_a_run: bool,
}

pub struct Comparison<'a> {
    pub sides: [&'a Recording; 2],
    /// Regressions first, then fixes. In each class, those that only one side runs come last.
    pub differences: Vec<Difference<'a>>,
    pub same: usize,
    /// Recorded on one side only, or when the case made other calls, or marked `skip`.
    pub incomparable: usize,
}

impl<'a> Comparison<'a> {
    pub fn of(a: &'a Recording, b: &'a Recording) -> Self {
        let mut comparison = Self { sides: [a, b], differences: Vec::new(), same: 0, incomparable: 0 };
        let names = |recording: &'a Recording| {
            recording.snapshots.iter().flat_map(|(stem, snapshot)| snapshot.keys().map(move |name| (stem, name)))
        };
        for (stem, name) in names(a).merge(names(b)).dedup() {
            let case = format!("{stem}/{name}");
            match [a, b].map(|recording| recording.snapshots.get(stem).and_then(|snapshot| snapshot.get(name))) {
                [Some(old), Some(new)] if old.hash == new.hash && !a.marks.skips(&case) && !b.marks.skips(&case) => {
                    comparison.add(case, &old.outcomes, &new.outcomes)
                }
                _ => comparison.incomparable += 1,
            }
        }
        comparison.differences.sort_by_key(|difference| (difference.change, difference.is_one_sided));
        comparison
    }

    fn add(&mut self, case: String, before: &'a [Outcome], after: &'a [Outcome]) {
        let Some(change) = Change::between(before, after) else {
            self.same += 1;
            return;
        };
        let is_skipped = |side: &[Outcome]| side.iter().all(|outcome| outcome.verdict == Verdict::Skipped);
        let is_flaky = self.sides[0].marks.of(&case).is_some_and(|mark| mark.flaky);
        let is_excused = is_flaky && !after.iter().any(|outcome| Change::is_beyond(before, outcome));
        let change = if is_flaky && !is_excused { Change::Regression } else { change };
        let fails_a_run = !is_excused && !after.iter().all(|outcome| outcome.matches_any(before));
        self.differences.push(Difference {
            case,
            change,
            before,
            after,
            is_one_sided: is_skipped(before) != is_skipped(after),
            fails_a_run,
        });
    }
}

impl Difference<'_> {
    /// Both sides on a line each: every verdict, with the first line that the other side lacks.
    pub fn in_brief(&self) -> [String; 2] {
        [brief(self.before, self.after), brief(self.after, self.before)]
    }
}

/// Every verdict, with the first line that the others lack.
pub fn brief(outcomes: &[Outcome], others: &[Outcome]) -> String {
    let all_lines = |outcome: &Outcome| {
        outcome.transcript.0.iter().filter_map(|fact| fact.line()).chain(outcome.lines.clone()).collect_vec()
    };
    let known: Vec<Line> = others.iter().flat_map(all_lines).collect();
    let describe = |outcome: &Outcome| {
        let own = all_lines(outcome).into_iter().find(|line| !known.contains(line));
        match own.as_ref().or(outcome.lines.last()) {
            Some(line) => format!("{}: {}", outcome.verdict, line.to_string().replace(" | expected ", ", expected ")),
            None => outcome.verdict.to_string(),
        }
    };
    outcomes.iter().map(describe).unique().join("; or ")
}
