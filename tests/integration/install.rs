//! Installed by Cargo, one binary does everything in an empty folder.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::support::{Ran, Sandbox, checkout};

fn work() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("install")
}

/// Its own target folder, so that it replaces no program under test. From Cargo 1.91 it shares the built dependencies.
fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(arguments).current_dir(checkout()).env("CARGO_TARGET_DIR", work());
    cargo.env("CARGO_BUILD_BUILD_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    cargo
}

/// One commit of a folder. The same files give the same commit, which Cargo then need not build again.
struct Repository {
    name: String,
    url: String,
}

impl Repository {
    fn of(files: &Path, purpose: &str) -> Self {
        let name = format!("cl-errata-{purpose}-{:x}", cl_errata_support::hash(work()));
        let folder = work().join(&name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        for step in ["init --bare", "add --all", "-c user.name=test -c user.email=test@invalid commit --message test"] {
            let mut git = Command::new("git");
            git.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("GIT_DIR", &folder).current_dir(files);
            git.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|date| (date, "2000-01-01T00:00:00Z")));
            git.envs((!step.starts_with("init")).then_some(("GIT_WORK_TREE", files)));
            Ran::of(git.args(step.split(' '))).exits(0);
        }
        Self { name, url: format!("file://{}", folder.display()) }
    }
}

/// Cargo would keep its copies for months.
impl Drop for Repository {
    fn drop(&mut self) {
        let home = env::var_os("CARGO_HOME").map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
        let copies = ["git/db", "git/checkouts"].into_iter().flat_map(|kept| fs::read_dir(home.join(kept)));
        for copy in copies.flatten().flatten().filter(|copy| copy.file_name().to_string_lossy().starts_with(&self.name))
        {
            let _ = fs::remove_dir_all(copy.path());
        }
    }
}

fn install(sandbox: &Sandbox, source: &[&str]) {
    // The quickest build of this project's crates that leaves the others' as they are.
    let mut cargo = cargo(&["install", "--config", "profile.dev.package.cl-errata-model.opt-level=0"]);
    cargo.env("CARGO_INCREMENTAL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
    let ran = Ran::of(cargo.args(["--locked", "--debug", "--force", "--root"]).arg(sandbox.path("root")).args(source));
    ran.exits(0);
    assert_eq!(fs::read_dir(sandbox.path("root/bin")).unwrap().count(), 1);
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
fn from_a_git_url() {
    install(&Sandbox::new(), &["--git", &Repository::of(checkout(), "source").url]);
}

#[test]
fn from_the_packages() {
    let (sandbox, version) = (Sandbox::new(), env!("CARGO_PKG_VERSION"));
    Ran::of(&mut cargo(&["package", "--workspace", "--locked", "--no-verify", "--allow-dirty"])).exits(0);
    let unpack = |name: &str, into: &str| {
        fs::create_dir_all(sandbox.path(into)).unwrap();
        let package = work().join(format!("package/{name}-{version}.crate"));
        // The archive's dates are fixed, and would make Cargo take an earlier build for fresh.
        Ran::of(sandbox.command_for("tar").arg("-xmf").arg(package).args(["--strip-components=1", "-C", into]))
            .exits(0);
    };
    let folders = fs::read_dir(checkout().join("crates")).unwrap();
    let siblings: Vec<_> = folders.map(|one| format!("cl-errata-{}", one.unwrap().file_name().display())).collect();
    siblings.iter().for_each(|name| unpack(name, &format!("siblings/{name}")));
    unpack("cl-errata", "program");

    // As from a registry, and unlike from a path, what Cargo builds from a repository gets a name of its own.
    let registry = Repository::of(&sandbox.path("siblings"), "packages");
    let patches: String = siblings.iter().map(|name| format!("{name}.git = '{}'\n", registry.url)).collect();
    sandbox.write("program/.cargo/config.toml", format!("[patch.crates-io]\n{patches}"));
    Ran::of(cargo(&["update", "--workspace"]).current_dir(sandbox.path("program"))).exits(0);
    install(&sandbox, &["--path", sandbox.path("program").to_str().unwrap()]);
}
