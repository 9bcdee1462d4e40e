fn main() -> std::process::ExitCode {
    cl_errata::cli_main()
}
