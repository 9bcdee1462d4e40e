//! Small helpers for messages.

/// The candidate that `wrong` was most likely meant to be.
pub fn nearest<S: AsRef<str>>(wrong: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    const LONGEST_WORTH_COMPARING: usize = 200;
    if wrong.len() > LONGEST_WORTH_COMPARING {
        return None;
    }
    let wrong = wrong.to_lowercase();
    let score = |candidate: &S| {
        let candidate = candidate.as_ref().to_lowercase();
        let holds_it = wrong.len() >= 3 && candidate.contains(&wrong);
        strsim::normalized_damerau_levenshtein(&wrong, &candidate) + if holds_it { 0.3 } else { 0.0 }
    };
    let scored = candidates.into_iter().map(|candidate| (score(&candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.45).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}

/// "; did you mean `x`?", or nothing.
pub fn did_you_mean<S: AsRef<str>>(wrong: &str, candidates: impl IntoIterator<Item = S>) -> String {
    nearest(wrong, candidates).map(|near| format!("; did you mean `{}`?", near.as_ref())).unwrap_or_default()
}

/// "1 case", "2 cases".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Text from a driver or a file, made unable to steer a terminal or to spoil an XML file.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if is_unprintable(c) { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// The same, keeping line ends.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(|line| printable(&line.replace('\t', "    "))).collect::<Vec<_>>().join("\n")
}

fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FFFE}' | '\u{FFFF}')
}

/// A JSON string that is safe to print.
pub fn quoted(text: &str) -> String {
    escape_controls(&serde_json::Value::from(text).to_string())
}

/// Compact JSON, with an escape for each unprintable character that JSON itself would allow.
pub fn escape_controls(json: &str) -> String {
    let escape = |c: char| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    if json.contains(is_unprintable) { json.chars().map(escape).collect() } else { json.to_owned() }
}

/// One word of a command that we suggest.
pub fn shell_word(text: &str) -> String {
    let marks = if cfg!(windows) { r"-_./\:" } else { "-_./" };
    match !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c)) {
        true => text.to_owned(),
        // cmd knows only double quotes. With these marks inside, only PowerShell's single ones keep the text as it is.
        false if cfg!(windows) && !text.contains(['"', '$', '`', '%']) => format!("\"{text}\""),
        false if cfg!(windows) => format!("'{}'", text.replace('\'', "''")),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// Breaks a paragraph into indented lines that fit a terminal.
pub fn wrapped(text: &str, indent: usize) -> String {
    let indent = " ".repeat(indent);
    let options = textwrap::Options::new(110).initial_indent(&indent).subsequent_indent(&indent);
    let whole_words = options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false);
    if text.is_empty() { String::new() } else { textwrap::fill(text, whole_words) }
}

/// Text that Markdown shows as it is, in a table's cell too.
pub fn markdown_text(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '[' | ']' | '|' | '#' | '~' | '$' | '_' | '!' | '@' => format!("\\{c}"),
        c if c.is_control() => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}
