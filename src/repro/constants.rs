//! Which constants a reproducer cannot count on its headers for.
//!
//! It includes `CL/cl.h` alone, so that the extension prototypes of `CL/cl_ext.h`, which have changed over time, cannot
//! clash with its own.

use super::value::Value;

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
    use std::{fs, process::Command};

    use super::*;
    use crate::spec;

    #[test]
    fn every_constant_has_its_value_in_c() {
        let mut source = "#define CL_TARGET_OPENCL_VERSION 300\n#include <CL/cl.h>\n#include <limits.h>\n".to_owned();
        for (name, value) in spec::constant_names().filter_map(|name| Some((name, spec::constant(name)?))) {
            source.extend(may_be_missing(name).then(|| fallback(name, value)));
            source += &format!("_Static_assert((__int128)({name}) == {}, \"{name}\");\n", Value::number(value));
        }
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("constants.c");
        fs::write(&file, source).unwrap();
        let compiled = Command::new("cc").arg("-fsyntax-only").arg(file).output().unwrap();
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    }
}
