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
    pub got: Value,
    pub required: Value,
    /// For a comparison of memory, unless the count varies.
    pub wrong_bytes: Option<usize>,
    /// False for what may differ in the next run or on the next machine, such as a time or one of the host's limits.
    pub is_compared: bool,
}

/// One side of a mismatch, such as `at least 52`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Value(Vec<Word>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Word {
    /// Runs disagree on it.
    Varies,
    Number(String),
    Text(String),
}

impl Mismatch {
    /// Text is read here and nowhere else, so a fresh mismatch and a stored one mean the same.
    pub fn new(got: &str, required: &str) -> Self {
        let count = || got.rsplit_once(BYTES_WRONG)?.0.rsplit_once(" of ")?.0.rsplit('(').next()?.parse().ok();
        Self {
            // Only a quoted text can hold the separator, and there this escape reads back as a space.
            got: Value::read(&got.replace(REQUIRED, r",\u0020required ")),
            required: Value::read(required),
            wrong_bytes: count(),
            is_compared: true,
        }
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

    pub fn varies(&self) -> bool {
        self.got.0.contains(&Word::Varies) || self.required.0.contains(&Word::Varies)
    }

    /// The required value follows from the case, whose wording may change.
    pub fn contradicts(&self, other: &Self) -> bool {
        self.is_compared && other.is_compared && self.got != other.got
    }

    /// A refresh also replaces what is not compared, unless only a number differs, which may be a time or a limit.
    pub fn replaces(&self, recorded: &Self, refresh: bool) -> bool {
        let is_alike = self.got.is_like(&recorded.got) && self.required.is_like(&recorded.required);
        let tells_more = !is_alike || self.is_compared && !recorded.is_compared;
        self.contradicts(recorded) || refresh && !self.varies() && !recorded.varies() && tells_more
    }

    /// Keeps only what another run of the same check gave too, so that no address, time or garbage is stored.
    pub fn keep_common(&mut self, other: &Self) {
        self.got.keep_common(&other.got);
        self.required.keep_common(&other.required);
        self.wrong_bytes.take_if(|count| Some(*count) != other.wrong_bytes || self.got.0 == [Word::Varies]);
        self.is_compared &= other.is_compared && !self.varies();
    }
}

impl Value {
    fn read(text: &str) -> Self {
        let word = |word: &str| match word {
            VARIES => Word::Varies,
            _ if word.starts_with(char::is_numeric) => Word::Number(word.to_owned()),
            _ => Word::Text(word.to_owned()),
        };
        Self(text.split(' ').map(word).collect())
    }

    /// Whether they differ in numbers at most.
    fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.0.iter().filter(|word| !matches!(word, Word::Number(_))));
        own.eq(others)
    }

    fn keep_common(&mut self, other: &Self) {
        if self.0.len() != other.0.len() {
            self.0 = vec![Word::Varies];
        }
        self.0.iter_mut().zip(&other.0).filter(|(own, other)| own != other).for_each(|(own, _)| *own = Word::Varies);
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.0.iter().map(|word| match word {
            Word::Varies => VARIES,
            Word::Number(text) | Word::Text(text) => text,
        });
        write!(f, "{}", words.format(" "))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{GOT}{}{REQUIRED}{}", self.got, self.required)
    }
}

#[cfg(test)]
mod tests {
    use super::Mismatch;

    #[test]
    fn what_runs_have_in_common_reads_back_the_same() {
        let of = |got: &[u8]| Mismatch::of_bytes(got, &[1, 2, 3]).unwrap();
        for (other, wrong_bytes, text) in [
            (of(&[1, 9, 3]), Some(1), "got 1 of 3 bytes wrong, first 0x09 at offset 1, required 0x02"),
            (of(&[1, 8, 3]), Some(1), "got 1 of 3 bytes wrong, first (varies) at offset 1, required 0x02"),
            (of(&[1, 9, 9]), None, "got (varies) of 3 bytes wrong, first 0x09 at offset 1, required 0x02"),
            (Mismatch::new("NULL", "0x02"), None, "got (varies), required 0x02"),
        ] {
            let mut common = of(&[1, 9, 3]);
            common.keep_common(&other);
            assert_eq!((common.wrong_bytes, &*common.to_string()), (wrong_bytes, text));
            assert_eq!(Mismatch::parse(text), Some(common));
        }
    }
}
