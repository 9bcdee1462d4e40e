//! A code, in the order of its likeliest causes.

use itertools::Itertools;

use super::{Page, errata::erratum};
use crate::{
    analysis::codes::{Condition, Explanation, Identity, KernelFault, OtherCause, Replacement, Standing},
    analysis::errata_sheet::Entry,
    spec::Code,
    support::text::counted,
};

pub(super) fn write(page: &mut Page, code: &Explanation, function: Option<&str>, errata: &[Entry]) {
    let identity = &code.identity;
    name(page, identity, function);
    let finding_the_line = |page: &mut Page| {
        if let Some(fault) = code.causes.kernel_faults.first() {
            page.heading("To find the line of a kernel's fault");
            page.paragraph(fault.finding_the_line);
        }
    };
    if code.faults_lead {
        finding_the_line(page);
        page.list("Likeliest cause, as measured: an earlier kernel faulted", &code.causes.kernel_faults, 4, fault);
    }
    if let Some((meaning, check)) = identity.meaning.zip(identity.check) {
        page.heading("Meaning");
        page.paragraph(meaning);
        page.paragraph(&format!("Check first: {check}"));
    }
    sources(page, code, function);
    let names_functions = function.is_none();
    page.list("Causes in the call, by the specification", &code.causes.conditions, 1, |page, one| {
        condition(page, one, names_functions);
    });
    page.list("Known defects, by which a valid call gets it", errata, 6, erratum);
    page.list("Causes outside the call, as reported by others", &code.reported, 1, |page, report| {
        let calls = (names_functions && !report.functions.is_empty())
            .then(|| format!("From {}: ", report.functions.join(" or ")));
        page.bullet(&format!("{}{}", calls.unwrap_or_default(), report.cause));
        page.detail(&report.link);
    });
    page.list("Other causes, as measured", &code.causes.other_causes, 2, other_cause);
    if !code.faults_lead {
        page.list("Also measured: an earlier kernel faulted", &code.causes.kernel_faults, 4, fault);
        finding_the_line(page);
    }
    page.list("What drivers return in its place", &code.causes.replacements, 3, replacement);
}

fn name(page: &mut Page, code: &Identity, function: Option<&str>) {
    let (number, from) = (code.value.0, function.map(|name| format!(" from {name}")).unwrap_or_default());
    let owner = code.owner.unwrap_or_default();
    if let Some(name) = code.name {
        page.heading(&format!("{name} ({number}){from}"));
        let origin = code.extension.unwrap_or(if owner == "Khronos" { "core OpenCL" } else { "reserved" });
        let also = code.other_names.iter().map(|other| format!("; also named {other}")).join("");
        return page.paragraph(&format!("Owner: {owner}, {origin}{also}"));
    }
    page.heading(&format!("{number}{from}: unregistered"));
    let user = code.owner.map(|owner| format!(" Used by {owner}.")).unwrap_or_default();
    let range = match code.range {
        Some(range) => format!("the range {} to {}, which is held by {}", range.first, range.last, range.owner),
        None => "nobody's range".to_owned(),
    };
    page.paragraph(&format!("The Khronos registry assigns no such code.{user} It lies in {range}."));
    for (title, names) in [("Known as", code.informal_names), ("Proposed names:", code.proposed_names)] {
        if !names.is_empty() {
            page.paragraph(&format!("{title} {}", names.join(", ")));
        }
    }
    if number > 0 && code.meaning.is_none() {
        let negated = Some(Code(-number)).filter(|negated| !negated.is_unregistered());
        let hint = negated.map(|negated| format!(" If the sign was dropped, it is {negated}.")).unwrap_or_default();
        page.paragraph(&format!("Errors are negative, though an event's status may be positive.{hint}"));
    }
}

fn sources(page: &mut Page, code: &Explanation, function: Option<&str>) {
    let identity = &code.identity;
    let specified = match function {
        _ if identity.from_any_function || identity.name.is_none() => None,
        Some(name) if identity.functions.contains(&name) => None,
        Some(name) => Some(format!("The specification does not list it for {name}. Did an earlier call give it?")),
        None if identity.functions.is_empty() => None,
        None => Some(format!("May be returned by {}.", page.some_of(identity.functions.iter().copied(), 3))),
    };
    let from = function.map(|name| format!(" from {name}")).unwrap_or_default();
    let unseen = (code.causes.returned_by.is_empty() && identity.value != Code::SUCCESS)
        .then(|| format!("No recorded driver returned it{from}."));
    let unprovoked = identity.unprovoked.map(|reason| format!("No case can provoke it here. {reason}"));
    [specified, unseen, unprovoked].iter().flatten().for_each(|sentence| page.paragraph(sentence));
}

fn fault(page: &mut Page, fault: &KernelFault) {
    let calls = [("as the first call after the launch", &fault.first_calls), ("later", &fault.later_calls)];
    let calls = calls.iter().filter(|(_, names)| !names.is_empty());
    let calls = calls.map(|(when, names)| format!("from {} {when}", names.join(", "))).join("; ");
    let kinds = counted(fault.faults.len(), "kind");
    page.bullet(&format!("{} ({}) gave it after {kinds} of fault: {calls}.", fault.device.name, fault.device.id));
    let shown = if page.most.is_some() { 2 } else { usize::MAX };
    page.is_cut |= shown < fault.faults.len();
    fault.faults.iter().take(shown).for_each(|case| page.detail(&format!("{} ({})", case.about, case.id)));
    let fates = [("Fails afterwards", &fault.lost), ("Works", &fault.survives)];
    let fates = fates.iter().filter(|(_, attempts)| !attempts.is_empty());
    let fates = fates.map(|(fate, attempts)| format!("{fate}: {}.", attempts.join(", "))).join(" ");
    if !fates.is_empty() {
        let verdict = if fault.ends_the_process { "The context and the process are lost. " } else { "" };
        page.bullet(&format!("{verdict}{fates}"));
    }
    fault.through_cuda.iter().for_each(|answers| page.bullet(answers));
}

fn condition(page: &mut Page, condition: &Condition, names_functions: bool) {
    let functions = match &condition.functions[..] {
        _ if !names_functions => String::new(),
        [only] => format!("{only}; "),
        several => format!("{}; ", counted(several.len(), "function")),
    };
    let seen = match &condition.seen.devices[..] {
        [] => "not seen on any driver".to_owned(),
        few @ ([_] | [_, _]) => format!("seen on {}", page.devices(few)),
        many if page.most.is_none() => format!("seen on {}", page.devices(many)),
        many => format!("seen in {} recordings", many.len()),
    };
    page.bullet(&format!("{} ({functions}{seen})", condition.says));
    page.cases(&condition.seen.cases);
}

fn other_cause(page: &mut Page, OtherCause { what, specified, seen }: &OtherCause) {
    let (devices, functions) = (page.devices(&seen.devices), page.some_of(seen.functions.iter().copied(), 2));
    page.bullet(&format!("{what}, where {specified}: {devices}, from {functions}"));
    page.cases(&seen.cases);
}

fn replacement(page: &mut Page, Replacement { answer, standing, seen }: &Replacement) {
    let standing = match standing {
        Standing::Required => "where it is required",
        Standing::OneOfSeveral => "where it is one of the allowed codes",
        Standing::GivenElsewhere => "for the same calls",
    };
    let devices = page.devices(&seen.devices);
    page.bullet(&format!("{answer}, {standing}: {devices} ({})", counted(seen.cases.len(), "case")));
    page.cases(&seen.cases);
}
