//! Cuts a case down to the steps that one recording's defect may depend on.

use itertools::Itertools;

use super::{fold::leave_out, variables::outputs};
use crate::{
    analysis::{cell, findings::offending_line},
    case::{Action, Argument, Case, Expr, Pass, Script},
    judge::{Answer, Line, Outcome},
    spec::{Effect, Returns},
};

/// What went wrong first: a violation, or else a crash or a hang that is none.
pub fn defect(outcome: &Outcome) -> Option<&Line> {
    offending_line(outcome).or_else(|| outcome.lines.iter().find(|line| is_death(line)))
}

pub fn is_death(line: &Line) -> bool {
    line.answer().is_some_and(Answer::is_death)
}

pub fn focus(case: &mut Case, outcomes: &[Outcome]) {
    let ends = outcomes.iter().filter(|it| it.deviates()).map(|outcome| last_step_needed(case, outcome));
    let Some(last) = ends.collect::<Option<Vec<_>>>().and_then(|ends| ends.into_iter().max()) else { return };
    let script = &mut case.script;
    // A callback's steps run before their place in the script.
    if last < script.steps.len() && (0..script.callbacks).all(|callback| script.block_in(callback).is_none()) {
        let ends = script.outer_steps(0..last + 1).map(|(index, _)| script.body_of(index).end);
        script.steps.truncate(ends.last().unwrap_or(last + 1));
        case.new_process = None;
    }
    drop_unused_fixtures(script);
}

/// `None` if no step of the misuse pass gave the defect.
fn last_step_needed(case: &Case, outcome: &Outcome) -> Option<usize> {
    let line = defect(outcome)?;
    let steps = cell::steps(case, outcome).collect_vec();
    let of_line = steps.iter().find(|(fact, _)| fact.line().as_ref() == Some(line));
    // The line is the judge's own, as for an object that came with an error, or else it is not of a step at all.
    let (_, (number, _)) = of_line.or(steps.last().filter(|_| matches!(line, Line::Check { .. } | Line::Call(_))))?;
    // A command dies on the driver's thread, at whichever step the program has reached by then.
    let mut so_far = case.script.steps.iter().take(*number).filter_map(|step| step.call());
    let may_be_late = is_death(line) && so_far.any(|call| call.function.does(Effect::Enqueues));
    Some(if may_be_late { (*number).max(case.script.steps.len().saturating_sub(1)) } else { *number })
}

/// Those that only the valid call names, if all they do is make objects of their own.
fn drop_unused_fixtures(script: &mut Script) {
    let fixtures = script.names.fixtures.clone();
    for (at, fixture) in fixtures.iter().enumerate().sorted_by_key(|(_, it)| std::cmp::Reverse(it.steps.end)) {
        let is_inner = |index: &usize| fixtures[at + 1..fixture.next].iter().any(|inner| inner.steps.contains(index));
        let own = fixture.steps.clone().filter(|index| *index < script.steps.len() && !is_inner(index)).collect_vec();
        let slots = own.iter().flat_map(|index| outputs(&script.steps[*index])).map(|(slot, _)| slot).collect_vec();
        let is_own = |value: &Expr| value.variables().iter().any(|slot| slots.contains(slot));
        let keeps_to_itself = |index: &usize| match &script.steps[*index].action {
            Action::Call(call) => {
                let is_about_own = call.arguments.first().and_then(Argument::value).is_some_and(is_own);
                let calls_back = call.arguments.iter().any(|argument| matches!(argument, Argument::Callback(_)));
                let is_harmless = call.expect.is_none() && !calls_back && !call.function.does(Effect::Enqueues);
                is_harmless && (is_about_own || matches!(call.function.returns, Returns::Object(_)))
            }
            action => matches!(action, Action::Let { .. }),
        };
        let mut others =
            script.steps.iter().enumerate().filter(|(index, step)| !own.contains(index) && step.runs_in(Pass::Misuse));
        let is_used = others.any(|(_, step)| {
            step.inputs(Pass::Misuse).into_iter().chain(step.call().and_then(|call| call.until.as_ref())).any(is_own)
        });
        if !is_used && own.iter().all(keeps_to_itself) {
            own.iter().for_each(|index| leave_out(&mut script.steps[*index]));
        }
    }
}
