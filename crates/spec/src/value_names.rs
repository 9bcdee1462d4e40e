//! Which constants name the values of one type, so that a number can be written as a C programmer would.

use itertools::Itertools;

use super::{constant, constant_names, named_codes};

/// Below this, many constants share a number, and only the type tells which is meant.
const FIRST_ENUMERANT: i128 = 0x900;
/// The registry numbers the values of one type in a block.
const BLOCK: i128 = 0x20;

struct Group {
    /// The queries that answer with this type.
    queries: &'static str,
    /// A name that ends in `_` stands for all that begin so.
    names: &'static str,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Choice,
    /// A negative value is an error code.
    ChoiceOrError,
    Flags,
}

const fn group(kind: Kind, queries: &'static str, names: &'static str) -> Group {
    Group { queries, names, kind }
}

const GROUPS: &[Group] = &[
    group(Kind::ChoiceOrError, "", "CL_SUCCESS"),
    group(Kind::ChoiceOrError, "CL_EVENT_COMMAND_EXECUTION_STATUS", "CL_COMPLETE CL_RUNNING CL_SUBMITTED CL_QUEUED"),
    group(Kind::Choice, "", "CL_FALSE CL_TRUE"),
    group(
        Kind::Choice,
        "CL_PROGRAM_BUILD_STATUS",
        "CL_BUILD_SUCCESS CL_BUILD_NONE CL_BUILD_ERROR CL_BUILD_IN_PROGRESS",
    ),
    group(Kind::Choice, "CL_PROGRAM_BINARY_TYPE", "CL_PROGRAM_BINARY_TYPE_"),
    group(Kind::Choice, "CL_COMMAND_BUFFER_STATE_KHR", "CL_COMMAND_BUFFER_STATE_"),
    group(Kind::Choice, "CL_DEVICE_GLOBAL_MEM_CACHE_TYPE", "CL_NONE CL_READ_ONLY_CACHE CL_READ_WRITE_CACHE"),
    group(Kind::Choice, "CL_DEVICE_LOCAL_MEM_TYPE", "CL_NONE CL_LOCAL CL_GLOBAL"),
    group(
        Kind::Flags,
        "CL_MEM_FLAGS",
        "CL_MEM_READ_WRITE CL_MEM_WRITE_ONLY CL_MEM_READ_ONLY CL_MEM_USE_HOST_PTR CL_MEM_ALLOC_HOST_PTR \
         CL_MEM_COPY_HOST_PTR CL_MEM_HOST_WRITE_ONLY CL_MEM_HOST_READ_ONLY CL_MEM_HOST_NO_ACCESS \
         CL_MEM_SVM_FINE_GRAIN_BUFFER CL_MEM_SVM_ATOMICS CL_MEM_KERNEL_READ_AND_WRITE",
    ),
    group(Kind::Flags, "", "CL_MAP_READ CL_MAP_WRITE CL_MAP_WRITE_INVALIDATE_REGION"),
    group(
        Kind::Flags,
        "CL_QUEUE_PROPERTIES CL_DEVICE_QUEUE_PROPERTIES CL_DEVICE_QUEUE_ON_HOST_PROPERTIES \
         CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES",
        "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE CL_QUEUE_PROFILING_ENABLE CL_QUEUE_ON_DEVICE CL_QUEUE_ON_DEVICE_DEFAULT",
    ),
    group(
        Kind::Flags,
        "CL_DEVICE_TYPE",
        "CL_DEVICE_TYPE_DEFAULT CL_DEVICE_TYPE_CPU CL_DEVICE_TYPE_GPU CL_DEVICE_TYPE_ACCELERATOR CL_DEVICE_TYPE_CUSTOM",
    ),
    group(Kind::Flags, "CL_DEVICE_SINGLE_FP_CONFIG CL_DEVICE_DOUBLE_FP_CONFIG CL_DEVICE_HALF_FP_CONFIG", "CL_FP_"),
    group(Kind::Flags, "CL_DEVICE_EXECUTION_CAPABILITIES", "CL_EXEC_KERNEL CL_EXEC_NATIVE_KERNEL"),
    group(Kind::Flags, "CL_DEVICE_SVM_CAPABILITIES", "CL_DEVICE_SVM_"),
    group(
        Kind::Flags,
        "CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES CL_DEVICE_ATOMIC_FENCE_CAPABILITIES",
        "CL_DEVICE_ATOMIC_ORDER_ CL_DEVICE_ATOMIC_SCOPE_",
    ),
    group(
        Kind::Flags,
        "CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES",
        "CL_DEVICE_QUEUE_SUPPORTED CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT",
    ),
    group(Kind::Flags, "CL_DEVICE_PARTITION_AFFINITY_DOMAIN", "CL_DEVICE_AFFINITY_DOMAIN_"),
    group(Kind::Flags, "CL_KERNEL_ARG_TYPE_QUALIFIER", "CL_KERNEL_ARG_TYPE_"),
];

