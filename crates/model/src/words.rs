//! Looks for a run of words in build options, or of tokens in a program's source.

use itertools::Itertools;

pub fn options_have(options: &str, pattern: &str) -> bool {
    has_run(&options.split_whitespace().collect_vec(), pattern)
}

/// Comments, and code that the preprocessor would drop, count too.
pub fn source_has(source: &str, pattern: &str) -> bool {
    // Spares most sources being split.
    if !pattern.split_whitespace().all(|word| ["*", "?"].contains(&word) || source.contains(word)) {
        return false;
    }
    let mut rest = source;
    let tokens = std::iter::from_fn(|| {
        rest = rest.trim_start();
        let name = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let token;
        (token, rest) = rest.split_at(name.max(rest.chars().next()?.len_utf8()));
        Some(token)
    });
    has_run(&tokens.collect_vec(), pattern)
}

/// In the pattern, `*` stands for any word, and `?` for any of one character.
fn has_run(words: &[&str], pattern: &str) -> bool {
    let wanted = pattern.split_whitespace().collect_vec();
    let fits = |(word, wanted): (&&str, &&str)| word == wanted || *wanted == "*" || *wanted == "?" && word.len() == 1;
    !wanted.is_empty() && words.windows(wanted.len()).any(|run| run.iter().zip(&wanted).all(fits))
}
