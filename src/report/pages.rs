//! Which files the report has, and what each is made from.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use minijinja::{Value, context};

use super::{
    case_page, figures, finding_page, function_page, json,
    output::{self, Files},
    paths,
    render::{Renderer, value},
    table::Table,
};
use crate::{
    analysis::{
        Analysis,
        codes::Codes,
        coverage::{self, Coverage},
        errata_sheet, faults,
        profile::{self, Profile},
        releases,
        subject::Vendor,
        unfollowed,
    },
    case::Tag,
    spec::{Function, code_notes::CodeNotes},
    support::{files::with_plain_line_ends, saving::write_atomically},
};

const ASSETS: [(&str, &str); 6] = [
    ("site.css", include_str!("assets/site.css")),
    ("matrix.js", include_str!("assets/matrix.js")),
    ("search.js", include_str!("assets/search.js")),
    ("filter.js", include_str!("assets/filter.js")),
    ("jump.js", include_str!("assets/jump.js")),
    ("source.js", include_str!("assets/source.js")),
];

/// Pages are made one by one as they are written, since all of them together would fill hundreds of megabytes.
struct Site<'a> {
    renderer: &'a Renderer,
    files: Files<'a>,
}

/// Writes the report into `folder`, and brings the figures in the documents of `checkout` up to date.
pub fn publish(analysis: &Analysis, folder: &Path, checkout: Option<&Path>) -> Result<()> {
    let Analysis { grid, standings, .. } = analysis;
    let (notes, kinds, coverage) = (CodeNotes::load()?, faults::kinds(grid), Coverage::measure(analysis));
    let (codes, table, vendors) = (Codes::new(grid), Table::of(grid), Vendor::all(&grid.subjects));
    let profiles = grid.for_each_column(|column| Profile::of(analysis, column, &kinds, &codes));
    let (unfollowed, releases, codes) = (unfollowed::all(analysis), releases::all(analysis), codes.all(&notes));
    let (implementations, functions) = (grid.implementations().len(), function_page::by_function(analysis, &coverage));

    let errata = errata_sheet::entries(grid, &analysis.findings);
    let after_faults = codes.iter().map(|code| (code.identity.value, &code.causes.kernel_faults));

    let mut renderer = Renderer::new()?;
    renderer.share(context! {
        cases => table.rows(),
        lists => grid.for_each_column(|column| finding_page::list(analysis, column)),
        subjects => value(&grid.subjects),
        errata => value(&errata),
        fault_codes => value(after_faults.filter(|(_, faults)| !faults.is_empty()).collect_vec()),
        lineup => value(&grid.lineup),
        vendors => value(&vendors),
        profiles => value(&profiles),
        families => value(standings.by_family(grid.device_count())),
        common => value(standings.common_scores(&(0..grid.device_count()).collect_vec())),
        releases => value(&releases),
        totals => value(&coverage.totals),
        strays => grid.stray_ids().count(),
        scopes => value(coverage::scopes(&coverage.conditions)),
        guarantee_scopes => value(coverage::scopes(&coverage.guarantees)),
        unfollowed => value(&unfollowed),
        failed_by_all => unfollowed.iter().filter(|mistake| mistake.implementations == implementations).count(),
        implementations,
        telling => value(profile::telling(grid, &profiles)),
        catch_all => context! { value => faults::CATCH_ALL.0, page => paths::code(faults::CATCH_ALL) },
    })?;
    let documents = checkout.map(|checkout| figures::refreshed(&renderer, &coverage, checkout)).transpose()?;

    let mut site = Site { renderer: &renderer, files: Files::new() };
    let tagged = |tag| grid.rows_where(|case| case.has(tag) && !case.has(Tag::Loader));
    for (page, data) in [
        ("index.html", context! {}),
        ("errata.html", context! {}),
        (
            "search.html",
            context! { functions => &functions[..], codes => value(codes.iter().map(|code| &code.identity).collect_vec()) },
        ),
        ("unfollowed.html", context! {}),
        ("releases.html", context! {}),
        ("faults.html", context! { kinds => value(&kinds), related => faults::related(grid, &kinds) }),
        ("extensions.html", context! { unsupported => tagged(Tag::Unsupported), malformed => tagged(Tag::Malformed) }),
        ("functions.html", context! { functions => &functions[..] }),
        ("coverage.html", context! { functions => &functions[..], untouched => value(&coverage.untouched_extensions) }),
        ("matrix.html", context! { functions => value(grid.functions()) }),
    ] {
        site.page(page, page, move || data.clone());
    }
    site.page("README.md", "index.md", || context! {});
    site.page("codes.html", "codes.html", || context! { codes => value(&codes) });
    for code in &codes {
        site.page(&paths::code(code.identity.value), "code.html", move || context! { code => value(code) });
    }
    for erratum in &errata {
        site.page(&paths::erratum(erratum.id), "erratum.html", move || context! { erratum => value(erratum) });
    }
    for pair in &releases {
        let path = paths::release(grid.subjects[pair.before].id, grid.subjects[pair.after].id);
        site.page(&path, "release.html", move || context! { pair => value(pair) });
    }
    for (name, function) in Function::all().map(|function| function.name).zip(&functions) {
        site.page(&paths::function(name), "function.html", move || context! { function });
    }
    for (row, case) in grid.rows.iter().map(|row| &row.link).enumerate() {
        site.page(&paths::case(&case.id), "case.html", move || case_page::data(analysis, row));
    }
    vendors.iter().for_each(|vendor| site.add_vendor(analysis, vendor));
    for (name, text) in ASSETS {
        site.asset(name, move || Ok(with_plain_line_ends(text)));
    }
    site.asset("matrix-data.js", || table.script());
    site.file(json::PATH.to_owned(), |_, _| Ok(json::document(analysis, &profiles, &coverage, &errata)));
    output::write_all(&site.files, folder)?;
    documents.into_iter().flatten().try_for_each(|(path, text)| write_atomically(&path, text))
}

impl<'a> Site<'a> {
    fn file(&mut self, path: String, make: impl Fn(&Renderer, &str) -> Result<String> + Sync + 'a) {
        let renderer = self.renderer;
        self.files.insert(path.clone(), Box::new(move || make(renderer, &path)));
    }

    fn page(&mut self, path: &str, template: &'static str, data: impl Fn() -> Value + Sync + 'a) {
        self.file(path.to_owned(), move |renderer, path| renderer.page(path, template, data()));
    }

    fn asset(&mut self, name: &str, text: impl Fn() -> Result<String> + Sync + 'a) {
        self.file(format!("assets/{name}"), move |_, path| {
            Ok(format!("/* {} */\n{}", output::signature(path), text()?))
        });
    }

    fn add_vendor(&mut self, analysis: &'a Analysis, vendor: &'a Vendor) {
        let data = move || context! { vendor => value(vendor), shared => value(analysis.standings.common_scores(&vendor.columns)) };
        self.page(&paths::vendor(vendor.implementation.as_deref()), "vendor.html", data);
        self.page(&paths::vendor_markdown(vendor.implementation.as_deref()), "vendor.md", data);
        for &column in &vendor.columns {
            let id = analysis.grid.subjects[column].id;
            self.page(&paths::device(id), "device.html", move || context! { column, vendor => value(vendor) });
            for (rank, finding) in analysis.findings[column].list.iter().enumerate() {
                self.file(paths::finding(id, &finding.name), move |renderer, path| {
                    let data = finding_page::page_data(analysis, column, rank);
                    let bug_report = renderer.text("bug-report.md", data.clone())?;
                    renderer.page(path, "finding.html", context! { bug_report, ..data })
                });
            }
        }
    }
}