impl Group {
    fn members(&self) -> impl Iterator<Item = (&'static str, i128)> {
        self.names.split_whitespace().flat_map(|word| {
            let begin_so = word.ends_with('_').then(|| constant_names().filter(|name| name.starts_with(word)));
            let names = begin_so.into_iter().flatten().chain([word]);
            let members = names.filter_map(|name| Some((name, constant(name)?)));
            members.filter(|(name, value)| *name == word || *value < FIRST_ENUMERANT).sorted_by_key(|(_, value)| *value)
        })
    }

    fn value_names(&self) -> ValueNames {
        let members = self.members().unique_by(|(_, value)| *value).collect();
        ValueNames { members, are_flags: self.kind == Kind::Flags, has_errors: self.kind == Kind::ChoiceOrError }
    }
}

#[derive(Clone, Debug)]
pub struct ValueNames {
    pub members: Vec<(&'static str, i128)>,
    pub are_flags: bool,
    /// A negative value is an error code.
    pub has_errors: bool,
}

impl ValueNames {
    /// Those of the type that this constant has.
    pub fn like(name: &str) -> Option<Self> {
        let is_code = named_codes().any(|code| code.name == name);
        let has_it = |group: &&Group| group.members().any(|(member, _)| member == name);
        if let Some(group) = GROUPS.iter().find(has_it).or(GROUPS.first().filter(|_| is_code)) {
            return Some(group.value_names());
        }
        let own = constant(name).filter(|value| (FIRST_ENUMERANT..0x10000).contains(value))?;
        let is_kin = |other: &str| other.split('_').take(2).eq(name.split('_').take(2));
        let declared = constant_names().filter_map(|other| Some((other, constant(other)?)));
        let members = declared
            .filter(|(other, value)| *value >= FIRST_ENUMERANT && (is_kin(other) || (value - own).abs() < BLOCK))
            .sorted_by_key(|(other, value)| (*value, *other != name, !is_kin(other), other.len()));
        Some(Self { members: members.unique_by(|(_, value)| *value).collect(), are_flags: false, has_errors: false })
    }

    /// Those of the type that this query answers with.
    pub fn of_answer(query: &str) -> Option<Self> {
        GROUPS.iter().find(|group| group.queries.split_whitespace().any(|own| own == query)).map(Group::value_names)
    }

    /// `None` for a choice that has no name.
    pub fn write(&self, value: i128) -> Option<String> {
        // The same 32 bits may have been read as a `cl_uint`.
        let signed = u32::try_from(value).map_or(value, |bits| bits.cast_signed().into());
        if let Some((name, _)) = self.members.iter().find(|(_, own)| [value, signed].contains(own)) {
            return Some((*name).to_owned());
        }
        if !self.are_flags || value == 0 {
            let code = named_codes().find(|code| self.has_errors && i128::from(code.value) == signed);
            return code.map(|code| format!("{} ({})", code.name, code.value));
        }
        let set = self.members.iter().filter(|(_, bit)| value & bit != 0).collect_vec();
        let rest = set.iter().fold(value as u64, |rest, (_, bit)| rest & !(*bit as u64));
        Some(
            set.iter().map(|(name, _)| (*name).to_owned()).chain((rest != 0).then(|| format!("{rest:#x}"))).join(" | "),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_of_the_table_names_a_constant() {
        let extension = concat!(env!("CARGO_MANIFEST_DIR"), "/../../cases/_extensions/cl_khr_command_buffer.toml");
        assert!(crate::Extension::declare(&[&std::fs::read_to_string(extension).unwrap()]).is_empty());
        for word in GROUPS.iter().flat_map(|group| [group.queries, group.names]).flat_map(str::split_whitespace) {
            let exists = constant_names().any(|name| word.ends_with('_') && name.starts_with(word));
            assert!(exists || constant(word).is_some(), "{word}");
        }
    }

    #[test]
    fn a_number_gets_a_name_of_its_own_type() {
        let written = |like, value| ValueNames::like(like).unwrap().write(value);
        assert_eq!(written("CL_COMPLETE", 2).unwrap(), "CL_SUBMITTED");
        assert_eq!(written("CL_COMPLETE", -5).unwrap(), "CL_OUT_OF_RESOURCES (-5)");
        assert_eq!(written("CL_INVALID_VALUE", 0).unwrap(), "CL_SUCCESS");
        assert_eq!(written("CL_BUILD_SUCCESS", 0xFFFF_FFFE).unwrap(), "CL_BUILD_ERROR");
        assert_eq!(written("CL_COMMAND_READ_IMAGE", 0x11F3).unwrap(), "CL_COMMAND_READ_BUFFER");
        assert_eq!(written("CL_RGBA", 0x10B0).unwrap(), "CL_R");
        assert_eq!(written("CL_MEM_READ_ONLY", 0x49).unwrap(), "CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR | 0x40");
        assert_eq!(written("CL_TRUE", 7), None);
    }
}
