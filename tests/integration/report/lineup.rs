//! Which recordings lead, and how one that was made with no hardware is kept apart.

use serde_json::json;

use super::fixture::{ACCEPTED, CONFORMS, DIES, Fixture, ODD_CODE, assert_holds, case};
use super::site;

#[test]
fn the_newest_release_leads_and_older_ones_are_a_click_away() {
    let fixture = Fixture::new("m", &[case("broke", "Broke", ""), case("fixed", "Fixed", "covers = 1")]);
    fixture.release("alpha-9.0", "Alpha", "3.0", "9.0", &[("broke", CONFORMS), ("fixed", DIES)]);
    fixture.release("alpha-10.0", "Alpha", "3.0", "10.0", &[("broke", ACCEPTED), ("fixed", CONFORMS)]);
    fixture.device("beta", "Beta", &[("broke", ACCEPTED), ("fixed", CONFORMS)]);
    fixture.report().exits(0);

    for page in ["index.html", "README.md", "functions/clcreatebuffer.html", "cases/m/fixed.html"] {
        let text = fixture.read(&format!("reports/{page}"));
        let fold = if page.ends_with(".md") { "<details>" } else { "<details class=\"older\"" };
        let (open, folded) = text.split_once(fold).unwrap();
        assert!(open.contains("Alpha 10.0") && !open.contains("Alpha 9.0"), "{page}");
        assert_holds(folded, &["Alpha 9.0"]);
    }
    assert_holds(&fixture.read("reports/README.md"), &["from all 2 implementations: 1."]);
    assert_holds(&fixture.read("reports/devices/alpha-9.0.html"), &["A later release is recorded"]);
    assert_eq!(["alpha-9.0", "alpha-10.0"].map(|id| fixture.item("devices", id)["superseded"] == true), [true, false]);
    site::browse(&fixture, "releases");
}

#[test]
fn headline_figures_count_each_implementation_once_by_its_newest_release() {
    let cases =
        [case("u", "U", "tags = ['unsupported']\ncovers = 1"), case("m", "M", "tags = ['malformed']\ncovers = 2")];
    let fixture = Fixture::new("m", &cases);
    for model in ["Large", "Small"] {
        fixture.device(model, "Alpha", &[("u", CONFORMS), ("m", CONFORMS)]);
        fixture.rename_model(model, model);
    }
    for (version, malformed) in [("21.10", ODD_CODE), ("26.03.1", CONFORMS)] {
        let (id, records) = (format!("oclgrind-cpu-{version}"), [("u", ODD_CODE), ("m", malformed)]);
        fixture.release(&id, "Oclgrind", "3.0", &format!("Oclgrind {version}"), &records);
    }
    for document in ["README.md", "docs/rules.md"] {
        let markers =
            "<!-- Figures: `cargo run -- report --figures .` rewrites this part. --><!-- End of the figures. -->";
        fixture.write(document, markers);
    }
    fixture.run(&["report", "--cases", "cases", "--figures", "."]).exits(0);
    assert_holds(
        &fixture.read("README.md"),
        &["on 1 of 2 implementations.", "newest recorded releases keep 50% to 100%"],
    );
    assert_holds(&fixture.read("reports/index.html"), &["settles it on 1 of 2 implementations"]);
    assert_holds(&fixture.read("reports/oclgrind.md"), &["| Oclgrind 21.10 → 26.03.1 |"]);
}

#[test]
fn a_driver_with_no_hardware_is_labelled_and_never_ranked() {
    let cases = [case("open", "Open", "covers = 1"), case("kept", "Kept", ""), case("missed", "Missed", "")];
    let fixture = Fixture::new("m", &cases);
    fixture.device("alpha", "Alpha", &[("kept", ACCEPTED), ("missed", CONFORMS)]);
    fixture.device("beta", "Beta", &[("kept", ACCEPTED)]);
    fixture.release("bare", "Alpha", "3.0", "2.0", &[("open", CONFORMS), ("kept", CONFORMS), ("missed", ACCEPTED)]);
    let provenance = "snapshots/bare/device.toml";
    fixture.write(provenance, format!("labels = ['no-hardware']\n{}", fixture.read(provenance)));
    fixture.report().exits(0);

    let device = fixture.item("devices", "bare");
    let shown = ["name", "labels", "ranked", "score", "common_score", "guarantee_score"].map(|key| &device[key]);
    assert_eq!(json!(shown), json!(["Alpha 2.0 (no hardware)", ["no-hardware"], false, null, null, null]));
    assert_eq!(fixture.item("devices", "alpha")["superseded"], false);
    let counted = ["0 have a verdict from a driver", "from all 2 implementations: 1."];
    assert_holds(&fixture.read("reports/README.md"), &counted);
    for (path, text) in super::fixture::files(&fixture.path("reports")) {
        assert_eq!(text.matches("Alpha 2.0").count(), text.matches("Alpha 2.0 (no hardware)").count(), "{path}");
    }
    site::assert_links_hold(&fixture.path("reports"));

    let run = |words: &[&str]| fixture.run(&[words, &["--cases", "cases"]].concat()).exits(0);
    run(&["findings", "bare"]).says("ran with no GPU");
    run(&["findings", "bare", "1"]).says("ran with no GPU");
    run(&["diff", "alpha", "bare"]).says("bare (no hardware)");
    run(&["diff", "alpha", "bare", "--format", "json"]).says("no-hardware");
}
