use std::fs;

use cl_errata_support::files::Folder;

use super::{Condition, Ledger, Rule};
use crate::{Function, Version};

const FAMILY: &str = "format = 2
[family.empty]
says = 'No bytes'
since = '1.1'
when = 'size == 0'
if_refused = 'true'
variant.image = { says = 'No pixels' }
";

fn load(files: &[&str]) -> Result<Ledger, String> {
    let folder = tempfile::tempdir().unwrap();
    for (number, text) in files.iter().enumerate() {
        fs::write(folder.path().join(format!("{number}.toml")), text).unwrap();
    }
    Ledger::load(&Folder::Disk(folder.path().to_owned())).map_err(|error| format!("{error:#}"))
}

fn rule<'a>(ledger: &'a Ledger, id: &str) -> &'a Rule {
    ledger.get(id.parse().unwrap()).unwrap()
}

#[test]
fn format_1_still_opens() {
    let text = "format = 1\n[clCreateBuffer]\n'CL_INVALID_VALUE/1' = { says = 'Bad', until = '2.1', reason = 'Rare' }";
    let ledger = load(&[text]).unwrap();
    let Rule { says, since, until, reason, name: None, condition: None, .. } =
        rule(&ledger, "clCreateBuffer/CL_INVALID_VALUE/1")
    else {
        panic!("{ledger:?}");
    };
    assert_eq!((&**says, reason.as_deref()), ("Bad", Some("Rare")));
    assert_eq!((*since, *until), (Version::FIRST, Some(Version::new(2, 1, 0))));
}

#[test]
fn a_rule_takes_what_it_does_not_state_from_its_variant_and_then_its_family() {
    let rules = "format = 2
        [clCreateBuffer]
        'CL_INVALID_VALUE/1' = 'empty'
        [clCreateImage]
        'CL_INVALID_VALUE/2' = { family = 'empty.image', when = 'false' }";
    let ledger = load(&[rules, FAMILY]).unwrap();
    let told = |id| {
        let Rule { name, says, since, condition, .. } = rule(&ledger, id);
        (name.as_deref().unwrap(), says.as_str(), since.to_string(), condition.clone().unwrap())
    };
    let stated = |when: &str, if_refused: Option<&str>| Condition::Stated {
        when: Some(when.into()),
        if_refused: if_refused.map(String::from),
        is_probe: false,
    };
    assert_eq!(
        told("clCreateBuffer/CL_INVALID_VALUE/1"),
        ("empty", "No bytes", "1.1".into(), stated("size == 0", Some("true")))
    );
    // No rule is older than its function, and a condition is replaced whole.
    assert_eq!(told("clCreateImage/CL_INVALID_VALUE/2"), ("empty", "No pixels", "1.2".into(), stated("false", None)));
}

#[test]
fn own_definitions_win_over_those_of_a_like_function() {
    let text = "format = 2\nclFlush.let = { a = '1', b = '2' }\nclFinish = { like = 'clFlush', let.b = '3' }";
    let definitions = load(&[text]).unwrap().definitions_of(Function::named("clFinish").unwrap());
    assert_eq!(["a", "b"].map(|name| definitions[name].body.as_str()), ["1", "3"]);
}

#[test]
fn mistakes_are_named_with_their_file() {
    for (line, message) in [
        ("'CL_INVALID_VALUE/1' = 'emty'", "clFinish/CL_INVALID_VALUE/1: unknown family `emty`; did you mean `empty`?"),
        ("'CL_INVALID_VALUE/1' = 'empty.pipe'", "unknown variant `empty.pipe`"),
        ("'CL_INVALID_VALUE/1' = { when = 'true' }", "needs `says`"),
        ("'CL_INVALID_VALUE/1' = { sais = 'x' }", "line 3"),
        ("'CL_INVALID_VALUE/1' = { says = 'x', when = 'true', undecidable = 'x' }", "both a condition and"),
        ("'CL_INVALID_VALUE/1' = { family = 'empty', is_probe = true }", "`is_probe` belongs beside"),
        ("'CL_INVALID_VALUE/1' = 'empty'\n'CL_INVALID_VALUE/2' = 'empty.image'", "is named `empty`"),
        ("'CL_INVALID_VALUE/1' = 'empty'\n'-30/1' = { says = 'x' }", "stated twice"),
        ("'CL_INVALID_VALUE' = 'empty'", "not of the form code/n"),
        ("like = 'clFlish'", "unknown function `clFlish`; did you mean `clFlush`?"),
        ("[family.empty]", "the family `empty` is stated twice"),
    ] {
        let error = load(&[FAMILY, &format!("format = 2\n[clFinish]\n{line}")]).unwrap_err();
        assert!(error.contains("1.toml") && error.contains(message), "{error}");
    }
    assert!(load(&["format = 3"]).unwrap_err().contains("expected `format = 2`"));
}
