use std::{collections::BTreeSet, sync::LazyLock};

use cl_errata_case::{
    case::{Argument, Catalogue, Expr, Pass, Script},
    judge::{Ending, Observation, Reading},
};
use cl_errata_spec::{Effect, Extension, Function, Version};
use cl_errata_support::project::Project;
use itertools::Itertools;

use crate::{
    Avoidance, Device, Feature, Generator, Known, Recipe, Style,
    generate::Operation,
    notation::constant,
    program::Note,
    recipe::{Choice, Move},
    shrink,
};

const CLAIMS: Version = Version::new(3, 0, 0);
static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::load(&Project::checkout().unwrap(), None).unwrap());

/// It has every feature, and five image formats.
fn capable_device() -> Device {
    let numbers = [
        ("CL_DEVICE_COMPILER_AVAILABLE CL_DEVICE_LINKER_AVAILABLE CL_DEVICE_IMAGE_SUPPORT", 1),
        ("CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL", 1),
        ("CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL", 1),
        ("CL_DEVICE_SVM_CAPABILITIES CL_DEVICE_QUEUE_PROPERTIES CL_DEVICE_PARTITION_MAX_SUB_DEVICES", 3),
        ("CL_DEVICE_MEM_BASE_ADDR_ALIGN", 1024),
        ("CL_DEVICE_IMAGE_PITCH_ALIGNMENT", 4),
        ("CL_DEVICE_PARTITION_PROPERTIES", constant("CL_DEVICE_PARTITION_BY_COUNTS")),
    ];
    let numbers =
        numbers.into_iter().flat_map(|(names, value)| names.split(' ').map(move |it| (it, value.to_le_bytes().into())));
    let texts = [("CL_DEVICE_VERSION", "OpenCL 3.0 x\0"), ("CL_DEVICE_EXTENSIONS", "cl_khr_image2d_from_buffer\0")];
    LazyLock::force(&CATALOGUE);
    let answers =
        numbers.chain(texts.map(|(name, text)| (name, text.into()))).map(|(name, it)| (constant(name) as u32, it));
    let mut device = Device::new(CLAIMS, answers.collect());
    let formats = ["RGBA UNSIGNED_INT8", "R SIGNED_INT16", "BGRA UNORM_INT8", "RG FLOAT", "RGB UNORM_SHORT_555"]
        .map(|names| names.rsplit(' ').fold(0, |pair, name| pair << 32 | constant(&format!("CL_{name}")) as i128));
    let revisions = Extension::all().iter().map(|_| Version::new(1, 0, 0).0.into());
    let values = revisions.chain(formats.into_iter().cycle()).take(device.survey().steps.len());
    let readings = values.map(Reading::Value).enumerate().collect();
    device.learn(&Observation { readings, ending: Ending::Completed, clean_up: Ending::Completed });
    device
}

fn with_generator(skipped: &[Feature], test: impl FnOnce(&mut Generator)) {
    test(&mut Generator::new(&capable_device(), &Known::new(&CATALOGUE, None, CLAIMS).unwrap(), skipped));
}

fn functions_of(script: &Script) -> Vec<&'static str> {
    script.calls().map(|call| call.function.name).collect()
}

#[test]
fn a_seed_and_its_recipe_give_one_program() {
    with_generator(&[], |generator| {
        for seed in 0..1500 {
            let program = generator.program(seed, Style::Searching).unwrap();
            let again =
                [generator.program(seed, Style::Searching), generator.replay(&program.recipe, Style::Searching)];
            assert_eq!(again.map(|it| it.unwrap().case.fingerprint), [program.case.fingerprint; 2], "seed {seed}");
        }
    });
}

#[test]
fn programs_reach_every_kind_of_call() {
    with_generator(&[], |generator| {
        let seeds = (0..3000).chain((1..40).map(|stretch| stretch * 700 - 1));
        let programs = seeds.filter_map(|seed| generator.program(seed, Style::Searching));
        let called: BTreeSet<_> = programs.flat_map(|program| functions_of(program.script())).collect();
        let wanted = "clEnqueueCopyBufferRect clEnqueueMapImage clEnqueueSVMMigrateMem clEnqueueMemFillINTEL \
                      clCloneKernel clLinkProgram clCreateProgramWithBinary clCommandNDRangeKernelKHR \
                      clEnqueueCommandBufferKHR clCreateSubDevices clSetContextDestructorCallback \
                      clGetEventProfilingInfo clReleaseCommandQueue";
        assert_eq!(wanted.split_whitespace().filter(|name| !called.contains(name)).collect_vec(), [""; 0]);
    });
}

#[test]
fn what_is_skipped_stays_out() {
    with_generator(&[Feature::Images, Feature::Svm, Feature::Misuse], |generator| {
        for program in (0..1000).filter_map(|seed| generator.program(seed, Style::Searching)) {
            let is_skipped = |name: &&str| ["Image", "SVM", "INTEL"].iter().any(|word| name.contains(word));
            assert_eq!(functions_of(program.script()).into_iter().find(is_skipped), None);
            assert!(!program.script().has_control());
        }
    });
}

