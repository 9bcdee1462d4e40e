//! A worker that makes one replay. Unlike a run's, it has a limit on its whole time, and all that it prints is kept.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};

use super::{case_file::CaseFile, interruption};
use crate::{
    api::Source,
    case::{Action, Catalogue, Script, Step},
    device::DeviceAddress,
    judge::{Ending, Place, Reading},
    os,
    support::project::Project,
    worker::{
        self,
        protocol::{Channel, Order, Reply, Request},
    },
};

const TICK: Duration = Duration::from_millis(50);
/// For a tool to write its report, once its worker is told to end.
const GRACE: Duration = Duration::from_secs(3);
const LAUNCHES: [&str; 2] = ["clEnqueueNDRangeKernel", "cuLaunchKernel"];
const MOST_OUTPUT: u64 = 4 << 20;

pub struct Worker<'a> {
    project: &'a Project,
    child: os::Child,
    channel: Channel,
    folder: PathBuf,
    deadline: Instant,
    /// What its scripts have recorded, by label.
    pub records: HashMap<String, i128>,
}

#[derive(Default)]
pub struct Output {
    pub standard: String,
    pub errors: String,
}

/// How a script ended, if nothing refused it.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Completed,
    OutOfTime,
    /// The output already showed enough.
    Stopped,
}

impl<'a> Worker<'a> {
    /// `command` is this program, perhaps under a tool. `folder` is an empty one.
    pub fn start(
        project: &'a Project,
        mut command: Command,
        driver: &Source,
        folder: &Path,
        deadline: Instant,
    ) -> Result<Self> {
        driver.select_in(command.arg(worker::FLAG));
        command.stdout(File::create(folder.join("out"))?).stderr(File::create(folder.join("err"))?);
        let (child, socket) = os::spawn_worker(command).context("cannot start a worker")?;
        let (channel, folder) = (Channel::new(socket, TICK), folder.to_owned());
        Ok(Self { project, child, channel, folder, deadline, records: HashMap::new() })
    }

    /// Runs a case that was begun in the worker's folder. A checker takes long over a flood of errors, so the output is
    /// shown to `is_enough` meanwhile.
    pub fn run(&mut self, case: CaseFile, is_enough: &dyn Fn(&Output) -> bool) -> Result<End> {
        let id = case.save("A launch is replayed")?;
        let catalogue = Catalogue::load_file_of(self.project, Some(&self.folder), &id)?;
        let script = &catalogue.cases().next().context("the case is missing")?.script;
        self.channel.send(&Request::Run(Order {
            device: DeviceAddress { platform: 0, device: 0 },
            script: std::borrow::Cow::Borrowed(script),
            // The program itself has made this launch.
            allow_hazards: true,
            skips_control: true,
            allows_delay: false,
            is_watched: false,
        }))?;
        let (mut place, mut refusal, mut has_launched, mut has_enough) = (Place::Starting, None, false, false);
        let ending = loop {
            match self.channel.receive() {
                Ok(Reply::Entering(entered)) => {
                    place = entered;
                    has_launched |= LAUNCHES.contains(&step_at(script, place));
                }
                Ok(Reply::Read(step, reading)) => match (&script.steps[step].action, reading) {
                    (Action::Record { label, .. }, Reading::Value(value)) => {
                        _ = self.records.insert(label.clone(), value)
                    }
                    (_, Reading::Call(response)) if !response.succeeded() => {
                        refusal = Some(Ending::Stopped(place, response.answer))
                    }
                    _ => {}
                },
                Ok(Reply::Finished { ending, .. }) => break refusal.unwrap_or(ending),
                Ok(_) => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !os::has_ended(&self.child) => {
                    // One more tick lets the rest of a report come.
                    if has_enough || Instant::now() > self.deadline || interruption::has_come() {
                        ensure!(has_launched, "the time ran out in {}", step_at(script, place));
                        return Ok(if has_enough { End::Stopped } else { End::OutOfTime });
                    }
                    has_enough = is_enough(&self.output());
                }
                Err(_) if place == Place::Starting => bail!("the worker did not start: {}", self.output().last_line()),
                Err(_) => bail!("the worker died in {}", step_at(script, place)),
            }
        };
        if self.records.contains_key("log") {
            let log = self.recorded_text("log")?;
            let error = log.lines().find_map(|line| line.split_once("error: ")).map(|(_, words)| words);
            bail!("the build failed: {}", error.or(log.lines().next()).unwrap_or("it has no log"));
        }
        match ending {
            Ending::Completed => Ok(End::Completed),
            Ending::Stopped(place, answer) => bail!("{} gave {answer}", step_at(script, place)),
            Ending::Skipped(why) | Ending::Hazard(why) | Ending::NoDevice(why) | Ending::Impossible(why) => bail!(why),
        }
    }

    /// The C string whose address the last script recorded.
    pub fn recorded_text(&mut self, label: &str) -> Result<String> {
        let address = self.records.remove(label).context("nothing was recorded")?;
        self.channel.send(&Request::Text(address as usize))?;
        loop {
            match self.channel.receive() {
                Ok(Reply::Answer(Some(bytes))) => return Ok(String::from_utf8_lossy(&bytes).into_owned()),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && Instant::now() < self.deadline + GRACE => {}
                _ => bail!("the worker died"),
            }
        }
    }

    fn output(&self) -> Output {
        let read = |name| {
            let mut bytes = Vec::new();
            let _ = File::open(self.folder.join(name)).and_then(|file| file.take(MOST_OUTPUT).read_to_end(&mut bytes));
            String::from_utf8_lossy(&bytes).into_owned()
        };
        Output { standard: read("out"), errors: read("err") }
    }

    /// Ends it, and gives all that it printed.
    pub fn end(self) -> Output {
        self.channel.close();
        let asked = Instant::now();
        while !os::has_ended(&self.child) && asked.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(2));
        }
        self.output()
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let _ = os::end_worker(&mut self.child);
    }
}

impl Output {
    fn last_line(&self) -> &str {
        self.standard
            .lines()
            .chain(self.errors.lines())
            .rfind(|line| !line.trim().is_empty())
            .unwrap_or("it printed nothing")
    }
}

fn step_at(script: &Script, place: Place) -> &'static str {
    let step = if let Place::Step(_, index) = place { script.steps.get(index) } else { None };
    step.and_then(Step::call).map_or("its set-up", |call| call.function.name)
}
