//! The published report: a static site, Markdown for each vendor, and JSON. docs/reports.md describes them.
//!
//! `pages` hands the data of `analysis` to `templates/`, and `output` puts the files in place.

mod case_page;
mod code_table;
pub mod differences;
mod explain;
mod figures;
mod finding_page;
mod function_page;
mod json;
mod legend;
mod output;
mod pages;
mod paths;
mod render;
mod table;

pub use code_table::{Language, export};
pub use explain::{FunctionFacts, Reply, errata_in_full};
pub use finding_page::bug_report;
pub use pages::publish;
pub use paths::device as device_page;
