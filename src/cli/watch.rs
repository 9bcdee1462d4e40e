//! `cl-errata watch`

use std::{
    borrow::Cow,
    cell::OnceCell,
    ffi::OsString,
    io,
    os::fd::{AsFd, AsRawFd},
    path::PathBuf,
    process::{Command, ExitCode},
    sync::atomic::Ordering::Relaxed,
};

use anyhow::{Context, Result, bail};
use cl_errata_model::Table;
use cl_errata_watch_protocol::{
    declaration_cache::DeclarationCache,
    message::{Body, Message},
    plan::{Options, Plan},
};
use clap::Args;
use itertools::Itertools;
use wildmatch::WildMatch;

use super::sources::Sources;
use crate::{
    analysis::{look_up::Topic, targets::Target},
    flags::{Folders, Snapshots},
    os,
    run::selector,
    spec::{
        code_notes::CodeNotes,
        errata::{Erratum, Symptom},
        rules::Ledger,
    },
    support::{
        project::Project,
        saving,
        text::{did_you_mean, printable, shell_word},
    },
    terminal,
    watch::{
        folder::{self, SharedFolder},
        log::{Level, Log, Silence},
        memcheck::{self, Findings, Memcheck},
        memory,
        portability::{self, Portability},
        program::{self, Running},
        report::{self, Report},
        unchecked,
    },
};

#[derive(Args)]
#[command(
    after_help = "Exit status: the program's own, or 128 plus the signal that ended it; 2 if it cannot be started."
)]
pub struct Watch {
    /// Write the findings as JSON; `-` is standard output, and the program's output then goes to standard error
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Warn of this recorded device's errata and limits, such as nvidia or pocl-cpu-5 [default: the newest NVIDIA, Intel, PoCL and rusticl]
    #[arg(long = "for", value_name = "SEL", value_delimiter = ',', value_parser = selector)]
    targets: Vec<String>,
    /// Exit with 1 if the program succeeds but broke a rule, lost a queue, could not be checked in full, or would break on a device of --for
    #[arg(long)]
    strict: bool,
    /// Exit with 1 if the program succeeds but leaves an object or an allocation unreleased
    #[arg(long)]
    fail_on_leaks: bool,
    /// Wait after each launch, to learn which kernel kills a queue or the process
    #[arg(long)]
    sync: bool,
    /// Say nothing of this rule, erratum or kind of memory mistake, of a function's rules, or of a pattern such as '*/CL_INVALID_VALUE/*'; may be repeated
    #[arg(long, value_name = "RULE")]
    ignore: Vec<String>,
    /// Say nothing of rules broken by a library whose file name contains this; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore_library: Vec<String>,
    /// Never build a private copy of a program to learn its kernels' argument types, and so check fewer arguments
    #[arg(long)]
    no_rebuild: bool,
    #[command(flatten)]
    snapshots: Snapshots,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    memcheck: memcheck::Flags,
}

