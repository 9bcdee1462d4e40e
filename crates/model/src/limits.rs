//! Which rules a valid call would break on other devices. Their conditions are held against those devices' recorded
//! answers, but for what the program has asked of its own device, since it would then adapt to another.

use std::cell::RefCell;

use anyhow::Result;
use cl_errata_spec::{Effect, Version};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    call::Call,
    checks::{Checks, Verdict, with_names},
    compile::Compiler,
    condition::{Check, Fact},
    evaluate::Evaluator,
    facts::{Operands, Value},
    interpret::{self, Shown},
};

/// The ids of what a call can need of a device, though no rule states it.
pub const LOCAL_MEMORY: &str = "local-memory";
pub const VERSION: &str = "opencl-version";
/// A larger group was fitted to a CPU, or else is told itself. Its local memory would shrink with it.
const LARGEST_GPU_GROUP: usize = 1024;

#[derive(Clone, Serialize, Deserialize)]
pub struct RecordedDevice {
    pub claims: Version,
    pub extensions: Vec<String>,
    /// By the query, and the element of its answer.
    pub answers: FxHashMap<(usize, usize), u64>,
}

/// That a call is made on a recorded device.
#[derive(Clone, Copy)]
pub struct Supposition<'s> {
    pub device: &'s RecordedDevice,
    asked: Asked<'s>,
}

/// The queries that count as asked by the program.
#[derive(Clone, Copy)]
enum Asked<'s> {
    None,
    Really,
    Also(usize),
    /// As `Really`, and the others are collected here.
    Noting(&'s RefCell<Vec<usize>>),
}

/// A rule that a call would break on one recorded device.
pub struct Exceeded<'l> {
    pub check: &'l Check,
    /// Its place among the recorded devices.
    pub device: usize,
    recorded: &'l RecordedDevice,
}

#[derive(Serialize, Deserialize)]
pub struct Excess {
    pub device: usize,
    pub values: Vec<Shown>,
    /// The queries whose answers decide it.
    pub queries: Vec<usize>,
}

impl Compiler<'_> {
    /// Conditions that are only held against the recorded devices.
    pub fn needs(&self) -> Result<Vec<Check>> {
        let function = self.function;
        let has_kernel =
            function.does(Effect::Launches) && function.does(Effect::Enqueues) && function.position("kernel").is_some();
        let fits_gpus = function.position("local_work_size").map_or(String::new(), |_| {
            format!(" && (!has_local_size || product(axis, work_dim, local_size(axis)) <= {LARGEST_GPU_GROUP})")
        });
        let local =
            has_kernel.then(|| format!("kernel.local_bytes > queue_device.CL_DEVICE_LOCAL_MEM_SIZE{fits_gpus}"));
        let is_later = function.since() > Version::FIRST && function.takes_handle_first();
        let version = is_later.then(|| format!("{}.opencl < {}", function.parameters[0].name, function.since().0));
        let needs = [(LOCAL_MEMORY, local), (VERSION, version)].into_iter().filter_map(|(id, when)| Some((id, when?)));
        needs.map(|(id, when)| Ok(Check::before_call(id, self.condition(&when)?))).collect()
    }
}

impl Checks {
    /// `here` is their verdict on the call's own device. Those of one rule come together.
    #[inline]
    pub fn exceeded_by<'l>(&'l self, call: &Call, here: Verdict, devices: &'l [RecordedDevice]) -> Vec<Exceeded<'l>> {
        // The others have met no answer that could differ.
        let wanted = here.met_limit | here.holding;
        let mut found = Vec::new();
        for (at, device) in devices.iter().enumerate().take_while(|_| wanted != 0) {
            let holding =
                |asked, wanted| self.judge_supposing(call, Some(Supposition { device, asked }), wanted).holding;
            let exceeded = Some(holding(Asked::Really, wanted)).filter(|places| *places != 0);
            let exceeded = exceeded.map_or(0, |places| holding(Asked::None, places));
            found.extend(self.at(exceeded).map(|check| Exceeded { check, device: at, recorded: device }));
        }
        found.sort_by_key(|exceeded| std::ptr::from_ref(exceeded.check));
        found
    }
}

impl Exceeded<'_> {
    pub fn describe(&self, call: &Call) -> Excess {
        let reasons = |asked| {
            let evaluator = Evaluator::new(call, Some(Supposition { device: self.recorded, asked }));
            interpret::reasons(&evaluator, self.check.when.as_ref()?)
        };
        let met = RefCell::default();
        let values = with_names(call, reasons(Asked::Noting(&met)).unwrap_or_default());
        let queries = met.take().into_iter().unique().filter(|query| reasons(Asked::Also(*query)).is_none()).collect();
        Excess { device: self.device, values, queries }
    }
}

/// The device's query, and the element of its answer, that a fact stands for.
#[inline(always)]
pub fn query_of(fact: Fact, [_, first, second, third, ..]: &Operands) -> Option<(usize, usize)> {
    match fact {
        Fact::DeviceInfo => Some((*first as usize, *second as usize)),
        Fact::Opencl => Some((cl!(CL_DEVICE_VERSION), 0)),
        // No kernel takes larger groups than its device.
        Fact::GroupInfo if *second as usize == cl!(CL_KERNEL_WORK_GROUP_SIZE) => {
            Some((cl!(CL_DEVICE_MAX_WORK_GROUP_SIZE), *third as usize))
        }
        _ => None,
    }
}

impl Supposition<'_> {
    /// Whether the recorded device answers this query.
    #[inline]
    pub fn covers(&self, call: &Call, query: usize) -> bool {
        let is_unasked = !call.model.asked.has(query);
        match self.asked {
            Asked::None => true,
            Asked::Really => is_unasked,
            Asked::Also(other) => is_unasked && query != other,
            Asked::Noting(met) => {
                met.borrow_mut().extend(is_unasked.then_some(query));
                is_unasked
            }
        }
    }

    /// `None` if the call's own device is to answer after all.
    pub fn answer(&self, call: &Call, fact: Fact, query: usize, index: usize) -> Option<Value> {
        if fact == Fact::Opencl {
            return Some(Some(self.device.claims.0.into()));
        }
        let element = |query, index| self.device.answers.get(&(query, index));
        let (answer, group_size) = (element(query, index), cl!(CL_DEVICE_MAX_WORK_GROUP_SIZE));
        // A program that keeps to the size of a group keeps to such a limit too.
        let goes_by_group =
            query == cl!(CL_DEVICE_MAX_WORK_ITEM_SIZES) && answer.is_some() && answer >= element(group_size, 0);
        (!goes_by_group || self.covers(call, group_size)).then(|| answer.map(|value| (*value).into()))
    }
}
