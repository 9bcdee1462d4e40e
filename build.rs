//! Tells Cargo what else the program is built from.

fn main() {
    // These folders are built in.
    for folder in ["cases", "kernels", "rules", "snapshots"] {
        println!("cargo::rerun-if-changed={folder}");
    }
    // insta would otherwise run `cargo metadata`, and a machine with a GPU may have no Cargo.
    println!("cargo::rustc-env=INSTA_WORKSPACE_ROOT=.");
}
