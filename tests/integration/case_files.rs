//! Case files as people write them: mistakes, encodings and limits.

use crate::support::{
    Ran, Sandbox, checkout,
    mock::{Behaviour::*, GROUP, Mock, case},
};

fn check(text: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("c.toml", text);
    sandbox.run(&["check", "c.toml"])
}

fn with_size(expression: &str) -> String {
    GROUP.to_owned() + &case("c", Refuse).replace("size = 0", &format!("size = \"{expression}\""))
}

#[test]
fn every_mistake_is_reported_at_once_with_its_place_and_a_spelling() {
    let text = r#"[[case]]
name = "a"
abuot = "x"
[[case.step]]
call = "clCreateBufer"
[[case.step]]
call = "clCreateBuffer"
args = { context = "contxt", flags = "CL_MEM_READ_WRITE | CL_MEM_USE_HOTS_PTR", sise = 4, host_ptr = "queue" }
expect = "CL_INVALID_VALEU"
[[case]]
name = "a"
about = 7
tags = ["hazzard"]
step = [{ call = "clCreateProgramWithSource", args = { strings = ["file('basik.cl')"] }, expect = "any" }]
"#;
    let mut ran = check(text).exits(2);
    for (place, message) in [
        ("3:1", "key `abuot`; did you mean `about`?"),
        ("5:8", "function `clCreateBufer`; did you mean `clCreateBuffer`?"),
        ("8:21", "name `contxt`; did you mean `context`?"),
        ("8:59", "constant `CL_MEM_USE_HOTS_PTR`; did you mean `CL_MEM_USE_HOST_PTR`?"),
        ("8:81", "parameter `sise`; did you mean `size`?"),
        ("8:102", "expected a pointer, found a cl_command_queue"),
        ("9:10", "code `CL_INVALID_VALEU`; did you mean `CL_INVALID_VALUE`?"),
        ("11:8", "duplicate id `c/a`, first used at c.toml:2"),
        ("12:9", "expected a string, found an integer"),
        ("13:9", "tag `hazzard`; did you mean `hazard`?"),
        ("14:73", "no kernel file `basik.cl`; did you mean `basic.cl`?"),
    ] {
        let shown = ran.stderr.split("\n\n").find(|shown| shown.contains(message));
        assert!(
            shown.is_some_and(|shown| shown.contains(&format!("c.toml:{place}\n")) && shown.contains('^')),
            "{message}\n{}",
            ran.stderr
        );
    }
    ran = ran.says("12 mistakes");
    assert_eq!(ran.stdout, "");
}

#[test]
fn nothing_runs_while_any_file_has_a_mistake() {
    let mock = Mock::with(&[("good", Log)]);
    mock.run_cases(&["good"]).exits(0);
    let calls = mock.logged("call").len();
    assert!(calls > 0);
    mock.write("cases/other.toml", "[[case]\n");
    mock.run_cases(&["good"]).exits(2).says("other.toml:1");
    assert_eq!(mock.logged("call").len(), calls);
}

#[test]
fn a_mistake_that_many_files_share_is_reported_once() {
    let sandbox = Sandbox::new();
    sandbox.write("cases/_shared/s.toml", "[fixture.f]\nsteps = [{ let = 'f', value = 'SIZE_MAXX' }]\n");
    (0..20).for_each(|n| sandbox.write(&format!("cases/c{n:02}.toml"), with_size("f")));
    sandbox.write("cases/nested/c00.toml", with_size("0"));
    sandbox.run(&["check", "cases"]).exits(2).says("2 mistakes").says("in the case c00/c").says("the same stem");
}

