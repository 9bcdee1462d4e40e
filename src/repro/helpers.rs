//! The C functions and macros that steps may use. A reproducer holds only those that it does use.

use std::{collections::HashMap, str::FromStr, sync::LazyLock};

use itertools::Itertools;

use crate::support::files::with_plain_line_ends;

/// They come out in this order: the macros, whose names are in capitals, and then each function before its users.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumIter, strum::IntoStaticStr, strum::EnumString,
)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Helper {
    End,
    Require,
    SetUp,
    Created,
    Expect,
    Succeeds,
    Returned,
    Got,
    DeviceInfo,
    PlatformInfo,
    DeviceLimit,
    OpenclVersion,
    List,
    Padded,
    Min,
    Max,
    LoaderFunction,
    CudaFunction,
    DriverFunction,
    CoreFunction,
    Protect,
    NameAmong,
    Judge,
    JudgePointer,
    Revision,
    ExtensionFunction,
    Host,
    Guarded,
    Pattern,
    PrintDifference,
    NameOf,
    DoNothing,
    TextLength,
    Contains,
    NonzeroBytes,
    Holds,
    DifferingBytes,
    Repeated,
    Joined,
    Decimal,
    FloatText,
    ThreadWork,
    ThreadMain,
    OnThreads,
    KeptObjects,
    HasEnqueued,
    Keep,
    FindKept,
    CountReference,
    UserEventIsOpen,
    Enqueued,
    CompleteUserEvents,
    FinishQueues,
    FinishCommands,
    CleanUp,
}

pub struct HelperCode {
    pub text: String,
    pub uses: Vec<Helper>,
}

impl Helper {
    pub fn is_macro(self) -> bool {
        self < Self::Judge
    }

    pub fn name(self) -> String {
        let name = <&str>::from(self);
        if self.is_macro() { name.to_uppercase() } else { name.to_owned() }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::from_str(name).ok().filter(|helper| helper.name() == name)
    }

    pub fn code(self, for_windows: bool) -> &'static HelperCode {
        static COMMON: LazyLock<HashMap<Helper, HelperCode>> = LazyLock::new(|| read(include_str!("helpers.c")));
        static WINDOWS: LazyLock<HashMap<Helper, HelperCode>> = LazyLock::new(|| read(include_str!("windows.c")));
        for_windows.then(|| WINDOWS.get(&self)).flatten().unwrap_or_else(|| &COMMON[&self])
    }
}

/// Each paragraph defines the first helper that it names.
fn read(source: &str) -> HashMap<Helper, HelperCode> {
    let helper = |paragraph: &str| {
        let code = paragraph.lines().filter_map(|line| line.split("//").next()).join("\n");
        // A function must be called to be used: a message may have a word like `host`.
        let is_used = |helper: &Helper| {
            matches!(helper, Helper::ThreadMain | Helper::ThreadWork | Helper::KeptObjects | Helper::HasEnqueued)
                || code.contains(&format!("{}(", helper.name()))
        };
        let mut named = super::quote::words(&code).filter_map(Helper::named).filter(is_used).unique();
        Some((named.next()?, HelperCode { text: format!("{paragraph}\n"), uses: named.collect() }))
    };
    with_plain_line_ends(source).trim_end().split("\n\n").filter_map(helper).collect()
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn each_function_is_defined_after_those_that_it_calls() {
        for helper in Helper::iter() {
            assert!(helper.code(false).uses.iter().all(|used| helper.is_macro() || *used < helper), "{helper:?}");
        }
    }
}
