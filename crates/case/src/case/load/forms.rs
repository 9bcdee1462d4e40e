//! The keys of each kind of table. They decide what is an unknown key, and make the JSON Schema.

use super::{diagnostics::Diagnostics, node::Node};

pub struct Form {
    pub name: &'static str,
    pub required: &'static [&'static str],
    pub keys: &'static [Key],
}

pub struct Key {
    pub name: &'static str,
    pub holds: Holds,
    pub doc: &'static str,
}

pub enum Holds {
    Anything,
    Text,
    Texts,
    Function,
    Arguments,
    Expectation,
    Tags,
    Steps,
    ListOf(&'static Form),
    MapOf(&'static Form),
}

impl Form {
    /// Reports unknown and missing keys. False if the node cannot be used at all.
    pub fn admits(&self, node: &Node, diagnostics: &Diagnostics) -> bool {
        let Some(entries) = node.as_table(diagnostics) else { return false };
        for entry in entries.iter().filter(|entry| !self.keys.iter().any(|key| key.name == &*entry.key)) {
            let what = format!("{} key", self.name);
            diagnostics.unknown(entry.key_span, &what, &entry.key, self.keys.iter().map(|key| key.name));
        }
        for missing in self.required.iter().filter(|key| node.get(key).is_none()) {
            diagnostics.error(node.span, format!("this {} has no `{missing}`", self.name));
        }
        true
    }
}

const fn key(name: &'static str, holds: Holds, doc: &'static str) -> Key {
    Key { name, holds, doc }
}

const NAME: Key = key("name", Holds::Text, "The case's id, after the file's stem");
const ABOUT: Key = key("about", Holds::Text, "One line that says what it is");
const SITUATION: Key =
    key("situation", Holds::Text, "A key that cases share if they make one mistake, or one valid use");
const NOTE: Key = key("note", Holds::Text, "Background for the report");
const LINKS: Key = key("links", Holds::Texts, "Addresses of upstream discussions");
const REQUIRES: Key = key("requires", Holds::Texts, "Conditions that the device must meet");
const TAGS: Key = key("tags", Holds::Tags, "How the case is run and reported");
const SWEEP: Key = key("sweep", Holds::Anything, "Rows of parameters, a named sweep, or a list of either");
const CALL: Key = key("call", Holds::Function, "The OpenCL function");
const ARGS: Key = key("args", Holds::Arguments, "A valid call, by parameter name");
const MISUSE: Key = key("misuse", Holds::Arguments, "The arguments that the misuse pass replaces");
const EXPECT: Key = key("expect", Holds::Expectation, "What the specification allows");
const COVERS: Key = key("covers", Holds::Anything, "The rules under test, each by its name, number or id");
const LET: Key = key("let", Holds::Text, "A name for the result");
const CHECK: Key = key("check", Holds::Texts, "Effects that the specification requires");
const AS: Key = key("as", Holds::Text, "A label in the snapshot");
const SHOWS: Key = key("shows", Holds::Text, "What the step shows after a fault, such as `same-queue`");
const WHEN: Key = key("when", Holds::Anything, "Run the step only if this holds");
const ONLY: Key = key("only", Holds::Text, "`control` or `misuse`");
const UNTIL: Key = key("until", Holds::Text, "Repeat the call until this holds");
const VALUE: Key = key("value", Holds::Anything, "The value to name");
const REQUIRE: Key = key("require", Holds::Anything, "Skip the case unless this holds");
const BECAUSE: Key = key("because", Holds::Text, "The reason for the skip");
const RECORD: Key = key("record", Holds::Text, "A value to record without judging it");
const WRITE: Key = key("write", Holds::Text, "The memory to change");
const FROM: Key = key("from", Holds::Text, "The memory to copy");
const BYTES: Key = key("bytes", Holds::Anything, "How many bytes to copy, if not all that `from` makes");
const PAUSE: Key = key("pause", Holds::Anything, "Milliseconds to sleep");
const FOR: Key = key("for", Holds::Text, "A name for the number of the round or the thread, from 0");
const COUNT: Key = key("count", Holds::Anything, "Repeat `steps` this many times");
const THREADS: Key = key("threads", Holds::Anything, "Run `steps` on this many threads at once");
const IN_CALLBACK: Key = key("in_callback", Holds::Text, "Run `steps` inside the first call of this callback");
const USE: Key = key("use", Holds::Text, "The sequence or family to insert");
const WITH: Key = key("with", Holds::Anything, "Its parameters");
const PARAMS: Key = key("params", Holds::Texts, "Parameters that a user must give");
const DEFAULTS: Key = key("defaults", Holds::Anything, "The other parameters");
const STEPS: Key = key("steps", Holds::Steps, "The steps, in order");
const BEFORE: Key = key("before", Holds::Steps, "Steps before the call");
const AFTER: Key = key("after", Holds::Steps, "Steps after the call");
const NEW_PROCESS: Key = key("new_process", Holds::Steps, "Steps to run afterwards in a fresh process");

pub static FILE: Form = Form {
    name: "file",
    required: &[],
    keys: &[
        key("format", Holds::Anything, "The version of the case format: 1"),
        key("case", Holds::ListOf(&CASE), "Cases that list their steps"),
        key("group", Holds::ListOf(&GROUP), "Valid calls, each with ways to spoil it"),
        key("fixture", Holds::MapOf(&FIXTURE), "Objects that are made where a case mentions them"),
        key("sequence", Holds::MapOf(&SEQUENCE), "Steps with parameters"),
        key("family", Holds::MapOf(&FAMILY), "Group cases that apply to many functions"),
        key("sweep", Holds::Anything, "Named sweeps"),
        key("capability", Holds::Anything, "Named conditions"),
    ],
};

pub static CASE: Form = Form {
    name: "case",
    required: &["name", "about", "step"],
    keys: &[NAME, ABOUT, Key { name: "step", ..STEPS }, REQUIRES, TAGS, SWEEP, SITUATION, NOTE, LINKS, NEW_PROCESS],
};

pub static GROUP: Form = Form {
    name: "group",
    required: &["call"],
    keys: &[
        key("name", Holds::Text, "A prefix for the names of its cases"),
        key("families", Holds::Anything, "Families to apply: names, or tables with `use`"),
        key("case", Holds::ListOf(&GROUP_CASE), "Ways to spoil the call"),
        CALL,
        ARGS,
        LET,
        BEFORE,
        AFTER,
        REQUIRES,
        TAGS,
        SWEEP,
        LINKS,
        NEW_PROCESS,
    ],
};

#[rustfmt::skip]
pub static GROUP_CASE: Form = Form {
    name: "group case",
    required: &["name", "about"],
    keys: &[
        NAME, ABOUT, ARGS, MISUSE, EXPECT, COVERS, LET, CHECK, AS, BEFORE, AFTER, REQUIRES, TAGS, SWEEP, NOTE, LINKS,
        NEW_PROCESS, SITUATION,
    ],
};

pub static FIXTURE: Form = Form {
    name: "fixture",
    required: &["steps"],
    keys: &[ABOUT, REQUIRES, STEPS, key("shared", Holds::Anything, "Whether later cases may use the same object")],
};

pub static SEQUENCE: Form = Form { name: "sequence", required: &["steps"], keys: &[ABOUT, PARAMS, DEFAULTS, STEPS] };

pub static FAMILY: Form = Form {
    name: "family",
    required: &["case"],
    keys: &[ABOUT, PARAMS, DEFAULTS, key("case", Holds::ListOf(&GROUP_CASE), "The family's cases")],
};

pub static FAMILY_USE: Form =
    Form { name: "family", required: &["use"], keys: &[USE, WITH, key("except", Holds::Texts, "Cases to leave out")] };

/// Every key of every kind of step.
#[rustfmt::skip]
pub static STEP: Form = Form {
    name: "step",
    required: &[],
    keys: &[
        CALL, ARGS, MISUSE, EXPECT, COVERS, LET, CHECK, UNTIL, AS, WHEN, ONLY, VALUE, REQUIRE, BECAUSE, RECORD, USE, WITH,
        WRITE, FROM, BYTES, PAUSE, FOR, COUNT, THREADS, IN_CALLBACK, STEPS, SHOWS,
    ],
};

pub static CALL_STEP: Form = Form {
    name: "step",
    required: &["call"],
    keys: &[CALL, ARGS, MISUSE, EXPECT, COVERS, LET, CHECK, UNTIL, AS, SHOWS, WHEN, ONLY],
};
pub static LET_STEP: Form = Form { name: "`value` step", required: &["let"], keys: &[LET, VALUE, WHEN, ONLY] };
pub static REQUIRE_STEP: Form =
    Form { name: "`require` step", required: &["because"], keys: &[REQUIRE, BECAUSE, WHEN, ONLY] };
pub static CHECK_STEP: Form = Form { name: "`check` step", required: &[], keys: &[CHECK, AS, WHEN, ONLY] };
pub static RECORD_STEP: Form =
    Form { name: "`record` step", required: &["as"], keys: &[RECORD, AS, SHOWS, WHEN, ONLY] };
pub static WRITE_STEP: Form =
    Form { name: "`write` step", required: &["from"], keys: &[WRITE, FROM, BYTES, WHEN, ONLY] };
pub static PAUSE_STEP: Form = Form { name: "`pause` step", required: &[], keys: &[PAUSE, WHEN, ONLY] };
pub static LOOP_STEP: Form = Form { name: "loop", required: &["steps"], keys: &[FOR, COUNT, STEPS, WHEN, ONLY] };
pub static THREADS_STEP: Form =
    Form { name: "`threads` step", required: &["steps"], keys: &[FOR, THREADS, STEPS, WHEN, ONLY] };
pub static CALLBACK_STEP: Form = Form { name: "`in_callback` step", required: &["steps"], keys: &[IN_CALLBACK, STEPS] };
pub static USE_STEP: Form = Form { name: "`use` step", required: &[], keys: &[USE, WITH] };
