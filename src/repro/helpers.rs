//! The C functions and macros that steps may use. A reproducer holds only those that it does use.

use std::{collections::HashMap, str::FromStr, sync::LazyLock};

use itertools::Itertools;

use crate::support::files::with_plain_line_ends;

/// They come out in this order.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumIter, strum::IntoStaticStr, strum::EnumString,
)]
#[strum(serialize_all = "snake_case")]
pub enum Helper {
    Require,
    OpenclVersion,
    Revision,
    DeviceInfo,
    DeviceLimit,
    PlatformInfo,
    LoaderFunction,
    ExtensionFunction,
    CoreFunction,
    DriverFunction,
    CudaFunction,
    Protect,
    Host,
    CopyOf,
    TextLength,
    Contains,
    NonzeroBytes,
    Holds,
    Pattern,
    DifferingBytes,
    Repeated,
    Guarded,
    Joined,
    Decimal,
    FloatText,
    NameOf,
    PrintDifference,
    DoNothing,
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
    MustSucceed,
    Report,
    ReportObject,
    Check,
    CodeName,
    #[strum(to_string = "SET_UP")]
    SetUp,
    #[strum(to_string = "CREATED")]
    Created,
    #[strum(to_string = "LIST")]
    List,
    #[strum(to_string = "PADDED")]
    Padded,
    #[strum(to_string = "NAME_AMONG")]
    NameAmong,
    #[strum(to_string = "MIN")]
    Min,
    #[strum(to_string = "MAX")]
    Max,
    #[strum(to_string = "UNWRITTEN")]
    Unwritten,
    #[strum(to_string = "ONCE")]
    Once,
}

pub struct HelperCode {
    /// Empty for one whose name says enough.
    pub purpose: &'static str,
    /// A function's prototype without its semicolon, or a whole macro. Empty for a variable.
    pub declaration: &'static str,
    /// Empty for a macro.
    pub definition: &'static str,
    pub uses: Vec<Helper>,
}

/// Stands in `code_name` for the table of codes.
pub const CODE_TABLE: &str = "CODE_TABLE";

/// One helper in each paragraph, in any order, after an optional comment that gives its purpose.
static SOURCE: LazyLock<String> = LazyLock::new(|| with_plain_line_ends(include_str!("helpers.c")));

impl Helper {
    pub fn is_named(name: &str) -> bool {
        Self::from_str(name).is_ok()
    }

    pub fn code(self) -> &'static HelperCode {
        static BY_HELPER: LazyLock<HashMap<Helper, HelperCode>> =
            LazyLock::new(|| SOURCE.trim_end().split("\n\n").filter_map(HelperCode::read).collect());
        &BY_HELPER[&self]
    }

    fn is_variable(self) -> bool {
        matches!(self, Self::ThreadWork | Self::KeptObjects | Self::HasEnqueued)
    }

    fn is_internal(self) -> bool {
        self.is_variable()
            || matches!(
                self,
                Self::Protect | Self::ThreadMain | Self::FindKept | Self::CompleteUserEvents | Self::FinishQueues
            )
    }
}

impl HelperCode {
    fn read(paragraph: &'static str) -> Option<(Helper, Self)> {
        let commented = paragraph.strip_prefix("/* ").and_then(|rest| rest.split_once(" */\n"));
        let (purpose, code) = commented.unwrap_or(("", paragraph));
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        // Only a name that is called, or that names a variable or a constant, is a use: comments have words like `host`.
        let named = |word: &str| {
            let helper = Helper::from_str(word).ok()?;
            let is_data = matches!(helper, Helper::Unwritten | Helper::ThreadMain) || helper.is_variable();
            (is_data || code.contains(&format!("{word}("))).then_some(helper)
        };
        let mut uses = code.split(|c| !is_word(c)).filter_map(named).unique().collect_vec();
        let own = uses.drain(..1).next()?;
        let (declaration, definition) = match code.starts_with('#') {
            true => (code, ""),
            false => (code.lines().next()?, code),
        };
        // Steps call few of the helpers. The others need no declaration, since each is defined before its users.
        let declaration = if own.is_internal() { "" } else { declaration };
        Some((own, Self { purpose, declaration, definition, uses }))
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn each_paragraph_defines_one_helper() {
        let defined = SOURCE.trim_end().split("\n\n").map(|paragraph| HelperCode::read(paragraph).unwrap().0);
        assert_eq!(defined.sorted().collect_vec(), Helper::iter().collect_vec());
    }
}
