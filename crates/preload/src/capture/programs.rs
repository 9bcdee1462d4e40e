//! What each program was built from. It is noted at the build, as a header may be gone by the launch.

use std::{
    collections::HashMap,
    slice,
    sync::{Arc, Mutex, OnceLock},
};

use cl_errata_model::{Call, Launched, Name, World};
use cl_errata_spec::Effect;
use cl_errata_support::hash;
use cl_errata_watch_protocol::capture::{Program, Unit};

use super::{constant, locked};

/// By handle. An entry stays until the address is reused, since kernels keep a released program alive.
#[derive(Default)]
pub struct Programs(Mutex<HashMap<usize, Entry>>);

#[derive(Default)]
struct Entry {
    /// The latest last, each with its devices, or none for all.
    builds: Vec<(Vec<usize>, Arc<Known>)>,
    launches: usize,
}

pub struct Known {
    pub program: Arc<Program>,
    pub hash: u64,
    has_variables: OnceLock<bool>,
}

impl Known {
    /// No call can read them.
    pub fn has_variables(&self, world: &dyn World, launched: &Launched) -> bool {
        let allows_them =
            |unit: &Unit| unit.option_words().any(|word| word.starts_with("-cl-std=") && !word.contains("CL1."));
        let question = [launched.program, launched.device, constant("CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE")];
        *self.has_variables.get_or_init(|| {
            self.program.units().iter().any(allows_them) && world.number("clGetProgramBuildInfo", &question) > Some(0)
        })
    }
}

impl Programs {
    /// Before the call, whose callback may already launch a kernel.
    pub fn note_build(&self, call: &Call, world: &dyn World) -> Option<()> {
        let program = call
            .named(Name::Program)
            .filter(|_| call.function.does(Effect::Builds) || call.function.does(Effect::Compiles))?;
        let source = |program| world.text("clGetProgramInfo", &[program, constant("CL_PROGRAM_SOURCE")]);
        let text = source(program).filter(|text| !text.is_empty())?;
        let (headers, names) = (list(call, Name::InputHeaders), call.named(Name::HeaderIncludeNames).unwrap_or(0));
        let header = |(header, name): (&usize, _)| Some((world.c_string(name)?, source(*header)?));
        // Of two with one name, the first counts.
        let embedded: Vec<_> = headers.iter().zip(world.words(names, headers.len())).filter_map(header).collect();
        let options = match call.named(Name::Options)? {
            0 => String::new(),
            options => world.c_string(options)?,
        };
        let unit = Unit::new(&text, options, &embedded.into_iter().rev().collect());
        self.add(program, list(call, Name::DeviceList), Program::Built(unit));
        Some(())
    }

    pub fn note_creation(&self, call: &Call, world: &dyn World, program: usize) -> Option<()> {
        locked(&self.0).remove(&program);
        let devices = list(call, Name::DeviceList);
        let made = if call.function.does(Effect::Links) {
            let units = |input: &usize| {
                let units = self.built_for(*input, devices.first().copied())?.program.units().to_vec();
                (!units.is_empty()).then_some(units)
            };
            Program::Linked(list(call, Name::InputPrograms).iter().map(units).collect::<Option<Vec<_>>>()?.concat())
        } else {
            let first = |name| world.read(call.named(name)?, size_of::<usize>());
            // SAFETY: the driver has just taken a binary of that length from there.
            let binary = unsafe { slice::from_raw_parts(first(Name::Binaries)? as *const u8, first(Name::Lengths)?) };
            let text = str::from_utf8(binary).ok().filter(|text| text.contains("\n.target sm_"))?;
            Program::Ptx(text.trim_end_matches('\0').to_owned())
        };
        self.add(program, devices, made);
        Some(())
    }

    pub fn of(&self, launched: &Launched) -> Option<Arc<Known>> {
        self.built_for(launched.program, Some(launched.device))
    }

    /// Gives how many the program has had, with this one.
    pub fn count_launch(&self, launched: &Launched) -> usize {
        let mut entries = locked(&self.0);
        let launches = &mut entries.entry(launched.program).or_default().launches;
        *launches += 1;
        *launches
    }

    fn built_for(&self, program: usize, device: Option<usize>) -> Option<Arc<Known>> {
        let entries = locked(&self.0);
        let builds = &entries.get(&program)?.builds;
        let serves = |devices: &[usize]| devices.is_empty() || device.is_none_or(|device| devices.contains(&device));
        // A sub-device runs what was built for its parent.
        let only = builds.first().filter(|_| builds.len() == 1);
        Some(builds.iter().rfind(|(devices, _)| serves(devices)).or(only)?.1.clone())
    }

    fn add(&self, handle: usize, devices: Vec<usize>, program: Program) {
        let known = Known { hash: hash(&program), program: program.into(), has_variables: OnceLock::new() };
        let mut entries = locked(&self.0);
        let builds = &mut entries.entry(handle).or_default().builds;
        builds.retain(|(earlier, _)| *earlier != devices);
        builds.push((devices, known.into()));
    }
}

fn list(call: &Call, parameter: Name) -> Vec<usize> {
    call.list(parameter).into_iter().flatten().collect()
}
