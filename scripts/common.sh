# shellcheck shell=bash
# Set-up shared by the scripts. Source it; it installs nothing until a function is called.

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
data_dir=${XDG_DATA_HOME:-$HOME/.local/share}/cl-errata
# shellcheck disable=SC2034 # for the scripts that source this.
khronos_loader=$data_dir/loaders/khronos

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "error: $*"; exit 2; }
have() { command -v "$1" >/dev/null; }
is_x86_64() { [[ $(uname -m) == x86_64 ]]; }

# Prints those of the named Debian packages that are not installed, one a line.
missing_packages() {
    local package
    for package; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] ||
            echo "$package"
    done
}

# Installs those of the named Debian packages that are missing, saying so first.
apt_install() {
    local missing sudo=()
    have apt-get || die "this system has no apt-get; install its equivalents of these Debian packages: $*"
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        have sudo || die "sudo is missing; as root, run: apt-get install ${missing[*]}"
        sudo=(sudo)
    fi
    say "installing with ${sudo[*]:+sudo }apt-get: ${missing[*]}"
    # One unreachable third-party source fails the update, though the install may not need it.
    "${sudo[@]}" apt-get update -qq || say "apt-get update failed; trying the package lists at hand"
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

# conda_create PACKAGE FOLDER
conda_create() {
    local conda
    conda=$(type -P micromamba || type -P mamba || type -P conda) ||
        die "$1 comes from conda-forge; put micromamba, mamba or conda on PATH and run this again"
    say "installing with ${conda##*/}: $1"
    "$conda" create --yes --quiet --prefix "$2" --override-channels --channel conda-forge "$1"
}

has_loader() {
    local dir dirs
    [[ -f ${OPENCL_DYLIB_PATH:-} ]] && return
    IFS=: read -ra dirs <<<"${LD_LIBRARY_PATH:-}"
    for dir in "${dirs[@]}"; do
        [[ -e $dir/libOpenCL.so.1 ]] && return
    done
    [[ $(PATH=$PATH:/sbin:/usr/sbin ldconfig -p 2>/dev/null) == *libOpenCL.so* ]]
}

has_icd_file() {
    local files=("$1"/*.icd)
    [[ -e ${files[0]} ]]
}

# Looks where the runner looks. OCL_ICD_VENDORS (a folder, a file or a library) replaces the vendors folders.
has_driver() {
    if [[ -n ${OCL_ICD_FILENAMES:-} ]]; then
        true
    elif [[ -n ${OCL_ICD_VENDORS:-} ]]; then
        [[ ! -d $OCL_ICD_VENDORS ]] || has_icd_file "$OCL_ICD_VENDORS"
    else
        has_icd_file /etc/OpenCL/vendors || has_icd_file /run/opengl-driver/etc/OpenCL/vendors ||
            has_icd_file "$data_dir/vendors"
    fi
}

need_rust() {
    have cargo || die "cargo is not on PATH; install Rust, for example with rustup"
    # rustc links with the C compiler.
    have cc || apt_install gcc libc6-dev
}

need_opencl() {
    if ! has_driver; then
        [[ -z ${OCL_ICD_VENDORS:-} ]] ||
            die "OCL_ICD_VENDORS names a folder with no .icd file, which hides every installed driver; unset it"
        say "this machine has no OpenCL driver; installing PoCL, which runs on the CPU"
    elif ! has_loader; then
        say "this machine has no OpenCL loader; installing one, and PoCL, which runs on the CPU"
    else
        return 0
    fi
    apt_install ocl-icd-libopencl1 pocl-opencl-icd
}

# The tests build C programs against OpenCL, watch two programs of others, and open the report in a browser.
need_test_tools() {
    local packages=()
    cc -x c -DCL_TARGET_OPENCL_VERSION=300 -include CL/cl.h -o /dev/null - -lOpenCL \
        <<<'int main(void) { return 0; }' 2>/dev/null || packages+=(libc6-dev opencl-c-headers ocl-icd-opencl-dev)
    have chromium || packages+=(chromium)
    have clinfo || packages+=(clinfo)
    have hashcat || packages+=(hashcat)
    have python3 || packages+=(python3)
    ((${#packages[@]} == 0)) || apt_install "${packages[@]}"
}

# Runs a cargo subcommand on this project without leaving the caller's directory, so relative paths stay theirs.
project_cargo() { cargo "$1" --manifest-path "$root/Cargo.toml" "${@:2}"; }
