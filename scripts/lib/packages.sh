# shellcheck shell=bash
# Installing and unpacking Debian packages. Progress goes to standard error.

say() { printf '%s\n' "$*" >&2; }

has_apt() { command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; }

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | sort -u)" = installed ]
}

# Recommended packages include OpenCL drivers, and multiarch conflicts can remove the compiler:
# both are ruled out.
install_packages() {
    local package missing=()
    for package in "$@"; do is_installed "$package" || missing+=("$package"); done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing ${missing[*]}"
    as_root apt-get update -qq >&2 &&
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" >&2
}

# unpack_packages FOLDER ARCHITECTURE PACKAGE...
# Unpacks packages and their dependencies into FOLDER through a private apt state, so nothing is
# installed or registered. For the machine's own architecture, installed dependencies are left out.
unpack_packages() {
    local folder=$1 architecture=$2
    shift 2
    [ ! -d "$folder" ] || return 0
    local state="$folder.apt" archive
    rm -rf "$state"
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/root"
    : >"$state/status"
    if [ "$architecture" = "$(dpkg --print-architecture)" ]; then
        cp /var/lib/dpkg/status "$state/status"
    fi
    local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State::status=$state/status" -o "Dir::State::lists=$state/lists"
        -o "Dir::State::extended_states=$state/extended" -o "Dir::Cache=$state"
        -o "Dir::Cache::archives=$state/archives" -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
    say "Unpacking $* ($architecture) into $folder"
    "${apt[@]}" update >&2
    "${apt[@]}" install -y --download-only --no-install-recommends --reinstall "$@" >&2
    for archive in "$state"/archives/*.deb; do
        # The C library has to match the machine's dynamic linker.
        [[ ${archive##*/} == libc6_* ]] || dpkg -x "$archive" "$state/root"
    done
    mv "$state/root" "$folder"
    rm -rf "$state"
}
