//! Checks in a kernel's PTX, for what the sanitizer misses: a private array's bounds, one local array running into the
//! next, and the line of a trap. A failed check stores to a page that is never mapped, which the sanitizer does report.

use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::{Captures, Regex};

use super::{
    access::{Fault, Target, Verb},
    regex,
};

/// The offset in it tells what happened: its kind, and in the low byte the size of the access.
const PAGE: u64 = 0x7E57 << 48;
const VERBS: [Verb; 3] = [Verb::Reads, Verb::Writes, Verb::Updates];
const SPACES: [(&str, Target); 2] = [("local", Target::Private), ("shared", Target::Local)];
const TRAP: usize = VERBS.len() * SPACES.len();
/// For a kernel's variables.
const MOST_SHARED_BYTES: usize = 48 << 10;
const WIDEST_GAP: usize = 1024;
/// Alignment may add this to each variable.
const SLACK: usize = 128;

static VARIABLE: LazyLock<Regex> = regex!(
    r"(?m)^\s*(?:\.visible |\.weak )?\.(local|shared) (?:\.align \d+ )?(?:\.[a-z](\d+)\s+([\w$]+)(?:\[(\d+)\])?;)?"
);

struct Variable {
    space: String,
    name: String,
    bytes: usize,
}

/// `parts` are a module's functions and other lines. Only the kernel itself is checked, since what it may touch is known.
pub fn add(parts: &mut [String], kernel: usize) {
    static ACCESS: LazyLock<Regex> = regex!(
        r"(?m)^\t(ld|st|atom|red)(?:\.volatile)?\.(local|shared)(?:\.[a-z]+)?(?:\.v(\d))?\.[a-z]+(\d+)\s[^\[\n]*\[(%rd\d+|[\w$]+)(?:\+(-?\d+))?\].*$"
    );
    let is_in_scope = |at: &usize| *at == kernel || !parts[*at].contains("\n{");
    let in_scope = (0..parts.len()).filter(is_in_scope).collect_vec();
    let declarations = in_scope.iter().flat_map(|at| VARIABLE.captures_iter(&parts[*at]));
    // With one that is not understood, a sound access could seem to be in none.
    let variables = declarations.map(|found| variable(&found)).collect::<Option<Vec<_>>>().unwrap_or_default();

    let shared = variables.iter().filter(|variable| variable.space == "shared").map(|variable| variable.bytes + SLACK);
    let room = MOST_SHARED_BYTES.saturating_sub(shared.clone().sum());
    let gap = WIDEST_GAP.min(room / shared.count().max(1));
    let widened = |found: &Captures| match variable(found) {
        Some(Variable { space, bytes, .. }) if space == "shared" && &found[2] == "8" => {
            found[0].replace(&format!("[{bytes}]"), &format!("[{}]", bytes + gap))
        }
        _ => found[0].to_owned(),
    };
    for at in in_scope.into_iter().filter(|_| !variables.is_empty()) {
        parts[at] = VARIABLE.replace_all(&parts[at], widened).into_owned();
    }
    let checked = ACCESS.replace_all(&parts[kernel], |access: &Captures| check(access, &variables) + &access[0]);
    parts[kernel] = checked.replace("\n\ttrap;", &format!("\n{}\ttrap;", block("", TRAP, 0)));
}

fn variable(found: &Captures) -> Option<Variable> {
    let count: usize = found.get(4).map_or(Ok(1), |count| count.as_str().parse()).ok()?;
    let bytes = count * found.get(2)?.as_str().parse::<usize>().ok()? / 8;
    Some(Variable { space: found[1].to_owned(), name: found[3].to_owned(), bytes })
}

