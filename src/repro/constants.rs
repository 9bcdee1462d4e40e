//! Which constants a reproducer cannot count on its headers for.
//!
//! It includes `CL/cl.h` alone, so that the extension prototypes of `CL/cl_ext.h`, which have changed over time, cannot
//! clash with its own.

use super::value::Value;
use crate::spec;

const EXTENSION_SUFFIXES: &[&str] = &["KHR", "EXT", "AMD", "APPLE", "ARM", "IMG", "INTEL", "NV", "POCL", "QCOM"];
/// Parts of the names that have no such suffix, and yet are not in the `CL/cl.h` of OpenCL 3.0.
const OTHER_PARTS: &[&str] = &[
    "CL_GL_",
    "CL_ICDL_",
    "CL_LAYER_",
    "CL_NV21",
    "CL_YV12",
    "_HALF_FP_",
    "_INTEGER_DOT_",
    "_INTERMEDIATE",
    "_LUID",
    "_MAX_WORK_GROUP_SIZES",
    "_NODE_MASK",
    "_SPIR",
    "_UUID",
];

pub fn may_be_missing(name: &str) -> bool {
    name.rsplit('_').next().is_some_and(|suffix| EXTENSION_SUFFIXES.contains(&suffix))
        || spec::declared_constant(name).is_some()
        || OTHER_PARTS.iter().any(|part| name.contains(part))
}

pub fn fallback(name: &str, value: i128) -> String {
    let value = match value {
        ..0 => format!("({})", Value::number(value)),
        _ => format!("{value:#X}"),
    };
    format!("#ifndef {name}\n#define {name} {value}\n#endif\n")
}

#[cfg(test)]
mod tests {
    use std::{collections::HashMap, env, fs, process::Command};

    use itertools::Itertools;

    use super::*;

    /// Of the names and values that were last compared with the registry, that of OpenCL 3.1.1.
    const CHECKED_AGAINST_THE_REGISTRY: u32 = 0xDB6C6C21;

    fn constants() -> Vec<(&'static str, i128)> {
        // This declares the extensions' constants.
        crate::case::Catalogue::load(&crate::built_in::project(), None).unwrap();
        spec::constant_names().sorted().dedup().map(|name| (name, spec::constant(name).unwrap())).collect()
    }

    #[test]
    fn what_a_reproducer_does_not_define_has_its_value_in_the_header() {
        let mut source = "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl.h>\n#include <limits.h>\n".to_owned();
        for (name, value) in constants().into_iter().filter(|(name, _)| !may_be_missing(name)) {
            source += &format!("_Static_assert((__int128)({name}) == {}, \"{name}\");\n", Value::number(value));
        }
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("constants.c");
        fs::write(&file, source).unwrap();
        let compiled = Command::new("cc").arg("-fsyntax-only").arg(file).output().unwrap();
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    }

    /// Installed headers lack many constants, and the registry is not part of the project. So any change to a constant
    /// fails here until it has been compared with the registry that CL_ERRATA_REGISTRY names.
    #[test]
    fn every_other_constant_has_been_compared_with_the_registry() {
        let ours = constants().into_iter().filter(|(name, _)| may_be_missing(name)).collect_vec();
        if let Some(path) = env::var_os("CL_ERRATA_REGISTRY") {
            let xml = fs::read_to_string(path).unwrap();
            let registry = values_in(&xml);
            // A vendor may leave its extension out of the registry.
            let absent = spec::Extension::all().iter().filter(|it| !xml.contains(&format!("name=\"{}\"", it.name)));
            let unregistered = absent.flat_map(|extension| extension.constants.keys()).collect_vec();
            let is_wrong =
                |(name, value): &&(&str, i128)| registry.get(name) != Some(value) && !unregistered.contains(&name);
            let wrong = ours.iter().filter(is_wrong).collect_vec();
            assert!(wrong.is_empty(), "the registry differs on {wrong:?}");
        }
        let checksum = crc32fast::hash(format!("{ours:?}").as_bytes());
        assert!(
            checksum == CHECKED_AGAINST_THE_REGISTRY,
            "a constant has changed: run this test with CL_ERRATA_REGISTRY=…/xml/cl.xml, then store {checksum:#X}"
        );
    }

    fn values_in(xml: &str) -> HashMap<&str, i128> {
        let mut values = HashMap::new();
        for tag in xml.split("<enum ").filter_map(|rest| rest.split("/>").next()) {
            let attribute = |key: &str| tag.split_once(&format!("{key}=\""))?.1.split('"').next();
            let bit = attribute("bitpos").and_then(number).map(|bit| 1 << bit);
            values.extend(attribute("name").zip(bit.or_else(|| number(attribute("value")?))));
        }
        values
    }

    /// A literal, perhaps cast or shifted.
    fn number(text: &str) -> Option<i128> {
        if let Some((value, bits)) = text.split_once("&lt;&lt;") {
            return Some(number(value)? << number(bits)?);
        }
        if text == "SIZE_MAX" {
            return Some(u64::MAX.into());
        }
        let literal = text.trim_end_matches([')', ' ']).rsplit(['(', ')']).next()?.replace(' ', "");
        match literal.replace("0-", "-").strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => literal.replace("0-", "-").parse().ok(),
        }
    }
}
