//! Where a valid call will break on a recorded device, and which erratum may lie behind a failure on this one.

use std::collections::HashMap;

use cl_errata_model::{Breach, Excess, Identity, LOCAL_MEMORY, RecordedDevice, VERSION};
use cl_errata_watch_protocol::board::Slot;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::{place::Place, values};
use crate::{
    analysis::targets::Target,
    device::{DeviceInfo, DeviceKind},
    spec::{
        self, Effect, Function, Returns, Type,
        errata::{Erratum, Symptom},
        rules::Ledger,
    },
};

const EXTENSION: &str = "extension";
/// What a call can need of a device that no rule states.
pub const NEEDS: [&str; 3] = [LOCAL_MEMORY, VERSION, EXTENSION];
/// These describe the machine that was recorded, and not its driver.
const CORE_COUNTS: [&str; 2] = ["CL_DEVICE_MAX_COMPUTE_UNITS", "CL_DEVICE_PARTITION_MAX_SUB_DEVICES"];

/// One erratum or limit, met at one place.
pub struct Risk<'a> {
    /// The erratum's, the rule's, or one of [`NEEDS`].
    pub id: String,
    pub is_erratum: bool,
    pub function: String,
    pub says: String,
    pub place: Place,
    /// Of the first time. Those of a limit differ by device.
    pub values: Vec<String>,
    /// Each, with what happens there.
    pub devices: Vec<(&'a Target, String)>,
    pub workaround: String,
    /// Only a query's answer is wrong, on a device that the user did not name.
    pub is_minor: bool,
    pub count: u64,
}

/// An erratum of the driver that the program runs on, whose trigger it has met.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Suspect {
    pub erratum: String,
    pub title: String,
    pub workaround: String,
    /// The name of the recording that shows it.
    pub recorded_on: String,
    pub call: &'static str,
    pub place: Place,
    /// That call had not returned.
    pub in_call: bool,
}

struct Met<'a> {
    /// Of the process's message.
    number: usize,
    function: Function,
    symptoms: &'a [Symptom],
    suspect: Suspect,
}

pub struct Portability<'a> {
    ledger: &'a Ledger,
    errata: &'a [Erratum],
    all: &'a [Target],
    pub chosen: Vec<&'a Target>,
    is_users_choice: bool,
    /// By process.
    met: HashMap<usize, Vec<Met<'a>>>,
    /// The devices and the queries for which an object could not even have been made.
    unmade: Vec<(usize, usize)>,
    pub risks: IndexMap<(String, String, Place), Risk<'a>>,
}

pub fn recorded_devices(chosen: &[&Target]) -> Vec<RecordedDevice> {
    let recorded = |Target { device, limits, .. }: &Target| {
        let limits = limits.iter().filter(|(name, _)| !CORE_COUNTS.contains(&name.as_str()));
        let answers = limits.filter_map(|(name, answer)| Some((spec::constant(name)? as usize, answer)));
        let answers = answers.flat_map(|(query, all)| all.iter().enumerate().map(move |(at, one)| ((query, at), *one)));
        RecordedDevice { claims: device.claims(), extensions: device.extensions.clone(), answers: answers.collect() }
    };
    chosen.iter().copied().map(recorded).collect()
}

impl<'a> Portability<'a> {
    pub fn new(
        ledger: &'a Ledger,
        errata: &'a [Erratum],
        all: &'a [Target],
        chosen: Vec<&'a Target>,
        is_users_choice: bool,
    ) -> Self {
        let (met, unmade, risks) = Default::default();
        Self { ledger, errata, all, chosen, is_users_choice, met, unmade, risks }
    }

