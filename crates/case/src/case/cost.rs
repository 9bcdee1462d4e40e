//! What a script does that takes a driver's time, and which of that a warm worker need not do twice.

use super::{Action, Call, Expected, Pass, Script, Step};
use crate::spec::{Code, Effect, Handle, Returns};

/// Equal for scripts whose controls make the same calls with the same arguments.
#[derive(PartialEq, Eq, Hash)]
pub struct Control(Vec<u8>);

impl Script {
    /// Whether it links, which drivers do not cache, or compiles or loads SPIR-V in its misuse pass. A warm worker has
    /// the shared fixtures already.
    pub fn builds_slowly(&self) -> bool {
        let stops_before_compiling = |call: &Call| {
            let is_refusal = |expected: &Expected| {
                expected.requires_failure() && !expected.codes().iter().any(|code| Code::FAILED_BUILDS.contains(code))
            };
            call.expect.as_ref().is_some_and(|expect| expect.alternatives().all(is_refusal))
        };
        let translates = |call: &Call| call.function.builds() || call.function.does(Effect::LoadsIl);
        self.calls().any(|call| call.function.does(Effect::Links))
            || self.unshared_calls().any(|call| translates(call) && !stops_before_compiling(call))
    }

    /// The keys of the shared fixtures' steps that run the compiler.
    pub fn shared_builds(&self) -> impl Iterator<Item = &str> {
        let builds = |step: &&Step| step.call().is_some_and(|call| call.function.builds());
        self.steps.iter().filter(builds).filter_map(|step| step.shared_as.as_deref())
    }

    pub fn makes_a_context(&self) -> bool {
        let makes_one = |call: &Call| call.function.returns == Returns::Object(Handle::Context);
        self.may_fail_an_event() || self.unshared_calls().any(makes_one)
    }

    fn unshared_calls(&self) -> impl Iterator<Item = &Call> {
        self.steps.iter().filter(|step| step.shared_as.is_none()).filter_map(Step::call)
    }

    /// `None` if it has no control, or one that is like no other: with a block, or in a context of its own.
    pub fn control(&self) -> Option<Control> {
        if !self.has_control() || self.may_fail_an_event() {
            return None;
        }
        let append = |bytes, step: &Step| match &step.action {
            Action::Block(_) => None,
            Action::Call(Call { function, arguments, result, code, until, .. }) => {
                postcard::to_extend(&(true, &step.when, function.name, arguments, result, code, until), bytes).ok()
            }
            action => postcard::to_extend(&(false, &step.when, action), bytes).ok(),
        };
        self.steps.iter().filter(|step| step.runs_in(Pass::Control)).try_fold(Vec::new(), append).map(Control)
    }
}
