//! Every case that we have, printed and loaded again.

use std::fs;

use crate::{
    case::{Case, Catalogue},
    support::project::Project,
};

/// All that a worker, the judge or a report reads.
fn content(case: &Case) -> String {
    let scripts = [&case.script].into_iter().chain(&case.new_process);
    let scripts: Vec<_> =
        scripts.map(|it| (&it.requires, &it.implied, &it.steps, &it.variables, it.callbacks)).collect();
    format!(
        "{:?}",
        (case.fingerprint, &case.about, &case.situation, &case.note, &case.links, &case.tags, &case.covers, scripts)
    )
}

#[test]
fn printing_and_loading_gives_the_same_case() {
    let project = Project::checkout().unwrap();
    let language = project.checkout.as_ref().unwrap().join("tests/integration/repro");
    // That one needs a file which its test writes.
    let is_whole = |file: &std::path::Path| !file.ends_with("hostile.toml");
    for own in [None, Some(&*language)] {
        let (catalogue, folder) =
            (Catalogue::load_only(&project, own, is_whole).unwrap(), tempfile::tempdir().unwrap());
        for (number, case) in catalogue.cases().enumerate() {
            fs::write(folder.path().join(format!("{number:05}.toml")), case.to_toml(&catalogue.ledger)).unwrap();
        }
        let loaded = Catalogue::load(&project, Some(folder.path())).unwrap_or_else(|error| {
            panic!("{}", error.downcast_ref::<crate::case::Rejection>().unwrap().details());
        });
        assert_eq!(loaded.cases().count(), catalogue.cases().count());
        for (case, again) in catalogue.cases().zip(loaded.cases()) {
            // The key of a file's shared fixture holds the file's name.
            let content_again =
                content(again).replace(&format!("{}.toml:", again.stem()), &format!("{}.toml:", case.stem()));
            assert_eq!(content(case), content_again, "{}\n{}", case.id, case.to_toml(&catalogue.ledger));
        }
    }
}