#[test]
fn a_case_that_could_only_mislead_is_rejected() {
    let valid = GROUP.to_owned() + &case("c", Refuse);
    check(&(valid.clone() + "covers = 1")).exits(0);
    check(&(valid.clone() + "covers = 'empty-buffer'")).exits(0);
    check(&(valid.clone() + "covers = 'empty-bufer'")).exits(2).says("did you mean `empty-buffer`?");
    check(&(valid.clone() + "covers = 'holds-host-data'")).exits(2).says("none of the expected codes");
    for guarantee in ["53", "'CL_SUCCESS/53'", "'clCreateBuffer/CL_SUCCESS/53'", "'holds-host-data'"] {
        check(&(valid.replace("-61", "0") + "covers = " + guarantee)).exits(0);
    }
    check(&(valid.clone() + "covers = 9")).exits(2).says("unknown rule `clCreateBuffer/CL_INVALID_BUFFER_SIZE/9`");
    check(&(valid.clone() + "covers = 'CL_INVALID_CONTEXT/1'")).exits(2).says("none of the expected codes");
    check(&valid.replace("-61", "61")).exits(2).says("did you mean `-61`?");
    check(&(valid.replace("-61", "-6100") + "covers = 1")).exits(2).says("unregistered, so it has no rules");
    check(&valid.replace("misuse", "args")).exits(2).says("needs a `misuse`");
    check(&(valid.replace("misuse", "args") + "requires = ['!images']")).exits(0);
    check(&valid.replace("size = 0", "size = 64")).exits(2).says("changes nothing");
    check(&valid.replace("expect = -61", "")).exits(2).says("observes nothing");
    check(&valid.replace("size = 0", "context = 'queue'")).exits(2).says("`cast(…)`");
    check(&format!("format = 2\n{valid}")).exits(2).says("reads only `format = 1`");
}

#[test]
fn a_block_or_a_write_that_could_only_mislead_is_rejected() {
    let finish = "{ call = 'clFinish', args = { command_queue = 'queue' }, expect = 0 }";
    let register = "{ call = 'clSetEventCallback', args = { event = 'done_event', pfn_notify = 'callback(c)' } }";
    let refused = "{ call = 'clFinish', misuse = { command_queue = 'cast(1)' }, expect = -36 }";
    for (steps, message) in [
        (format!("{{ count = 2, steps = [{refused}] }}"), "a call that must fail cannot stand in a loop"),
        ("{ count = 2, steps = [{ record = '1', as = 'x' }] }".to_owned(), "`record` cannot stand in a loop"),
        (
            format!("{{ count = 2, steps = [{{ threads = 2, steps = [{finish}] }}] }}"),
            "`threads` cannot stand in a loop",
        ),
        (format!("{{ count = 70000, steps = [{finish}] }}"), "between 0 and 65536 rounds"),
        (format!("{{ threads = 17, steps = [{finish}] }}"), "a constant from 1 to 16"),
        ("{ threads = 2, steps = [{ let = 'own', value = 1 }] }, { check = 'own' }".to_owned(), "unknown name `own`"),
        (format!("{{ in_callback = 'c', steps = [{finish}] }}"), "no earlier argument is `callback(c)`"),
        (format!("{register}, {{ in_callback = 'c', steps = [{finish}] }}"), "`queue`, which is made only after"),
        ("{ let = 'p', value = 'host(4)' }, { write = 'p', from = 'p' }".to_owned(), "needs `bytes`"),
        ("{ check = 'at(host(4), cl_float) + 1 == 1' }".to_owned(), "can only be compared"),
        ("{ check = 'at(host(4), cl_float) == opencl' }".to_owned(), "expected a cl_float, found an integer"),
        ("{ call = 'cuInit', expect = 0 }".to_owned(), "no OpenCL function"),
    ] {
        check(&format!("[[case]]\nname = 'c'\nabout = 'C'\nstep = [{steps}]")).exits(2).says(message).says("1 mistake");
    }
}

#[test]
fn bad_arithmetic_is_an_error_with_its_place() {
    check(&with_size("4 + 1 / (2 - 2)")).exits(2).says("division by zero").says("c.toml:7:24");
    check(&with_size("device.CL_DEVICE_MAX_MEM_ALLOC_SIZE % 0")).exits(2).says("division by zero");
    for expression in
        ["SIZE_MAX + 1", "1 << 64", "SIZE_MAX * SIZE_MAX", "-SIZE_MAX", "99999999999999999999999999999999999999999"]
    {
        check(&with_size(expression)).exits(2).says("overflow").says("c.toml:7:20");
    }
    check(&with_size("at(array(cl_uchar, 256), cl_uchar)")).exits(2).says("256 does not fit in a cl_uchar");
}

