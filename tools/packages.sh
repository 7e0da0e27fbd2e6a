# shellcheck shell=bash
# What tools/demo, tools/test and .ci/run share: finding and installing Debian or Ubuntu packages.

missing_packages=()

need_program() { # program package
    command -v "$1" >/dev/null || missing_packages+=("$2")
}

need_header() { # header package
    echo "#include <$1>" | cc -M -x c - >/dev/null 2>&1 || missing_packages+=("$2")
}

need_build_tools() {
    need_program cmake cmake
    need_program make make
    need_program cc gcc
    need_header stdio.h libc6-dev
    need_header xxhash.h libxxhash-dev
    need_header csv.h libcsv-dev
}

need_python() {
    python3 -c 'import ensurepip' 2>/dev/null || missing_packages+=(python3-venv)
    [[ -e $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)/Python.h ]] ||
        missing_packages+=(python3-dev)
}

install_missing_packages() {
    ((${#missing_packages[@]} > 0)) || return 0
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    if ! command -v apt-get >/dev/null || ! command -v "${as_root[0]:-true}" >/dev/null; then
        echo "Install these packages, or their like on your system: ${missing_packages[*]}" >&2
        return 1
    fi
    echo "Installing with apt-get: ${missing_packages[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing_packages[@]}" >/dev/null
    missing_packages=()
}
