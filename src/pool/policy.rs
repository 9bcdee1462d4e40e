//! When a case's result can be believed. Whatever a fresh process does counts, however rarely.
//!
//! This is pure: a [`Trial`] is a function of the baseline and the attempts so far, and says what to try next.

use std::time::Duration;

use super::{Evidence, Job, Settings};
use crate::{
    case::Tag,
    judge::{Change, Fact, Mismatch, Outcome, Verdict},
};

/// Further fresh runs before a result is recorded, or is said to differ from the baseline.
const RUNS_FOR_NEW: usize = 1;
const RUNS_FOR_CHANGE: usize = 2;
/// Where there is a hint that the result varies: a recorded set or death, or a warm worker that disagrees.
const RUNS_FOR_DOUBTFUL: usize = 4;
/// Where fresh processes have disagreed.
const RUNS_FOR_UNSTEADY: usize = 8;
/// Before a failed check's values are stored, or are said to have changed. One more try follows, on a scrambled heap.
const TRIES_TO_STORE_VALUES: usize = 2;
const TRIES_TO_CHANGE_VALUES: usize = 9;
/// The share of its tries, in ninths, in which a case that is marked flaky must be worse than its record to fail. A
/// record cannot hold every rare end of a race.
const NINTHS_FOR_PERSISTENT: usize = 4;

/// Where an attempt is made.
#[derive(Clone, Copy, PartialEq)]
pub enum Venue {
    Warm,
    Fresh,
    /// A fresh process whose `malloc` gives other garbage than usual, which else may be the same in every process.
    ScrambledHeap,
}

#[derive(Clone)]
pub struct Attempt {
    pub outcome: Outcome,
    /// If the worker died.
    pub evidence: Option<Evidence>,
    /// No other case had run in its process, as with a warm worker's first.
    pub is_first: bool,
}

#[derive(Clone, Default)]
pub struct Confirmed {
    /// One, unless they vary.
    pub outcomes: Vec<Outcome>,
    /// Of the first death that the baseline lacks, or else of the first.
    pub evidence: Option<Evidence>,
    pub warm_only: Option<WarmOnly>,
    /// It was worse than anything recorded, and not just once in a while.
    pub is_persistently_worse: bool,
    /// Of all its attempts.
    pub duration: Duration,
}

/// What a warm worker did and no fresh process repeated, so that an earlier case is the likely cause.
#[derive(Clone, serde::Serialize)]
pub struct WarmOnly {
    #[serde(skip)]
    pub outcome: Outcome,
    /// The ids of the cases that ran before it in that worker, in order.
    pub after: Vec<String>,
    /// If running those again in a fresh process went wrong too: the shortest sequence found that does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<Vec<String>>,
    #[serde(flatten)]
    pub evidence: Option<Evidence>,
}

/// What attempts are made for, in the order in which they are.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Stage {
    #[default]
    First,
    /// The nearest recording varies more than this device has so far. A baseline with one answer of several would fail
    /// a later run.
    Variety,
    /// `--repeat`
    Repeat,
    /// Finding out which values of a failed check are chance.
    Values,
    Garbage,
}

#[derive(Clone)]
pub struct Trial<'a> {
    job: Job<'a>,
    settings: &'a Settings,
    stage: Stage,
    /// The attempts of that stage, without those that confirm them.
    rounds: usize,
    /// An attempt that awaits confirmation, and the fresh runs that have followed it.
    surprise: Option<(Attempt, usize)>,
    result: Confirmed,
    /// The attempts that count, and those of them that were worse than anything recorded.
    tries: usize,
    worse_tries: usize,
}

impl<'a> Trial<'a> {
    pub fn new(job: Job<'a>, settings: &'a Settings) -> Self {
        let (stage, rounds, surprise, result, tries, worse_tries) = Default::default();
        Self { job, settings, stage, rounds, surprise, result, tries, worse_tries }
    }

    /// `None` once there is a conclusion.
    pub fn next(&self) -> Option<Venue> {
        self.plan().map(|(_, venue)| venue)
    }

