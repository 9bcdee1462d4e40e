//! What a call does, and what it does with each argument.

use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

/// That a function makes an object needs no effect, as what it returns says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Effect {
    /// Adds a reference to its first argument.
    Retains,
    Releases,
    /// Writes handles into an array.
    Lists,
    /// Writes what `param_name` asks for into `param_value`.
    Queries,
    /// Gives the address of a function.
    LooksUp,
    /// Returns `size` bytes of shared memory.
    Allocates,
    Frees,
    /// Before it frees, it waits for the commands that use the memory.
    AwaitsUse,
    /// Starts a command.
    Enqueues,
    /// Adds a command to the command buffer that is its first argument.
    Records,
    /// A command that only orders others, as a marker does.
    Orders,
    /// A barrier: its queue's later commands wait for it.
    HoldsLaterCommands,
    Launches,
    /// Moves memory to a device or to the host.
    Migrates,
    /// Lets the host use part of a memory object, or of SVM.
    Maps,
    Unmaps,
    /// Submits its queue's commands to the device.
    Flushes,
    /// Returns once all of a queue's commands have ended.
    Finishes,
    /// Returns once its events have.
    Waits,
    ChangesQueue,
    LoadsSource,
    LoadsIl,
    LoadsBinary,
    LoadsBuiltIn,
    Compiles,
    Links,
    /// Compiles and links in one call.
    Builds,
    SetsArgument,
    /// Sets a kernel's argument to a pointer into shared memory.
    SetsPointer,
    /// Tells a kernel of memory that is none of its arguments.
    SetsExecInfo,
    /// Sets a callback for when its first argument is deleted.
    SetsDestructor,
    OpensUserEvent,
    SetsUserEvent,
    SetsEventCallback,
}

/// A set of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects(u64);

impl Effects {
    pub const NONE: Self = Self(0);

    pub const fn with(self, effect: Effect) -> Self {
        Self(self.0 | 1 << effect as u32)
    }

    #[inline]
    pub fn has(self, effect: Effect) -> bool {
        self.with(effect) == self
    }
}

/// What a parameter is to the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// Memory, or a memory object, that the call reads.
    Read,
    Written,
    /// What a fill repeats. The driver has copied it when the call returns.
    Pattern,
    /// Memory that the driver may go on using after the call.
    Kept,
    /// An address, offset, size or pitch: it says which bytes are meant.
    Extent,
    /// If true, the call returns only once its command has ended.
    Blocking,
}