/// The access must lie in one of its space's variables.
fn check(access: &Captures, variables: &[Variable]) -> String {
    let number = |group, absent| access.get(group).and_then(|it| it.as_str().parse::<i64>().ok()).unwrap_or(absent);
    let (space, bytes, base, offset) =
        (&access[2], (number(3, 1) * number(4, 8) / 8) as usize, &access[5], number(6, 0));
    let own = variables.iter().filter(|variable| variable.space == space).collect_vec();
    if own.is_empty() {
        return String::new();
    }
    let tests = own.iter().filter_map(|Variable { name, bytes: size, .. }| {
        let last = size.checked_sub(bytes)?;
        Some(format!(
            "\tmov.u64 %in, {name};\n\tsub.s64 %in, %at, %in;\n\tsetp.gt.and.u64 %fails, %in, {last}, %fails;\n"
        ))
    });
    let tests = format!("\tmov.u64 %at, {base};\n\tadd.s64 %at, %at, {offset};\n{}", tests.format(""));
    let verb = ["ld", "st"].iter().position(|name| *name == &access[1]).unwrap_or(2);
    let space = SPACES.iter().position(|(name, _)| *name == space).unwrap_or(0);
    block(&tests, space * VERBS.len() + verb, bytes)
}

/// It reports, unless the tests clear `%fails`.
fn block(tests: &str, kind: usize, bytes: usize) -> String {
    let address = PAGE + ((kind << 8) + bytes) as u64;
    format!(
        "\t{{\n\t.reg .b64 %at, %in;\n\t.reg .pred %fails;\n\tsetp.eq.u32 %fails, 0, 0;\n{tests}\
         \tmov.u64 %at, {address};\n\t@%fails st.volatile.global.u8 [%at], 0;\n\t}}\n"
    )
}

/// What a store to this address stands for.
pub fn fault_at(address: u64) -> Option<Fault> {
    let offset = address.checked_sub(PAGE)? as usize;
    let (kind, bytes) = (offset >> 8, offset & 0xFF);
    let outside =
        |(_, target): &(_, Target)| Fault::Outside { verb: VERBS[kind % VERBS.len()], bytes, target: *target };
    if kind == TRAP { Some(Fault::Trap) } else { SPACES.get(kind / VERBS.len()).map(outside) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checked(declarations: &str, instruction: &str) -> String {
        let mut parts = [format!(".entry k()\n{{\n{declarations}\n\t{instruction}\n}}\n")];
        add(&mut parts, 0);
        parts.concat()
    }

    fn reported(text: &str) -> Option<Fault> {
        fault_at(text.rsplit("mov.u64 %at, ").next()?.split(';').next()?.parse().ok()?)
    }

    #[test]
    fn a_private_access_is_held_to_the_frame() {
        let text = checked("\t.local .align 16 .b8 \t__local_depot1[32];", "st.local.v2.u32 \t[%rd4+-8], {%r1, %r2};");
        assert!(
            text.contains("%at, %at, -8;") && text.contains("%in, 24, %fails;") && text.contains("[32];"),
            "{text}"
        );
        assert_eq!(reported(&text), Some(Fault::Outside { verb: Verb::Writes, bytes: 8, target: Target::Private }));
    }

    #[test]
    fn local_arrays_are_moved_apart_as_far_as_there_is_room() {
        let declarations = |bytes| format!("\t.shared .align 4 .b8 k_$_a[{bytes}];\n\t.shared .align 4 .u32 k_$_n;");
        let text = checked(&declarations(40), "atom.shared.add.u32 \t%r1, [%rd2], 1;");
        assert!(["k_$_a[1064];", "%in, 36, %fails;", "%in, 0, %fails;"].iter().all(|it| text.contains(it)), "{text}");
        assert_eq!(reported(&text), Some(Fault::Outside { verb: Verb::Updates, bytes: 4, target: Target::Local }));
        assert!(checked(&declarations(49148), "ret;").contains("[49148];"));
    }

    #[test]
    fn nothing_is_held_against_a_variable_that_is_not_understood() {
        let text =
            checked("\t.shared .align 4 .b8 a[4];\n\t.shared .align 8 .v2 .f32 b;", "ld.shared.u32 \t%r1, [%rd2];");
        assert!(!text.contains("%fails"), "{text}");
        assert_eq!((reported(&checked("", "trap;")), fault_at(0x7F00_0000_0000)), (Some(Fault::Trap), None));
    }
}