    fn plan(&self) -> Option<(Stage, Venue)> {
        let (seen, job, settings) = (&self.result.outcomes, self.job, self.settings);
        let is_open = |stage, most| self.stage < stage && most > 0 || self.stage == stage && self.rounds < most;
        let usual = || match settings.isolate || settings.wrap.is_some() || job.costs_a_process() {
            true => Venue::Fresh,
            false => Venue::Warm,
        };
        // A skip will not change, and each further hang would cost a time limit.
        let is_final = |outcome: &Outcome| outcome.verdict == Verdict::Skipped || outcome.has_hang();
        let may_lack_one = job.is_borrowed && seen.len() < job.recorded.len() && !seen.iter().any(is_final);
        Some(match () {
            () if self.surprise.is_some() => (self.stage, Venue::Fresh),
            () if is_open(Stage::First, 1) => (Stage::First, usual()),
            () if settings.wrap.is_some() => return None,
            () if is_open(Stage::Variety, RUNS_FOR_UNSTEADY) && may_lack_one => (Stage::Variety, usual()),
            () if is_open(Stage::Repeat, settings.repeat) && !seen.iter().all(is_final) => {
                let conforms = seen.iter().all(|outcome| outcome.verdict == Verdict::Conforms);
                (Stage::Repeat, if conforms { usual() } else { Venue::Fresh })
            }
            () => match self.tries_for_values() {
                wanted if wanted == 0 || self.stage == Stage::Garbage => return None,
                wanted if self.tries < wanted => (Stage::Values, Venue::Fresh),
                _ => (Stage::Garbage, Venue::ScrambledHeap),
            },
        })
    }

    /// Takes the attempt that [`Self::next`] asked for. Gives whether the warm worker must go: either the result
    /// varies, or an earlier case has spoilt it.
    pub fn observe(&mut self, attempt: Attempt) -> bool {
        let Some((stage, venue)) = self.plan() else { return false };
        if let Some((surprise, runs)) = self.surprise.take() {
            self.count(attempt);
            if runs + 1 >= self.runs_to_confirm(&surprise.outcome) {
                return self.resolve(surprise);
            }
            self.surprise = Some((surprise, runs + 1));
            return false;
        }
        (self.rounds, self.stage) = (if stage == self.stage { self.rounds + 1 } else { 1 }, stage);
        let died_warm = venue == Venue::Warm && attempt.evidence.is_some();
        match stage {
            Stage::Garbage => self.keep_common_values(&attempt.outcome),
            Stage::Values => self.count(attempt),
            _ if self.settings.wrap.is_some() || !died_warm && self.is_expected(&attempt.outcome) => {
                self.count(attempt)
            }
            _ => {
                if attempt.is_first {
                    self.count(attempt.clone());
                }
                self.surprise = Some((attempt, 0));
            }
        }
        false
    }

    /// Also gives whether what only a warm worker did is bad enough to be replayed.
    pub fn conclusion(self) -> (Confirmed, bool) {
        let mut result = self.result;
        result.is_persistently_worse = self.worse_tries * 9 >= self.tries * NINTHS_FOR_PERSISTENT;
        // Of a warm worker's death, the place may be unknown.
        let (seen, dies_afresh) = (&result.outcomes, result.outcomes.iter().any(Outcome::has_death));
        result.warm_only.take_if(|warm| warm.outcome.is_among(seen) || warm.evidence.is_some() && dies_afresh);
        let is_bad = |warm: &WarmOnly| Change::is_beyond(&[seen, self.job.recorded].concat(), &warm.outcome);
        let needs_replay = result.warm_only.as_ref().is_some_and(is_bad);
        // Once a driver has accepted a stray write, it is chance whether the worker lives to tell of it.
        if seen.iter().any(|outcome| self.job.may_be_corrupt(outcome)) {
            result.outcomes.retain(|outcome| !outcome.transcript.0.iter().any(|fact| matches!(fact, Fact::Error(_))));
        }
        (result, needs_replay)
    }

