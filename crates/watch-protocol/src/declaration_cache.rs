//! Keeps what private copies have told of their kernels, so that a later run need not build them again.
//!
//! The command writes it and the library reads it. A file that is missing or damaged only costs a build.

use std::{collections::BTreeMap, ffi::OsString, fs, hash::Hash, path::PathBuf};

use anyhow::Result;
use cl_errata_model::Declarations;
use cl_errata_support::{hash, saving::write_atomically};
use serde::{Deserialize, Serialize};

/// A new entry takes the place of any other with its file's number, so the folder never needs pruning.
const MOST_FILES: u64 = 1 << 14;

/// A hash of all that a compiler is given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key([u64; 2]);

impl Key {
    /// `None` if the compiler may read a file too, which could change.
    pub fn of(
        source: &str,
        options: &str,
        environment: impl IntoIterator<Item = (OsString, OsString)>,
        device: impl Hash,
    ) -> Option<Self> {
        // Drivers take more options from the environment, each under a name of its own.
        let variables = environment.into_iter().map(|(name, value)| (name, value.to_string_lossy().into_owned()));
        let variables: BTreeMap<_, _> = variables.filter(|(_, value)| value.trim_start().starts_with('-')).collect();
        let names_a_file = variables.values().map(String::as_str).chain([options]).any(may_name_a_file);
        (!names_a_file && !may_include(source))
            .then(|| Self([0, 1].map(|half| hash((half, source, options, &variables, &device)))))
    }
}

/// A directive may be spelt with a digraph or a trigraph, be split over lines, or have a comment inside it.
fn may_include(source: &str) -> bool {
    let squeezed = source.replace(|c: char| c.is_whitespace() || c == '\\', "");
    ["#inc", "#imp", "#emb", "#/", "%:", "??", "__has_inc", "__has_emb"].iter().any(|sign| squeezed.contains(sign))
}

fn may_name_a_file(options: &str) -> bool {
    ["-include", "-imacros", "@"].iter().any(|sign| options.contains(sign))
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DeclarationCache {
    pub folder: PathBuf,
    /// The version of the files' format: a checksum of the library, as only the same one may read them.
    pub version: u32,
}

impl DeclarationCache {
    pub fn read(&self, key: Key) -> Option<Declarations> {
        let bytes = fs::read(self.path(key)).ok()?;
        let (checksum, encoded) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(key, encoded)).then(|| postcard::from_bytes(encoded).ok())?
    }

    pub fn write(&self, key: Key, declarations: &Declarations) -> Result<()> {
        let encoded = postcard::to_stdvec(declarations)?;
        write_atomically(&self.path(key), [&self.checksum(key, &encoded)[..], &encoded].concat())
    }

    fn path(&self, Key([_, low]): Key) -> PathBuf {
        self.folder.join(format!("{:04x}", low % MOST_FILES))
    }

    /// It fits only this key, this version and these very bytes.
    fn checksum(&self, Key(key): Key, encoded: &[u8]) -> [u8; 8] {
        hash((self.version, key, encoded)).to_le_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(source: &str, options: &str, variable: &str, device: &str) -> Option<Key> {
        Key::of(source, options, [("NAME".into(), variable.into())], device)
    }

    #[test]
    fn whatever_the_compiler_is_given_changes_the_key() {
        let usual = key("T x;", "-I /usr/include", "/home", "CPU");
        assert!(usual.is_some());
        assert_eq!(key("T x;", "-I /usr/include", "/tmp", "CPU"), usual);
        assert_ne!(key("U x;", "-I /usr/include", "/home", "CPU"), usual);
        assert_ne!(key("T x;", "-DT=long", "/home", "CPU"), usual);
        assert_ne!(key("T x;", "-I /usr/include", " -DT=long", "CPU"), usual);
        assert_ne!(key("T x;", "-I /usr/include", "/home", "GPU"), usual);
    }

    #[test]
    fn a_build_that_may_read_a_file_has_no_key() {
        let spellings =
            ["#include", " # include", "#i\\\r\nnclude", "#/**/include", "%:include", "??=include", "#import"];
        for directive in spellings.into_iter().chain(["#if __has_include("]) {
            assert_eq!(key(&format!("{directive} \"t.h\""), "", "", ""), None, "{directive}");
        }
        for options in ["-include t.h", "-w --include=t.h", "-imacros t.h", "-w @flags"] {
            assert_eq!([key("", options, "", ""), key("", "", options, "")], [None; 2], "{options}");
        }
    }

    #[test]
    fn only_a_whole_file_of_this_key_and_version_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let [cache, later] = [1, 2].map(|version| DeclarationCache { folder: folder.path().join("new"), version });
        let (key, neighbour) = (Key([1, 2]), Key([1, 2 + MOST_FILES]));
        cache.write(key, &[("scale".to_owned(), [].into())].into()).unwrap();
        assert!(cache.read(key).unwrap().keys().eq(["scale"]));
        assert!(cache.read(neighbour).is_none() && later.read(key).is_none());
        let whole = fs::read(cache.path(key)).unwrap();
        for at in 0..whole.len() {
            for damaged in [whole[..at].to_vec(), [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat()] {
                fs::write(cache.path(key), damaged).unwrap();
                assert!(cache.read(key).is_none());
            }
        }
    }
}
