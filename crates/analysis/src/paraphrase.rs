//! Words from case files, put so that a reader need not know the case language.

use itertools::Itertools;

/// A query is written `device.CL_X` there, and `CL_X` everywhere else.
pub fn about(text: &str) -> String {
    text.replace("device.CL_", "CL_").replace("platform.CL_", "CL_")
}

/// Why a case was skipped. An unmet requirement is recorded as it was written.
pub fn reason(text: &str) -> String {
    match text.strip_prefix("needs ") {
        Some(needed) => format!("needs {}", needed.split(" && ").map(requirement).join(" and ")),
        None => text.to_owned(),
    }
}

fn requirement(text: &str) -> String {
    let text =
        about(&text.replace("extension('", "").replace("')", if text.contains("extension('") { "" } else { "')" }));
    let is_name = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match text.split(' ').collect_vec()[..] {
        [word] => match word.strip_prefix('!') {
            Some(lacking) if is_name(lacking) => format!("a device without {}", feature(lacking)),
            None if is_name(word) => feature(word),
            _ => text,
        },
        [name, ">=", version] if is_name(name) && version.contains('.') => {
            format!("{} {version} or later", feature(name))
        }
        [name, "<", version] if is_name(name) && version.contains('.') => format!("{} before {version}", feature(name)),
        _ => text,
    }
}

fn feature(name: &str) -> String {
    let spell = |word| match word {
        "opencl" => "OpenCL",
        "svm" => "SVM",
        "spirv" => "SPIR-V",
        word => word,
    };
    if name.to_lowercase().starts_with("cl_") { name.to_owned() } else { name.split('_').map(spell).join(" ") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn requirements_read_as_english() {
        for (written, read) in [
            ("needs !any_partition_scheme", "needs a device without any partition scheme"),
            ("needs !extension('cl_khr_gl_event')", "needs a device without cl_khr_gl_event"),
            ("needs opencl >= 3.1 && system_svm", "needs OpenCL 3.1 or later and system SVM"),
            ("needs device.CL_DEVICE_VENDOR_ID == 0x10DE", "needs CL_DEVICE_VENDOR_ID == 0x10DE"),
            ("needs a platform with two devices", "needs a platform with two devices"),
        ] {
            assert_eq!(super::reason(written), read);
        }
    }
}
