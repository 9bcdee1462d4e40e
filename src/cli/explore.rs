//! `cl-errata explore`

use std::{
    collections::BTreeSet,
    num::NonZeroUsize,
    path::PathBuf,
    process::ExitCode,
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::Result;
use cl_errata_explore::{Feature, Generator, Known, Style};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use itertools::Itertools;
use strum::VariantNames;

use crate::{
    case::Catalogue,
    device::DeviceKind,
    explore::{Extent, Find, Folder, Search, Tally, Unrepeated, describe_device},
    flags::Snapshots,
    pool::{self, Costs, Device, Pool, Settings},
    recording::{Recording, Store},
    run::{DeviceChoice, warn_if_on_a_display},
    support::{
        files::show_path,
        project::Project,
        saving::{is_standard_output, write_atomically},
        text::{counted, printable, wrapped},
        threads::locked,
    },
    terminal::{self, RED},
};

const USUAL_TIME: Duration = Duration::from_secs(60);
const SEEDS_LISTED: usize = 5;

#[derive(Args)]
#[command(after_help = "Exit status: 0, nothing new was found; 1, something was; 2, bad usage, or no device.")]
pub struct Explore {
    #[command(flatten)]
    device: DeviceChoice,
    /// How long to search, shared among the devices. A failure that is being shrunk is finished first [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = pool::seconds)]
    time: Option<Duration>,
    /// The first program's seed. The others follow it
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Stop after this many seeds. Without --time, there is then no time limit
    #[arg(long, value_name = "N")]
    seeds: Option<u64>,
    /// Where finds are written, as case files
    #[arg(long, value_name = "DIR", default_value = "found")]
    out: PathBuf,
    /// Write the result as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Leave these out of the programs
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = feature())]
    skip: Vec<Feature>,
    /// Step round the defects of this recording, instead of the device's own
    #[arg(long, value_name = "ID", env = "CL_ERRATA_BASELINE")]
    baseline: Option<String>,
    #[command(flatten)]
    snapshots: Snapshots,
    /// Write the programs of --seeds to the folder as cases, and run none
    #[arg(long, requires = "seeds", conflicts_with_all = ["json", "time"])]
    dry_run: bool,
    /// Workers at a time [default: the number of processors, up to 8, and 1 for a GPU]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How long a call may stay idle before it is a hang
    #[arg(long, value_name = "SECONDS", value_parser = pool::seconds, default_value = "5")]
    timeout: Duration,
}

fn feature() -> impl TypedValueParser<Value = Feature> {
    PossibleValuesParser::new(Feature::VARIANTS).try_map(|name| name.parse())
}

/// Of all the devices so far.
#[derive(Default)]
struct Results {
    programs: u64,
    new: Vec<Find>,
    known: BTreeSet<String>,
    unrepeated: Vec<Unrepeated>,
    undecided: u64,
}