#[test]
fn each_limit_refuses_clearly() {
    let valid = with_size("0");
    let rows = (0..100).map(|n| format!("r{n} = {n}")).collect::<Vec<_>>().join(", ");
    let doubling = |n| format!("[sequence.s{n}]\nsteps = [{{ use = 's{0}' }}, {{ use = 's{0}' }}]\n", n + 1);
    let doubling = (0..30).map(doubling).collect::<String>() + "[sequence.s30]\nsteps = []\n";
    let echoing = (0..30).map(|n| format!("p{n} = '{{p{0}}}{{p{0}}}'", n + 1)).collect::<Vec<_>>().join(", ");
    let chain = |link: fn(usize, String) -> String| {
        (0..30).map(|n| link(n, format!("'c{}{}'", n + 1, " + 1".repeat(250)))).collect::<String>()
    };
    let fixtures = chain(|n, value| format!("[fixture.c{n}]\nsteps = [{{ let = 'c{n}', value = {value} }}]\n"));
    let capabilities = chain(|n, value| format!("c{n} = {value}\n"));
    for (text, message) in [
        (fixtures, "over 300 operators deep"),
        (format!("{valid}requires = ['c0']\n[capability]\n{capabilities}"), "over 300 operators deep"),
        ("#".repeat((4 << 20) + 1), "over the limit of 4 MiB"),
        (with_size(&format!("{}1{}", "(".repeat(40), ")".repeat(40))), "nest at most 32 deep"),
        (with_size(&"1+".repeat(5000)), "at most 4096 characters"),
        (with_size(&("1+".repeat(300) + "1")), "at most 256 operators"),
        (with_size("length(host((1 << 30) + 1))"), "between 0 bytes and 1 GiB"),
        (format!("{valid}tags = {}{}", "[".repeat(40), "]".repeat(40)), "nest at most 32 deep"),
        (format!("x = {}", "[".repeat(100_000)), "c.toml:1"),
        (format!("{valid}sweep = [{{ {rows} }}, {{ {rows} }}]"), "between 1 and 4096 cases"),
        (format!("{valid}before = [{{ use = 's0' }}]\n{doubling}"), "at most 1000 steps"),
        (format!("{valid}before = [{{ use = 's' }}]\n[sequence.s]\nsteps = [{{ use = 's' }}]"), "nest at most 32 deep"),
        (format!("{valid}note = '{{p0}}'\nsweep = {{ row = {{ {echoing} }} }}"), "grows too large"),
        (format!("{valid}[fixture.f]\nsteps = [{{ let = 'f', value = 'f' }}]"), "needs itself"),
        (format!("{valid}requires = ['a']\n[capability]\na = 'a && a'"), "nest at most 32 deep"),
        (with_size("length(file('../Cargo.toml'))"), "inside a kernels folder"),
    ] {
        check(&text).exits(2).says(message);
    }
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let mock = Mock::new();
    let clean = with_size("length(file('k.cl')) - 5").replace("-61", "'CL_INVALID_BUFFER_SIZE'");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    type Encoding<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let encodings: [Encoding; 6] = [
        &|text| text.into(),
        &|text| format!("\u{FEFF}{text}").into(),
        &|text| text.replace('\n', "\r\n").into(),
        &|text| utf16(&format!("\u{FEFF}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        &|text| utf16(&format!("\u{FEFF}{text}"), u16::to_be_bytes),
        &|text| utf16(text, u16::to_le_bytes),
    ];
    let spellings =
        ["'CL_INVALID_BUFFER_SIZE'", "'cl_invalid_buffer_size'", "'Invalid_Buffer_Size'", "-61", "'-61'", "[-61]"];
    for (round, (encode, code)) in encodings.iter().zip(spellings).enumerate() {
        mock.write("mes cas é/tailles à part.toml", encode(&clean.replace("'CL_INVALID_BUFFER_SIZE'", code)));
        mock.write("mes cas é/kernels/k.cl", encode("a\nb\n\n"));
        let run = mock.run(&["run", "--cases", "mes cas é", "--require-baseline"]).says("1 conforms");
        run.exits(i32::from(round == 0));
        mock.run(&["accept"]).exits(0);
    }
}

#[test]
fn families_and_sweeps_give_stable_ids() {
    let sandbox = Sandbox::new();
    sandbox.write("cases/_shared/sizes.toml", "[sweep.sizes]\nsmall = { size = 1 }\nlarge = { size = 4096 }\n");
    let group = "[[group]]\nname = 'make'\ncall = 'clCreateBuffer'\nargs = { context = 'context', size = '{size}' }\nsweep = 'sizes'\n\
                 families = [{ use = 'null-handle', with = { arg = 'context', code = -34 } }]\n";
    sandbox.write("cases/deep/f.toml", group.to_owned() + &case("zero", Refuse) + "sweep = { a = 1 }");
    let listed = sandbox.run(&["run", "--cases", "cases", "--list"]).exits(0).stdout;
    assert_eq!(
        listed,
        "f/make-zero.small.a\nf/make-null-context.small\nf/make-zero.large.a\nf/make-null-context.large\n"
    );
    sandbox.run(&["check", "cases/deep/f.toml"]).exits(0).says("4 cases in 1 file");
    sandbox.write("cases/f.toml", "");
    sandbox.run(&["check", "cases"]).exits(2).says("the same stem");
}

#[test]
fn editors_get_a_schema_and_shells_completions() {
    let sandbox = Sandbox::new();
    let schema: serde_json::Value = serde_json::from_str(&sandbox.run(&["schema"]).exits(0).stdout).unwrap();
    assert!(schema["definitions"]["step"]["properties"]["misuse"].is_object());
    assert!(schema["definitions"]["function"]["anyOf"][0]["enum"].as_array().unwrap().contains(&"clFinish".into()));
    sandbox.write("completions", sandbox.run(&["completions", "bash"]).exits(0).stdout);
    let press_tab = "source ./completions; COMP_WORDS=(cl-errata run --qu); COMP_CWORD=2; \
                     _cl__errata cl-errata --qu run; echo \"${COMPREPLY[*]}\"";
    assert_eq!(Ran::of(sandbox.command_for("bash").args(["-c", press_tab])).exits(0).stdout, "--quick\n");
}

#[test]
fn colour_follows_the_environment() {
    let mut sandbox = Sandbox::new();
    sandbox.write("c.toml", "x = 1");
    sandbox.run(&["check", "c.toml"]).exits(2).never_says("\u{1b}");
    sandbox.set("CLICOLOR_FORCE", "1");
    sandbox.set("NO_COLOR", "");
    sandbox.run(&["check", "c.toml"]).exits(2).says("\u{1b}");
    sandbox.set("NO_COLOR", "1");
    sandbox.run(&["check", "c.toml"]).exits(2).never_says("\u{1b}");
}

#[test]
fn a_bad_read_of_our_own_on_a_thread_is_no_crash_of_the_driver() {
    let mock = Mock::new();
    let steps = |size| {
        format!("[{{ call = 'clCreateBuffer', args = {{ context = 'context', size = '{size}' }}, expect = 0 }}]")
    };
    let case = |name, size| {
        format!("[[case]]\nname = '{name}'\nabout = 'C'\nstep = [{{ threads = 2, steps = {} }}]\n", steps(size))
    };
    mock.write(
        "cases/m.toml",
        case("ours", "at(guarded(0), cl_uint)".to_owned()) + &case("theirs", (Segfault as usize).to_string()),
    );
    mock.run_cases(&[]).exits(0);
    assert_eq!([&mock.results()["ours"]["verdict"], &mock.results()["theirs"]["verdict"]], ["blocked", "crash"]);
}

#[test]
fn the_whole_examples_of_the_manual_are_valid() {
    let (sandbox, manual) = (Sandbox::new(), std::fs::read_to_string(checkout().join("docs/cases.md")).unwrap());
    let examples = manual.split("```toml").skip(1).filter_map(|rest| rest.split("```").next());
    for (number, example) in examples.filter(|example| example.contains("\n[[")).enumerate() {
        sandbox.write(&format!("cases/example-{number}.toml"), example);
    }
    sandbox.run(&["check", "cases"]).exits(0).says("in 3 files");
}
