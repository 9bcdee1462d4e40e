//! Holds a transcript against what the specification requires.

use super::{Answer, Fact, Line, ObservedCall, Outcome, Outputs, StepCursor, Transcript, Unknown, Verdict};
use crate::{
    case::{Action, Case, Expected, Step, Tag},
    spec::{Code, Effect, Function, Version},
};

/// Older texts do not promise that a failed enqueue creates no event.
pub const NO_EVENT_ON_FAILURE_SINCE: Version = Version::new(3, 0, 0);

/// The transcript may be any age, so long as the case still makes the same calls.
pub fn judge(case: &Case, claimed: Version, mut transcript: Transcript) -> Outcome {
    let mut cursor = StepCursor::new(case);
    let is_required = |step: &Step| match &step.action {
        Action::Call(call) => *call.expected_on(claimed) != Expected::Anything,
        action => matches!(action, Action::Check { .. }),
    };
    let mut unanswered: Vec<usize> = Vec::new();
    for fact in &mut transcript.0 {
        if *fact == Fact::Unknown(Unknown::LaterAnswers) {
            unanswered = cursor.remaining().filter(|(_, step)| is_required(step)).map(|(number, _)| number).collect();
        }
        if let Some((number, step)) = cursor.advance_to(fact) {
            unanswered.retain(|required| *required != number);
            take_expectation(fact, step, claimed);
        }
    }
    Judge { claimed, is_fault: case.has(Tag::Fault), lacks_required_answer: !unanswered.is_empty() }.outcome(transcript)
}

impl Outcome {
    /// As a file shows it, for when its case is not at hand.
    pub fn as_stored(verdict: Verdict, transcript: Transcript) -> Self {
        let claimed = if verdict == Verdict::WrongEffect { NO_EVENT_ON_FAILURE_SINCE } else { Version::FIRST };
        Self { verdict, ..Judge { claimed, is_fault: false, lacks_required_answer: false }.outcome(transcript) }
    }
}

fn take_expectation(fact: &mut Fact, step: &Step, claimed: Version) {
    match (fact, &step.action) {
        (Fact::Call { call, .. }, Action::Call(planned)) => {
            call.label.clone_from(&planned.label);
            call.expected.clone_from(planned.expected_on(claimed));
        }
        (
            Fact::Value { label, is_check, mismatch, .. },
            action @ (Action::Check { label: planned, .. } | Action::Record { label: planned, .. }),
        ) => {
            label.clone_from(planned);
            *is_check = matches!(action, Action::Check { .. });
            mismatch.take_if(|_| !*is_check);
        }
        _ => {}
    }
}

struct Judge {
    claimed: Version,
    is_fault: bool,
    /// Format 1 dropped an answer that the verdict now depends on.
    lacks_required_answer: bool,
}

impl Judge {
    fn outcome(&self, transcript: Transcript) -> Outcome {
        let (mut deviation, mut lines) = (None, Vec::with_capacity(transcript.0.len()));
        let (mut has_conformed, mut was_left_open) = (false, false);
        for fact in &transcript.0 {
            let is_defined = has_conformed && !was_left_open && !self.is_fault;
            for (verdict, line) in self.lines_for(fact, is_defined).into_iter().flatten() {
                has_conformed |= verdict == Verdict::Conforms;
                was_left_open |= verdict == Verdict::Observed && matches!(line, Line::Call(_));
                // Once one thing is wrong, later requirements may fail as a consequence, so they are not held against
                // the driver. What the case only observes is still told, and so is a death.
                if deviation.is_none() || verdict == Verdict::Observed || line.answer().is_some_and(Answer::is_death) {
                    lines.push(line);
                }
                deviation =
                    deviation.or(Some(verdict).filter(|own| !matches!(own, Verdict::Conforms | Verdict::Observed)));
            }
        }
        let mut outcome = Outcome { verdict: deviation.unwrap_or(Verdict::Observed), lines, transcript };
        if deviation.is_none() && has_conformed && !self.is_fault && !outcome.has_death() {
            outcome.verdict = Verdict::Conforms;
        }
        outcome
    }

