# shellcheck shell=bash
# Functions that the scripts share. Sourcing this file changes to the root of the source tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

die() {
    echo "$*" >&2
    exit 1
}

run_as_root() {
    if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# install_packages PACKAGE...: installs each Debian package that is missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian; install your system's equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    run_as_root apt-get update -qq >&2
    run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        "${missing[@]}" >/dev/null
}

# build_in DIRECTORY [CONFIGURE_OPTION...]: configures DIRECTORY if necessary, and builds there.
build_in() {
    local directory=$1
    shift
    [[ configure -nt configure.ac && -f Makefile.in ]] || autoreconf --install --force 2>&1 | sed '/installing/d' >&2
    mkdir -p "$directory"
    [[ -f $directory/Makefile ]] || (cd "$directory" && ../configure --quiet "$@" >&2)
    make --silent --no-print-directory -C "$directory" -j "$(nproc)" >&2
}

# get_embedded_python DIRECTORY: prints the Python that this build embeds, which may differ from the
# python3 on PATH.
get_embedded_python() {
    sed -n 's/^PYTHON = //p' "$1/Makefile"
}
