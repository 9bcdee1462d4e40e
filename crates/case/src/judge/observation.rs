//! What happened when a script ran: plain data, with no opinion in it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Mismatch;
use crate::{
    case::Pass,
    spec::{Code, Function},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Answer {
    Code(Code),
    /// The driver left `errcode_ret` as it was.
    Unwritten,
    /// From a call that gives a pointer and no code.
    Null,
    NonNull,
    /// From a `void` function.
    Returned,
    /// With the signal's name, or the exit status.
    Crash(String),
    Hang,
}

impl Answer {
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Code(code) => Some(*code),
            _ => None,
        }
    }

    pub fn is_death(&self) -> bool {
        matches!(self, Self::Crash(_) | Self::Hang)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "{code}"),
            Self::Unwritten => f.write_str("no code written"),
            Self::Null => f.write_str("NULL"),
            Self::NonNull => f.write_str("non-NULL"),
            Self::Returned => f.write_str("returned"),
            Self::Crash(how) => write!(f, "crash: {how}"),
            Self::Hang => f.write_str("hang"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Response {
    pub answer: Answer,
    /// For a function that returns a handle or a pointer: whether it was not NULL.
    pub gave_object: Option<bool>,
    /// Whether an `event` output holds anything but NULL.
    pub gave_event: bool,
}

impl Response {
    /// Whether later steps can build on the call.
    pub fn succeeded(&self) -> bool {
        self.answer.code().is_none_or(|code| code == Code::SUCCESS) && self.gave_object != Some(false)
    }
}

/// What an observed step of the misuse pass gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    Call(Response),
    Value(i128),
    FailedCheck(Mismatch),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    /// Loading the driver, or waiting for the script.
    Starting,
    /// Checking the requirements, which queries the device.
    Requirements,
    Step(Pass, usize),
    /// Waiting for the control's commands.
    AfterControl,
    /// After the last step, before the clean-up has made a call.
    BeforeCleanUp,
    /// Finishing the case's commands and releasing its objects.
    CleanUp(Function),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Completed,
    Skipped(String),
    /// The run does not allow what this names. That says nothing of the device.
    Hazard(String),
    /// A call that had to succeed did not, or the process died.
    Stopped(Place, Answer),
    /// The driver no longer loads, or no longer lists the device.
    NoDevice(String),
    /// The harness could not go on, as when an expression overflows on this device.
    Impossible(String),
}

impl Ending {
    pub fn is_skip(&self) -> bool {
        matches!(self, Self::Skipped(_) | Self::Hazard(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    /// By the index of the step.
    pub readings: Vec<(usize, Reading)>,
    pub ending: Ending,
    /// `Completed` too if there was nothing to clean up.
    pub clean_up: Ending,
}