    fn is_expected(&self, outcome: &Outcome) -> bool {
        let Job { case, recorded, .. } = self.job;
        let is_plain = matches!(outcome.verdict, Verdict::Conforms | Verdict::Skipped)
            && !outcome.has_death()
            && !case.needs_own_process();
        // A record from format 1 may agree without knowing of a death.
        let agrees = if self.job.is_borrowed { outcome.resembles_any(recorded) } else { outcome.is_among(recorded) };
        agrees && (!outcome.has_death() || recorded.iter().any(Outcome::has_death))
            // The loader's record comes from other devices, and one that cannot set the case up is not compared with it.
            || case.has(Tag::Loader) && !outcome.was_tried()
            || outcome.is_among(&self.result.outcomes)
            || !self.job.has_baseline() && is_plain && self.result.outcomes.is_empty()
    }

    fn runs_to_confirm(&self, surprise: &Outcome) -> usize {
        let (seen, recorded) = (&self.result.outcomes, self.job.recorded);
        let least = if self.job.has_baseline() { RUNS_FOR_CHANGE } else { RUNS_FOR_NEW };
        let is_doubtful = !surprise.is_among(seen) || recorded.len() > 1 || recorded.iter().any(Outcome::has_death);
        match () {
            () if seen.iter().any(Outcome::has_hang) => least,
            () if seen.len() > 1 || self.job.is_flaky && self.job.has_baseline() => RUNS_FOR_UNSTEADY,
            () if is_doubtful => RUNS_FOR_DOUBTFUL,
            () => least,
        }
    }

    fn resolve(&mut self, Attempt { outcome, evidence, .. }: Attempt) -> bool {
        let is_confirmed = outcome.is_among(&self.result.outcomes);
        if is_confirmed {
            self.keep_common_values(&outcome);
        }
        let is_suspect = !is_confirmed || self.result.outcomes.len() > 1;
        if is_suspect {
            self.result.warm_only.get_or_insert(WarmOnly { outcome, evidence, after: Vec::new(), sequence: None });
        }
        is_suspect
    }

    /// 0 if the record has the values of the failed checks already, or is not to get them.
    fn tries_for_values(&self) -> usize {
        let (job, refresh) = (self.job, self.settings.refresh);
        let tries = self.result.outcomes.iter().filter(|outcome| !outcome.has_hang()).flat_map(|outcome| {
            let recorded = outcome.counterpart_in(job.recorded);
            let will_be_stored = !job.has_baseline() || refresh || recorded.is_none_or(|it| it.transcript.is_partial());
            let mut known = recorded.into_iter().flat_map(|it| it.transcript.mismatches());
            outcome.transcript.mismatches().map(move |own| match (own, known.next().and_then(Option::as_ref)) {
                (Some(own), Some(known)) if job.has_baseline() => {
                    TRIES_TO_CHANGE_VALUES * usize::from(own.replaces(known, refresh))
                }
                (Some(own), known) if will_be_stored && known != Some(own) => TRIES_TO_STORE_VALUES,
                _ => 0,
            })
        });
        tries.max().unwrap_or(0)
    }

    /// The sample does not count as an outcome, but shows which values hold only in a fresh and ordinary process.
    fn keep_common_values(&mut self, sample: &Outcome) {
        for outcome in &mut self.result.outcomes {
            match outcome.transcript.agrees_with(&sample.transcript) {
                true => outcome.combine_values(sample, Mismatch::keep_common),
                false => outcome.compare_no_values(),
            }
        }
    }

