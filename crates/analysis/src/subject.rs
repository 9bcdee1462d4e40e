//! Whom the report is about: the recorded devices and ICD loaders, and their vendors.

use std::{cmp::Reverse, collections::HashMap};

use itertools::Itertools;
use serde::Serialize;

use crate::{
    case::Case,
    device::{DeviceInfo, DeviceKind, Release},
    recording::{Provenance, Recording},
    spec::Version,
};

/// How implementations spell their names. Any other goes by its platform's name.
const SPELLINGS: &[&str] = &["PoCL", "NVIDIA", "Intel", "AMD", "Arm", "Qualcomm", "PowerVR"];

/// A column of the report.
#[derive(Serialize)]
pub struct Subject<'a> {
    #[serde(skip)]
    pub recording: &'a Recording,
    pub id: &'a str,
    /// `product`, `release` and `label`.
    pub name: String,
    /// `None` for a loader.
    pub implementation: Option<String>,
    /// The implementation's name, or the loader's.
    pub maker: String,
    /// `maker`, with the kind of device if the implementation is recorded on several.
    pub product: String,
    /// With more in brackets where the name would fit two subjects.
    pub release: String,
    /// The system and the processor, unless they are the usual ones, and the recording's labels.
    pub label: Option<String>,
    /// What each label means.
    pub caveats: Vec<&'static str>,
    pub hardware: String,
    /// `release` holds `hardware`, so it need not be said again.
    pub is_named_by_hardware: bool,
    /// An earlier column with this very driver, on other hardware.
    pub same_driver_as: Option<usize>,
    /// `None` for a loader.
    pub claims: Option<Version>,
    /// The column of the product's newest release.
    pub newest: usize,
    /// That is another column.
    pub is_superseded: bool,
    /// It has scores, and counts in figures about drivers. A loader does not, nor does a driver with no hardware.
    pub is_ranked: bool,
    /// It stands for its driver wherever advice is given: it is ranked and the newest, and neither the same driver on a
    /// second model nor an emulator beside its maker's real devices.
    pub is_current: bool,
    pub provenance: &'a Provenance,
}

#[derive(Serialize)]
pub struct Vendor {
    pub name: String,
    /// `None` for the loaders.
    pub implementation: Option<String>,
    /// The newest releases first.
    pub columns: Vec<usize>,
}

/// The columns by their place in the report. Each is in one list.
#[derive(Default, Serialize)]
pub struct Lineup {
    /// The newest release of each ranked driver. Headline figures are about these.
    pub leading: Vec<usize>,
    /// The newest release of each other driver.
    pub unranked: Vec<usize>,
    /// The newest release of each loader.
    pub loaders: Vec<usize>,
    /// `leading` and `unranked` again, parted by [`Subject::is_current`].
    pub current: Vec<usize>,
    pub aside: Vec<usize>,
    /// Superseded drivers, and superseded loaders. The later of a product's releases come first.
    pub older: Vec<usize>,
    pub older_loaders: Vec<usize>,
}

impl<'a> Subject<'a> {
    /// GPUs first, then other devices, unranked ones and loaders. A product's releases stand together, ascending.
    pub fn all(recordings: &'a [Recording]) -> Vec<Self> {
        let mut subjects = recordings.iter().map(Self::new).sorted_by_cached_key(Self::place).collect_vec();
        let newest: HashMap<_, _> = subjects.iter().map(Self::series).zip(0..).collect();
        let kinds = subjects.iter().map(|it| (it.implementation.clone(), it.kind())).into_group_map();
        for (at, subject) in subjects.iter_mut().enumerate() {
            subject.newest = newest[&subject.series()];
            subject.is_superseded = subject.newest != at;
            if !kinds[&subject.implementation].iter().all_equal() {
                subject.product = format!("{} {}", subject.maker, subject.kind_in_words());
            }
        }
        let refinements: [fn(&Self) -> String; 3] = [
            |subject| version(subject.provenance),
            |subject| format!("{} ({})", version(subject.provenance), subject.hardware),
            |subject| format!("{} ({})", version(subject.provenance), subject.id),
        ];
        for refine in refinements {
            let uses = subjects.iter().map(Self::full_name).counts();
            for subject in subjects.iter_mut().filter(|subject| uses[&subject.full_name()] > 1) {
                subject.release = refine(subject);
            }
        }
        let mut drivers = HashMap::new();
        for (at, subject) in subjects.iter_mut().enumerate() {
            subject.name = subject.full_name();
            subject.is_named_by_hardware = subject.release.ends_with(&format!("({})", subject.hardware));
            let driver = (subject.product.clone(), version(subject.provenance), subject.label.clone());
            subject.same_driver_as = drivers.get(&driver).copied();
            let is_emulator = subject.kind() == Some(DeviceKind::Other) && subject.product != subject.maker;
            subject.is_current =
                subject.is_ranked && !subject.is_superseded && subject.same_driver_as.is_none() && !is_emulator;
            if !subject.is_superseded {
                drivers.entry(driver).or_insert(at);
            }
        }
        subjects
    }

    /// Its name, unless another version of the driver gave the case's result.
    pub fn driver_in(&self, case: &Case) -> String {
        let other = self.recording.other_versions.get(&case.id);
        other.map_or(self.name.clone(), |version| format!("driver version {version}"))
    }

