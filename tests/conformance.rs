//! `cargo test [-- --device SEL]`: the catalogue against the installed drivers, a trial for each snapshot.

fn main() -> std::process::ExitCode {
    cl_errata::conformance_main()
}
