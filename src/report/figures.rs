//! Keeps the figures in the project's own documents equal to the model's.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use minijinja::context;

use super::render::Renderer;
use crate::{analysis::coverage::Coverage, support::files::show_path};

/// Each document, and the template of the part between its two markers.
const DOCUMENTS: [(&str, &str); 2] = [("README.md", "readme-figures.md"), ("docs/rules.md", "coverage-figures.md")];
const START: &str = "<!-- Figures: `cargo run -- report --figures .` rewrites this part. -->";
const END: &str = "<!-- End of the figures. -->";

/// Each document with its new text. Nothing is written yet, so that a document without markers leaves everything as it was.
pub fn refreshed(renderer: &Renderer, coverage: &Coverage, checkout: &Path) -> Result<Vec<(PathBuf, String)>> {
    let data = context! { pairs => coverage.pairs.len(), provoked_pairs => coverage.pairs_provoked_on_cpus.len() };
    let refresh = |(name, template)| {
        let path = checkout.join(name);
        let old = fs::read_to_string(&path).with_context(|| format!("cannot read {}", show_path(&path)))?;
        let parts = old.split_once(START).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
        let (before, after) =
            parts.with_context(|| format!("{} lacks the lines {START} and {END}", show_path(&path)))?;
        let figures = format!("{START}\n\n{}\n\n{END}", renderer.text(template, data.clone())?.trim());
        let figures = if old.contains("\r\n") { figures.replace('\n', "\r\n") } else { figures };
        Ok((path, [before, &figures, after].concat()))
    };
    DOCUMENTS.into_iter().map(refresh).collect()
}
