//! Checks on a built site: its links, and its behaviour in headless Chromium.

use std::{
    collections::{HashMap, HashSet},
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
};

use super::fixture::files;
use crate::support::{Ran, Sandbox};

/// The templates always put an attribute in double quotes, and text never holds one unescaped.
fn attributes<'a>(html: &'a str, name: &str) -> Vec<&'a str> {
    html.split(&format!(" {name}=\"")).skip(1).map(|rest| rest.split_once('"').unwrap().0).collect()
}

fn resolve(page: &str, link: &str) -> String {
    let mut parts: Vec<&str> = page.split('/').collect();
    for (at, part) in link.split('/').enumerate().filter(|_| !link.is_empty()) {
        if at == 0 {
            parts.pop();
        }
        match part {
            ".." => assert!(parts.pop().is_some(), "{page}: {link} leaves the report"),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// Every link leads to a file and an anchor of the report, or to the web, and nothing is loaded from elsewhere.
pub fn assert_links_hold(folder: &Path) {
    let files = files(folder);
    let pages = || files.iter().filter(|(path, _)| path.ends_with(".html"));
    let anchors: HashMap<_, HashSet<_>> =
        pages().map(|(path, html)| (path.clone(), attributes(html, "id").into_iter().collect())).collect();
    assert!(anchors.contains_key("index.html"));
    for (page, html) in pages() {
        assert!(!html.contains("stylesheet\" href=\"http"), "{page} loads a style sheet from elsewhere");
        let leaves = |link: &&str| ["https:", "http:", "data:,"].iter().any(|scheme| link.starts_with(scheme));
        for link in attributes(html, "href").into_iter().filter(|link| !leaves(link)).chain(attributes(html, "src")) {
            let (address, anchor) = link.split_once('#').unwrap_or((link, "content"));
            let target = resolve(page, address.split('?').next().unwrap());
            assert!(files.contains_key(&target), "{page}: dead link {link}");
            assert!(anchors.get(&target).is_none_or(|known| known.contains(anchor)), "{page}: dead anchor {link}");
        }
    }
    for (page, markdown) in files.iter().filter(|(path, _)| path.ends_with(".md")) {
        for (target, _) in markdown.replace(r"\]", "").split("](").skip(1).map(|rest| rest.split_once(')').unwrap()) {
            assert!(files.contains_key(target), "{page}: dead link {target}");
        }
    }
}

/// Runs a scenario of `browse.html` on the sandbox's `reports`, from `file://`.
pub fn browse(sandbox: &Sandbox, scenario: &str) {
    sandbox.write("browse.html", include_str!("browse.html"));
    let mut chromium = sandbox.command_for("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"]);
    // The harness page must reach into the frame that shows the site.
    chromium.args(["--allow-file-access-from-files", "--virtual-time-budget=60000", "--dump-dom"]);
    chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    // Chromium's own sandbox refuses to start as root.
    if fs::metadata(sandbox.path("browse.html")).unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    let ran = Ran::of(chromium.arg(format!("file://{}#{scenario}", sandbox.path("browse.html").display()))).exits(0);
    let result = ran.stdout.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    assert_eq!(result.map(|(result, _)| result), Some("passed"), "{}", ran.stderr);
    ran.never_says(":CONSOLE");
}

/// Opens each of the pages at a phone's width.
pub fn browse_pages<'a>(sandbox: &Sandbox, pages: impl Iterator<Item = &'a String>) {
    let pages: Vec<_> = pages.filter(|path| path.ends_with(".html")).collect();
    sandbox.write("pages.js", format!("window.PAGES = {};", serde_json::json!(pages)));
    browse(sandbox, "pages");
}
