//! All that the model reads: the caller's memory, and the driver's answers.

use std::ffi::CStr;

use cl_errata_spec::Code;

use crate::declarations::Declarations;

/// No answer that the model asks for is longer, a program's source included.
const LONGEST_ANSWER: usize = 1 << 26;
/// For drivers that write a little more than they announce.
const SLACK: usize = 64;
const LONGEST_TEXT: usize = 1 << 16;

/// The model may read any address. It asks the driver only about live objects, or repeats the caller's own question.
pub trait World {
    /// Fills `to` from the caller's memory, and gives whether it could.
    fn copy(&self, address: usize, to: &mut [u8]) -> bool;

    /// Three pieces of one length, one after the other.
    fn sample(&self, addresses: [usize; 3], to: &mut [u8]) -> bool {
        to.chunks_mut(to.len() / 3).zip(addresses).all(|(to, address)| self.copy(address, to))
    }

    /// If this has grown since an earlier answer, the caller has freed the memory that starts here since then.
    fn times_freed(&self, _address: usize) -> usize {
        0
    }

    /// Of a handle that the model has never seen.
    fn cannot_be_an_object(&self, handle: usize) -> bool;

    /// Calls a core function whose parameters after `question` are the room for an answer, the answer (NULL if it is
    /// empty) and its length. Gives that length, or `None` if there is no such function to call.
    fn ask(&self, function: &str, question: &[usize], room: usize, answer: &mut [u8]) -> Option<Result<usize, Code>>;

    /// What a copy of a program tells, which the caller never sees. It may decline, as it does if the original's
    /// kernels describe their arguments.
    fn build_privately(&self, program: usize, device: usize, source: &str, options: &str) -> Option<Declarations>;
}

impl dyn World + '_ {
    /// An unsigned number of up to eight bytes.
    #[inline]
    pub fn read(&self, address: usize, bytes: usize) -> Option<usize> {
        let mut value = [0; 8];
        self.copy(address, value.get_mut(..bytes)?).then(|| usize::from_le_bytes(value))
    }

    pub(crate) fn word(&self, list: usize, index: usize) -> Option<usize> {
        self.read(list.checked_add(index.checked_mul(8)?).filter(|_| list != 0)?, 8)
    }

    /// As many of them as can be read.
    pub fn words(&self, list: usize, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map_while(move |index| self.word(list, index))
    }

    pub fn c_string(&self, address: usize) -> Option<String> {
        let mut bytes = Vec::new();
        while bytes.len() < LONGEST_TEXT {
            // A piece never crosses into the next page.
            let (at, mut piece) = (address.checked_add(bytes.len())?, [0; 256]);
            let piece = &mut piece[at % 256..];
            self.copy(at, piece).then_some(())?;
            bytes.extend(piece.iter().take_while(|byte| **byte != 0));
            if piece.contains(&0) {
                return String::from_utf8(bytes).ok();
            }
        }
        None
    }

    /// The whole answer of a function that counts its room in units of so many bytes.
    fn list(&self, function: &str, question: &[usize], unit: usize) -> Option<Vec<u8>> {
        let count = self.ask(function, question, 0, &mut [])?.ok().filter(|count| *count <= LONGEST_ANSWER / unit)?;
        let mut answer = vec![0; count * unit + SLACK];
        if count > 0 {
            self.ask(function, question, count, &mut answer)?.ok()?;
        }
        answer.truncate(count * unit);
        Some(answer)
    }

    /// For a function that counts its room in handles, or in image formats.
    pub fn listed(&self, function: &str, question: &[usize]) -> Option<Vec<usize>> {
        Some(elements(&self.list(function, question, 8)?).collect())
    }

    pub fn bytes(&self, query: &str, question: &[usize]) -> Option<Vec<u8>> {
        self.list(query, question, 1)
    }

    pub fn number(&self, query: &str, question: &[usize]) -> Option<usize> {
        element(&self.bytes(query, question)?, 0)
    }

    pub fn text(&self, query: &str, question: &[usize]) -> Option<String> {
        Some(text(&self.bytes(query, question)?))
    }
}

/// A word of an answer. One that is shorter than a word is padded with zeros.
pub fn element(answer: &[u8], index: usize) -> Option<usize> {
    let (words, rest) = answer.as_chunks();
    let padded = || rest.iter().rev().fold(0, |value, byte| value << 8 | usize::from(*byte));
    let is_last = index == words.len() && (index == 0 || !rest.is_empty());
    words.get(index).map(|word| usize::from_le_bytes(*word)).or_else(|| is_last.then(padded))
}

pub fn elements(answer: &[u8]) -> impl Iterator<Item = usize> {
    answer.as_chunks().0.iter().map(|word| usize::from_le_bytes(*word))
}

pub fn text(answer: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(answer).map_or(answer, CStr::to_bytes)).into_owned()
}
