//! Takes out of a driver's text what may name a person or their machine.

use std::sync::LazyLock;

use regex_lite::Regex;

struct Patterns {
    /// No path runs past one of these, though it may hold spaces.
    field: Regex,
    /// A source file and its line, after the words that lead to it. Any of its folders may be a user's name.
    source: Regex,
    /// Any other path, which is known by how it begins.
    path: Regex,
    /// The same everywhere, and it shows that a panic was not in the driver's own code.
    rust_library: Regex,
    address: Regex,
    /// A path may end there, and would keep its last name.
    home: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let pattern = |text| Regex::new(text).expect("the pattern is valid");
    Patterns {
        field: pattern(r"(?s).*?(?:: |', |\n|$)"),
        source: pattern(
            r#"^([^/\\]*?\b(?:at|in|file) ['"]?|)(.*[/\\])[^/\\]+(?:\.(?:[ch](?:c|pp|xx)?|rs|cl|inl)\b|:\d|\.\w+\(\d)"#,
        ),
        path: pattern(r#"(^|[\s(\[='"`]|-I)((?:[A-Za-z]:|~\w*|\.\.?)?[/\\][\w.].*[/\\])"#),
        rust_library: pattern(r"/?library/(?:core|std|alloc)/src/.*"),
        home: pattern(r"([/\\](?:home|Users)[/\\])[\w.-]+"),
        address: pattern(r"[\w.+-]+@[\w.-]+"),
    }
});

/// A path keeps only its file's name, and an address such as `builder@host` goes.
pub fn without_private_parts(text: &str) -> String {
    if !text.contains(['/', '\\', '@']) {
        return text.to_owned();
    }
    let Patterns { field, source, path, rust_library, address, home } = &*PATTERNS;
    let text = home.replace_all(text, "${1}~");
    let without_folders = |field: &str| {
        let found = source.captures(field).or_else(|| path.captures(field));
        let Some(folders) = found.and_then(|found| found.get(2)) else { return field.to_owned() };
        let kept = rust_library.find(folders.as_str()).map_or("", |kept| kept.as_str());
        [&field[..folders.start()], kept, &field[folders.end()..]].concat()
    };
    let text: String = field.find_iter(&text).map(|field| without_folders(field.as_str())).collect();
    address.replace_all(&text, "…").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_and_addresses_go_and_the_rest_stays() {
        let folders =
            ["/home/user/src", "../../user/src", "user/src", "/home/A User/my src", "A O'User (2)/src", "~user"];
        for folder in folders.into_iter().chain([r"C:\Users\A User\src", r"..\A User"]) {
            for text in [
                "{}a.c:12: f: Assertion `n / 2' failed.",
                "app: {}a.c:12: f: Assertion `n' failed.",
                "thread 'x' panicked at 'wrong size', {}a.rs:3:1",
                "thread 'x' panicked at {}a.rs:3:1:",
                "Assertion failed: n, file {}a.cpp, line 3",
                "UNREACHABLE executed at {}a.cpp:3!",
            ] {
                let whole = text.replace("{}", &format!("{folder}/"));
                assert_eq!(without_private_parts(&whole), text.replace("{}", ""), "{whole}");
            }
        }
        for (text, left) in [
            ("26.1-devel (built by user@host.example in /tmp/A User/build)", "26.1-devel (built by … in build)"),
            ("-I/home/user/include", "-Iinclude"),
            ("panicked at /home/user/rust/library/core/src/num.rs:1", "panicked at /library/core/src/num.rs:1"),
            ("Assertion failed in user/src/a.c at line 12", "Assertion failed in a.c at line 12"),
            ("failed: x (user/src/a.c: f: 12)", "failed: a.c: f: 12)"),
            ("app: user/src/a:12: f: Assertion", "app: a:12: f: Assertion"),
            (r#"open("/home/user")"#, r#"open("~")"#),
            ("Mesa/X.org", "Mesa/X.org"),
        ] {
            assert_eq!(without_private_parts(text), left);
        }
    }
}
