//! The data that the program carries.

use include_dir::{Dir, include_dir};

use crate::{
    analysis::look_up::Book,
    spec::Extension,
    support::{files::Folder, project::Project},
};

static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR/cases");
static ERRATA: Dir = include_dir!("$CARGO_MANIFEST_DIR/errata");
static KERNELS: Dir = include_dir!("$CARGO_MANIFEST_DIR/kernels");
static RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/rules");
static SNAPSHOTS: Dir = include_dir!("$OUT_DIR/snapshots");
/// Empty in a debug build.
static BOOK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/book"));

/// Comes first in every process, as any of them may name an extension's code.
pub fn declare_extensions() {
    Extension::start_with(|| {
        let files = CASES.get_dir("_extensions").into_iter().flat_map(Dir::files);
        files.filter_map(|file| file.contents_utf8()).collect()
    });
}

/// The checkout that we are in, or else what is built in.
pub fn project() -> Project {
    Project::checkout().unwrap_or(Project {
        checkout: None,
        cases: Folder::BuiltIn("cases", &CASES),
        errata: Folder::BuiltIn("errata", &ERRATA),
        kernels: Folder::BuiltIn("kernels", &KERNELS),
        rules: Folder::BuiltIn("rules", &RULES),
        snapshots: Folder::Compressed("snapshots", &SNAPSHOTS),
    })
}

/// `None` in a checkout whose files are not those that the program was built from.
pub fn book(project: &Project) -> Option<Book<'static>> {
    Book::open(BOOK).filter(|book| project.checkout.is_none() || project.stamp().ok() == Some(book.stamp))
}
