//! Labels: what a reader must know about how a recording was made, wherever it is shown. A recording that has
//! one is not scored.

use serde::{Deserialize, Serialize};

/// `Display` gives the words that follow the driver's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Label {
    #[strum(to_string = "no hardware")]
    NoHardware,
    #[strum(to_string = "executes nothing")]
    RunsNoCommands,
    #[strum(to_string = "runs no kernels")]
    RunsNoKernels,
    #[strum(to_string = "under Wine")]
    Wine,
}

impl Label {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::NoHardware => {
                "The driver ran with no GPU, so no command was executed. It is judged only on what it answers before \
                 running anything, and has no score."
            }
            Self::RunsNoCommands => {
                "The device could not copy a buffer, so the cases that look at what a command does were skipped, and it \
                 has no score. The case basics/copies-data shows the failure."
            }
            Self::RunsNoKernels => {
                "The device could not run a simple kernel, so the cases that look at what a kernel does were skipped, \
                 and it has no score. The case basics/runs-a-kernel shows the failure."
            }
            Self::Wine => {
                "This is a Windows driver, run under Wine and not on Windows. Wine supplies its heap, threads and C \
                 runtime, so a result may be Wine's doing: repeat it on Windows before reporting it. It has no score."
            }
        }
    }
}
