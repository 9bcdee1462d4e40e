//! A book of one recording, against the answers that are worked out on the spot.

use std::{fs, process::Command};

use super::*;
use crate::{
    case::Catalogue,
    recording::Store,
    support::{files::Folder, project::Project},
};

#[test]
fn the_book_has_the_answer_to_every_question_until_a_file_changes() {
    let (checkout, folder) = (Project::checkout().unwrap(), tempfile::tempdir().unwrap());
    let recording = checkout.checkout.as_ref().unwrap().join("snapshots/nvidia-h100-80gb-hbm3-580.178.04");
    assert!(Command::new("cp").arg("-r").args([&recording, folder.path()]).status().unwrap().success());
    let project = Project { snapshots: Folder::Disk(folder.path().to_owned()), ..checkout };
    let bytes = Book::write(&project).unwrap();
    let book = Book::open(&bytes).unwrap();

    let catalogue = Catalogue::load(&project, None).unwrap();
    let recordings = Store::of_project(&project).recordings(&catalogue).unwrap();
    let grid = Grid::new(&catalogue, &recordings);
    let answerer = Answerer::new(&grid);
    let from = Function::all().map(|function| Returner::Function(function.name.to_owned())).chain([Returner::Any]);
    let codes = from.cartesian_product([0, -5, -30, -36, -64, -1001, -9999, 7]);
    let others = [
        Topic::Cases,
        Topic::Function("clFinish".into()),
        Topic::Reactions("clFinish".into()),
        Topic::Findings(recordings[0].id.clone()),
    ];
    for topic in codes.map(|(from, code)| Topic::Code(Code(code), from)).chain(others) {
        assert!(book.answer(&topic).unwrap() == answerer.answer(&topic).unwrap(), "{topic:?}");
    }

    assert_eq!(book.stamp, project.stamp().unwrap());
    fs::write(folder.path().join(recording.file_name().unwrap()).join("marks.toml"), "").unwrap();
    assert_ne!(book.stamp, project.stamp().unwrap());
}
