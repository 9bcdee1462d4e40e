//! Seeded properties of expressions and of the loader.

use proptest::{prelude::*, sample::select};

use super::{diagnostics::Diagnostics, syntax, typing};
use crate::{
    case::{BinaryOp, Catalogue, Expr, Rejection},
    seeded,
    support::project::Project,
};

#[derive(Default)]
struct NoNames(Diagnostics);

impl typing::Scope for NoNames {
    fn value(&mut self, _: &str) -> Result<Option<typing::Typed>, String> {
        Ok(None)
    }

    fn callback(&self, _: &str) -> Option<u8> {
        None
    }

    fn file(&mut self, name: &str) -> Result<std::sync::Arc<crate::case::Blob>, String> {
        Err(name.to_owned())
    }

    fn diagnostics(&self) -> &Diagnostics {
        &self.0
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

fn checked(text: &str) -> Result<Expr, syntax::Complaint> {
    Ok(typing::check(&syntax::parse(text)?, &mut NoNames::default())?.expr)
}

fn load(text: &str) -> anyhow::Result<Catalogue> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("c.toml"), text)?;
    Catalogue::load(&Project::checkout().unwrap(), Some(folder.path()))
}

/// Fully bracketed text, and its value by independent arithmetic: `None` where that must be an error.
fn arithmetic() -> impl Strategy<Value = (String, Option<i128>)> {
    let leaf =
        prop_oneof![0..9_u64, any::<u64>(), Just(u64::MAX)].prop_map(|n| (format!("{n:#x}"), Some(i128::from(n))));
    leaf.prop_recursive(4, 16, 2, |inner| {
        (inner.clone(), select(&["+", "-", "*", "/", "%", "&", "|", "<"][..]), inner).prop_map(
            |((left, a), op, (right, b))| {
                let value = a.zip(b).and_then(|(a, b)| match op {
                    "+" => a.checked_add(b),
                    "-" => a.checked_sub(b),
                    "*" => a.checked_mul(b),
                    "/" => a.checked_div(b),
                    "%" => a.checked_rem(b),
                    "&" => Some(a & b),
                    "|" => Some(a | b),
                    _ => Some((a < b).into()),
                });
                let fits = |value: &i128| u64::try_from(*value).is_ok() || i64::try_from(*value).is_ok();
                (format!("({left} {op} {right})"), value.filter(fits))
            },
        )
    })
}

fn token_soup() -> impl Strategy<Value = String> {
    let tokens = "( ) [ ] , . ' \\ \\x 0x 1 2.1 - ~ ! && << / device CL_DEVICE_TYPE host at array cl_uint NULL é { min";
    prop::collection::vec(select(tokens.split(' ').chain([" "]).collect::<Vec<_>>()), 0..14)
        .prop_map(|tokens| tokens.concat())
}

const SAMPLE: &str = r#"
[fixture.small]
steps = [{ use = "make", with = { name = "small" } }]
[sequence.make]
params = ["name"]
steps = [{ let = "{name}", call = "clCreateBuffer", args = { context = "context", size = 64 } }]
[[group]]
call = "clEnqueueReadBuffer"
args = { command_queue = "queue", buffer = "small", size = 4, ptr = "host(4)", event = "out(done)" }
families = ["wait-list", { use = "null-handle", with = { arg = "buffer", code = -38 } }]
[[group.case]]
name = "far"
about = "Far"
sweep = { a = 64, b = { value = "SIZE_MAX", requires = ["images"] } }
misuse = { offset = "{value}" }
expect = { "1.0" = [-30], "2.1" = "any" }
covers = 1
after = [{ record = "done != NULL", as = "event", when = "code == 0" }]
"#;

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn arithmetic_is_exact_or_an_error((text, value) in arithmetic()) {
        prop_assert_eq!(checked(&text).ok().map(|expr| expr.constant()), value.map(Some), "{}", text);
    }

    #[test]
    fn any_text_is_an_expression_or_a_complaint_with_a_place_in_it(text in prop_oneof![token_soup(), ".{0,40}"]) {
        if let Err(complaint) = checked(&text) {
            prop_assert!(text.get(complaint.place.clone()).is_some(), "{:?}", complaint);
        }
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn a_mangled_file_loads_or_is_rejected_with_a_place(
        edits in prop::collection::vec((any::<prop::sample::Index>(), select(&["[]", "{}", "7", "1.5", "true", "'{x}'", "''", "'é'"][..])), 1..4),
        cut in prop::option::weighted(0.2, 0..SAMPLE.len()),
    ) {
        // Splitting at the quotes puts each string at an odd index.
        let mut parts: Vec<String> = SAMPLE[..cut.unwrap_or(SAMPLE.len())].split('"').map(str::to_owned).collect();
        parts.iter_mut().skip(1).step_by(2).for_each(|string| *string = format!("\"{string}\""));
        for (index, replacement) in edits {
            let at = index.index(parts.len()) | 1;
            parts.get_mut(at).into_iter().for_each(|string| *string = replacement.to_owned());
        }
        if let Err(error) = load(&parts.concat()) {
            let details = error.downcast_ref::<Rejection>().map(Rejection::details);
            prop_assert!(details.is_some_and(|details| details.contains(".toml:")), "{:#}", error);
        }
    }
}

#[test]
fn the_sample_is_valid_before_it_is_mangled() {
    assert_eq!(load(SAMPLE).unwrap().cases().count(), 7);
}

#[test]
fn operators_bind_as_documented() {
    for (text, value) in
        [("1 + 2 * 3", 7), ("1 << 2 + 1", 8), ("6 & 2 != 0", 1), ("8 - 2 - 1", 5), ("0 && 0 || 1", 1), ("~SIZE_MAX", 0)]
    {
        assert_eq!(checked(text).unwrap().constant(), Some(value), "{text}");
    }
    assert_eq!(BinaryOp::Min.apply(-1, 2), Ok(-1));
}

#[test]
fn a_mistake_that_many_cases_meet_is_looked_up_once() {
    let (diagnostics, searches) = (Diagnostics::default(), std::cell::Cell::new(0));
    let known = || std::iter::once("buffer").inspect(|_| searches.set(searches.get() + 1));
    for _ in 0..100 {
        assert_eq!(
            diagnostics.unknown_message("name", "bufer", known()),
            "unknown name `bufer`; did you mean `buffer`?"
        );
    }
    assert_eq!(searches.get(), 1);
    (0..4096).for_each(|row| drop(diagnostics.unknown_message("name", &format!("row{row}"), known())));
    assert!(searches.get() < 100, "{searches:?}");
}