#[test]
fn a_kernel_that_reaches_no_memory_need_not_keep_it() {
    with_generator(&[], |generator| {
        let mut is_held_to_keep = |argument_kind| {
            let given = ["kind of kernel", "event", "released at once", "destructor"].map(|name| (name, 1));
            let given = given.into_iter().chain([("argument kind", argument_kind)]);
            let choices = given.map(|(name, value)| Choice::given(name, value)).collect_vec();
            let play = |(operation, number)| Move { number, operation, choices: choices.clone(), only_creates: false };
            let moves =
                [Operation::SetUp, Operation::Build, Operation::Launch].into_iter().zip(1..).map(play).collect();
            let notes = generator.replay(&Recipe { seed: 0, moves }, Style::Searching).unwrap().notes;
            notes.iter().any(|note| matches!(note, Note::Promise(it) if it.guarantee == "memory-outlives-release"))
        };
        // A value is stored, a pointer is only compared with NULL, and local memory is left alone.
        assert_eq!([0, 3, 4].map(&mut is_held_to_keep), [true, false, false]);
    });
}

#[test]
fn no_program_releases_what_later_ones_share() {
    with_generator(&[], |generator| {
        // A shared program is then left unbuilt.
        generator.avoided.push(Avoidance { function: Function::named("clBuildProgram"), traits: Vec::new() });
        for program in (0..3000).filter_map(|seed| generator.program(seed, Style::Searching)) {
            let steps = &program.script().steps;
            let shared = steps.iter().filter(|step| step.shared_as.is_some()).filter_map(|step| step.call()?.result);
            let shared = shared.map(|slot| Argument::Value(Expr::Variable(slot))).collect_vec();
            let mut releases = program.script().calls().filter(|call| call.function.does(Effect::Releases));
            assert!(releases.all(|call| !shared.contains(&call.arguments[0])), "seed {}", program.recipe.seed);
        }
    });
}

#[test]
fn no_misuse_gives_a_slice_pitch_without_its_row_pitch() {
    with_generator(&[], |generator| {
        let mut misuses = 0;
        for program in (0..6000).filter_map(|seed| generator.program(seed, Style::Searching)) {
            for call in program.script().calls().filter(|call| !call.misuse.is_empty()) {
                let is_zero = |it: &Argument| it.value().and_then(Expr::constant) == Some(0);
                let zeros = call.arguments_in(Pass::Misuse).map(is_zero).collect_vec();
                for at in call.function.parameters.iter().positions(|it| it.name.ends_with("slice_pitch")) {
                    let is_output = matches!(call.arguments[at], Argument::Out(_));
                    assert!(is_output || zeros[at] || !zeros[at - 1], "seed {}", program.recipe.seed);
                    misuses += 1;
                }
            }
        }
        assert!(misuses > 50, "{misuses}");
    });
}

#[test]
fn every_program_prints_as_a_case_that_loads() {
    with_generator(&[], |generator| {
        let folder = tempfile::tempdir().unwrap();
        let cases = (600..900).filter_map(|seed| generator.program(seed, Style::Reading)?.as_case()).collect_vec();
        for case in &cases {
            std::fs::write(folder.path().join(case.name()).with_extension("toml"), case.to_toml(&CATALOGUE.ledger))
                .unwrap();
        }
        assert!(cases.len() > 280);
        let loaded = Catalogue::load(&Project::checkout().unwrap(), Some(folder.path()));
        let details =
            |error: anyhow::Error| error.downcast::<cl_errata_case::case::Rejection>().unwrap().details().to_string();
        assert_eq!(loaded.map(|it| it.cases().count()).map_err(details), Ok(cases.len()));
    });
}

#[test]
fn shrinking_leaves_only_what_the_failure_needs() {
    with_generator(&[], |generator| {
        let mut calls_if_failing = |recipe: &Recipe| {
            let program = generator.replay(recipe, Style::Searching)?;
            Some((functions_of(program.script()), program.recipe))
                .filter(|(calls, _)| calls.contains(&"clEnqueueCopyBufferRect"))
        };
        let mut sizes = Vec::new();
        with_generator(&[], |source| {
            for recipe in (0..300).filter_map(|seed| source.program(seed, Style::Searching)).map(|it| it.recipe) {
                if calls_if_failing(&recipe).is_some() {
                    let shrunk = shrink(recipe, |recipe| calls_if_failing(recipe).map(|(_, recipe)| recipe));
                    sizes.push(calls_if_failing(&shrunk).unwrap().0.len());
                }
            }
        });
        // A context, a queue, two buffers and the copy.
        assert!(sizes.len() > 20 && sizes.iter().all(|size| *size <= 5), "{sizes:?}");
    });
}
