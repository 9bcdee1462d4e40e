//! The first run on a device that nobody has recorded.

use std::fs;

use crate::support::{
    Ran, Sandbox, checkout, files_under,
    mock::{Behaviour::*, GROUP, ID, Mock, case},
};

/// Of the catalogue: a case that needs data to move, one that needs a kernel to run, and one that needs neither.
const SAMPLE: [&str; 3] = ["buffer-data/read.plain", "buffer-data/launch.plain", "buffer-create/zero-bytes"];

#[test]
fn it_ends_with_the_worst_defects_and_a_command_that_opens_the_report() {
    let mut mock = Mock::with(&[("lets", Accept), ("dies", Abort), ("plain", Refuse)]);
    let said =
        mock.run_cases(&[]).exits(0).says("mock-cpu-1.0: 2 defects, the worst first").never_says(" pack ").stdout;
    assert!(said.find("[m/dies]").unwrap() < said.rfind("[m/lets]").unwrap(), "{said}");

    // The command then has no browser to start.
    mock.set("PATH", "");
    let command = said.lines().find_map(|line| line.split_once("To open its report:  cl-errata ")).unwrap().1;
    mock.run(&command.split(' ').collect::<Vec<_>>()).exits(0).says("no browser could be started");
    assert!(mock.read(&format!("reports/devices/{ID}.html")).contains("SIGABRT"));
    mock.run(&["findings", ID, "--cases", "cases", "--pending"]).exits(0).says("2 findings");
    assert!(mock.has_pending());

    mock.run(&["accept"]).exits(0);
    mock.run_cases(&[]).exits(0).never_says("defects");
}

#[test]
fn a_pack_is_a_baseline_with_nothing_personal() {
    let mut mock = Mock::with(&[("private", Accept)]);
    mock.set("MOCK_VERSION", "1.0 by someone@workstation in /home/someone/build");
    mock.run_cases(&[]).exits(0);
    mock.run(&["pack", ID]).exits(2).says("holds no case of the catalogue");
    mock.run(&["run", SAMPLE[2]]).exits(0).says(&format!("cl-errata pack {ID}"));
    mock.write(&format!("snapshots/{ID}/marks.toml"), "format = 1\n['buffer-create/*']\nnote = 'ask someone'\n");
    mock.run(&["pack", ID]).exits(0).says("the recording lacks");

    fs::remove_dir_all(mock.path("snapshots")).unwrap();
    Ran::of(mock.command_for("tar").args(["xvvzf", &format!("{ID}.tar.gz")])).exits(0).says(" 0/0 ");
    let files = files_under(&mock.path("snapshots").join(ID));
    assert_eq!(files.len(), 2, "{files:?}");
    for text in files.iter().map(|file| fs::read_to_string(file).unwrap()) {
        assert!(!text.contains("someone") && !text.contains("workstation"), "{text}");
    }
    mock.run(&["run", SAMPLE[2], "--require-baseline"]).exits(0);
}

#[test]
fn a_recording_made_with_quick_still_borrows_its_plan() {
    let mut mock = Mock::with(&[("dies", Abort), ("plain", Refuse)]);
    mock.record();
    mock.set("MOCK_VERSION", "1.1");
    for _ in 0..2 {
        mock.run_cases(&["--quick"]).exits(0).says("--quick left out 1");
        mock.run(&["accept"]).exits(0);
    }
}

#[test]
fn a_case_that_varies_in_the_nearest_recording_is_recorded_with_each_answer() {
    let mut mock = Mock::with(&[("varies", Alternate)]);
    mock.record();
    mock.set("MOCK_VERSION", "1.1");
    mock.record();
    for _ in 0..2 {
        mock.run_cases(&["--require-baseline"]).exits(0);
    }
}

#[test]
fn a_right_answer_needs_no_second_process_though_the_nearest_recording_differs() {
    let mut mock = Mock::with(&[("plain", Refuse)]);
    mock.set("MOCK_ZERO_SIZE", "-30");
    mock.record();
    mock.set("MOCK_VERSION", "1.1");
    mock.set("MOCK_ZERO_SIZE", "-61");
    mock.run_cases(&[]).exits(0).says("the nearest recording: 1 fix");
    assert_eq!(mock.json("out.json")["devices"][0]["processes"], 1);
}

#[test]
fn faults_on_a_gpu_that_may_drive_a_display_get_a_warning_first() {
    let mut mock = Mock::new();
    mock.write("cases/m.toml", "[[case]]\nname = 'f'\nabout = ''\ntags = ['fault']\nstep = [{ check = 'true' }]\n");
    mock.set("DISPLAY", ":0");
    mock.run_cases(&[]).exits(0).never_says("display");
    mock.set("MOCK_GPUS", "1");
    let said = mock.run_cases(&["--faults"]).exits(0).stderr;
    assert!(said.find("may be driving a display").unwrap() < said.find("running 1 case").unwrap(), "{said}");
    mock.run_cases(&["--no-faults"]).exits(0).never_says("display");
}

#[test]
fn what_a_device_cannot_do_is_told_once_and_hides_no_regression() {
    let mut sandbox = Sandbox::new();
    let (layer, source) = (sandbox.path("layer.so"), checkout().join("tests/support/idle_layer.c"));
    Ran::of(sandbox.command_for("cc").args(["-shared", "-fPIC", "-o"]).arg(&layer).arg(source)).exits(0);
    let device = sandbox.first_cpu();
    sandbox.set("OPENCL_LAYERS", layer);
    let mut run = |drops: &str, folder: &str, status| {
        sandbox.set("DROPS", drops);
        let flags =
            ["run", "--device", &device, "--snapshots", folder, "--json", "out.json", "--fail-on", "regression"];
        sandbox.run(&[&flags[..], &SAMPLE, &["basics/"]].concat()).exits(status);
        sandbox.run(&["accept", "--snapshots", folder]).exits(0);
        let results = sandbox.json("out.json")["results"].as_array().unwrap().clone();
        let skipped = results.iter().filter(|result| result["verdict"] == "skipped");
        let skipped: Vec<_> = skipped.map(|result| result["case"].as_str().unwrap().to_owned()).collect();
        let provenance: toml::Table = sandbox.read(&format!("{folder}/{device}/device.toml")).parse().unwrap();
        (skipped, provenance.get("labels").and_then(|labels| labels.get(0)?.as_str()).map(str::to_owned))
    };
    // With nothing to compare, --fail-on fails too.
    assert_eq!(run("copies", "a", 1), (vec![], None));
    let without_kernels = (vec![SAMPLE[1].to_owned()], Some("runs-no-kernels".to_owned()));
    assert_eq!(run("launches", "b", 1), without_kernels);
    assert_eq!(run("launches", "b", 0), without_kernels);
    let (skipped, label) = run("copies launches", "c", 1);
    assert_eq!((skipped.len(), label.as_deref()), (2, Some("runs-no-commands")));
    assert_eq!(run("copies launches", "a", 1), (vec![], None));
}

#[test]
fn a_crash_in_a_step_with_no_expectation_is_not_told_as_no_defect() {
    let mock = Mock::new();
    mock.write("cases/m.toml", GROUP.replace("64", &(Segfault as usize).to_string()) + &case("mine", Refuse));
    mock.run_cases(&[]).exits(0).says("1 unscored crash or hang").says("crashes (SIGSEGV)").never_says("0 defects");
}