impl Watch {
    pub fn execute(self, project: &Project) -> Result<ExitCode> {
        let folders = Folders { cases: None, snapshots: Snapshots { folder: self.snapshots.folder.clone() } };
        let sources = Sources { folders, pending: false };
        // Without a book, an answer takes every case, even where there is no recording.
        let has_recordings = self.snapshots.folder.is_none() || !self.snapshots.open(project).ids()?.is_empty();
        let answers = has_recordings.then(|| sources.answers(project)).transpose()?;
        let targets = answers.as_ref().map_or(Ok(Vec::new()), |answers| answers.to(Topic::Targets))?;
        let loaded = OnceCell::new();
        let rules = || match loaded.get() {
            Some(rules) => anyhow::Ok(rules),
            None => {
                let rules = (Ledger::load(&project.rules)?, Erratum::load_all(&project.errata)?);
                Ok(loaded.get_or_init(|| rules))
            }
        };
        let conditions = match &answers {
            Some(answers) => Cow::Borrowed(answers.to(Topic::Conditions)?),
            None => rules().and_then(|(ledger, errata)| Table::encode(ledger, &errata.iter().collect_vec()))?.into(),
        };
        let (silence, chosen) = (self.silence(rules)?, Target::choose(&targets, &self.targets)?);
        // A path that cannot be written is better found before a long run.
        if let Some(path) = self.json.as_ref().filter(|path| !saving::is_standard_output(path)) {
            saving::write_atomically(path, "").and_then(|()| saving::discard(path))?;
        }
        let memcheck = self.memcheck.prepare()?;
        let captures = memcheck.as_ref().map(Memcheck::wanted);
        let cache = folder::declaration_cache();
        let options = Options {
            waits_after_launch: self.sync,
            may_rebuild: !self.no_rebuild,
            declaration_cache: cache.clone(),
            tells_every_call: false,
            captures,
        };
        let plan = Plan { options, devices: portability::recorded_devices(&chosen), conditions: &conditions };
        let mut folder = SharedFolder::new(&plan.encode()?)?;
        let running = self.start(&folder)?;
        // Only its findings need these, so the program does not wait for them.
        let (ledger, errata) = rules()?;
        let notes = CodeNotes::load()?;
        let portability = Portability::new(ledger, errata, &targets, chosen, !self.targets.is_empty());
        let mut log = Log::new(ledger, &silence, portability);
        let ended = program::wait(running, folder.bell.as_raw_fd(), || {
            while let Some((messages, _waiting_sender)) = folder.receive() {
                deal_with(messages, &folder, &mut log, cache.as_ref());
            }
        });
        deal_with(folder.last_messages(), &folder, &mut log, cache.as_ref());
        let (process, status) = (ended.process_id, ended.status);

        let (mut calls, mut processes) = (0, 0);
        for tally in folder.tallies().filter(|tally| tally.calls.load(Relaxed) > 0) {
            (calls, processes) = (calls + tally.calls.load(Relaxed), processes + 1);
            log.count(&tally);
            match tally.process_id.load(Relaxed) {
                // Some drivers call `exit`.
                id if log.ended_in_trigger(&tally, Symptom::Crash)
                    && (tally.exits.load(Relaxed) > 0 || id == process && status.code().is_some()) =>
                {
                    log.add_fault(&tally, format!("process {id} exited inside a call"), Symptom::Crash, false)
                }
                _ if tally.exits.load(Relaxed) > 0 => log.add_leaks(&tally),
                _ if log.ended_in_breach(&tally) => {}
                id if id == process && program::has_crashed(status) => {
                    log.add_fault(
                        &tally,
                        format!("the program died of {}", os::describe_death(status)),
                        Symptom::Crash,
                        true,
                    );
                }
                id if id == process && log.ended_in_trigger(&tally, Symptom::Hang) => {
                    log.add_fault(&tally, "the program was stopped inside a call".to_owned(), Symptom::Hang, false)
                }
                id if id != process && program::is_running(id) => {}
                // Only its own parent knows how it ended, and an `_exit` looks the same.
                id if id != process && status.code().is_some_and(|code| code != 0) => {
                    log.add_fault(&tally, format!("process {id} ended abruptly"), Symptom::Crash, false)
                }
                _ => {}
            }
        }
        let mut unchecked = unchecked::gaps(&folder.board, &ended);
        let (inner_calls, inner_failures) =
            (folder.board.inner_calls.load(Relaxed), folder.board.inner_failures.load(Relaxed));
        if !ended.survivors.is_empty() {
            folder.leave_library();
        }
        drop(folder);
        let memcheck = memcheck.map(|memcheck| memcheck.replay(project, &mut log));
        unchecked.extend(memcheck.iter().flat_map(Findings::unchecked));
        let command = self.command.iter().map(|word| shell_word(&word.to_string_lossy())).join(" ");
        let functions = log.findings.values().map(|finding| finding.rule.id.function).unique();
        let reactions = functions
            .filter_map(|it| Some(answers.as_ref()?.to(Topic::Reactions(it.name.to_owned())).map(|all| (it, all))));
        // The findings of a long run are told, even if the recordings cannot be.
        let (reactions, mut errors): (_, Vec<_>) = reactions.partition_result();
        let report = Report {
            log: &log,
            calls,
            processes,
            fails_on_leaks: self.fail_on_leaks,
            memcheck,
            command,
            waited_after_launches: self.sync,
            crash: program::has_crashed(status).then(|| os::describe_death(status)),
            unchecked,
            inner_calls,
            notes: &notes,
            reactions,
        };
        let is_portable = self.targets.is_empty() || log.portability.risks.is_empty();
        let is_whole = calls + inner_calls > 0 && report.unchecked.is_empty() && inner_failures == 0;
        let is_clean = is_whole
            && is_portable
            && log.faults.is_empty()
            && report.memory_errors(Level::Error) == 0
            && report.findings(Level::Error).next().is_none();
        if let Some(outer) = SharedFolder::outer_board() {
            outer.inner_calls.fetch_add(calls + inner_calls, Relaxed);
            outer.inner_failures.fetch_add((!is_clean).into(), Relaxed);
        }
        let fails = self.strict && !is_clean || report.has_failed_on_leaks();
        terminal::tell(report.text());
        if let Some(path) = &self.json {
            saving::write_atomically(path, format!("{:#}\n", report.json()))?;
        }
        errors.pop().map_or(Ok(()), Err)?;
        memcheck::end_if_interrupted();
        Ok(ExitCode::from(if fails && status.success() { 1 } else { program::end_like(status) }))
    }

