//! Installed by Cargo, one binary does everything in an empty folder.

use std::{fs, path::Path, process::Command};

use crate::support::{Ran, Sandbox, checkout};

/// Its own target folder, so that it replaces no program under test. From Cargo 1.91 it shares the built dependencies.
fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).current_dir(checkout());
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("install"));
    cargo.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    cargo
}

fn install(sandbox: &Sandbox, source: &[&str]) {
    Ran::of(cargo(&["install", "--locked", "--debug", "--force", "--root"]).arg(sandbox.path("root")).args(source))
        .exits(0);
    let empty = Sandbox::new();
    fs::copy(sandbox.path("root/bin/cl-errata"), sandbox.path("copied")).unwrap();
    let run = |arguments: &[&str]| Ran::of(empty.command_for(sandbox.path("copied")).args(arguments)).exits(0);

    run(&["run", "buffer-read/null-ptr"]).says("conforms");
    run(&["explain", "-9999"]).says("nvidia-h100");
    run(&["diff", "pocl-3.1", "pocl-7.1"]).says("Fixes (");
    run(&["repro", FAULT]).says("kernel void");
    run(&["watch", "clinfo", "--list"]).says("0 errors and 0 warnings");
    empty.write("mine/own.toml", OWN_CASE);
    run(&["run", "--cases", "mine"]).says("own/index").says("CL_INVALID_ARG_INDEX");
    run(&["report", "--cases", "mine", "--pending", "--out", "site"]);
    assert!(empty.read("site/cases/own/index.html").contains("clSetKernelArg"));
}

const FAULT: &str = "kernel-fault/trap.wait";
const OWN_CASE: &str = "[[case]]\nname = 'index'\nabout = 'Uses a built-in fixture and kernel'\n[[case.step]]\n\
    call = 'clSetKernelArg'\nargs = { kernel = 'kernel', arg_index = 1, arg_size = 4, arg_value = 'host(4)' }\n\
    misuse = { arg_index = 9 }\nexpect = 'CL_INVALID_ARG_INDEX'\n";

#[test]
fn from_the_packaged_crate() {
    let sandbox = Sandbox::new();
    let name = format!("cl-errata-{}", env!("CARGO_PKG_VERSION"));
    Ran::of(&mut cargo(&["package", "--locked", "--no-verify", "--allow-dirty"])).exits(0);
    let package = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("install/package/{name}.crate"));
    // The archive's dates are fixed, and would make Cargo take an earlier build for fresh.
    Ran::of(sandbox.command_for("tar").arg("-xmf").arg(package)).exits(0);
    install(&sandbox, &["--path", sandbox.path(name).to_str().unwrap()]);
}
