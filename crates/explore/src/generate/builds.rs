//! Program objects: those that many programs share, and the ways to build one's own.

use std::rc::Rc;

use cl_errata_case::case::{Slot, ValueType};
use cl_errata_spec::Type;
use fastrand::Rng;

use super::{Feature, builder::Builder, design::Design, objects::Detail};
use crate::notation::{Draft, array, host, text};

/// A build takes as long as hundreds of programs, so this many seeds in a row share a few kernels.
const SEEDS_THAT_SHARE: u64 = 1000;
const KERNELS_SHARED: usize = 3;
const SEEDS_FOR_A_BUILD: u64 = 700;
const OPTIONS: [&str; 6] = ["", "-cl-kernel-arg-info", "-cl-opt-disable", "-w", "-cl-std=CL1.2", "-cl-mad-enable"];

/// Whether this seed's program builds for itself.
pub fn is_due(seed: u64) -> bool {
    seed % SEEDS_FOR_A_BUILD == SEEDS_FOR_A_BUILD - 1
}

#[derive(Clone)]
pub struct Executable {
    pub slot: Slot,
    pub design: Rc<Design>,
    /// What its latest build made `BIAS`.
    pub bias: u8,
    /// And its options, if it was built straight from source.
    pub source: Option<(String, String)>,
}