    /// Remembers the trigger, if the driver that the process runs on has the erratum.
    pub fn note_trigger(
        &mut self,
        (process, number): (usize, usize),
        function: Function,
        id: &str,
        place: &Place,
        device: &Identity,
    ) -> Option<()> {
        let (erratum, own) = (self.erratum(id)?, Target::nearest(self.all, &as_device_info(device))?);
        let suspect = Suspect {
            erratum: erratum.id.clone(),
            title: erratum.title.clone(),
            workaround: erratum.workaround.clone(),
            recorded_on: own.name.clone(),
            call: function.name,
            place: place.clone(),
            in_call: false,
        };
        own.errata.get(id)?;
        // What corrupts a case's data may crash a program, so any of its symptoms counts.
        let met = Met { number, function, symptoms: &erratum.symptoms, suspect };
        self.met.entry(process).or_default().push(met);
        Some(())
    }

    fn erratum(&self, id: &str) -> Option<&'a Erratum> {
        self.errata.iter().find(|erratum| erratum.id == id)
    }

    /// Those of the call that the process is in, or else all that it has met, the latest first.
    pub fn suspects(&self, tally: &Slot, symptom: Symptom, launches_in_flight: &[&Place]) -> Vec<Suspect> {
        // A launch that has ended is no excuse for another that has not.
        let is_over = |met: &Met| {
            met.function.does(Effect::Launches)
                && !launches_in_flight.is_empty()
                && !launches_in_flight.contains(&&met.suspect.place)
        };
        let met = self.met.get(&tally.number).into_iter().flatten().rev().filter(|met| met.symptoms.contains(&symptom));
        let suspects = met.filter_map(|met| {
            let in_call = tally.is_in_call(met.number);
            (in_call || !is_over(met)).then(|| Suspect { in_call, ..met.suspect.clone() })
        });
        let nearest = suspects.max_set_by_key(|suspect| suspect.in_call);
        nearest.into_iter().unique_by(|suspect| suspect.erratum.clone()).collect()
    }

    /// `None` if no chosen device has the erratum.
    pub fn of_trigger(&self, function: Function, met: &Breach, place: Place) -> Option<Risk<'a>> {
        let erratum = self.erratum(&met.rule)?;
        let having =
            self.chosen.iter().filter_map(|target| Some((*target, target.errata.get(&erratum.id)?))).collect_vec();
        let is_harmless = having.iter().all(|(_, symptoms)| symptoms[..] == [Symptom::WrongAnswer]);
        let in_words = |symptoms: &[Symptom]| symptoms.iter().map(symptom_in_words).join(", or ");
        (!having.is_empty()).then(|| Risk {
            id: erratum.id.clone(),
            is_erratum: true,
            function: function.name.to_owned(),
            says: erratum.title.clone(),
            place,
            values: values::written(function, &met.values),
            devices: having.iter().map(|(target, symptoms)| (*target, in_words(symptoms))).collect(),
            workaround: erratum.workaround.clone(),
            is_minor: is_harmless && !self.is_users_choice,
            count: 0,
        })
    }

    /// `None` if the rule binds none of those devices, or if it only follows from an earlier risk.
    pub fn of_excess(
        &mut self,
        function: Function,
        id: &str,
        mut excesses: Vec<Excess>,
        place: Place,
    ) -> Option<Risk<'a>> {
        let rule = id.parse().ok().and_then(|id| self.ledger.get(id));
        let limits = |excess: &Excess| excess.queries.iter().map(|query| (excess.device, *query)).collect_vec();
        excesses.retain(|excess| rule.is_none_or(|rule| rule.holds_in(self.chosen[excess.device].device.claims())));
        if matches!(function.returns, Returns::Object(_)) {
            self.unmade.extend(excesses.iter().flat_map(limits).filter(|_| rule.is_some()));
        } else {
            excesses.retain(|excess| !limits(excess).iter().any(|limit| self.unmade.contains(limit)));
        }
        let says = match (rule, id) {
            (Some(rule), _) => rule.says.clone(),
            (None, VERSION) => format!("The function needs OpenCL {}", function.since()),
            (None, _) => "The launch needs more local memory than the device has".to_owned(),
        };
        let on_device = |excess: &Excess| {
            let target = self.chosen[excess.device];
            let claim = || format!("claims OpenCL {}", target.device.claims());
            (target, if id == VERSION { claim() } else { deciding_values(function, excess) })
        };
        let queries =
            excesses.iter().flat_map(|excess| &excess.queries).unique().filter_map(|query| query_name(*query));
        let queries = Some(queries.collect_vec().join(" or ")).filter(|names| !names.is_empty());
        let devices = excesses.iter().sorted_by_key(|excess| excess.device).map(on_device).collect();
        Risk::of_limit(id, function.name, says, place, devices, &queries.unwrap_or("its limits".to_owned()))
    }

    /// `None` if each chosen device has the extension.
    pub fn of_extension(&self, function: &str, name: &str, place: Place) -> Option<Risk<'a>> {
        let lacking = self.chosen.iter().filter(|target| !target.device.extensions.iter().any(|own| own == name));
        let devices = lacking.map(|target| (*target, "does not list it".to_owned())).collect();
        Risk::of_limit(EXTENSION, function, format!("It needs {name}"), place, devices, "CL_DEVICE_EXTENSIONS")
    }

    /// Gives its place among the risks.
    pub fn add(&mut self, risk: Risk<'a>) -> usize {
        let entry = self.risks.entry((risk.id.clone(), risk.says.clone(), risk.place.clone()));
        let (index, more) = (entry.index(), risk.devices.clone());
        let devices = &mut entry.or_insert(risk).devices;
        *devices = devices.drain(..).chain(more).unique_by(|(target, _)| &target.id).collect();
        index
    }
}

