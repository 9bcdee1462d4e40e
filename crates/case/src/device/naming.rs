//! Finds a device's model and its driver's release in the strings that drivers give.
//!
//! An id must outlast an upgrade of the kernel or of LLVM, and must differ between drivers that may answer differently.

use std::fmt;

use itertools::Itertools;

use super::{DeviceInfo, DeviceKind};

const LONGEST_SLUG: usize = 60;

/// A driver's version without its packaging, as "3.1" of "3.1+debian". Releases order by their numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    numbers: Vec<u64>,
    text: String,
}

impl Release {
    pub fn new(text: &str) -> Self {
        let text = slug(text).replace('-', ".");
        let numbers = text.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect();
        Self { numbers, text }
    }

    /// The gaps between their numbers, which order from the nearest release to the farthest.
    pub fn distance(&self, other: &Self) -> Vec<u64> {
        self.numbers.iter().zip(&other.numbers).map(|(own, other)| own.abs_diff(*other)).collect()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl DeviceInfo {
    /// Three drivers begin `CL_DRIVER_VERSION` with their version of OpenCL, and tell their own elsewhere.
    pub fn release(&self) -> Release {
        let after = |text: &str, mark: &str| text.split_once(mark).map(|(_, rest)| rest.to_owned());
        let own = match &*self.implementation() {
            // "OpenCL 3.0 v1.g13p0-01eac0.9113fb3d…"
            "arm" => after(&self.version, " v1.").and_then(|rest| rest.split('.').next().map(str::to_owned)),
            // "OpenCL 3.0 QUALCOMM build: commit unknown Compiler E031.45.02.06"
            "qualcomm" => after(&self.driver_version, "Compiler "),
            // "OpenCL 3.0 CLVK on Vulkan v1.2.289 driver 100671495". clvk itself has no version.
            "clvk" => after(&self.version, "Vulkan v").map(|rest| rest.replace(" driver ", ".")),
            _ => None,
        };
        Release::new(own.as_deref().unwrap_or_else(|| leading_number(&self.driver_version)))
    }

    /// A GPU's model, or `cpu`, as an id has it.
    pub fn model(&self) -> String {
        if self.kind == DeviceKind::Cpu {
            return cpu_variant(self).map_or("cpu".to_owned(), |variant| format!("cpu-{variant}"));
        }
        let name = lasting_name(self).split(':').enumerate().map(spell_out_feature).join(" ");
        let mut model = without_maker(self, slug(&name));
        if whole_slug(&name).len() > LONGEST_SLUG {
            model += &format!("-{:08x}", crc32fast::hash(name.as_bytes()));
        }
        if self.is_simulated { model + "-no-hardware" } else { model }
    }

    /// The model for a reader: a GPU's name, or "CPU".
    pub fn hardware(&self) -> String {
        match self.kind {
            DeviceKind::Cpu => cpu_variant(self).map_or("CPU".to_owned(), |variant| format!("CPU, {variant}")),
            _ => lasting_name(self),
        }
    }

    /// The id that cl-errata 0.1 gave, under which a user's baseline may lie.
    pub fn first_id(&self) -> String {
        let model = if self.kind == DeviceKind::Cpu { "cpu".into() } else { without_maker(self, slug(&self.name)) };
        format!("{}-{model}-{}", self.implementation(), slug(leading_number(&self.driver_version)))
    }
}

fn leading_number(text: &str) -> &str {
    let numbers = text.trim_start_matches(|c: char| !c.is_ascii_digit());
    numbers.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default()
}

/// The device's name, without what changes while its hardware and its driver stay.
fn lasting_name(device: &DeviceInfo) -> String {
    let name = device.name.trim();
    // Until the 740, every Adreno was "QUALCOMM Adreno(TM)".
    if let Some((_, number)) = device.version.split_once("Adreno(TM)").filter(|_| name.ends_with("Adreno(TM)")) {
        return format!("{name}{number}");
    }
    without_mesa_versions(name).unwrap_or_else(|| name.to_owned())
}

/// As in "AMD Radeon RX 6600 (radeonsi, navi23, LLVM 15.0.7, DRM 3.49, 6.1.0)" and "llvmpipe (LLVM 15.0.6, 256 bits)".
fn without_mesa_versions(name: &str) -> Option<String> {
    let version = ["DRM ", "LLVM "].iter().filter_map(|word| name.find(word)).min()?;
    let open = name[..version].rfind('(')?;
    let (list, rest) = name[open + 1..].split_once(')').unwrap_or((&name[open + 1..], ""));
    // The chip comes first, after Mesa's name for the driver, which only some releases give.
    let chip = list.split(", ").find(|item| *item != "radeonsi").filter(|item| !item.contains(' '));
    Some(format!("{}{}{rest}", name[..open].trim_end(), chip.map(|chip| format!(" ({chip})")).unwrap_or_default()))
}

/// A CPU device is named after its host, which is left out. What remains tells one driver's CPU devices apart.
fn cpu_variant(device: &DeviceInfo) -> Option<String> {
    let begins = |starts: &[&str]| starts.iter().any(|start| device.name.starts_with(start));
    match &*device.implementation() {
        "pocl" if begins(&["basic", "cpu-minimal"]) => Some("minimal".to_owned()),
        "pocl" if begins(&["tbb", "cpu-tbb"]) => Some("tbb".to_owned()),
        "rusticl" if begins(&["zink"]) => Some("zink".to_owned()),
        "clvk" => device.name.split_whitespace().next().map(slug),
        _ => None,
    }
}

/// AMD's features, as in "gfx908:sramecc+:xnack-", differ only in a sign.
fn spell_out_feature((position, part): (usize, &str)) -> String {
    match (part.strip_suffix('+'), part.strip_suffix('-')) {
        (Some(feature), _) if position > 0 => format!("{feature} on"),
        (_, Some(feature)) if position > 0 => format!("{feature} off"),
        _ => part.to_owned(),
    }
}

fn without_maker(device: &DeviceInfo, name: String) -> String {
    name.strip_prefix(&format!("{}-", device.implementation())).unwrap_or(&name).to_owned()
}

/// Lower-case letters, digits, and inner dots and hyphens.
pub fn slug(text: &str) -> String {
    let mut slug = whole_slug(text);
    slug.truncate(LONGEST_SLUG);
    match slug.trim_end_matches(['-', '.']) {
        "" => "unknown".to_owned(),
        slug => slug.to_owned(),
    }
}

fn whole_slug(text: &str) -> String {
    let text = text.to_lowercase().replace("(r)", " ").replace("(tm)", " ");
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let dotted = |word: &str| word.split('.').filter(|part| !part.is_empty()).join(".");
    words.map(dotted).filter(|word| !word.is_empty()).join("-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Host;

    /// Each device of the file, with the id that it should get.
    fn known() -> Vec<(DeviceInfo, String)> {
        let file: toml::Table = include_str!("device-strings.toml").parse().unwrap();
        let device = |given: &toml::Value| {
            let mut all = toml::toml! {
                platform_vendor = "" platform_version = "" vendor = "" kind = "gpu" version = "" driver_version = ""
                extensions = []
            };
            all.extend(given.as_table().unwrap().clone());
            (all.try_into().unwrap(), given["id"].as_str().unwrap().to_owned())
        };
        file["device"].as_array().unwrap().iter().map(device).collect()
    }

    fn with_id(start: &str) -> DeviceInfo {
        known().into_iter().find(|(_, id)| id.starts_with(start)).unwrap().0
    }

    #[test]
    fn real_devices_get_their_ids() {
        known().into_iter().for_each(|(device, id)| assert_eq!(device.id(), id));
    }

    #[test]
    fn an_id_outlasts_an_upgrade_of_the_kernel_or_of_llvm() {
        let before = with_id("clover-amd-radeon-rx-570");
        let name = "AMD Radeon RX 570 Series (radeonsi, polaris10, ACO, DRM 3.64, 6.16.4-114.fc42.x86_64)".to_owned();
        assert_eq!(DeviceInfo { name, ..before.clone() }.id(), before.id());
    }

    #[test]
    fn devices_that_may_answer_differently_get_different_ids() {
        let usual = with_id("amd-gfx908");
        let named = |name: String| DeviceInfo { name, ..usual.clone() };
        let on = |host: &str| DeviceInfo { host: Host::try_from(host.to_owned()).unwrap(), ..usual.clone() };
        let devices = [
            named(usual.name.replace("xnack-", "xnack+")),
            named("x".repeat(70) + "1"),
            named("x".repeat(70) + "2"),
            on("windows-x86_64"),
            on("linux-aarch64"),
            on("windows-aarch64"),
            DeviceInfo { is_simulated: true, ..usual.clone() },
            usual.clone(),
        ];
        assert!(devices.iter().map(DeviceInfo::id).all_unique());
        assert_eq!(devices[5].id(), "amd-gfx908-sramecc-on-xnack-off-3212.0-windows-aarch64");
    }

    #[test]
    fn releases_order_by_their_numbers() {
        let [old, new, newest] = ["r9p0-01rel0", "r18p0-01rel0", "r32p1-01eac0"].map(Release::new);
        assert!(old < new && new < newest && new.distance(&old) < new.distance(&newest));
    }
}
