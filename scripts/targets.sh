# shellcheck shell=bash
# Compiles for other systems, with or without rustup's downloads. Source it after common.sh.

rust_version() { rustc --version | cut -d' ' -f2; }
# Holds a target's standard library where rustup has not installed it.
own_sysroot() { echo "${data_dir:?source common.sh first}/rust-$(rust_version)/$1"; }
has_std_in() { compgen -G "$1/lib/rustlib/$2/lib/libstd-*.rlib" >/dev/null; }
has_std() { has_std_in "$(rustc --print sysroot)" "$1" || [[ -f $(own_sysroot "$1")/.complete ]]; }

# With no route to its server, rustup waits for minutes.
std_from_rustup() { have rustup && timeout 90 rustup target add "$1"; }

# unpack_from_conda PACKAGE FOLDER
# Takes the package for this very compiler, and leaves out its dependencies: another compiler, and another system.
unpack_from_conda() {
    local conda
    conda=$(type -P micromamba || type -P mamba || type -P conda) || return
    say "installing with ${conda##*/}: $1, in $2"
    rm -rf -- "$2"
    CONDA_OVERRIDE_WIN=10 "$conda" create --yes --quiet --no-deps --prefix "$2" --override-channels \
        --channel conda-forge "$1==$(rust_version)"
}

std_from_conda() { unpack_from_conda "rust-std-$1" "$(own_sysroot "$1")" && touch "$(own_sysroot "$1")/.complete"; }

std_from_source() {
    local target=$1 folder work source libraries object
    folder=$(own_sysroot "$target")
    work=$folder/work source=$folder/work/source/lib/rustlib/src/rust/library libraries=$folder/lib/rustlib/$target/lib
    rm -rf -- "$folder"
    unpack_from_conda rust-src "$work/source" ||
        die "neither rustup nor conda-forge gives the standard library of Rust $(rust_version) for $target"
    say "building the standard library for $target"
    mkdir -p -- "$libraries"
    cargo new --quiet --lib --vcs none "$work/empty"
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source cargo build --quiet --release -Zbuild-std=std,test \
        --manifest-path "$work/empty/Cargo.toml" --target-dir "$work/target" --target "$target"
    cp -- "$work/target/$target"/release/deps/*.{rlib,rmeta} "$libraries"
    if [[ $target == *-windows-gnu ]]; then
        for object in rsbegin rsend; do
            RUSTC_BOOTSTRAP=1 rustc --target "$target" --emit obj --cap-lints allow -o "$libraries/$object.o" \
                "$source/rtstartup/$object.rs"
        done
    fi
    rm -rf -- "$work"
    touch "$folder/.complete"
}

# cargo_for TARGET SUBCOMMAND [ARGUMENT]...
cargo_for() {
    local settings=()
    has_std_in "$(rustc --print sysroot)" "$1" ||
        settings=(--config "target.$1.rustflags = ['--sysroot=$(own_sysroot "$1")']")
    cargo "$2" "${settings[@]}" --manifest-path "${root:?}/Cargo.toml" --target "$1" "${@:3}"
}

# Builds the program, and sets `program` to its path.
build_for() {
    local target=$1
    need_rust
    case $target in
        "$(rustc --print host-tuple)") ;;
        x86_64-pc-windows-gnu) have x86_64-w64-mingw32-gcc || apt_install gcc-mingw-w64-x86-64-win32 ;;
        aarch64-unknown-linux-gnu)
            have aarch64-linux-gnu-gcc || apt_install gcc-aarch64-linux-gnu libc6-dev-arm64-cross
            export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
            ;;
        *) die "no way is known to build for $target on this machine" ;;
    esac
    has_std "$target" || std_from_rustup "$target" || std_from_source "$target"
    local build=(build --release --locked --target-dir "$root/target")
    # Cargo builds the library that `watch` injects only for the host, unless it is asked.
    if [[ $target == *-linux-gnu && $target != "$(rustc --print host-tuple)" ]]; then
        cargo_for "$target" "${build[@]}" --package cl-errata-preload
        local -x CL_ERRATA_PRELOAD=$root/target/$target/release/libcl_errata_preload.so
    fi
    cargo_for "$target" "${build[@]}"
    program=$root/target/$target/release/cl-errata
    [[ $target != *-windows-* ]] || program+=.exe
}
