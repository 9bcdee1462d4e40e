//! The site's scripts, in headless Chromium.

use super::fixture::{ACCEPTED, CONFORMS, Fixture, ODD_CODE, SKIPPED, case, variant};
use super::site;

#[test]
fn the_matrix_searches_compares_and_leads_to_a_case() {
    let mut cases = vec![
        case("agreed", "A needle in a haystack", "covers = 1"),
        case("disputed", "An oddly disputed size", ""),
        case("odd", "Odd", ""),
        case("dies", "A range that ends beyond the buffer", ""),
        variant("versioned", "A misaligned size", "misuse = { size = 0 }\nexpect = { '1.0' = 0, '2.0' = -61 }"),
        case("stale", "Stale", "after = [{ call = 'clFinish', args = { command_queue = 'queue' }, expect = 0 }]"),
    ];
    cases.extend((0..300).map(|n| case(&format!("filler-{n}"), "Filler", "")));
    let fixture = Fixture::new("m", &cases);
    let dies = "crash\n    clCreateBuffer -> crash: SIGSEGV | expected CL_INVALID_BUFFER_SIZE (-61)";
    let allowed = "conforms\n    clCreateBuffer -> CL_SUCCESS (0) | expected CL_SUCCESS (0)";
    let agreed = ("agreed", CONFORMS);
    fixture.device(
        "alpha",
        "Alpha",
        &[agreed, ("disputed", CONFORMS), ("odd", ODD_CODE), ("dies", dies), ("versioned", ACCEPTED)],
    );
    fixture.device("beta", "Beta", &[agreed, ("disputed", ACCEPTED), ("odd", SKIPPED), ("stale@old", ACCEPTED)]);
    fixture.release(
        "gamma",
        "Gamma",
        "1.2",
        "1.0",
        &[("disputed", CONFORMS), ("odd", CONFORMS), ("versioned", allowed)],
    );
    fixture.report().exits(0);
    site::browse(&fixture, "matrix");
}
