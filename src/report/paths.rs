//! Where each page lies in the report. Whatever a name holds, its path is safe as a file's name and in a link.

use crate::{device::slug, spec::Code};

const LOADERS: &str = "icd-loaders";
/// The folders that hold nothing but pages and assets, and so are searched for those of an earlier report.
pub const FOLDERS: [&str; 9] =
    ["assets", "cases", "codes", "devices", "errata", "findings", "functions", "releases", "vendors"];

pub fn case(id: &str) -> String {
    let (stem, name) = id.split_once('/').unwrap_or(("", id));
    format!("cases/{}/{}.html", file_name(stem), file_name(name))
}

pub fn device(id: &str) -> String {
    format!("devices/{}.html", file_name(id))
}

/// `None` stands for the loaders.
pub fn vendor(implementation: Option<&str>) -> String {
    format!("vendors/{}.html", implementation.map_or(LOADERS.to_owned(), file_name))
}

pub fn vendor_markdown(implementation: Option<&str>) -> String {
    format!("{}.md", implementation.map_or(LOADERS.to_owned(), file_name))
}

pub fn erratum(id: &str) -> String {
    format!("errata/{}.html", file_name(id))
}

pub fn finding(device: &str, name: &str) -> String {
    format!("findings/{}/{}.html", file_name(device), file_name(&name.to_lowercase()))
}

pub fn release(before: &str, after: &str) -> String {
    format!("releases/{}/{}.html", file_name(before), file_name(after))
}

pub fn function(name: &str) -> String {
    format!("functions/{}.html", file_name(&name.to_lowercase()))
}

/// The name under which a case's reproducer is saved.
pub fn reproducer(case: &str) -> String {
    format!("{}.c", file_name(&case.replace('/', "-").to_lowercase()))
}

pub fn code(code: Code) -> String {
    format!("codes/{}{}.html", if code.0 < 0 { "minus-" } else { "" }, code.0.unsigned_abs())
}

/// A plain name stands for itself. Any other is reduced, and a hash keeps it apart from those that reduce alike, even
/// on a file system that ignores letter case.
pub fn file_name(name: &str) -> String {
    const LONGEST: usize = 120;
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_.".contains(c))
        && name.len() <= LONGEST
        && !name.ends_with('.')
        && !["readme", LOADERS].contains(&name);
    if is_plain { name.to_owned() } else { format!("{}-{:08x}", slug(name), crc32fast::hash(name.as_bytes())) }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn hostile_names_stay_apart_and_in_their_folder() {
        let long = "x".repeat(300);
        let names = ["<script>", "script", "a|b", "a/b", "A-b", "a-b", "../x", "..", ".", "", "*/", "readme", &long];
        let files = names.map(file_name);
        assert!(files.iter().map(|file| file.to_lowercase()).all_unique(), "{files:?}");
        for file in files {
            assert!(file.len() < 130 && !file.starts_with('.'), "{file}");
            assert!(file.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)), "{file}");
        }
    }
}
