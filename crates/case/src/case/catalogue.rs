//! Every case, by file, with the rules that they cover.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{BinaryOp, Case, Expr, Tag};
use crate::spec::{errata::Erratum, rules::Ledger};

pub struct Catalogue {
    pub files: Vec<CaseFile>,
    pub ledger: Ledger,
    pub errata: Vec<Erratum>,
    /// False if only some of the folder's files were asked for.
    pub is_whole: bool,
}

pub struct CaseFile {
    pub stem: String,
    pub cases: Vec<Case>,
}

/// What a case is chosen by.
#[derive(Serialize, Deserialize)]
pub struct Listing<'a> {
    pub id: &'a str,
    /// Those that it observes.
    pub functions: Vec<&'a str>,
    pub is_fault: bool,
}

impl<'a> Listing<'a> {
    pub fn of(case: &'a Case) -> Self {
        let functions = case.observed_calls().map(|call| call.function.name).collect();
        Self { id: &case.id, functions, is_fault: case.has(Tag::Fault) }
    }
}

impl Catalogue {
    pub fn file(&self, stem: &str) -> Option<&CaseFile> {
        self.files.iter().find(|file| file.stem == stem)
    }

    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.files.iter().flat_map(|file| &file.cases)
    }

    /// The extensions that some case needs: it calls one of their functions, or requires them.
    pub fn extensions_touched(&self) -> BTreeSet<&str> {
        let scripts = || self.cases().flat_map(|case| [&case.script].into_iter().chain(&case.new_process));
        let calls = scripts().flat_map(|script| script.calls()).filter(|call| !call.despite_missing_extension);
        let required = scripts().flat_map(|script| &script.requires).flat_map(|it| extensions_wanted(&it.condition));
        calls.filter_map(|call| call.function.extension()).chain(required).collect()
    }
}

/// Those whose presence helps to meet the condition.
fn extensions_wanted(condition: &Expr) -> Vec<&str> {
    use BinaryOp::*;
    match condition {
        Expr::Extension(name) => vec![name],
        Expr::Binary(And | Or, left, right) => {
            [left, right].into_iter().flat_map(|side| extensions_wanted(side)).collect()
        }
        Expr::Binary(Greater | GreaterOrEqual, left, _) => extensions_wanted(left),
        _ => Vec::new(),
    }
}
