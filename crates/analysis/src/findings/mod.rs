//! A device's defects: its deviations, joined by cause and ranked by harm.

mod blocked;
mod causes;
mod deviation;
mod harm;
mod knock_ons;
pub(super) mod mistake;
mod title;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

pub use blocked::Blockage;
pub use deviation::{Deviation, Symptom, bears_on, dies_waiting, offending_line};
pub use harm::{Harm, is_left_by_failure};
use itertools::Itertools;

use super::grid::Grid;
use crate::{
    recording::{Mark, Recording},
    support::text::counted,
};

pub struct Finding<'a> {
    /// Unique on its device.
    pub name: String,
    pub title: String,
    pub harm: Harm,
    /// The leading one first, and the knock-ons last.
    pub deviations: Vec<Deviation<'a>>,
    /// How many of the deviations are knock-ons.
    knock_ons: usize,
}

impl<'a> Finding<'a> {
    /// Unique among the findings of all recordings.
    pub fn id(&self, recording: &str) -> String {
        format!("{recording}/{}", self.name)
    }

    /// The case to debug first.
    pub fn lead(&self) -> &Deviation<'a> {
        &self.deviations[0]
    }

    /// The deviations that show the defect itself.
    pub fn own(&self) -> &[Deviation<'a>] {
        &self.deviations[..self.deviations.len() - self.knock_ons]
    }

    /// Those that follow from an object that the driver should have refused.
    pub fn knock_ons(&self) -> &[Deviation<'a>] {
        &self.deviations[self.own().len()..]
    }

    /// The recording's marks on it, and how many of its cases each is for.
    pub fn marks(&self, recording: &'a Recording) -> Vec<(&'a Mark, usize)> {
        let marks = self.deviations.iter().filter_map(|deviation| recording.marks.of(&deviation.case.id)).collect_vec();
        let first_uses = marks.iter().enumerate().filter(|(at, mark)| !marks[..*at].contains(mark));
        first_uses.map(|(_, mark)| (*mark, marks.iter().filter(|other| *other == mark).count())).collect()
    }

    pub fn functions(&self) -> Vec<&'a str> {
        self.own().iter().map(|deviation| deviation.function).sorted().dedup().collect()
    }

    fn new(mut own: Vec<Deviation<'a>>, knock_ons: Vec<Deviation<'a>>) -> Self {
        // A steady case makes the best reproducer, and core functions are better known than an extension's.
        let is_extension =
            |deviation: &Deviation| deviation.call.is_some_and(|call| call.function.extension().is_some());
        // Cases of valid calls differ most in length, and a short one is easier to debug.
        let length = |one: &Deviation| if one.harm.is_on_valid_call() { one.case.script.steps.len() } else { 0 };
        own.sort_by_key(|one| (one.harm, one.varies, is_extension(one), length(one), one.row));
        let harm = knock_ons.iter().map(|deviation| deviation.harm).fold(own[0].harm, Harm::min);
        let mut finding =
            Self { name: String::new(), title: String::new(), harm, knock_ons: knock_ons.len(), deviations: own };
        finding.deviations.extend(knock_ons);
        finding.title = title::title(&finding);
        finding
    }
}

/// All that is wrong with one device or loader.
pub struct Findings<'a> {
    /// The worst first.
    pub list: Vec<Finding<'a>>,
    pub blockages: Vec<Blockage<'a>>,
    /// For a row of the grid, its place in `list`.
    places: HashMap<usize, usize>,
    knock_on_rows: HashSet<usize>,
}

impl<'a> Findings<'a> {
    pub fn of(grid: &Grid<'a>, column: usize) -> Self {
        let mut deviations = Deviation::all(grid, column);
        let blockages = blocked::find(grid, column, &deviations);
        // A death that blocks a case is told by the finding of the case that requires the call.
        let explained: HashSet<_> = blockages
            .iter()
            .filter(|blockage| blockage.shown_by().is_some())
            .flat_map(|blockage| &blockage.rows)
            .collect();
        deviations.retain(|deviation| !explained.contains(&deviation.row));

        let origins = knock_ons::find(&deviations);
        let knock_on_rows = origins.keys().map(|at| deviations[*at].row).collect();
        let (own, references): (Vec<_>, Vec<_>) =
            deviations.iter().enumerate().filter(|(at, _)| !origins.contains_key(at)).unzip();
        let groups = causes::group(&references, &causes::Answers::of(grid, column));
        let mut unplaced = deviations.into_iter().map(Some).collect_vec();
        let finding = |group: Vec<usize>| {
            let members = group.into_iter().map(|at| own[at]).collect_vec();
            let following =
                origins.iter().filter(|(_, origin)| members.contains(origin)).map(|(at, _)| *at).collect_vec();
            let [members, following] =
                [members, following].map(|list| list.into_iter().filter_map(|at| unplaced[at].take()).collect());
            Finding::new(members, following)
        };
        let mut list = groups.into_iter().map(finding).collect_vec();
        name(&mut list);
        list.sort_by_cached_key(|finding| {
            (finding.harm, Reverse((finding.functions().len(), finding.deviations.len())))
        });
        let rows = list
            .iter()
            .enumerate()
            .flat_map(|(place, finding)| finding.deviations.iter().map(move |one| (one.row, place)));
        Self { places: rows.collect(), list, blockages, knock_on_rows }
    }

    /// The finding that the row's case shows, or else the one that blocks it.
    pub fn behind(&self, row: usize) -> Option<&Finding<'a>> {
        self.rank_behind(row).map(|place| &self.list[place])
    }

    /// That finding's place in `list`.
    pub fn rank_behind(&self, row: usize) -> Option<usize> {
        self.places.get(&row).or_else(|| self.places.get(&self.blockage(row)?.shown_by()?)).copied()
    }

    pub fn blockage(&self, row: usize) -> Option<&Blockage<'a>> {
        self.blockages.iter().find(|blockage| blockage.rows.contains(&row))
    }

    /// The rows of the cases that the finding keeps from running.
    pub fn blocked_by(&self, finding: &Finding) -> Vec<usize> {
        let caused = self.blockages.iter().filter(|blockage| blockage.is_caused_by(finding));
        caused.flat_map(|blockage| blockage.rows.iter().copied()).collect()
    }

    pub fn is_knock_on(&self, row: usize) -> bool {
        self.knock_on_rows.contains(&row)
    }

    /// A crash in a step that only sets a case up breaks no rule that the case names, and is no less of a crash.
    pub fn counted_as(&self, noun: &str) -> String {
        let violations = self.violations().count();
        let deaths =
            |count| format!("{count} unscored {}", if count == 1 { "crash or hang" } else { "crashes or hangs" });
        match (violations, self.list.len() - violations) {
            (_, 0) => counted(violations, noun),
            (0, unscored) => deaths(unscored),
            (_, unscored) => format!("{} and {}", counted(violations, noun), deaths(unscored)),
        }
    }

    pub fn violations(&self) -> impl Iterator<Item = &Finding<'a>> {
        self.list.iter().filter(|finding| finding.harm.is_violation())
    }
}

/// Findings that would share a name take their leading case's whole id, and a number if even that is not enough.
fn name(findings: &mut [Finding]) {
    let uses = findings.iter().counts_by(|finding| title::name(finding.lead(), false));
    let mut taken = HashSet::new();
    for finding in findings {
        let name = title::name(finding.lead(), uses[&title::name(finding.lead(), false)] > 1);
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        finding.name =
            [name.clone()].into_iter().chain(numbered).find(|name| taken.insert(name.clone())).unwrap_or_default();
    }
}
