//! The optional features that a script needs for its valid calls, whether or not its author says so.

use itertools::Itertools;

use crate::{
    case::{Call, Expected, Expr, Pass, Script},
    spec::{self, Effect, Type},
};

/// The names of the capabilities. A call under `when` implies none, as the condition may be that very capability.
pub fn implied_capabilities(script: &Script) -> Vec<&'static str> {
    let unconditional = script.unconditional_calls(0..script.steps.len());
    let has_control = script.has_control();
    let steps = script.steps.iter().filter_map(|step| Some((step.call()?, has_control && step.runs_in(Pass::Control))));
    let valid = steps.filter(|(call, is_in_control)| *is_in_control || must_succeed(call)).map(|(call, _)| call);
    let certain = valid.filter(|call| unconditional.iter().any(|other| std::ptr::eq(*other, *call)));
    // A binary can be built with no compiler.
    let has_source = script.calls().any(|call| call.function.does(Effect::LoadsSource));
    let needs = |call: &Call| {
        let compiler = (has_source && call.function.does(Effect::Builds)).then_some("compiler");
        call.function.needs.iter().copied().chain(compiler).chain(needed_by_arguments(call))
    };
    certain.flat_map(needs).unique().collect()
}

fn must_succeed(call: &Call) -> bool {
    call.expect.as_ref().is_none_or(|expect| expect.alternatives().all(Expected::requires_success))
}

/// What the embedded profile may lack.
fn needed_by_arguments(call: &Call) -> Option<&'static str> {
    let argument = |name| call.arguments[call.function.position(name)?].value();
    match (argument("image_desc"), argument("arg_value")) {
        (Some(Expr::Struct(_, fields)), _) => {
            (fields[0].constant() == spec::constant("CL_MEM_OBJECT_IMAGE3D")).then_some("images_3d")
        }
        (_, Some(Expr::Array(Type::Long, _))) => Some("int64"),
        _ => None,
    }
}
