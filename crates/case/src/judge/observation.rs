//! What happened when a script ran: plain data, with no opinion in it.

use serde::{Deserialize, Serialize};

use super::Mismatch;
use crate::{
    case::Pass,
    spec::{Code, Function},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Answer {
    #[strum(transparent)]
    Code(Code),
    /// The driver left `errcode_ret` as it was.
    #[strum(to_string = "no code written")]
    Unwritten,
    /// From a call that gives a pointer and no code.
    #[strum(to_string = "NULL")]
    Null,
    #[strum(to_string = "non-NULL")]
    NonNull,
    /// From a `void` function.
    Returned,
    /// With the signal's name, or the exit status.
    #[strum(to_string = "crash: {0}")]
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