    fn new(recording: &'a Recording) -> Self {
        let provenance = &recording.provenance;
        let (device, labels) = (provenance.device.as_ref(), &provenance.labels);
        let (maker, hardware) = match device {
            None => (format!("{} loader", provenance.loader.name), "ICD loader".to_owned()),
            Some(device) => (maker(device), model(device)),
        };
        Self {
            recording,
            id: &recording.id,
            name: String::new(),
            implementation: device.map(DeviceInfo::implementation),
            product: maker.clone(),
            maker,
            release: without_build_number(&version(provenance)),
            label: label(provenance),
            caveats: labels.iter().map(|label| label.meaning()).collect(),
            hardware,
            is_named_by_hardware: false,
            same_driver_as: None,
            claims: device.map(DeviceInfo::claims),
            newest: 0,
            is_superseded: false,
            is_ranked: device.is_some() && labels.is_empty(),
            is_current: false,
            provenance,
        }
    }

    fn full_name(&self) -> String {
        self.labelled(&format!("{} {}", self.product, self.release))
    }

    /// Any name for the subject must go through this.
    pub fn labelled(&self, name: &str) -> String {
        self.label.as_ref().map_or(name.to_owned(), |label| format!("{name} ({label})"))
    }

    /// Equal for the releases of one product: an implementation, on one kind of hardware, recorded in one way.
    fn series(&self) -> (String, String, Option<String>) {
        let name = self.implementation.clone().unwrap_or_else(|| self.maker.to_lowercase());
        (name, self.hardware.clone(), self.label.clone())
    }

    fn place(&self) -> impl Ord + use<'a> {
        let release = Release::new(&version(self.provenance));
        (self.is_loader(), !self.is_ranked, self.kind() != Some(DeviceKind::Gpu), self.series(), release)
    }

    fn kind(&self) -> Option<DeviceKind> {
        self.provenance.device.as_ref().map(|device| device.kind)
    }

    /// "Accelerator" says too little, so such a device goes by its model.
    fn kind_in_words(&self) -> String {
        let model = self.hardware.replace("Emulation Device", "emulator");
        self.kind().filter(|kind| *kind != DeviceKind::Other).map_or(model, |kind| kind.to_string())
    }

    pub fn is_loader(&self) -> bool {
        self.provenance.device.is_none()
    }
}

fn label(provenance: &Provenance) -> Option<String> {
    let suffix = provenance.loader.host.suffix().replace("windows", "Windows");
    let host = suffix.split('-').skip(1).map(str::to_owned);
    Some(host.chain(provenance.labels.iter().map(ToString::to_string)).join(", ")).filter(|words| !words.is_empty())
}

fn version(provenance: &Provenance) -> String {
    provenance.device.as_ref().map_or(provenance.loader.version.clone(), |device| device.release().to_string())
}

/// "2026.22" of "2026.22.10.0.01", and "26.27" of "26.27.039122". One such as "580.178.04" stays whole.
fn without_build_number(version: &str) -> String {
    let numbers = version.split('.').collect_vec();
    let has_build_number = numbers.len() > 3 || numbers.get(2).is_some_and(|third| third.len() > 4);
    if has_build_number { numbers[..2].join(".") } else { version.to_owned() }
}

/// The newest release of each product, and then the older ones, the later first.
fn newest_first(subjects: &[Subject]) -> impl Iterator<Item = usize> {
    (0..subjects.len()).sorted_by_key(|at| (subjects[*at].is_superseded, subjects[*at].newest, Reverse(*at)))
}

fn maker(device: &DeviceInfo) -> String {
    let implementation = device.implementation();
    let spelled = SPELLINGS.iter().find(|spelling| spelling.eq_ignore_ascii_case(&implementation));
    spelled.map_or(device.platform.trim(), |spelling| spelling).to_owned()
}

/// Without the maker's name, which stands beside it.
fn model(device: &DeviceInfo) -> String {
    let name = device.hardware().replace("(R)", "").replace("(TM)", "");
    name.strip_prefix(&format!("{} ", maker(device))).unwrap_or(&name).to_owned()
}

impl Vendor {
    /// The loaders count as one more.
    pub fn all(subjects: &[Subject]) -> Vec<Self> {
        let vendor = |implementation: Option<String>| {
            let columns =
                newest_first(subjects).filter(|at| subjects[*at].implementation == implementation).collect_vec();
            let name = if implementation.is_some() { &subjects[columns[0]].maker } else { "ICD loaders" };
            Self { name: name.to_owned(), implementation, columns }
        };
        subjects.iter().map(|subject| subject.implementation.clone()).unique().map(vendor).collect()
    }
}

impl Lineup {
    pub fn of(subjects: &[Subject]) -> Self {
        let mut lineup = Self::default();
        for column in newest_first(subjects) {
            let subject = &subjects[column];
            let list = match (subject.is_loader(), subject.is_superseded) {
                (false, false) if subject.is_ranked => &mut lineup.leading,
                (false, false) => &mut lineup.unranked,
                (false, true) => &mut lineup.older,
                (true, false) => &mut lineup.loaders,
                (true, true) => &mut lineup.older_loaders,
            };
            list.push(column);
        }
        let newest = lineup.leading.iter().chain(&lineup.unranked).copied();
        (lineup.current, lineup.aside) = newest.partition(|column| subjects[*column].is_current);
        lineup
    }
}