    /// The fact's line, and one for an effect that it breaks, each with the verdict that it would earn alone.
    /// `is_defined`: the specification says what every earlier call does.
    fn lines_for(&self, fact: &Fact, is_defined: bool) -> [Option<(Verdict, Line)>; 2] {
        let verdict = match fact {
            Fact::Call { call, outputs, .. } => return self.lines_for_call(call, *outputs),
            Fact::Value { is_check: false, .. } => Verdict::Observed,
            Fact::Value { value: 0, .. } => Verdict::WrongEffect,
            Fact::Value { .. } => Verdict::Conforms,
            Fact::Blocker { .. } | Fact::Error(_) => Verdict::Blocked,
            Fact::Skip(_) | Fact::Hazard(_) => Verdict::Skipped,
            Fact::CleanUp { .. } if !is_defined => Verdict::Observed,
            Fact::CleanUp { answer: Answer::Hang, .. } => Verdict::Hang,
            Fact::CleanUp { .. } => Verdict::Crash,
            Fact::Unknown(Unknown::LaterAnswers) if self.lacks_required_answer => {
                let reason = "it was recorded in format 1, which dropped an answer that is needed now";
                return [Some((Verdict::Blocked, Line::Because(reason.to_owned()))), None];
            }
            Fact::Unknown(_) => return [None, None],
        };
        [fact.line().map(|line| (verdict, line)), None]
    }

    fn lines_for_call(&self, given: &ObservedCall, outputs: Outputs) -> [Option<(Verdict, Line)>; 2] {
        let call = given.as_judged(outputs);
        let verdict = verdict_on(&call, given.answer.code(), outputs);
        let is_owed = verdict == Verdict::Conforms && outputs.is_forbidden(given, self.claimed);
        let broken =
            |(label, how): (&str, _)| Line::Check { label: label.to_owned(), held: false, mismatch: Some(how) };
        let effect = is_owed.then(|| Some((Verdict::WrongEffect, broken(outputs.broken_effect()?)))).flatten();
        [Some((verdict, Line::Call(call))), effect]
    }
}

impl Outputs {
    /// Whether a call that answered so must not give these outputs.
    pub fn is_forbidden(self, call: &ObservedCall, claimed: Version) -> bool {
        call.answer.code().is_some_and(|code| match self {
            // A failed link may return its program, for the sake of the log.
            Self::Object => !Function::named(&call.function).is_some_and(|it| it.does(Effect::Links)),
            Self::NoObject => true,
            // A blocking call that failed while waiting was enqueued first.
            Self::Event => code != Code::FAILED_WAIT && claimed >= NO_EVENT_ON_FAILURE_SINCE,
            Self::Usual | Self::Unknown => false,
        })
    }
}

pub(super) fn verdict_on(call: &ObservedCall, code: Option<Code>, outputs: Outputs) -> Verdict {
    match &call.answer {
        _ if call.expected == Expected::Anything => Verdict::Observed,
        _ if call.is_allowed() => Verdict::Conforms,
        Answer::Crash(_) => Verdict::Crash,
        Answer::Hang => Verdict::Hang,
        Answer::Code(code) if code.is_out_of_resources() => Verdict::Blocked,
        Answer::Code(Code::SUCCESS) | Answer::NonNull | Answer::Returned => Verdict::Accepted,
        Answer::Unwritten if outputs == Outputs::Object && call.expected.requires_failure() => Verdict::Accepted,
        Answer::Unwritten if outputs == Outputs::Object => Verdict::WrongEffect,
        // With no code to tell us, a NULL may only mean that memory ran out.
        Answer::Null if code.is_none_or(Code::is_out_of_resources) => Verdict::Blocked,
        Answer::Code(_) | Answer::Unwritten | Answer::Null => Verdict::WrongCode,
    }
}