    fn count(&mut self, Attempt { outcome, evidence, .. }: Attempt) {
        let is_new = |outcome: &Outcome| outcome.has_death() && !outcome.is_among(self.job.recorded);
        if self.result.evidence.is_none() || is_new(&outcome) && !self.result.outcomes.iter().any(is_new) {
            self.result.evidence = evidence;
        }
        self.tries += 1;
        let is_known = outcome.is_among(self.job.recorded) || !self.job.has_baseline();
        self.worse_tries += usize::from(!is_known && Change::is_beyond(self.job.recorded, &outcome));
        outcome.add_to(&mut self.result.outcomes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        case::{Catalogue, Expected},
        judge::{Answer, ObservedCall, Outputs, Transcript},
        spec::Code,
        support::project::Project,
    };

    /// `c` conforms, `w` has a wrong code, `d` dies, `h` hangs, `s` is skipped, and a digit is what a failed check got.
    fn outcome(letter: char) -> Outcome {
        let call = |answer| {
            let expected = Expected::Codes(vec![Code(-61)]);
            let call = ObservedCall { function: "clCreateBuffer".into(), label: None, answer, expected };
            Fact::Call { call, outputs: Outputs::Usual, step: None }
        };
        let (verdict, fact) = match letter {
            'c' => (Verdict::Conforms, call(Answer::Code(Code(-61)))),
            'w' => (Verdict::WrongCode, call(Answer::Code(Code(-30)))),
            'd' => (Verdict::Crash, call(Answer::Crash("SIGSEGV".into()))),
            'h' => (Verdict::Hang, call(Answer::Hang)),
            's' => return Outcome::skipped("needs images"),
            digit => {
                let mismatch = Some(Mismatch::new(&digit.to_string(), "0"));
                (
                    Verdict::WrongEffect,
                    Fact::Value { label: String::new(), value: 0, is_check: true, step: None, mismatch },
                )
            }
        };
        Outcome::as_stored(verdict, Transcript(vec![fact]))
    }

    fn letter(seen: &Outcome) -> char {
        "cwdhs12".chars().find(|letter| outcome(*letter) == *seen).unwrap_or('?')
    }

    /// The record, the circumstances, the driver's answers (the last repeats), the attempts, and the conclusion.
    /// Attempts are `W`arm, `F`resh or `S`crambled, and at `!` the warm worker goes.
    const TABLE: &[(&str, &str, &str, &str, &str)] = &[
        // What is recorded needs no confirmation.
        ("c", "", "c", "W", "c"),
        ("w", "", "w", "W", "w"),
        ("cw", "", "w", "W", "w"),
        ("d", "", "d", "F", "d"),
        ("c", "isolate", "c", "F", "c"),
        ("c", "flaky", "c", "F", "c"),
        // With no record, only a deviation does.
        ("", "", "c", "W", "c"),
        ("", "", "s", "W", "s"),
        ("", "", "w", "WF", "w"),
        ("", "", "d", "WF", "d"),
        // A change.
        ("c", "", "w", "WFF", "w worse"),
        ("w", "", "c", "WFF", "c"),
        ("c", "", "h", "WFF", "h worse"),
        ("d", "", "c", "FFFFF", "c"),
        ("d", "", "h", "FFF", "h worse"),
        ("c", "", "wwc", "WFFFFFFFF!", "wc"),
        ("c", "wrap", "w", "F", "w worse"),
        // No fresh process repeats it. A worker's first case had one, though.
        ("c", "", "wc", "WFFFF!", "c, only warm: w, replayed"),
        ("c", "", "dc", "WFFFF!", "c, only warm: d, replayed"),
        ("w", "", "cw", "WFFFF!", "w, only warm: c"),
        ("c", "", "dh", "WFF!", "h worse"),
        ("c", "first", "wc", "WFFFFFFFF!", "wc"),
        // A flaky case is worse in three tries of nine, and then in four.
        ("c", "flaky", "dddc", "FFFFFFFFF!", "dc"),
        ("c", "flaky", "ddddc", "FFFFFFFFF!", "dc worse"),
        // Another recording's record.
        ("w", "borrowed", "w", "W", "w"),
        ("w", "borrowed", "c", "W", "c"),
        ("cw", "borrowed", "c", "WWWWWWWWW", "c"),
        ("cw", "borrowed", "ccw", "WWW", "cw"),
        ("cw", "borrowed", "s", "W", "s"),
        // With --repeat 2.
        ("c", "repeat", "c", "WWW", "c"),
        ("w", "repeat", "w", "WFF", "w"),
        ("h", "repeat", "h", "F", "h"),
        ("c", "repeat", "cwc", "WWFFFF!W", "c, only warm: w, replayed"),
        // The values of a failed check. `?` has values that vary.
        ("1", "", "1", "W", "1"),
        ("", "", "1", "WFFS", "1"),
        ("", "", "1112", "WFFS", "?"),
        ("1", "", "2", "WFFFFFFFFS", "2"),
        ("1", "", "21", "WF", "?"),
    ];

    #[test]
    fn what_is_tried_and_what_is_concluded() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("c.toml"), "[[case]]\nname = 'c'\nabout = ''\nstep = [{ check = '1' }]")
            .unwrap();
        let catalogue = Catalogue::load(&Project::checkout().unwrap(), Some(folder.path())).unwrap();
        for row @ &(recorded, given, answers, attempts, conclusion) in TABLE {
            let (case, recorded) = (catalogue.cases().next().unwrap(), Vec::from_iter(recorded.chars().map(outcome)));
            let job = Job { case, recorded: &recorded, is_borrowed: given == "borrowed", is_flaky: given == "flaky" };
            let settings = Settings {
                isolate: given == "isolate",
                repeat: if given == "repeat" { 2 } else { 0 },
                wrap: (given == "wrap").then(Box::default),
                ..Settings::default()
            };
            let mut answers = answers.chars().chain(answers.chars().last().into_iter().cycle()).take(100).map(outcome);
            let (mut trial, mut made) = (Trial::new(job, &settings), String::new());
            while let Some(venue) = trial.next() {
                let outcome = answers.next().unwrap();
                let (evidence, is_first) = (outcome.has_death().then(Evidence::default), venue != Venue::Warm);
                made.push(['W', 'F', 'S'][venue as usize]);
                if trial.observe(Attempt { outcome, evidence, is_first: is_first || given == "first" }) {
                    made.push('!');
                }
            }
            let (result, needs_replay) = trial.conclusion();
            let mut told: String = result.outcomes.iter().map(letter).collect();
            told.extend(result.is_persistently_worse.then_some(" worse"));
            told.extend(result.warm_only.map(|warm| format!(", only warm: {}", letter(&warm.outcome))));
            told.extend(needs_replay.then_some(", replayed"));
            assert_eq!((&*made, &*told), (attempts, conclusion), "{row:?}");
        }
    }

    #[test]
    fn a_death_in_our_own_code_counts_unless_a_stray_write_explains_it() {
        let id = "image-buffer-copy/to-buffer-offset-wraps";
        let catalogue = Catalogue::load_file_of(&Project::checkout().unwrap(), None, id).unwrap();
        let (case, settings) = (catalogue.cases().find(|case| case.id == id).unwrap(), Settings::default());
        let died = Outcome::as_stored(Verdict::Blocked, Transcript(vec![Fact::Error("SIGABRT".into())]));
        for (code, verdict, kept) in [(0, Verdict::Accepted, 1), (-30, Verdict::Conforms, 2)] {
            let (answer, expected) = (Answer::Code(Code(code)), Expected::Codes(vec![Code(-30)]));
            let call = ObservedCall { function: "clEnqueueCopyImageToBuffer".into(), label: None, answer, expected };
            let facts = vec![Fact::Call { call, outputs: Outputs::Usual, step: None }];
            let recorded = [Outcome::as_stored(verdict, Transcript(facts))];
            let mut trial =
                Trial::new(Job { case, recorded: &recorded, is_borrowed: false, is_flaky: false }, &settings);
            let mut outcome = &died;
            while trial.next().is_some() {
                trial.observe(Attempt { outcome: outcome.clone(), evidence: None, is_first: true });
                outcome = &recorded[0];
            }
            assert_eq!(trial.conclusion().0.outcomes.len(), kept);
        }
    }
}
