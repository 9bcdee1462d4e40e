//! What `watch` prints, and its JSON.

use std::collections::HashMap;

use cl_errata_watch_protocol::message::{CATCH_ALL, Remark};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    log::{Failure, Fault, Finding, Level, Log, News},
    memcheck::Findings,
    memory::MemoryError,
    other_drivers,
    portability::{Risk, Suspect},
};
use crate::{
    analysis::{
        evidence::grouped,
        reactions::{DeviceReactions, Reaction, Reactions},
    },
    spec::{Function, code_notes::CodeNotes},
    support::text::{counted, printable, wrapped},
    terminal::{BOLD, RED, YELLOW},
};

const FORMAT: u32 = 1;
/// In a list that may be long.
const MOST_NAMES: usize = 3;
const RELEASED: &str = "A handle is used after its last release";

/// All that is known once the program has ended.
pub struct Report<'a> {
    pub log: &'a Log<'a>,
    pub calls: u64,
    pub processes: usize,
    pub fails_on_leaks: bool,
    pub memcheck: Option<Findings>,
    /// The program's command line, for a shell.
    pub command: String,
    pub waited_after_launches: bool,
    /// The signal, if the program crashed.
    pub crash: Option<String>,
    /// Why calls may have gone unchecked, in sentences.
    pub unchecked: Vec<String>,
    /// Those that a `watch` under this one has checked.
    pub inner_calls: u64,
    pub notes: &'a CodeNotes,
    /// To the mistakes of each function that has a finding, if there are recordings.
    pub reactions: HashMap<Function, Reactions>,
}

/// One line, for while the program runs.
pub fn news(news: &News) -> Option<String> {
    let line = match news {
        News::Finding(finding) if finding.level == Level::Note => return None,
        News::Finding(finding) => {
            format!("{} [{} at {}]", headline(finding), finding.rule.id, printable(&finding.place.to_string()))
        }
        News::Risk(risk) if risk.is_minor => return None,
        News::Risk(risk) => {
            let names = risk.devices.iter().map(|(target, _)| &target.name).join(", ");
            format!("{} {}", risk_headline(risk), printable(&format!("[on {names}; {} at {}]", risk.id, risk.place)))
        }
        News::Memory(error) => error.news(),
        News::Fault(fault) => {
            let kernels =
                fault.launches.iter().filter_map(|launch| launch.kernel.split('(').next()).unique().join(", ");
            format!("{}: {}", level(Level::Error), printable(&format!("{}; in flight: {kernels}", fault.symptom)))
        }
    };
    Some(format!("cl-errata: {line}"))
}

pub(super) fn level(level: Level) -> String {
    match level {
        Level::Error => format!("{RED}error{RED:#}"),
        Level::Warning => format!("{YELLOW}warning{YELLOW:#}"),
        Level::Note => format!("{BOLD}note{BOLD:#}"),
    }
}

fn says<'a>(finding: &'a Finding) -> &'a str {
    if finding.uses_released_handle { RELEASED } else { &finding.rule.says }
}

fn headline(finding: &Finding) -> String {
    format!("{}: {}: {}", level(finding.level), finding.rule.id.function, printable(says(finding)))
}

pub(super) fn times(count: u64) -> String {
    if count > 1 { format!(", {count} times") } else { String::new() }
}

pub(super) fn field(name: &str, text: &str) -> String {
    wrapped(&printable(&format!("{name}: {text}")), 4).replacen("    ", "  ", 1)
}

fn probes_of_rule(probes: &[&Finding]) -> String {
    let (first, count) = (probes[0], probes.iter().map(|probe| probe.count).sum());
    let others = if probes.len() > 1 { " and elsewhere" } else { "" };
    let at = field("at", &format!("{}{others}{}", first.place, times(count)));
    let values = (!first.values.is_empty()).then(|| field("with", &first.values.join(", ")));
    [Some(headline(first)), values, Some(at)].into_iter().flatten().join("\n")
}

fn risk_headline(risk: &Risk) -> String {
    let scope = if risk.is_erratum { "" } else { ", on another device" };
    format!("{}: {}{scope}: {}", level(Level::Warning), printable(&risk.function), printable(&risk.says))
}

/// One erratum or limit, at all its places.
fn risks_of_topic(risks: &[&Risk]) -> String {
    let (first, count) = (risks[0], risks.iter().map(|risk| risk.count).sum());
    let others = match risks.len() - 1 {
        0 => String::new(),
        others => format!(" and {}", counted(others, "other place")),
    };
    let at = format!("{}{others}{}", first.place, times(count));
    let devices = risks.iter().flat_map(|risk| &risk.devices).unique_by(|(target, _)| &target.id);
    let mut lines = vec![risk_headline(first)];
    lines.extend((!first.values.is_empty()).then(|| field("with", &first.values.join(", "))));
    lines.extend([field(if first.is_erratum { "erratum" } else { "limit" }, &first.id), field("at", &at)]);
    let alike = grouped(devices.map(|(target, what)| (what, &target.name)));
    lines.extend(alike.iter().map(|(what, names)| field(&format!("on {}", names.iter().format(", ")), what)));
    lines.push(field("workaround", &first.workaround));
    lines.join("\n")
}

