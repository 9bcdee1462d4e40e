//! A program's mistakes of order and memory, and its leaks, each with its place.

mod words;

use std::{cmp::Reverse, collections::BTreeMap};

use cl_errata_model::{Mistake, Problem};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use self::words::Words;
use super::{
    log::Level,
    place::Place,
    report::{field, level, times},
};
use crate::{
    spec::{Effect, Function, Handle, Kind, Returns, Type},
    support::text::{counted, printable},
};

/// What `--ignore` takes.
pub const KINDS: [&str; 6] = ["unordered", "host-memory", "freed-in-use", "mapped", "uninitialised", LEAK];
pub const LEAK: &str = "leak";
/// The JSON has them all.
const LEAKS_SHOWN: usize = 10;

/// One mistake, at one place or pair of places.
pub struct MemoryError {
    pub kind: &'static str,
    pub level: Level,
    pub place: Place,
    pub count: u64,
    problem: Problem,
    function: Function,
    other_place: Option<Place>,
    /// Of the first time.
    words: Words,
}

#[derive(Serialize)]
pub struct Leak {
    #[serde(rename = "type")]
    type_name: &'static str,
    count: u64,
    place: Place,
    call: &'static str,
}

#[derive(Default)]
pub struct MemoryLog {
    pub errors: Vec<MemoryError>,
    leaks: IndexMap<(Function, Place), u64>,
}

impl MemoryError {
    pub fn new(mistake: &Mistake, mut place_of: impl FnMut(usize) -> Place) -> Self {
        let kind = match mistake.problem {
            Problem::Unordered { .. } => "unordered",
            Problem::HostChanged | Problem::HostFreed | Problem::NeverAwaited => "host-memory",
            Problem::FreedInUse => "freed-in-use",
            Problem::Mapped { .. } => "mapped",
            Problem::Unwritten { .. } => "uninitialised",
        };
        Self {
            kind,
            level: if mistake.is_certain { Level::Error } else { Level::Warning },
            place: place_of(mistake.party.place),
            count: 0,
            problem: mistake.problem,
            function: mistake.party.function,
            other_place: mistake.other.as_ref().map(|other| place_of(other.place)),
            words: Words::of(mistake, place_of),
        }
    }

    fn headline(&self) -> String {
        format!("{}: {}", level(self.level), printable(&self.words.says))
    }

    /// One line, for while the program runs.
    pub fn news(&self) -> String {
        format!("{} [{} at {}]", self.headline(), self.kind, printable(&self.place.to_string()))
    }

    fn text(&self) -> String {
        let Words { earlier, memory, doubt, cure, .. } = &self.words;
        let at = format!("{}{}", self.place, times(self.count));
        let fields = [
            Some(("at", &*at)),
            earlier.as_ref().map(|(name, text)| (*name, &**text)),
            Some(("memory", memory)),
            doubt.map(|doubt| ("harmless if", doubt)),
            Some(("to fix", cure)),
            Some(("kind", self.kind)),
        ];
        [self.headline()].into_iter().chain(fields.iter().flatten().map(|(name, text)| field(name, text))).join("\n")
    }

    pub fn json(&self) -> Value {
        json!({
            "kind": self.kind,
            "level": if self.level == Level::Error { "error" } else { "warning" },
            "place": self.place,
            "call": self.function.name,
            "count": self.count,
            "says": self.words.says,
            "memory": self.words.memory,
            "other_place": self.other_place,
            "fix": self.words.cure,
        })
    }
}

impl MemoryLog {
    /// Gives its index. Several paths of calls may lead to one line.
    pub fn add(&mut self, error: MemoryError) -> usize {
        let key = |it: &MemoryError| (it.problem, it.level, it.place.clone(), it.other_place.clone());
        self.errors.iter().position(|earlier| key(earlier) == key(&error)).unwrap_or_else(|| {
            self.errors.push(error);
            self.errors.len() - 1
        })
    }

    pub fn add_leak(&mut self, function: Function, place: Place, count: u64) {
        *self.leaks.entry((function, place)).or_default() += count;
    }

    pub fn count(&self, level: Level) -> usize {
        self.errors.iter().filter(|error| error.level == level).count()
    }

    /// The errors first.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.errors.iter().sorted_by_key(|error| error.level).map(MemoryError::text)
    }

    /// The largest first.
    pub fn leaks(&self) -> Vec<Leak> {
        let leak = |((function, place), count): (&(Function, Place), &u64)| Leak {
            type_name: made_by(*function).map_or("allocation", |kind| Type::Handle(kind).name()),
            count: *count,
            place: place.clone(),
            call: function.name,
        };
        self.leaks.iter().map(leak).sorted_by_key(|leak| Reverse(leak.count)).collect()
    }

    pub fn leaks_by_type(&self) -> BTreeMap<&'static str, u64> {
        self.leaks().iter().map(|leak| (leak.type_name, leak.count)).into_grouping_map().sum().into_iter().collect()
    }

    pub fn leaks_text(&self, shown_as: Level) -> Option<String> {
        let leaks = Some(self.leaks()).filter(|leaks| !leaks.is_empty())?;
        let totals = self.leaks_by_type().iter().map(|(type_name, count)| format!("{count} {type_name}")).join(", ");
        let line = |Leak { type_name, count, place, call }: &Leak| {
            printable(&format!("  {count} {type_name} from {call} at {place}"))
        };
        let rest = leaks.len().checked_sub(LEAKS_SHOWN).filter(|rest| *rest > 0);
        let rest = rest.map(|rest| format!("  and from {}, which --json lists", counted(rest, "more place")));
        let headline = format!("{}: never released: {totals}", level(shown_as));
        Some([headline].into_iter().chain(leaks.iter().take(LEAKS_SHOWN).map(line)).chain(rest).join("\n"))
    }
}

/// `None` for SVM or USM.
fn made_by(function: Function) -> Option<Handle> {
    match function.returns {
        Returns::Object(kind) => Some(kind),
        _ if function.does(Effect::Allocates) => None,
        _ => function.parameters.iter().find_map(|parameter| match parameter.kind {
            Kind::Out(Type::Handle(kind)) => Some(kind),
            _ => None,
        }),
    }
}
