//! A call step: its valid arguments, and what the misuse pass puts in their place.

use serde::{Deserialize, Serialize};

use super::{Expectation, Expected, Expr, Pass, Slot};
use crate::spec::{self, Function, Kind, Type, Version, rules::RuleId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub function: Function,
    /// The valid call: one for each parameter.
    pub arguments: Vec<Argument>,
    /// What the misuse pass puts in their place, by position.
    pub misuse: Vec<(usize, Argument)>,
    /// `None` for set-up.
    pub expect: Option<Expectation>,
    #[serde(skip)]
    pub covers: Vec<RuleId>,
    pub validity: Validity,
    /// Takes what the function returns.
    pub result: Option<Slot>,
    /// Takes the call's code.
    pub code: Option<Slot>,
    pub until: Option<Expr>,
    pub label: Option<String>,
    /// Releases the object that the call returns.
    pub release: Option<Function>,
    /// Made although the device lacks the function's extension.
    pub despite_missing_extension: bool,
}

/// What a call is, in the misuse pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Validity {
    Valid,
    /// Some version of OpenCL requires it to fail.
    Misuse,
    /// It is spoilt, but no version says what must come of that.
    LeftOpen,
}

impl Call {
    /// One whose results are not kept.
    pub fn valid(function: Function, arguments: Vec<Argument>) -> Self {
        let (misuse, expect, covers, result, code, until, label, release) = Default::default();
        let (validity, despite_missing_extension) = (Validity::Valid, false);
        Self {
            function,
            arguments,
            misuse,
            expect,
            covers,
            validity,
            result,
            code,
            until,
            label,
            release,
            despite_missing_extension,
        }
    }

    /// What the specification allows a device that claims this version.
    pub fn expected_on(&self, claimed: Version) -> &Expected {
        self.expect.as_ref().map_or(&Expected::Anything, |expect| expect.for_version(claimed))
    }

    pub fn argument(&self, position: usize, pass: Pass) -> &Argument {
        let replaced = self.misuse.iter().find(|(replaces, _)| pass == Pass::Misuse && *replaces == position);
        replaced.map_or(&self.arguments[position], |(_, argument)| argument)
    }

    pub fn arguments_in(&self, pass: Pass) -> impl Iterator<Item = &Argument> {
        (0..self.arguments.len()).map(move |position| self.argument(position, pass))
    }

    /// Whether a driver that accepted the misuse might read or write where it should not.
    pub fn misuse_endangers_memory(&self) -> bool {
        self.misuse.iter().any(|(position, _)| self.function.parameters[*position].locates_memory())
    }

    /// The ICD loader finds the driver through the first handle, so it answers for a NULL there by itself.
    pub fn stops_at_loader(&self) -> bool {
        let argument = |position| self.argument(position, Pass::Misuse);
        let lacks_first_element = |count, list| match argument(list) {
            Argument::Value(Expr::Array(_, items)) => {
                argument(count).constant() == Some(0) || items.first().is_none_or(|first| first.constant() == Some(0))
            }
            other => other.constant() == Some(0),
        };
        match self.function.name {
            "clGetPlatformIDs" => true,
            _ if self.function.dispatch_slot().is_none() => false,
            "clCreateContext" => lacks_first_element(1, 2),
            "clWaitForEvents" => lacks_first_element(0, 1),
            _ => self.function.takes_handle_first() && argument(0).constant() == Some(0),
        }
    }

    /// Whether some ICD loaders would refuse the call themselves, where others leave the answer to the driver.
    pub fn some_loaders_refuse(&self, pass: Pass) -> bool {
        match self.function.name {
            // ocl-icd checks the platform, where the others go by the first device.
            "clCreateContext" => self.names_a_wrong_platform(pass),
            // CUDA's, like Khronos's of early 2020, refuses a NULL device.
            "clGetKernelSubGroupInfo" | "clSetDefaultDeviceCommandQueue" => {
                self.argument(1, pass).constant() == Some(0)
            }
            _ => false,
        }
    }

    fn names_a_wrong_platform(&self, pass: Pass) -> bool {
        let is_wrong = |pair: &[Expr]| matches!(pair, [name, value] if name.constant() == spec::constant("CL_CONTEXT_PLATFORM") && *value != Expr::Platform);
        matches!(self.argument(0, pass).value(), Some(Expr::Array(_, list)) if list.chunks(2).any(is_wrong))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    Value(Expr),
    /// [`OUT_BYTES`] of zeroed memory, whose first element may be read into a variable afterwards.
    Out(Option<(Slot, Type)>),
    /// A function that does nothing, or that counts its calls under this number.
    Callback(Option<u8>),
    /// The harness's own `errcode_ret`.
    Errcode,
}

pub const OUT_BYTES: usize = 4096;

impl Argument {
    /// What a case passes by not naming the parameter. A count takes the length of its list.
    pub fn left_out(kind: Kind, list: Option<&Self>) -> Self {
        Self::Value(match (kind, list) {
            (Kind::Errcode, _) => return Self::Errcode,
            (Kind::Count(_), Some(Self::Value(Expr::Array(_, items)))) => Expr::Number(items.len() as i128),
            (Kind::Value(Type::Handle(_)), _) => Expr::Null,
            (Kind::Count(_) | Kind::Value(_), _) => Expr::Number(0),
            _ => Expr::Null,
        })
    }

    pub fn value(&self) -> Option<&Expr> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn constant(&self) -> Option<i128> {
        self.value()?.constant()
    }
}