impl Explore {
    pub fn execute(self, project: &Project) -> Result<ExitCode> {
        let (started, results, timeout) = (Instant::now(), Mutex::new(Results::default()), self.timeout);
        let survey = std::thread::spawn(move || pool::survey(timeout));
        let (catalogue, store) = (Catalogue::load(project, None)?, self.snapshots.open(project));
        let survey = survey.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let devices = survey.select(&self.device.selectors)?;
        let time = self.time.unwrap_or(if self.seeds.is_some() { Duration::MAX } else { USUAL_TIME });
        let seeds = self.seed..self.seed.saturating_add(self.seeds.unwrap_or(u64::MAX));
        let extent = Extent { seeds, time: time / devices.len() as u32 };
        let folder = Folder { path: &self.out, project, ledger: &catalogue.ledger };
        let settings = Settings { timeout, jobs: self.jobs, ..Settings::default() };
        // A path that cannot be written shows now, and not after an hour.
        self.save(&locked(&results), started)?;
        folder.create()?;
        let on_find = |find: Find| {
            let told = self.say(describe(&find));
            locked(&results).new.push(find);
            self.save(&locked(&results), started).and(told)
        };
        for device in devices {
            let pool = Pool { device, settings: &settings, costs: &Costs::default() };
            let recording = self.recording_of(device, &store, &catalogue)?;
            let (known, offers) =
                (Known::new(&catalogue, recording.as_ref(), device.info.claims())?, describe_device(pool)?);
            if self.dry_run {
                let mut generator = Generator::new(&offers, &known, &self.skip);
                for case in extent.seeds.clone().filter_map(|seed| generator.program(seed, Style::Reading)?.as_case()) {
                    self.say(show_path(&folder.keep(case.name(), &case)?))?;
                }
                continue;
            }
            warn_if_on_a_display(device, "random programs can make a driver fault", "choose another device");
            let jobs = if device.info.kind == DeviceKind::Cpu || self.jobs.is_some() {
                settings.lanes(device.info.kind)
            } else {
                1
            };
            let search = Search {
                pool,
                device: &offers,
                known: &known,
                skipped: &self.skip,
                folder: &folder,
                on_find: &on_find,
            };
            let (began, earlier) = (Instant::now(), locked(&results).new.len());
            let tally = search.run(&extent, jobs)?;
            self.say(self.summary(device, &tally, began.elapsed(), locked(&results).new.len() - earlier))?;
            let mut results = locked(&results);
            results.programs += tally.programs;
            results.known.extend(tally.errata.iter().map(|id| (*id).to_owned()));
            results.unrepeated.extend(tally.unrepeated);
            results.undecided += tally.undecided.values().sum::<u64>();
            self.save(&results, started)?;
        }
        let results = locked(&results);
        if self.json.as_deref().is_some_and(is_standard_output) {
            terminal::say(json(&results, started))?;
        }
        Ok(if results.new.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn recording_of(&self, device: &Device, store: &Store, catalogue: &Catalogue) -> Result<Option<Recording>> {
        let id = match &self.baseline {
            Some(name) => Some(store.resolve(name)?),
            None => store.former_id(&device.id)?.or(store.ids()?.into_iter().find(|id| *id == device.id)),
        };
        if id.is_none() {
            terminal::tell(format_args!(
                "note: {} is not recorded, so known defects will be found again; --baseline ID takes another release's",
                device.id
            ));
        }
        id.map(|id| store.recording(&id, catalogue)).transpose()
    }

    fn summary(&self, device: &Device, tally: &Tally, time: Duration, finds: usize) -> String {
        let (programs, errata) = (counted(tally.programs as usize, "program"), tally.errata.len());
        let mut lines = vec![format!(
            "{}: {programs} in {:.0} s; {finds} new; stepped round {errata} known {}; to go on: --seed {}",
            device.id,
            time.as_secs_f64(),
            if errata == 1 { "erratum" } else { "errata" },
            tally.next_seed,
        )];
        lines.extend((errata > 0).then(|| wrapped(&format!("known: {}", tally.errata.iter().format(", ")), 2)));
        if !tally.unrepeated.is_empty() {
            let listed =
                tally.unrepeated.iter().take(SEEDS_LISTED).map(|it| format!("{} at seed {}", it.symptom, it.seed));
            let count = counted(tally.unrepeated.len(), "failure");
            lines.push(format!("  {count} did not come again in a fresh process: {}", listed.format("; ")));
        }
        let undecided = |(why, count): (&String, &u64)| {
            format!("  {} undecided: {}", counted(*count as usize, "program"), printable(why))
        };
        lines.extend(tally.undecided.iter().map(undecided));
        lines.join("\n")
    }

    /// Standard output may be taken by the JSON.
    fn say(&self, text: String) -> Result<()> {
        match self.json.as_deref().is_some_and(is_standard_output) {
            true => {
                terminal::tell(text);
                Ok(())
            }
            false => terminal::say(text),
        }
    }

    /// After each find, so that an interrupted search has lost none.
    fn save(&self, results: &Results, started: Instant) -> Result<()> {
        let file = self.json.as_deref().filter(|path| !is_standard_output(path));
        file.map_or(Ok(()), |file| write_atomically(file, json(results, started) + "\n"))
    }
}

fn describe(find: &Find) -> String {
    let rate = if find.failures < find.runs {
        format!(", fails in {} of {} runs", find.failures, find.runs)
    } else {
        String::new()
    };
    let site =
        find.evidence.as_ref().and_then(|evidence| evidence.site()).map(|site| format!("\n  at {}", site.signature));
    let (title, calls, file) = (printable(&find.title), counted(find.calls, "call"), show_path(&find.file));
    format!("{RED}new{RED:#}: {title} ({calls}, seed {}{rate}){}\n  {file}", find.seed, site.unwrap_or_default())
}

fn json(results: &Results, started: Instant) -> String {
    let Results { programs, new, known, unrepeated, undecided } = results;
    let json = serde_json::json!({
        "format": 1, "programs": programs, "seconds": started.elapsed().as_secs_f64(), "new": new, "known": known,
        "unrepeated": unrepeated, "undecided": undecided,
    });
    format!("{json:#}")
}
