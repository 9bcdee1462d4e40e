//! Looks for a run of words in build options, or of tokens in a program's source.
//!
//! In a pattern, `*` stands for any word, and `?` for any of one character.

use itertools::Itertools;
use memchr::memmem;

pub fn options_have(options: &str, pattern: &str) -> bool {
    let (words, wanted) = (options.split_whitespace().map(str::as_bytes).collect_vec(), pattern.split_whitespace());
    (0..words.len()).any(|at| begins_with(words[at..].iter().copied(), wanted.clone())) && !pattern.trim().is_empty()
}

/// Comments, and code that the preprocessor would drop, count too.
pub fn source_has(source: &[u8], pattern: &str) -> bool {
    let wanted = pattern.split_whitespace().collect_vec();
    let literal = |at: usize| if ["*", "?"].contains(&wanted[at]) { "" } else { wanted[at] };
    // A source may be a megabyte, so it is split only around the pattern's longest word.
    let Some(longest) = (0..wanted.len()).max_by_key(|at| literal(*at).len()) else { return false };
    memmem::find_iter(source, literal(longest)).map(|at| source.split_at(at)).any(|(before, rest)| {
        before.last().zip(rest.first()).is_none_or(|(last, first)| !are_in_one_token(last, first))
            && begins_with(tokens(rest), wanted[longest..].iter().copied())
            && begins_with(tokens(before).rev(), wanted[..longest].iter().rev().copied())
    })
}

fn are_in_one_token(byte: &u8, next: &u8) -> bool {
    [byte, next].iter().all(|byte| byte.is_ascii_alphanumeric() || **byte == b'_' || !byte.is_ascii())
}

fn tokens(source: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    source.chunk_by(are_in_one_token).filter(|token| !token[0].is_ascii_whitespace())
}

fn begins_with<'a>(mut words: impl Iterator<Item = &'a [u8]>, mut pattern: impl Iterator<Item = &'a str>) -> bool {
    let fits =
        |word: &[u8], wanted: &str| word == wanted.as_bytes() || wanted == "*" || wanted == "?" && word.len() == 1;
    pattern.all(|wanted| words.next().is_some_and(|word| fits(word, wanted)))
}

#[test]
fn a_pattern_is_found_only_as_whole_tokens() {
    let source = b"__kernel void f(\r\n  global struct s *p, int n) { n <= 2; }\0";
    for pattern in ["__kernel void", "( global struct * * p ,", "void ? ( global", "n < = 2", "* ? *"] {
        assert!(source_has(source, pattern), "{pattern}");
    }
    for pattern in ["kernel void", "glob", "* __kernel", "? global struct ? ? ? ? ?", "void f ( struct", ""] {
        assert!(!source_has(source, pattern), "{pattern}");
    }
}
