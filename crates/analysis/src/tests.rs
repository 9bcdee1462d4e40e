//! Rewording changes no grouping, count, name or figure, on the project's own cases and recordings.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::*;
use crate::{
    case::Action,
    codes::Codes,
    findings::Finding,
    profile::Profile,
    recording::Store,
    spec::{code_notes::CodeNotes, rules::Ledger},
    support::{files::Folder, project::Project},
};

/// Each implementation, and two releases of one.
const RECORDINGS: [&str; 6] = ["nvidia-h100", "intel-cpu-2024", "oclgrind-26", "pocl-6.0", "pocl-7.1", "rusticl-22"];
/// The fields that show words. A pitfall lists each distinct sentence on its behaviours once.
const SHOWN: [&str; 5] = ["about", "says", "what", "when", "behaviours"];

type Rewording<'a> = &'a mut dyn FnMut(&str) -> String;

#[test]
fn rewording_changes_nothing() {
    let project = Project::checkout().unwrap();
    let mut catalogue = Catalogue::load(&project, None).unwrap();
    let original = figures(&project, &catalogue);
    assert!(original["findings"].as_array().unwrap().iter().all(|own| own.as_array().unwrap().len() > 100));

    let mut count = 0;
    let rewordings: [(&str, Rewording); 3] = [
        ("a prefix", &mut |text| format!("In this case, as the driver is asked: {text}")),
        ("scrambling", &mut |_| {
            count += 1;
            format!("{:x} (x)", (count as u32).wrapping_mul(0x9E37_79B9))
        }),
        ("making all equal", &mut |_| "The same".to_owned()),
    ];
    for (name, reword) in rewordings {
        reword_all(&project, &mut catalogue, reword);
        for (part, reworded) in figures(&project, &catalogue).as_object().unwrap() {
            assert!(original[part] == *reworded, "{name} changes the {part}");
        }
    }
}

#[test]
fn every_situation_is_shared() {
    let catalogue = Catalogue::load(&Project::checkout().unwrap(), None).unwrap();
    // A family's case is a situation by itself, and may be used once.
    let keys = catalogue.cases().filter_map(|case| case.situation.as_deref()).filter(|key| !key.contains(": "));
    let alone = keys.counts().into_iter().filter(|(_, cases)| *cases == 1).collect_vec();
    assert_eq!(alone, [], "is the key misspelt?");
}

/// Every case's description, every step's label and every rule's words.
fn reword_all(project: &Project, catalogue: &mut Catalogue, reword: Rewording) {
    for case in catalogue.files.iter_mut().flat_map(|file| &mut file.cases) {
        case.about = reword(&case.about);
        for step in [&mut case.script].into_iter().chain(&mut case.new_process).flat_map(|script| &mut script.steps) {
            match &mut step.action {
                Action::Check { label, .. } | Action::Record { label, .. } => *label = reword(label),
                Action::Call(call) => call.label = call.label.as_deref().map(&mut *reword),
                _ => {}
            }
        }
    }
    let folder = tempfile::tempdir().unwrap();
    for (number, file) in project.rules.files_ending(".toml").unwrap().iter().enumerate() {
        let text = project.rules.read_text(file).unwrap();
        let mut parts = text.split("says = ");
        let mut reworded = parts.next().unwrap().to_owned();
        for part in parts {
            let quote = if part.starts_with(r#"""""#) { r#"""""# } else { &part[..1] };
            let (says, rest) = part[quote.len()..].split_once(quote).unwrap();
            reworded += &format!("says = {quote}{}{quote}{rest}", reword(says));
        }
        fs::write(folder.path().join(format!("{number}.toml")), reworded).unwrap();
    }
    catalogue.ledger = Ledger::load(&Folder::Disk(folder.path().to_owned())).unwrap();
}

fn figures(project: &Project, catalogue: &Catalogue) -> Value {
    let store = Store::of_project(project);
    let recordings = RECORDINGS.map(|name| store.recording(&store.resolve(name).unwrap(), catalogue).unwrap());
    let analysis = Analysis::new(catalogue, &recordings);
    let (grid, findings) = (&analysis.grid, &analysis.findings);
    let (kinds, codes, notes) = (faults::kinds(grid), Codes::new(grid), CodeNotes::load().unwrap());
    let finding = |one: &Finding| {
        json!([one.name, one.harm, one.own().len(), one.deviations.iter().map(|it| it.row).collect_vec()])
    };
    // A changed case is shown by two lines of its records, which have their steps' labels.
    let mut releases = json!(releases::all(&analysis));
    for group in releases.as_array_mut().unwrap().iter_mut().flat_map(|pair| pair["groups"].as_array_mut().unwrap()) {
        group["rows"].as_array_mut().unwrap().iter_mut().for_each(|row| row[1] = Value::Null);
    }
    without_words(json!({
        "findings": findings.iter().map(|own| own.list.iter().map(finding).collect_vec()).collect_vec(),
        "blocked cases": findings.iter().flat_map(|own| &own.blockages).map(|it| (it.shown_by, &it.rows)).collect_vec(),
        "scores and faults": grid.for_each_column(|column| Profile::of(&analysis, column, &kinds, &codes)),
        "unfollowed mistakes": unfollowed::all(&analysis),
        "releases": releases,
        "differences": grid.rows.iter().map(|row| row.answer_classes()).collect_vec(),
        "pitfalls": pitfalls::all(grid).into_values().collect_vec(),
        "codes": codes.all(&notes),
    }))
}

fn without_words(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_words).collect(),
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(key, _)| !SHOWN.contains(&&**key));
            kept.map(|(key, value)| (key, without_words(value))).collect()
        }
        other => other,
    }
}
