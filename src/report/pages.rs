//! Which files the report has, and what each is made from.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use itertools::Itertools;
use minijinja::{Value, context};

use super::{
    case_page::CasePage,
    figures,
    finding_page::{self, FindingList},
    json, matrix,
    output::{self, Files},
    paths,
    release_page::{self, ReleasePage},
    render::{Renderer, signed_asset, value},
    rules,
};
use crate::{
    analysis::{
        Analysis,
        codes::Codes,
        coverage::{self, Coverage},
        extensions, faults,
        profile::Profile,
        releases,
        subject::Vendor,
        unfollowed,
    },
    case::Tag,
    spec::code_notes::CodeNotes,
    support::files::with_plain_line_ends,
};

const ASSETS: [(&str, &str); 5] = [
    ("site.css", include_str!("assets/site.css")),
    ("matrix.js", include_str!("assets/matrix.js")),
    ("search.js", include_str!("assets/search.js")),
    ("filter.js", include_str!("assets/filter.js")),
    ("source.js", include_str!("assets/source.js")),
];

/// Pages are made one by one as they are written, since all of them together would fill hundreds of megabytes.
struct Site<'a> {
    renderer: &'a Renderer,
    analysis: &'a Analysis<'a>,
    files: Files<'a>,
}

/// Writes the report into `folder`, and brings the figures in the documents of `checkout` up to date.
pub fn publish(analysis: &Analysis, folder: &Path, checkout: Option<&Path>) -> Result<()> {
    let grid = &analysis.grid;
    let (notes, kinds, coverage) = (CodeNotes::load()?, faults::kinds(grid), Coverage::measure(analysis));
    let codes = Codes::new(grid);
    let profiles = (0..grid.subjects.len()).map(|column| Profile::of(analysis, column, &kinds, &codes)).collect_vec();
    let (devices, vendors) = ((0..grid.device_count()).collect_vec(), Vendor::all(&grid.subjects));
    let (unfollowed, releases) = (unfollowed::all(analysis), releases::all(analysis));
    let codes = codes.all(&notes);

    let mut renderer = Renderer::new()?;
    renderer.share("subjects", &grid.subjects);
    renderer.share("lineup", &grid.lineup);
    renderer.share("vendors", &vendors);
    renderer.share("profiles", &profiles);
    renderer.share("families", analysis.standings.by_family(devices.len()));
    renderer.share("common", analysis.standings.common_scores(&devices));
    renderer.share("releases", &releases);
    renderer.share("shifts", release_page::sections());
    renderer.share("totals", &coverage.totals);
    renderer.share("strays", grid.stray_ids().count());
    renderer.share("scopes", coverage::scopes(&coverage.conditions));
    renderer.share("guarantee_scopes", coverage::scopes(&coverage.guarantees));
    renderer.share("unfollowed", unfollowed::tally(grid, &unfollowed));
    renderer.share("telling", extensions::tally(grid));
    renderer.share("catch_all", context! { value => faults::CATCH_ALL.0, page => paths::code(faults::CATCH_ALL) });
    let documents = checkout.map(|checkout| figures::refreshed(&renderer, &coverage, checkout)).transpose()?;

    let mut site = Site { renderer: &renderer, analysis, files: Files::new() };
    site.page("index.html", "index.html", || context! {});
    site.page("README.md", "index.md", || context! {});
    site.page("faults.html", "faults.html", || {
        let rows = kinds.iter().map(|kind| kind.row(devices.len())).collect_vec();
        context! { kinds => value(rows), related => value(faults::related(grid)) }
    });
    site.page("extensions.html", "extensions.html", || {
        let [unsupported, malformed] =
            [Tag::Unsupported, Tag::Malformed].map(|tag| value(extensions::table(grid, tag)));
        context! { unsupported, malformed }
    });
    site.page(
        "unfollowed.html",
        "unfollowed.html",
        || context! { mistakes => value(rules::unfollowed(analysis, &unfollowed)) },
    );
    site.page("codes.html", "codes.html", || context! { codes => value(&codes) });
    for code in &codes {
        site.page(&paths::code(code.identity.value), "code.html", move || context! { code => value(code) });
    }
    site.page("releases.html", "releases.html", || context! {});
    for pair in &releases {
        let path = paths::release(grid.subjects[pair.before].id, grid.subjects[pair.after].id);
        site.page(&path, "release.html", move || value(ReleasePage::of(analysis, pair)));
    }
    site.add_rules(&coverage);
    site.add_subjects(&vendors);
    site.add_cases();
    for (name, text) in ASSETS {
        site.asset(name, move || Ok(with_plain_line_ends(text)));
    }
    site.files.insert(json::PATH.to_owned(), Box::new(|| json::document(analysis, &profiles, &coverage)));
    output::write_all(&site.files, folder)?;
    documents.into_iter().flatten().try_for_each(figures::Document::save)
}