fn suspect_lines(suspect: &Suspect) -> [String; 4] {
    let Suspect { erratum, title, workaround, recorded_on, call, place, in_call } = suspect;
    let link = if *in_call { "this is" } else { "this may be" };
    [
        field(&format!("{link} a known defect of {recorded_on}"), title),
        field("erratum", erratum),
        field("set off by", &format!("{call} at {place}")),
        field("workaround", workaround),
    ]
}

/// What its code means otherwise would mislead. The catch-all means nothing else.
fn is_consequence(failure: &Failure) -> bool {
    failure.follows_fault && failure.code != CATCH_ALL && !failure.suspects.iter().any(|suspect| suspect.in_call)
}

/// `a, b, c and 2 more`
fn some_of(names: &[&String]) -> String {
    let (named, more) = names.split_at(names.len().min(MOST_NAMES));
    let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
    format!("{}{more}", named.iter().format(", "))
}

impl Report<'_> {
    /// By erratum or limit, without the minor ones.
    fn risks(&self) -> Vec<Vec<&Risk<'_>>> {
        let risks = self.log.portability.risks.values().filter(|risk| !risk.is_minor);
        grouped(risks.map(|risk| (risk.topic(), risk))).into_iter().map(|(_, risks)| risks).collect()
    }

    fn minor_risks(&self) -> Option<String> {
        let minor = self.log.portability.risks.values().filter(|risk| risk.is_minor);
        let ids = Some(minor.map(|risk| &risk.id).unique().join(", ")).filter(|ids| !ids.is_empty())?;
        let headline = format!("{}: some drivers would answer a query wrongly; --for tells more", level(Level::Note));
        Some(format!("{headline}\n{}", field("errata", &ids)))
    }

    pub fn findings(&self, level: Level) -> impl Iterator<Item = &Finding<'_>> {
        self.log.findings.values().filter(move |finding| finding.level == level)
    }

    pub fn memory_errors(&self, level: Level) -> usize {
        self.log.memory.count(level) + self.memcheck.as_ref().map_or(0, |found| found.count(level))
    }

    pub fn has_failed_on_leaks(&self) -> bool {
        self.fails_on_leaks && !self.log.memory.leaks().is_empty()
    }

    pub fn text(&self) -> String {
        if self.calls + self.inner_calls == 0 && self.unchecked.is_empty() {
            return format!(
                "{}: cl-errata saw no OpenCL call, so nothing was checked\n  Either the program made none, or it could \
                 not be watched: it is static or setuid, drops LD_PRELOAD, or opens a driver\n  without a loader. A \
                 temporary folder that is mounted noexec has the same effect; set TMPDIR.",
                level(Level::Warning)
            );
        }
        let mistakes = self.findings(Level::Error).chain(self.findings(Level::Warning));
        // A program that lists a device's properties may ask dozens of fair questions.
        let probes = grouped(self.findings(Level::Note).map(|probe| (probe.rule.id, probe)));
        let risks = self.risks().into_iter().map(|risks| risks_of_topic(&risks));
        let findings = mistakes
            .map(|finding| self.finding(finding))
            .chain(self.log.memory.texts())
            .chain(risks)
            .chain(probes.iter().map(|(_, alike)| probes_of_rule(alike)));
        let faults = self.log.faults.values().map(|fault| self.fault(fault));
        let failures = self.log.failures.iter().filter(|(failure, _)| !is_consequence(failure));
        let failures = failures.map(|(failure, count)| self.failure(failure, *count)).chain(self.consequences());
        let unreleased = self.log.memory.leaks_text(if self.fails_on_leaks { Level::Error } else { Level::Note });
        faults
            .chain(self.memcheck.iter().flat_map(Findings::texts))
            .chain(findings)
            .chain(
                self.unchecked
                    .iter()
                    .map(|gap| format!("{}: not all was checked\n{}", level(Level::Warning), field("why", gap))),
            )
            .chain(failures)
            .chain(self.minor_risks())
            .chain(unreleased)
            .chain(self.memcheck.iter().map(Findings::note))
            .chain([self.summary()])
            .map(|part| format!("\n{part}"))
            .join("\n")
    }

    fn finding(&self, finding: &Finding) -> String {
        let mut lines = vec![headline(finding)];
        lines.extend((!finding.values.is_empty()).then(|| field("with", &finding.values.join(", "))));
        lines.push(field("rule", &finding.rule.id.to_string()));
        lines.push(field("at", &format!("{}{}", finding.place, times(finding.count))));

        if let (Level::Warning, Some(device)) = (finding.level, &finding.device) {
            lines.push(field(
                "binds",
                &format!("from OpenCL {}, and this device claims {}", finding.rule.since, device.claims),
            ));
        }
        let here = finding
            .answer
            .as_ref()
            .map_or("never returned from the call".to_owned(), |answer| Reaction::of(answer).in_words());
        lines.push(field(
            "here",
            &format!("{} {here}", finding.device.as_ref().map_or("the driver".to_owned(), ToString::to_string)),
        ));
        let (reactions, own) = (self.reactions(finding), finding.answer.as_ref().map(Reaction::of));
        match (other_drivers::unanimous(reactions), &other_drivers::in_words(reactions)[..]) {
            (Some(all), _) if Some(all) == own.as_ref() => lines.push(field("elsewhere", "all drivers agree")),
            (Some(all), _) => {
                lines.push(field("elsewhere", &format!("every driver that was tried {}", all.in_words())))
            }
            (_, []) => lines.push(field("elsewhere", "no recorded driver was tried with this mistake")),
            (_, reactions) => {
                lines.push("  elsewhere:".to_owned());
                lines.extend(reactions.iter().map(|line| wrapped(&printable(line), 6).replacen("      ", "    ", 1)));
            }
        }
        lines.join("\n")
    }

    fn reactions(&self, finding: &Finding) -> &[DeviceReactions] {
        let of_mistake =
            self.reactions.get(&finding.rule.id.function).and_then(|all| match finding.uses_released_handle {
                true => Some(&all.to_released_handle),
                false => all.to_breaches.get(&finding.rule.id.to_string()),
            });
        of_mistake.map_or(&[], Vec::as_slice)
    }

    fn fault(&self, fault: &Fault) -> String {
        let mut lines = vec![format!("{}: {}", level(Level::Error), printable(&fault.symptom))];
        if !fault.suspects.is_empty() {
            lines.extend(fault.suspects.iter().flat_map(suspect_lines));
            let is_in_doubt = !fault.suspects[0].in_call && !fault.launches.is_empty();
            lines.extend(
                is_in_doubt.then(|| field("in flight", &fault.launches.iter().map(|it| &it.kernel).join("; "))),
            );
            return lines.join("\n");
        }
        let is_named = matches!(&fault.launches[..], [only] if only.count == 1);
        lines.push(
            if is_named { "  the one launch in flight:" } else { "  launches in flight, the oldest first:" }.to_owned(),
        );
        for launch in &fault.launches {
            lines.push(format!("    {}", printable(&launch.kernel)));
            lines.push(format!("      at {}{}", printable(&launch.place.to_string()), times(launch.count as u64)));
        }
        let command = printable(&self.command);
        if !is_named && !self.waited_after_launches {
            lines.push(format!("  to learn which: cl-errata watch --sync -- {command}"));
        }
        if self.memcheck.is_none() {
            lines.push(format!("  to find the line of a bad access: cl-errata watch --memcheck -- {command}"));
        }
        lines.join("\n")
    }

    fn failure(&self, Failure { function, code, place, suspects, .. }: &Failure, count: u64) -> String {
        if !suspects.is_empty() {
            let headline = format!("{}: {function} gave {code}, though the call seems valid", level(Level::Warning));
            let lines = [headline, field("at", &format!("{place}{}", times(count)))];
            return lines.into_iter().chain(suspects.iter().flat_map(suspect_lines)).join("\n");
        }
        let mut lines =
            vec![format!("{}: {function} gave {code}, and broke no rule that can be checked", level(Level::Note))];
        lines.push(field("at", &format!("{place}{}", times(count))));
        if let Some(note) = self.notes.on(*code) {
            lines.extend([field("meaning", &note.meaning), field("check first", &note.check)]);
        }
        lines.push(field("more", &format!("cl-errata explain {function} {}", code.0)));
        lines.join("\n")
    }

    fn consequences(&self) -> Option<String> {
        let failures = self.log.failures.iter().filter(|(failure, _)| is_consequence(failure));
        let by_code = grouped(failures.map(|(failure, _)| (failure.code, failure.function)));
        let lines = by_code.iter().map(|(code, calls)| field(&code.to_string(), &calls.iter().unique().join(", ")));
        let headline =
            format!("{}: these failures follow from the fault, and the calls broke no rule", level(Level::Note));
        (!by_code.is_empty()).then(|| [headline].into_iter().chain(lines).join("\n"))
    }

    fn remarked(&self, name: fn(&Remark) -> Option<&String>) -> Vec<&String> {
        self.log.remarks.iter().filter_map(name).collect()
    }

    fn devices(&self) -> Vec<&String> {
        self.remarked(|remark| if let Remark::Device(name) = remark { Some(name) } else { None })
    }

    /// What lies beyond the checks, though all went as it should.
    fn out_of_reach(&self) -> Vec<String> {
        let kernels = self.remarked(|remark| if let Remark::UndescribedKernel(it) = remark { Some(it) } else { None });
        let functions = self.remarked(|remark| if let Remark::UnknownFunction(it) = remark { Some(it) } else { None });
        let parts = [
            (
                self.log.has_launches && self.memcheck.is_none(),
                "the accesses inside kernels, for which there is --memcheck".to_owned(),
            ),
            (
                !kernels.is_empty(),
                format!("the types of the arguments of {}, which the driver does not tell", some_of(&kernels)),
            ),
            (!functions.is_empty(), format!("calls of {}, whose parameters are unknown", some_of(&functions))),
        ];
        parts.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect()
    }

    fn summary(&self) -> String {
        let errors = self.findings(Level::Error).count()
            + self.log.faults.len()
            + self.memory_errors(Level::Error)
            + usize::from(self.has_failed_on_leaks());
        let warnings = self.findings(Level::Warning).count()
            + self.memory_errors(Level::Warning)
            + self.risks().len()
            + self.unchecked.len()
            + self
                .log
                .failures
                .keys()
                .filter(|failure| !failure.suspects.is_empty() && !is_consequence(failure))
                .count();
        let processes = if self.processes > 1 { format!(" of {} processes", self.processes) } else { String::new() };
        let silenced = if self.log.silenced > 0 {
            format!("; {} silenced", counted(self.log.silenced as usize, "call"))
        } else {
            String::new()
        };
        let devices = self.devices().into_iter().map(|device| field("on", device));
        let out_of_reach = self.out_of_reach().into_iter().filter(|_| errors == 0);
        let details = devices.chain(out_of_reach.map(|part| field("not checked", &part))).collect_vec();
        let (errors, warnings, calls) =
            (counted(errors, "error"), counted(warnings, "warning"), counted(self.calls as usize, "OpenCL call"));
        let crash = self.crash.as_ref().map(|signal| format!("; the program died of {signal}")).unwrap_or_default();
        let inner = match self.inner_calls {
            0 => String::new(),
            calls => format!("; the inner `watch` has checked {calls} more"),
        };
        let total = format!("cl-errata: {errors} and {warnings} in {calls}{processes}{silenced}{inner}{crash}");
        [total].into_iter().chain(details).join("\n")
    }

    pub fn json(&self) -> Value {
        let finding = |finding: &Finding| {
            json!({
                "rule": finding.rule.id.to_string(),
                "call": finding.rule.id.function.name,
                "code": finding.answer.as_ref().and_then(|answer| answer.code()),
                "count": finding.count,
                "elsewhere": other_drivers::json(self.reactions(finding)),
                "says": says(finding),
                "values": finding.values,
                "released_handle": finding.uses_released_handle,
                "place": finding.place,
                "device": finding.device.as_ref().map(ToString::to_string),
            })
        };
        let failure = |(Failure { function, code, place, suspects, .. }, count): (&Failure, _)| {
            json!({
                "call": function.name,
                "code": code,
                "count": count,
                "place": place,
                "errata": suspects,
            })
        };
        let risk = |risk: &Risk| {
            json!({
                if risk.is_erratum { "erratum" } else { "rule" }: risk.id,
                "devices": risk.devices.iter().map(|(target, _)| &target.id).collect_vec(),
                "place": risk.place,
                "level": if risk.is_minor { "note" } else { "warning" },
                "call": risk.function,
                "count": risk.count,
                "says": risk.says,
                "values": risk.values,
                "there": risk.devices.iter().map(|(_, what)| what).collect_vec(),
                "workaround": risk.workaround,
            })
        };
        let accesses = self.memcheck.iter().flat_map(Findings::errors_json);
        json!({
            "format": FORMAT,
            "calls": self.calls,
            "findings": self.findings(Level::Error).map(finding).collect_vec(),
            "warnings": self.findings(Level::Warning).map(finding).collect_vec(),
            "probes": self.findings(Level::Note).map(finding).collect_vec(),
            "portability": self.log.portability.risks.values().map(risk).collect_vec(),
            "memory_errors": self.log.memory.errors.iter().map(MemoryError::json).chain(accesses).collect_vec(),
            "memcheck": self.memcheck.as_ref().map(Findings::json),
            "leaks": self.log.memory.leaks(),
            "devices": self.devices(),
            "unchecked": self.unchecked,
            "out_of_reach": self.out_of_reach(),
            "faults": self.log.faults.values().collect_vec(),
            "failures": self.log.failures.iter().map(failure).collect_vec(),
            "unreleased": self.log.memory.leaks_by_type(),
            "silenced": self.log.silenced,
        })
    }
}
