//! Takes out of a shared file of OpenCL C the kernels that a script never makes, and what only they use.
//!
//! It goes by the layout of the project's own files, so any other is left whole.

use std::sync::Arc;

use itertools::Itertools;

use super::quote::words;
use crate::{
    case::{Action, Argument, Blob, Call, Expr, Pass, Script},
    spec::{Effect, Handle, Kind, Returns, Type},
};

pub fn drop_unused(script: &mut Script) {
    let Some(wanted) = kernels_made(script) else { return };
    for step in &mut script.steps {
        let Action::Call(call) = &mut step.action else { continue };
        let gives_lengths = call
            .arguments_in(Pass::Misuse)
            .zip(call.function.parameters)
            .any(|(argument, parameter)| parameter.kind == Kind::List(Type::Size) && argument.constant() != Some(0));
        if !call.function.does(Effect::LoadsSource) || call.expect.is_some() || gives_lengths {
            continue;
        }
        for argument in &mut call.arguments {
            if let Argument::Value(Expr::Array(_, sources)) = argument
                && let [Expr::Bytes(blob)] = &mut sources[..]
                && let (true, Ok(source)) = (blob.is_shared, str::from_utf8(&blob.bytes))
            {
                let bytes = keeping(source, &wanted).into_bytes();
                *blob = Arc::new(Blob { file: blob.file.clone(), is_shared: true, bytes });
            }
        }
    }
}

/// `None` if the script could notice which other kernels a program has.
fn kernels_made(script: &Script) -> Option<Vec<String>> {
    let takes_program = |call: &&Call| {
        call.function.parameters.iter().any(|parameter| parameter.kind == Kind::Value(Type::Handle(Handle::Program)))
    };
    let only_counts = |call: &Call| call.function.does(Effect::Retains) || call.function.does(Effect::Releases);
    let only_builds =
        |call: &Call| call.function.does(Effect::Builds) && (call.expect.is_none() || !call.misuse.is_empty());
    let name = |call: &Call| match (call.function.returns, call.arguments_in(Pass::Misuse).nth(1)?) {
        (Returns::Object(Handle::Kernel), Argument::Value(Expr::Bytes(name))) => {
            let valid =
                call.arguments[1].value().and_then(|it| if let Expr::Bytes(name) = it { Some(name) } else { None });
            Some([name, valid?].map(|name| String::from_utf8_lossy(&name.bytes).into_owned()))
        }
        _ => None,
    };
    let uses = script.calls().filter(takes_program).filter(|call| !only_counts(call) && !only_builds(call));
    Some(uses.map(name).collect::<Option<Vec<_>>>()?.concat())
}

/// A definition or a directive, with the comment above it.
#[derive(Default)]
struct Item {
    comment: String,
    code: String,
}

impl Item {
    /// `None` for what must stay, such as a variable or a condition.
    fn name(&self) -> Option<&str> {
        let code = self.code.trim_start();
        match words(code).next()? {
            "define" => words(code).nth(1),
            _ if code.starts_with('#') => None,
            "typedef" => words(code).next_back(),
            _ => {
                let head = code.split_once('{').filter(|(head, _)| !head.contains('='))?.0;
                words(head.rsplit_once('(').filter(|(_, parameters)| !parameters.contains("))"))?.0).next_back()
            }
        }
    }

    fn is_kernel(&self) -> bool {
        words(&self.code).next().is_some_and(|word| word.trim_start_matches('_') == "kernel")
    }
}

fn items(source: &str) -> Vec<Item> {
    let (mut items, mut item) = (Vec::new(), Item::default());
    for line in source.lines() {
        match line.trim() {
            "" if item.code.is_empty() => item.comment.clear(),
            text if item.code.is_empty() && text.starts_with("//") => item.comment.extend([line, "\n"]),
            text => {
                item.code.extend([line, "\n"]);
                let is_closed = item.code.matches('{').count() == item.code.matches('}').count();
                if is_closed
                    && if item.code.starts_with('#') { !text.ends_with('\\') } else { text.ends_with(['}', ';']) }
                {
                    items.push(std::mem::take(&mut item));
                }
            }
        }
    }
    items.into_iter().chain([item]).collect()
}

/// A program keeps one kernel at least, since a driver may treat an empty one differently.
fn keeping(source: &str, wanted: &[String]) -> String {
    let items = items(source);
    let is_wanted = |item: &Item| item.name().is_some_and(|name| wanted.iter().any(|it| it == name));
    let spare = items.iter().position(Item::is_kernel).filter(|_| !items.iter().any(is_wanted));
    // What an item uses is defined above it.
    let mut kept: Vec<&Item> = Vec::new();
    for (index, item) in items.iter().enumerate().rev() {
        let is_used = |name| kept.iter().any(|later| words(&later.code).contains(&name));
        if item.code.starts_with("#if") && kept.last().is_some_and(|next| next.code.starts_with("#endif")) {
            kept.pop();
        } else if is_wanted(item) || spare == Some(index) || item.name().is_none_or(is_used) {
            kept.push(item);
        }
    }
    kept.iter().rev().flat_map(|item| [&*item.comment, &item.code]).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_kernel_keeps_what_it_uses_and_no_more() {
        let used = "#define N 4\nuint twice(uint a)\n{\n    return a * N;\n}\n";
        let other = "#ifdef X\n// Other.\nkernel __attribute__((x(2, 2))) void other(void) {}\n#endif\n";
        let wanted = "// Why.\nkernel void wanted(global uint *out) { *out = twice(1); }\n";
        let source = format!("// The file.\n\ntypedef struct {{ int a; }} unused;\n{used}\n{other}\n{wanted}");
        assert_eq!(super::keeping(&source, &["wanted".to_owned()]), format!("{used}{wanted}"));
    }
}
