//! The answers from the committed recordings. Loading those takes seconds, so one test asks every question.

use super::*;
use crate::{
    analysis::{
        codes::{Codes, Returner},
        grid::Grid,
        pitfalls,
    },
    case::Catalogue,
    recording::Store,
    spec::code_notes::CodeNotes,
    support::project::Project,
};

#[test]
fn answers_fit_a_screen_and_lead_with_the_likeliest_cause() {
    let (project, notes) = (Project::checkout().unwrap(), CodeNotes::load().unwrap());
    let catalogue = Catalogue::load(&project, None).unwrap();
    let recordings = Store::open(&project, None).recordings(&catalogue).unwrap();
    let grid = Grid::new(&catalogue, &recordings);
    let codes = Codes::new(&grid);

    let of_codes = codes.all(&notes).into_iter().map(|code| Reply {
        code: Some(code),
        function: None,
        symptom: None,
        errata: Vec::new(),
    });
    let of_functions = pitfalls::all(&grid).into_iter().map(|(function, pitfalls)| Reply {
        code: None,
        symptom: None,
        errata: Vec::new(),
        function: Some(FunctionFacts::new(function, pitfalls, &catalogue.ledger)),
    });
    for reply in of_codes.chain(of_functions) {
        let (short, full) = (reply.text(false), reply.text(true));
        assert!(short.lines().count() <= MOST_LINES, "{short}");
        assert_eq!(short.contains("\n  - "), full.contains("\n  - "), "every entry was cut:\n{short}");
    }

    let answer = |code, function: &str| {
        let from = Function::named(function).map_or(Returner::Any, |_| Returner::Function(function.to_owned()));
        let code = Explanation::new(Code(code), &from, codes.causes(Code(code), &from), &notes, &catalogue.ledger);
        Reply { code: Some(code), function: None, symptom: None, errata: Vec::new() }.text(true)
    };
    let says = |code, function, at, words| answer(code, function).split("\n\n").nth(at).unwrap().contains(words);
    let leads_with_a_fault =
        |code, function| says(code, function, 1, "watch --memcheck") && says(code, function, 2, "kernel faulted");
    assert!(
        leads_with_a_fault(-5, "")
            && leads_with_a_fault(-5, "clEnqueueReadBuffer")
            && leads_with_a_fault(-36, "clFinish")
    );
    assert!(!leads_with_a_fault(-5, "clEnqueueNDRangeKernel") && !says(-5, "clEnqueueNDRangeKernel", 1, "fault"));
    // NVIDIA gives -52 in a fault case too, but there it refuses the launch and no kernel runs.
    assert!(!answer(-52, "").contains("kernel faulted"));
    // There the build fails only to set up the query.
    assert!(!answer(-11, "").contains("- The number of kernels"));
    for (code, words) in [
        (-1001, "https://github.com/"),
        (801, "CUDA_ERROR_NOT_SUPPORTED"),
        (999, "CUDA_ERROR_UNKNOWN"),
        (54, "sign was dropped"),
        (-61, "where it is required"),
        (-5, "where it is one of the allowed codes"),
    ] {
        assert!(answer(code, "").contains(words), "{code}: {words}");
    }
    assert!(!answer(-5, "").contains("where it is required"));
}
