//! What the rest of the program assumes of the tables.

use itertools::Itertools;

use super::{CONSTANTS, Function, Kind, Returns};

#[test]
fn every_core_function_has_one_signature() {
    assert_eq!(Function::all().filter(|function| function.extension().is_none()).count(), 115);
    assert!(Function::all().map(|function| function.name).all_unique());
}

#[test]
fn signatures_fit_the_raw_call() {
    for function in Function::all() {
        assert!(function.parameters.len() <= super::MAX_PARAMETERS, "{function}");
        for parameter in function.parameters {
            if let Kind::Count(list) = parameter.kind {
                let kind = function.position(list).map(|position| function.parameters[position].kind);
                assert!(matches!(kind, Some(Kind::List(_))), "{function} counts {list}");
            }
        }
        let has_errcode = function.parameters.iter().any(|parameter| parameter.kind == Kind::Errcode);
        assert!(has_errcode || !matches!(function.returns, Returns::Object(_)), "{function}");
    }
}

#[test]
fn constants_are_sorted_for_the_binary_search() {
    assert!(CONSTANTS.is_sorted_by(|a, b| a.0 < b.0));
}
