//! A finding's name and title.

use itertools::Itertools;

use super::{Deviation, Finding, Harm, Symptom, harm::failed_query};
use crate::{
    case::{Expected, Tag},
    device::slug,
    judge::{Answer, Mismatch, Verdict},
    paraphrase,
    spec::Code,
    support::text::counted,
};

/// Its erratum's id, or else its first rule and its symptom. Another case of a rule that it has changes nothing.
pub fn name(finding: &Finding) -> String {
    if let Some(erratum) = finding.erratum() {
        return erratum.id.clone();
    }
    let first_rule =
        |one: &Deviation| one.rules.iter().min_by_key(|rule| rule.id).map(|rule| (rule.id, rule.name.clone()));
    let key = |one: &&Deviation| {
        (
            !one.harm.is_violation(),
            first_rule(one).is_none(),
            first_rule(one),
            one.function.to_owned(),
            one.parameters(),
        )
    };
    let first = finding.own().iter().min_by_key(key).unwrap_or(finding.lead());
    let what = match first_rule(first) {
        Some((_, Some(name))) => name,
        Some((id, None)) => {
            format!("{}-{}", id.code.map_or("null".to_owned(), code_name).trim_start_matches("CL_"), id.number)
        }
        None if first.case.has(Tag::Fault) => return format!("faulting-kernel-{}", symptom(first)),
        None => first.parameters().iter().join("-"),
    };
    let what = if what.is_empty() { what } else { slug(&what) + "-" };
    format!("{}-{what}{}", first.function, symptom(first))
}

fn symptom(one: &Deviation) -> &'static str {
    match (one.answer(), one.outcome.verdict) {
        _ if !one.harm.is_violation() => "unscored",
        (Some(Answer::Crash(_)), _) => "crash",
        (Some(Answer::Hang), _) => "hang",
        (None, _) => "wrong-effect",
        (_, Verdict::Accepted) => "no-error",
        _ if one.harm == Harm::ValidCallRefused => "refused",
        _ => "wrong-code",
    }
}

/// Its erratum's, or who does what, and when. The situation is a case's own, since a rule's words may claim more than was seen.
pub fn title(finding: &Finding) -> String {
    if let Some(erratum) = finding.erratum() {
        return erratum.title.clone();
    }
    let (lead, own) = (finding.lead(), finding.own());
    if lead.case.has(Tag::Fault) && !lead.harm.is_violation() {
        return format!("A faulting kernel {}", lead.answer().map_or(String::new(), |answer| death(answer, false)));
    }
    let functions = own.iter().map(|deviation| deviation.function).unique().collect_vec();
    let subject = match functions[..] {
        [one] => one.to_owned(),
        [one, other] => format!("{one} and {other}"),
        _ => format!("{} and {} more functions", lead.function, functions.len() - 1),
    };
    let dies_later = !lead.answer().is_some_and(Answer::is_death)
        && finding.deviations.iter().any(|deviation| deviation.outcome.has_death());
    let mut title = format!("{subject} {}", predicate(finding, functions.len() > 1));
    if dies_later {
        title += ", and the process dies later";
    }
    if lead.outcome.verdict == Verdict::Blocked {
        return title + " on a valid call that other cases need";
    }
    let situations =
        own.iter().map(|deviation| (deviation.case.situation_or_sweep(), deviation.case.row())).unique().count();
    // An `about` may end with its row in brackets, which would say too little of the others.
    let row = lead.case.row().filter(|_| situations > 1).map(|row| format!(" ({row})")).unwrap_or_default();
    let about = paraphrase::about(lead.case.about.strip_suffix(&row).unwrap_or(&lead.case.about));
    match situations {
        // Every failed call has such an effect, whatever made it fail.
        2.. if lead.harm == Harm::SideEffect && functions.len() > 1 => title,
        2.. => format!("{title}: {} (and {} similar)", in_sentence(&about), situations - 1),
        _ => format!("{title}: {}", in_sentence(&about)),
    }
}

fn predicate(finding: &Finding, is_plural: bool) -> String {
    let lead = finding.lead();
    let verb = |singular, plural| if is_plural { plural } else { singular };
    let answer = match lead.symptom {
        Symptom::Effect(_) if lead.harm.is_on_valid_call() && lead.mismatch().is_some() => {
            return format!("{} {}", verb("gives", "give"), wrong_values(lead).unwrap_or_default());
        }
        // A check with no label goes by its expression, which tells a reader nothing.
        Symptom::Effect(label) if label.contains(['=', '<', '>']) => {
            return format!("{} a wrong result", verb("gives", "give"));
        }
        Symptom::Effect(label) => return format!("{} not ensure that {label}", verb("does", "do")),
        Symptom::Answer(answer) => answer,
    };
    let is_valid = lead.harm.is_on_valid_call();
    match lead.expected {
        _ if lead.answering_function != lead.function => {
            format!("{}, and then {} {}", verb("succeeds", "succeed"), lead.answering_function, death(answer, false))
        }
        None if lead.outcome.verdict != Verdict::Blocked => death(answer, is_plural) + " in the clean-up after a case",
        _ if answer.is_death() => death(answer, is_plural) + if is_valid { " on a valid call" } else { "" },
        _ if lead.outcome.verdict == Verdict::WrongEffect => format!("{} not write errcode_ret", verb("does", "do")),
        _ if is_valid => format!("{} a valid call with {}", verb("refuses", "refuse"), short(answer)),
        _ if lead.outcome.verdict == Verdict::Accepted => format!("{} no error", verb("returns", "return")),
        Some(Expected::Codes(due)) if finding.own().iter().all(|other| other.expects_alike(lead)) => {
            let due = due.iter().copied().map(code_name).join(" or ");
            format!("{} {} in place of {due}", verb("returns", "return"), short(answer))
        }
        _ => format!("{} {} in place of the required code", verb("returns", "return"), short(answer)),
    }
}

fn wrong_values(lead: &Deviation) -> Option<String> {
    let Mismatch { got, required, wrong_bytes, .. } = lead.mismatch()?;
    let subject = match (failed_query(lead.case, lead.outcome), lead.symptom) {
        (Some(query), _) => format!(" for {query}"),
        (None, Symptom::Effect(label)) if !label.contains(['=', '<', '>']) => format!(" (to show that {label})"),
        _ => String::new(),
    };
    Some(
        wrong_bytes
            .map_or_else(|| format!("{got} in place of {required}{subject}"), |count| counted(count, "wrong byte")),
    )
}

fn death(answer: &Answer, is_plural: bool) -> String {
    match (answer, is_plural) {
        (Answer::Crash(how), false) => format!("crashes ({how})"),
        (Answer::Crash(how), true) => format!("crash ({how})"),
        (_, false) => "hangs".to_owned(),
        (_, true) => "hang".to_owned(),
    }
}

fn short(answer: &Answer) -> String {
    match answer {
        Answer::Code(code) => code_name(*code),
        Answer::Unwritten => "no code".to_owned(),
        other => other.to_string(),
    }
}

fn code_name(code: Code) -> String {
    code.name().map_or_else(|| code.0.to_string(), str::to_owned)
}

/// Lowers the capital that only starts the sentence, and keeps that of `NULL` or `CL_MEM_READ_ONLY`.
fn in_sentence(about: &str) -> String {
    let first_word = about.split(' ').next().unwrap_or_default();
    match first_word.chars().skip(1).all(|c| c.is_lowercase() || c == ',') {
        true => first_word.to_lowercase() + &about[first_word.len()..],
        false => about.to_owned(),
    }
}
