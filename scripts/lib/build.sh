# shellcheck shell=bash
# Getting the build tools and building. Needs packages.sh, and the checkout as the working folder.

install_build_tools() {
    if ! has_apt; then
        say "This is not Debian or Ubuntu, so nothing is installed for you. The build needs:"
        say "  Fedora: gcc-c++ libstdc++-static cmake ninja-build boost-devel spdlog-devel cli11-devel json-devel minizip-ng-compat-devel zlib-devel opencl-headers"
        say "  Arch:   gcc cmake ninja boost spdlog cli11 nlohmann-json minizip opencl-headers opencl-clhpp"
        return 0
    fi
    # Debian 12's default Boost is too old; later releases have a new enough one as the default.
    local boost=libboost-dev
    if grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release; then boost=libboost1.81-dev; fi
    install_packages g++ cmake ninja-build "$boost" libspdlog-dev libcli11-dev nlohmann-json3-dev \
        libminizip-dev zlib1g-dev opencl-c-headers opencl-clhpp-headers
    if [ "$(dpkg --print-architecture)" = amd64 ]; then
        install_packages g++-multilib || say "Going on without a 32-bit compiler."
    fi
}

# build TARGET [CMAKE_OPTION...]
build() {
    local target=$1 generator=()
    shift
    if [ ! -f build/CMakeCache.txt ] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
    if [ $# -gt 0 ] || { [ ! -f build/build.ninja ] && [ ! -f build/Makefile ]; }; then
        cmake -S . -B build "${generator[@]}" --log-level=WARNING -DCMAKE_UNITY_BUILD=ON "$@" >&2
    fi
    cmake --build build --parallel "$(nproc)" --target "$target" >&2
}