impl Builder<'_> {
    fn design(&mut self, has_bias: bool) -> Option<Rc<Design>> {
        let device = self.setting.device;
        (device.number("CL_DEVICE_COMPILER_AVAILABLE") != 0 && device.is_at_least(1, 1)).then_some(())?;
        let has_images = self.allows(Feature::Images) && !device.formats.is_empty();
        Some(Design::chosen(&mut self.choose, has_images, has_bias).into())
    }

    fn program_of(&mut self, name: &str, source: &str) -> Option<Slot> {
        let draft = Draft::of("clCreateProgramWithSource").with("context", self.held_context()?);
        let cut = if self.state.part.is_none() { self.choose.amount("source cut", source.len() - 1) } else { 0 };
        let draft = match source.split_at(cut) {
            ("", whole) => draft.listing("strings", [text(whole)]),
            // The first string is longer than its length says, and the second ends at its NUL.
            (_, rest) => draft.listing("strings", [text(source), text(rest)]).listing("lengths", [cut, 0]),
        };
        let slot = self.create_program(name, draft)?;
        self.stage.sources.push((self.stage.get(slot), source.to_owned()));
        Some(slot)
    }

    fn create_program(&mut self, name: &str, draft: Draft) -> Option<Slot> {
        let slot = self.create(name, draft)?;
        self.add(slot, Detail::Other);
        self.object_mut(slot).is_fixture = self.state.part.is_some();
        Some(slot)
    }

    fn translate(&mut self, draft: Draft, program: Slot, options: &str) -> Option<()> {
        self.call(draft.with("program", program).with("options", (!options.is_empty()).then(|| text(options))))
            .map(drop)
    }

    pub fn shared_program(&mut self) -> Option<Slot> {
        self.state.objects[0].is_fixture.then_some(())?;
        let stretch = if self.allows(Feature::Builds) { self.setting.seed / SEEDS_THAT_SHARE } else { 0 };
        let which = self.choose.dice.as_mut().map(|dice| stretch * 8 + dice.u64(..KERNELS_SHARED as u64));
        let own = (std::mem::replace(&mut self.choose.dice, which.map(Rng::with_seed)), self.choose.bias);
        self.choose.bias = which.unwrap_or(0);
        let design = self.design(false);
        (self.choose.dice, self.choose.bias) = own;
        let (design, source) = design.map(|design| (design.clone(), design.source()))?;
        let slot = self.hoisted(Some(&format!("{} {source}", self.state.sub_devices.len())), |builder| {
            let program = builder.program_of("program", &source)?;
            builder.translate(Draft::of("clBuildProgram"), program, "").map(|()| program)
        })?;
        self.add(slot, Detail::Program(Executable { slot, design, bias: 0, source: Some((source, String::new())) }));
        self.object_mut(slot).is_fixture = true;
        Some(slot)
    }

    pub fn build(&mut self) -> Option<()> {
        let design = self.design(true)?;
        let (code, option) = (design.source(), self.choose.pick("option", &OPTIONS));
        let (options, mut source) = (format!("-D BIAS=3 {option}").trim_end().to_owned(), None);
        let mut slot = match self.choose.pick("rebuilt or linked", &[0, 1, 2, 3, 4]) {
            route @ (0 | 1) => {
                let program = self.program_of("program", &code)?;
                if route == 1 {
                    self.translate(Draft::of("clBuildProgram"), program, "-D BIAS=1")?;
                }
                self.translate(Draft::of("clBuildProgram"), program, &options)?;
                source = Some((code, options));
                program
            }
            2 => self.compiled(&code, &options, None).and_then(|unit| self.linked(&[unit], ""))?,
            3 => {
                let header = self.program_of("header", "#define BIAS 3\n")?;
                let unit = self.compiled(&format!("#include \"bias.h\"\n{code}"), option, Some(header))?;
                self.linked(&[unit], "")?
            }
            _ => {
                let mut other = self.compiled("uchar bias(void) { return 3; }", "", None)?;
                if self.choose.flag("library", 2) {
                    other = self.linked(&[other], "-create-library")?;
                }
                let unit = self.compiled(&format!("uchar bias(void);\n#define BIAS bias()\n{code}"), option, None)?;
                self.linked(&[unit, other], "")?
            }
        };
        if self.state.sub_devices.is_empty() && self.choose.flag("from its binary", 3) {
            (slot, source) = (self.reloaded(slot)?, None);
            self.translate(Draft::of("clBuildProgram"), slot, "")?;
        }
        self.add(slot, Detail::Program(Executable { slot, design, bias: 3, source }));
        Some(())
    }

    fn compiled(&mut self, source: &str, options: &str, header: Option<Slot>) -> Option<Slot> {
        (self.setting.device.number("CL_DEVICE_LINKER_AVAILABLE") != 0).then_some(())?;
        let (unit, draft) =
            (self.program_of("unit", source)?, Draft::of("clCompileProgram").listing("input_headers", header));
        self.translate(draft.listing("header_include_names", header.map(|_| text("bias.h"))), unit, options)?;
        if self.state.sub_devices.is_empty() && self.choose.flag("unit from its binary", 5) {
            self.reloaded(unit)
        } else {
            Some(unit)
        }
    }

    fn linked(&mut self, units: &[Slot], options: &str) -> Option<Slot> {
        let draft = Draft::of("clLinkProgram")
            .with("context", self.held_context()?)
            .listing("input_programs", units.iter().copied());
        let linked =
            self.create_program("linked", draft.with("options", (!options.is_empty()).then(|| text(options))))?;
        if self.choose.flag("inputs released", 2) {
            units.iter().try_for_each(|unit| self.release(*unit))?;
        }
        Some(linked)
    }

    fn reloaded(&mut self, program: Slot) -> Option<Slot> {
        let query = |name| {
            Draft::of("clGetProgramInfo").with("program", program).with("param_name", name).with("param_value_size", 8)
        };
        let size = self.variable("binary_size", ValueType::Integer);
        self.call(query("CL_PROGRAM_BINARY_SIZES").writing("param_value", size, Type::Size))?;
        let binary = self.bind("binary", ValueType::Pointer, host(size));
        self.call(query("CL_PROGRAM_BINARIES").with("param_value", array(Type::Pointer, [binary])))?;
        let draft = Draft::of("clCreateProgramWithBinary").with("context", self.held_context()?);
        let draft = draft.listing("device_list", [self.device(0)]).listing("lengths", [size]);
        self.create_program("reloaded", draft.listing("binaries", [binary]))
    }
}
