//! A device's defects: its deviations, joined by cause and ranked by harm.

mod blocked;
mod deviation;
mod grouping;
mod harm;
mod knock_ons;
mod overview;
mod particulars;
mod regression;
mod title;
mod vocabulary;

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

pub use blocked::Blockage;
pub use deviation::{Deviation, Symptom, bears_on, dies_waiting, offending_line};
pub use harm::{Harm, is_left_by_failure};
use itertools::Itertools;
pub use overview::{Headline, Overview};
pub use particulars::Particulars;
pub use regression::Regression;

use super::{evidence::grouped, grid::Grid};
use crate::{
    device::slug,
    recording::{Mark, Recording},
    spec::errata::Erratum,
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

    pub fn erratum(&self) -> Option<&'a Erratum> {
        self.lead().erratum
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
        let marks = self.deviations.iter().filter_map(|deviation| recording.marks.of(&deviation.case.id));
        grouped(marks.map(|mark| (mark, ()))).into_iter().map(|(mark, cases)| (mark, cases.len())).collect()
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
        let named = |one: &Deviation| one.erratum.and_then(|it| it.cases.iter().position(|id| *id == one.case.id));
        own.sort_by_key(|one| {
            (
                named(one).unwrap_or(usize::MAX),
                one.erratum.is_none(),
                one.harm,
                one.varies,
                is_extension(one),
                length(one),
                one.row,
            )
        });
        // An erratum is about valid calls, whatever else follows from it.
        let counted =
            own.iter().chain(&knock_ons).filter(|one| own[0].erratum.is_none() || one.harm.is_on_valid_call());
        let harm = counted.map(|one| one.harm).fold(own[0].harm, Harm::min);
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
    pub blockages: Vec<Blockage>,
    /// For a row of the grid: its place in `list`, with whether it is a knock-on there, and its place in `blockages`.
    places: HashMap<usize, (usize, bool)>,
    blocked: HashMap<usize, usize>,
}

impl<'a> Findings<'a> {
    pub fn of(grid: &Grid<'a>, column: usize) -> Self {
        let mut deviations = Deviation::all(grid, column);
        let blockages = blocked::find(grid, column, &deviations);
        let blocked = blockages.iter().enumerate().flat_map(|(at, one)| one.rows.iter().map(move |row| (*row, at)));
        let blocked: HashMap<_, _> = blocked.collect();
        // A death that blocks a case is told by the finding of the case that requires the call.
        deviations.retain(|one| blocked.get(&one.row).is_none_or(|at| blockages[*at].shown_by.is_none()));

        let origins = knock_ons::origins(&deviations);
        let own = origins.iter().positions(Option::is_none).collect_vec();
        let following = origins.iter().zip(0..).filter_map(|(origin, at)| Some(((*origin)?, at))).into_group_map();
        let finding = |group: Vec<usize>| {
            let members = group.into_iter().map(|at| own[at]).collect_vec();
            let knock_ons = members.iter().filter_map(|at| following.get(at)).flatten().sorted();
            let copy = |at: &usize| deviations[*at].clone();
            Finding::new(members.iter().map(copy).collect(), knock_ons.map(copy).collect())
        };
        let groups = grouping::group(&own.iter().map(|at| &deviations[*at]).collect_vec(), grid, column);
        let mut list = by_erratum(groups, |at| &deviations[own[at]]).into_iter().map(finding).collect_vec();
        name(&mut list);
        list.sort_by_cached_key(|finding| {
            (finding.harm, Reverse((finding.functions().len(), finding.deviations.len())))
        });
        let places = list.iter().enumerate().flat_map(|(place, finding)| {
            finding.deviations.iter().zip(0..).map(move |(one, at)| (one.row, (place, at >= finding.own().len())))
        });
        Self { places: places.collect(), list, blockages, blocked }
    }

    /// The finding that the row's case shows, or else the one that blocks it.
    pub fn behind(&self, row: usize) -> Option<&Finding<'a>> {
        self.rank_behind(row).map(|place| &self.list[place])
    }

    /// That finding's place in `list`.
    pub fn rank_behind(&self, row: usize) -> Option<usize> {
        self.places.get(&row).or_else(|| self.places.get(&self.shown_by(row)?)).map(|(place, _)| *place)
    }

    /// For a blocked case, the row of the one that requires the call which failed.
    pub fn shown_by(&self, row: usize) -> Option<usize> {
        self.blockages[*self.blocked.get(&row)?].shown_by
    }

    /// The rows of the cases that the finding keeps from running.
    pub fn blocked_by(&self, finding: &Finding) -> Vec<usize> {
        let is_its = |row| self.rank_behind(row) == self.rank_behind(finding.lead().row);
        let caused = self.blockages.iter().filter(|blockage| blockage.shown_by.is_some_and(is_its));
        caused.flat_map(|blockage| blockage.rows.iter().copied()).collect()
    }

    pub fn is_knock_on(&self, row: usize) -> bool {
        self.places.get(&row).is_some_and(|(_, is_knock_on)| *is_knock_on)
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

/// An erratum's cases are one group. So is a crash at the same site with them, and the rest of a group stays together.
fn by_erratum<'d, 'a: 'd>(groups: Vec<Vec<usize>>, deviation: impl Fn(usize) -> &'d Deviation<'a>) -> Vec<Vec<usize>> {
    let keyed = groups.iter().enumerate().flat_map(|(number, group)| {
        let deviation = &deviation;
        group.iter().map(move |at| {
            let site = deviation(*at).crash_site;
            let alike =
                group.iter().map(|other| deviation(*other)).filter(|other| site.is_some() && other.crash_site == site);
            let erratum = [deviation(*at)].into_iter().chain(alike).find_map(|one| one.erratum);
            (erratum.map(|erratum| &erratum.id).ok_or(number), *at)
        })
    });
    grouped(keyed).into_iter().map(|(_, group)| group).collect()
}

/// Findings that would share a name add their leading case's sweep, and a number if even that is not enough.
fn name(findings: &mut [Finding]) {
    let uses = findings.iter().counts_by(title::name);
    let mut taken = HashSet::new();
    for finding in findings {
        let mut name = title::name(finding);
        if uses[&name] > 1 && finding.erratum().is_none() {
            name = format!("{name}-{}", slug(finding.lead().case.sweep()));
        }
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        finding.name =
            [name.clone()].into_iter().chain(numbered).find(|name| taken.insert(name.clone())).unwrap_or_default();
    }
}