impl<'a> Risk<'a> {
    fn of_limit(
        id: &str,
        function: &str,
        says: String,
        place: Place,
        devices: Vec<(&'a Target, String)>,
        queries: &str,
    ) -> Option<Self> {
        (!devices.is_empty()).then(|| Self {
            id: id.to_owned(),
            is_erratum: false,
            function: function.to_owned(),
            says,
            place,
            values: Vec::new(),
            devices,
            workaround: format!("Ask the device for {queries}, and keep to its answer"),
            is_minor: false,
            count: 0,
        })
    }

    /// Equal for one erratum or limit at several places.
    pub fn topic(&self) -> (&str, &str) {
        (&self.id, &self.says)
    }
}

/// Without the addresses and the other limits that only guard the condition.
fn deciding_values(function: Function, excess: &Excess) -> String {
    let is_guard = |label: &str| {
        let passed = function.position(label).map(|position| function.parameters[position].kind.passed_as());
        let query = label.split('[').next().and_then(spec::constant);
        passed == Some(Type::Pointer) || query.is_some_and(|query| !excess.queries.contains(&(query as usize)))
    };
    let values = excess.values.iter().filter(|value| !is_guard(&value.label)).cloned().collect_vec();
    values::written(function, &values).join(", ")
}

/// An extension's name for the same query is longer than the core's.
fn query_name(query: usize) -> Option<&'static str> {
    let names =
        spec::CONSTANTS.iter().filter(|(name, value)| *value == query as i128 && name.starts_with("CL_DEVICE_"));
    names.map(|(name, _)| *name).min_by_key(|name| name.len())
}

fn symptom_in_words(symptom: &Symptom) -> String {
    match symptom {
        Symptom::Crash => "crashes".to_owned(),
        Symptom::Hang => "hangs".to_owned(),
        Symptom::WrongResult => "gives a wrong result".to_owned(),
        Symptom::WrongAnswer => "answers a query wrongly".to_owned(),
        Symptom::Leak => "leaks".to_owned(),
        Symptom::Refused(Some(code)) => format!("returns {code}"),
        Symptom::Refused(None) => "returns NULL".to_owned(),
    }
}

/// With just what tells its driver and release.
fn as_device_info(device: &Identity) -> DeviceInfo {
    DeviceInfo {
        platform: device.platform.clone(),
        platform_vendor: String::new(),
        platform_version: String::new(),
        name: device.name.clone(),
        vendor: String::new(),
        kind: if device.is_gpu { DeviceKind::Gpu } else { DeviceKind::Cpu },
        version: device.version.clone(),
        driver_version: device.driver_version.clone(),
        host: Default::default(),
        is_simulated: false,
        extensions: Vec::new(),
    }
}
