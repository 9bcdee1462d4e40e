//! What a failed check got, and what it required.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

const VARIES: &str = "(varies)";
const GOT: &str = "got ";
const REQUIRED: &str = ", required ";
const BYTES_WRONG: &str = " bytes wrong, first ";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Mismatch {
    pub got: String,
    pub required: String,
    /// False for what may differ in the next run or on the next machine, such as a time or one of the host's limits.
    pub is_compared: bool,
}

impl Mismatch {
    pub fn new(got: &str, required: &str) -> Self {
        // Only a quoted text can hold the separator, and there this escape reads back as a space.
        let got = got.replace(REQUIRED, r",\u0020required ");
        Self { got, required: required.to_owned(), is_compared: true }
    }

    /// `None` if they are the same.
    pub fn of_bytes(got: &[u8], required: &[u8]) -> Option<Self> {
        let mut wrong = got.iter().zip(required).enumerate().filter(|(_, (got, required))| got != required);
        let (offset, (first, due)) = wrong.next()?;
        let got = format!("{} of {}{BYTES_WRONG}{first:#04x} at offset {offset}", 1 + wrong.count(), got.len());
        Some(Self::new(&got, &format!("{due:#04x}")))
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let read = text.strip_prefix(GOT)?.split_once(REQUIRED).map(|(got, required)| Self::new(got, required))?;
        Some(Self { is_compared: !read.varies(), ..read })
    }

    pub fn wrong_bytes(&self) -> Option<usize> {
        self.got.rsplit_once(BYTES_WRONG)?.0.rsplit_once(" of ")?.0.rsplit('(').next()?.parse().ok()
    }

    pub fn varies(&self) -> bool {
        self.got.contains(VARIES) || self.required.contains(VARIES)
    }

    /// The required value follows from the case, whose wording may change.
    pub fn contradicts(&self, other: &Self) -> bool {
        self.is_compared && other.is_compared && self.got != other.got
    }

    /// A refresh also replaces what is not compared, unless only a number differs, which may be a time or a limit.
    pub fn replaces(&self, recorded: &Self, refresh: bool) -> bool {
        let words = |it: &Self| it.to_string().split(' ').filter(|word| !word.starts_with(char::is_numeric)).join(" ");
        let tells_more = words(self) != words(recorded) || self.is_compared && !recorded.is_compared;
        self.contradicts(recorded) || refresh && !self.varies() && !recorded.varies() && tells_more
    }

    /// Keeps only what another run of the same check gave too, so that no address, time or garbage is stored.
    pub fn keep_common(&mut self, other: &Self) {
        for (own, other) in [(&mut self.got, &other.got), (&mut self.required, &other.required)] {
            let [words, others] = [&*own, other].map(|text| text.split(' ').collect_vec());
            let common = |(word, other)| if word == other { word } else { VARIES };
            *own = match words.len() == others.len() {
                true => words.into_iter().zip(others).map(common).join(" "),
                false => VARIES.to_owned(),
            };
        }
        self.is_compared &= other.is_compared && !self.varies();
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{GOT}{}{REQUIRED}{}", self.got, self.required)
    }
}
