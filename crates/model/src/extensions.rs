//! The extensions that a program's kernels use, though it has not asked whether the device has them.

use cl_errata_spec::Effect;
use itertools::Itertools;

use crate::{call::Call, condition::MadeFrom, facts, state::Model};

const DOUBLES: &str = "cl_khr_fp64";

impl Model<'_> {
    pub fn has_asked_for_extensions(&self) -> bool {
        self.asked.has(cl!(CL_DEVICE_EXTENSIONS))
    }
}

impl Call<'_> {
    /// Those of this device that a build's source enables, or that the type of a launch's argument needs.
    #[inline]
    pub fn extensions_assumed(&self) -> Option<Vec<String>> {
        let (builds, launches) = (self.function.builds(), self.function.does(Effect::Launches));
        ((builds || launches) && !self.model.has_asked_for_extensions()).then(|| self.extensions_used(launches))?
    }

    fn extensions_used(&self, launches: bool) -> Option<Vec<String>> {
        let mut used = if launches {
            let kernel = self.object(1)?.kernel()?;
            let takes_doubles = kernel.declarations.iter().any(|declared| is_double(&declared.type_name));
            takes_doubles.then(|| vec![DOUBLES.to_owned()])?
        } else {
            self.object(0)?.program().filter(|program| program.made_from == MadeFrom::Source)?;
            always_enabled(&self.world.text("clGetProgramInfo", &[self.word(0), cl!(CL_PROGRAM_SOURCE)])?)
        };
        let device = self.object(0)?.first_device()?.handle as i128;
        used.retain(|name| name != DOUBLES || !self.model.asked.has(cl!(CL_DEVICE_DOUBLE_FP_CONFIG)));
        used.retain(|name| launches || facts::has_extension(self, device, name) == Some(1));
        Some(used)
    }
}

fn is_double(type_name: &str) -> bool {
    type_name.strip_prefix("double").is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == '*'))
}

/// What is under an `#if` may depend on the device.
fn always_enabled(source: &str) -> Vec<String> {
    let mut pieces = source.split("/*");
    let first = pieces.next().into_iter();
    let code: String = first.chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1))).collect();
    let (mut depth, mut enabled) = (0, Vec::new());
    for directive in code.lines().filter_map(|line| line.trim_start().strip_prefix('#')) {
        let words = directive.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        match words.collect_vec()[..] {
            ["if" | "ifdef" | "ifndef", ..] => depth += 1,
            ["endif", ..] => depth -= 1,
            ["pragma", "OPENCL", "EXTENSION", name, "enable", ..] if depth == 0 => enabled.push(name.to_owned()),
            _ => {}
        }
    }
    enabled
}

#[test]
fn only_an_unconditional_pragma_counts() {
    let source = "#ifdef a\n#pragma OPENCL EXTENSION a : enable\n#endif\n/*\n#pragma OPENCL EXTENSION b : enable\n*/\n\
                  // #pragma OPENCL EXTENSION c : enable\n # pragma OPENCL EXTENSION d:enable\r\n\
                  #pragma OPENCL EXTENSION e : disable";
    assert_eq!(always_enabled(source), ["d"]);
}
