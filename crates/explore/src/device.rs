//! What a device offers, as far as programs depend on it.

use std::collections::BTreeMap;

use cl_errata_case::{
    case::{Action, BinaryOp, Expr, Script, Slot, Step, ValueType, Variable},
    judge::{Observation, Reading},
};
use cl_errata_spec::{self as spec, Extension, Function, Origin, Type, Version};
use itertools::Itertools;

use crate::{
    generate::{Format, ImageType},
    notation::{Draft, Term, binary, constant, element, host},
};

const ACCESSES: [&str; 3] = ["CL_MEM_READ_ONLY", "CL_MEM_WRITE_ONLY", "CL_MEM_READ_WRITE"];
const MOST_FORMATS: usize = 192;

#[derive(Clone)]
pub struct Device {
    pub claims: Version,
    /// Of `clGetDeviceInfo`.
    pub(crate) answers: BTreeMap<u32, Vec<u8>>,
    pub(crate) revisions: BTreeMap<&'static str, Version>,
    pub(crate) formats: Vec<(ImageType, Format)>,
}

impl Device {
    /// The queries whose answers [`Self::new`] takes.
    pub fn queries() -> impl Iterator<Item = u32> {
        let core = constant("CL_DEVICE_TYPE")..=constant("CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED");
        let is_extensions = |name: &&str| name.starts_with("CL_DEVICE_") && spec::declared_constant(name).is_some();
        let added = spec::constant_names().filter(is_extensions).map(constant).filter(|number| *number > 0x1000);
        core.chain(added).map(|number| number as u32)
    }

    pub fn new(claims: Version, answers: BTreeMap<u32, Vec<u8>>) -> Self {
        Self { claims, answers, revisions: BTreeMap::new(), formats: Vec::new() }
    }

    /// Records the revision of each declared extension, and then each list of image formats.
    pub fn survey(&self) -> Script {
        let (context, count, list) = (Slot(0), Slot(1), Slot(2));
        let mut script = Script::making_a_context();
        if let Action::Call(call) = &mut script.steps[0].action {
            call.result = Some(context);
        }
        script.variables = vec![Variable { name: String::new(), value_type: ValueType::Any }; 3];
        let record = |value| Step::of(Action::Record { value, label: String::new() });
        script.steps.extend(Extension::all().iter().map(|it| record(Expr::Extension(it.name.into()))));
        script.steps.push(Step::of(Action::Let { slot: list, value: host(8 * MOST_FORMATS) }));
        for (kind, access) in self.image_lists() {
            let draft = Draft::of("clGetSupportedImageFormats").with("context", context).with("flags", access);
            let draft = draft.with("image_type", kind.name()).with("num_entries", MOST_FORMATS);
            let draft = draft.with("image_formats", list).writing("num_image_formats", count, Type::UInt);
            script.steps.push(Step::of(Action::Call(draft.0)));
            let format =
                |at| binary(element(list, Type::ULong, at), BinaryOp::Multiply, binary(at, BinaryOp::Less, count));
            script.steps.extend((0..MOST_FORMATS).map(|at| record(format(at).expr())));
        }
        script
    }

    /// What was not reached counts as not offered.
    pub fn learn(&mut self, survey: &Observation) {
        let mut values = survey.readings.iter().map(|(_, it)| if let Reading::Value(value) = it { *value } else { 0 });
        let revisions = Extension::all().iter().map(|it| (it.name, Version(values.next().unwrap_or(0) as u32)));
        self.revisions = revisions.filter(|(_, revision)| revision.0 != 0).collect();
        for kind in self.image_lists().map(|(kind, _)| kind).dedup().collect_vec() {
            let [read, written, both] = ACCESSES.map(|_| values.by_ref().take(MOST_FORMATS).collect_vec());
            let format = |pair: &i128| {
                let is_writable = written.contains(pair) && both.contains(pair);
                Format::numbered(*pair as u32 as usize, (*pair >> 32) as usize, is_writable)
            };
            self.formats.extend(read.iter().filter_map(format).sorted().dedup().map(|format| (kind, format)));
        }
    }

    fn image_lists(&self) -> impl Iterator<Item = (ImageType, &'static str)> + use<> {
        let has_images = self.number("CL_DEVICE_IMAGE_SUPPORT") != 0 && self.is_at_least(1, 2);
        ImageType::ALL.into_iter().filter(move |_| has_images).cartesian_product(ACCESSES)
    }

    pub(crate) fn is_at_least(&self, major: u32, minor: u32) -> bool {
        self.claims >= Version::new(major, minor, 0)
    }

    fn answer(&self, query: &str) -> &[u8] {
        self.answers.get(&(constant(query) as u32)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn numbers(&self, query: &str) -> impl Iterator<Item = usize> {
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, byte| number << 8 | usize::from(*byte));
        self.answer(query).chunks(8).map(number)
    }

    /// 0 if it is refused.
    pub(crate) fn number(&self, query: &str) -> usize {
        self.numbers(query).next().unwrap_or(0)
    }

    pub(crate) fn has_flag(&self, query: &str, flag: &str) -> bool {
        self.number(query) & constant(flag) != 0
    }

    pub(crate) fn says(&self, query: &str, word: &str) -> bool {
        self.answer(query).split(|byte| matches!(byte, b' ' | 0)).any(|own| own == word.as_bytes())
    }

    pub(crate) fn has(&self, function: Function) -> bool {
        match function.origin {
            Origin::Core(since) => self.claims >= since,
            Origin::Extension(name, since) => self.revisions.get(name).is_some_and(|revision| *revision >= since),
            Origin::Cuda => false,
        }
    }
}