    fn silence<'r>(&self, rules: impl Fn() -> Result<&'r (Ledger, Vec<Erratum>)>) -> Result<Silence> {
        let (mut silence, mut ids) = (Silence::default(), Vec::new());
        if !self.ignore.is_empty() {
            let (ledger, errata) = rules()?;
            ids.extend(ledger.rules().map(|rule| rule.id.to_string()));
            ids.extend(errata.iter().map(|erratum| erratum.id.clone()));
            ids.extend(portability::NEEDS.into_iter().chain(memory::KINDS).chain([memcheck::KIND]).map(str::to_owned));
        }
        for rule in &self.ignore {
            let patterns = [WildMatch::new(rule), WildMatch::new(&format!("{rule}/*"))];
            if !ids.iter().any(|id| patterns.iter().any(|pattern| pattern.matches(id))) {
                bail!("--ignore `{}` matches no rule{}", printable(rule), did_you_mean(rule, &ids));
            }
            silence.rules.extend(patterns);
        }
        if self.ignore_library.iter().any(String::is_empty) {
            bail!("--ignore-library needs a name");
        }
        let file_names =
            self.ignore_library.iter().filter_map(|library| library.rsplit('/').find(|part| !part.is_empty()));
        silence.libraries.extend(file_names.map(|name| WildMatch::new(&format!("*{name}*"))));
        Ok(silence)
    }

    fn start(&self, folder: &SharedFolder) -> Result<Running> {
        let mut command = Command::new(&self.command[0]);
        folder.inject_into(command.args(&self.command[1..]));
        if self.json.as_deref().is_some_and(saving::is_standard_output) {
            command.stdout(io::stderr().as_fd().try_clone_to_owned()?);
        }
        program::start(command).with_context(|| format!("cannot start `{}`", self.command[0].display()))
    }
}

fn deal_with(messages: Vec<Message>, folder: &SharedFolder, log: &mut Log, cache: Option<&DeclarationCache>) {
    for message in messages {
        if let (Body::Declared(key, declarations), Some(cache)) = (&message.body, cache) {
            // Failing to keep them only costs time.
            let _ = cache.write(*key, declarations);
        }
        log.add(message, folder).as_ref().and_then(report::news).inspect(|line| terminal::tell(line));
    }
}