impl<'a> Site<'a> {
    fn page(&mut self, path: &str, template: &'static str, data: impl Fn() -> Value + Sync + 'a) {
        let (renderer, own_path) = (self.renderer, path.to_owned());
        self.files.insert(path.to_owned(), Box::new(move || renderer.page(&own_path, template, data())));
    }

    fn asset(&mut self, name: &str, text: impl Fn() -> Result<String> + Sync + 'a) {
        let path = format!("assets/{name}");
        self.files.insert(path.clone(), Box::new(move || Ok(signed_asset(&path, &text()?))));
    }

    fn add_rules(&mut self, coverage: &'a Coverage) {
        let tables = rules::by_function(self.analysis, coverage);
        let all = value(&tables);
        let listed = all.clone();
        self.page("functions.html", "functions.html", move || context! { functions => listed.clone() });
        for (table, function) in tables.iter().zip(all.try_iter().into_iter().flatten()) {
            self.page(&paths::function(table.name), "function.html", move || context! { function => function.clone() });
        }
        self.page(
            "coverage.html",
            "coverage.html",
            move || context! { functions => all.clone(), untouched => value(&coverage.untouched_extensions) },
        );
    }

    fn add_subjects(&mut self, vendors: &'a [Vendor]) {
        let analysis = self.analysis;
        for vendor in vendors {
            let data = move || {
                let lists: BTreeMap<_, _> =
                    vendor.columns.iter().map(|column| (column, FindingList::of(analysis, *column))).collect();
                context! {
                    vendor => value(vendor),
                    lists => value(lists),
                    shared => value(analysis.standings.common_scores(&vendor.columns)),
                }
            };
            self.page(&paths::vendor(vendor.implementation.as_deref()), "vendor.html", data);
            self.page(&paths::vendor_markdown(vendor.implementation.as_deref()), "vendor.md", data);
            for &column in &vendor.columns {
                self.add_subject(column, vendor);
            }
        }
    }

    fn add_subject(&mut self, column: usize, vendor: &'a Vendor) {
        let (analysis, renderer) = (self.analysis, self.renderer);
        let id = analysis.grid.subjects[column].id;
        self.page(&paths::device(id), "device.html", move || {
            context! { column, vendor => value(vendor), findings => value(FindingList::of(analysis, column)) }
        });
        for finding in &analysis.findings[column].list {
            let path = paths::finding(id, &finding.name);
            let own_path = path.clone();
            let make = move || {
                let data = finding_page::page_data(analysis, column, finding);
                let bug_report = renderer.text("bug-report.md", data.clone())?;
                renderer.page(&own_path, "finding.html", context! { bug_report, ..data })
            };
            self.files.insert(path, Box::new(make));
        }
    }

    fn add_cases(&mut self) {
        let (analysis, grid) = (self.analysis, &self.analysis.grid);
        self.page("matrix.html", "matrix.html", move || context! { functions => value(grid.functions()) });
        self.asset("matrix-data.js", move || matrix::script(grid));
        for (at, row) in grid.rows.iter().enumerate() {
            self.page(&paths::case(&row.link.id), "case.html", move || value(CasePage::of(analysis, at)));
        }
    }
}
