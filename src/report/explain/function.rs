//! A function's pitfalls, the worst first.

use itertools::Itertools;

use super::{FunctionFacts, Page, errata::erratum};
use crate::analysis::{
    errata_sheet::Entry,
    findings::Harm,
    pitfalls::{Behaviour, Pitfall},
};

pub(super) fn write(page: &mut Page, function: &FunctionFacts, errata: &[Entry]) {
    page.heading(function.name);
    page.paragraph(&function.specification);
    if !function.codes.is_empty() {
        let codes = function.codes.iter().map(|code| code.0).join(", ");
        page.paragraph(&format!("The specification lists the errors {codes}. Add one to learn its causes."));
    }
    if function.pitfalls.is_empty() && errata.is_empty() {
        page.paragraph("The recordings show no pitfall.");
    }
    page.list("Valid calls to avoid on the newest releases", errata, 1, erratum);
    for pitfalls in function.pitfalls.chunk_by(|a, b| a.newest_harm == b.newest_harm) {
        let heading = pitfalls[0].newest_harm.map_or("Only on older releases, or on an emulator", Harm::heading);
        let is_grave = pitfalls[0].newest_harm.is_some_and(|harm| harm < Harm::WrongCode);
        page.list(heading, pitfalls, if is_grave { 2 } else { 4 }, pitfall);
    }
}

fn pitfall(page: &mut Page, pitfall: &Pitfall) {
    let (in_full, worst) = (page.most.is_none(), pitfall.newest_harm.unwrap_or(pitfall.harm));
    let is_current = |one: &Behaviour| pitfall.newest_harm.is_none() || one.devices.iter().any(|device| device.current);
    let shown = pitfall.behaviours.iter().filter(|one| in_full || one.harm == worst && is_current(one)).collect_vec();
    page.is_cut |= shown.len() < pitfall.behaviours.len();
    let results = shown.iter().map(|one| format!("{} on {}", one.result, page.devices(&one.devices))).collect_vec();
    let most = if in_full { usize::MAX } else { 2 };
    page.is_cut |= results.len() > most;
    page.bullet(&format!("{} → {}", pitfall.when, results.iter().take(most).format("; ")));
    page.cases(&pitfall.cases);
}
