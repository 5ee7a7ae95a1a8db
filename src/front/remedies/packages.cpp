// What to install, on the Debian, Fedora, Arch and SUSE families.

#include <fmt/core.h>

#include "front/remedies/remedy.hpp"

namespace cldoctor {
namespace {

// Where Fedora's is empty, dnf finds a package by the name of a library in it.
const std::map<std::string, Packages> packages_of_libraries{
    {"libtinfo.so.5", {"libtinfo5", "ncurses-compat-libs", ""}},
    {"libncurses.so.5", {"libncurses5", "ncurses-compat-libs", ""}},
    {"libtbb.so.12", {"libtbb12", "tbb", "onetbb"}},
    {"libtbbmalloc.so.2", {"libtbbmalloc2", "tbb", "onetbb"}},
    {"libnuma.so.1", {"libnuma1", "numactl-libs", "numactl"}},
    {"libhwloc.so.15", {"libhwloc15", "hwloc-libs", "hwloc"}},
    {"libxml2.so.2", {"libxml2", "libxml2", "libxml2-legacy"}},
    {"libz.so.1", {"zlib1g", "", "zlib"}},
    {"libzstd.so.1", {"libzstd1", "libzstd", "zstd"}},
    {"libelf.so.1", {"libelf1", "elfutils-libelf", "libelf"}},
    {"libdrm.so.2", {"libdrm2", "libdrm", "libdrm"}},
    {"libdrm_amdgpu.so.1", {"libdrm-amdgpu1", "libdrm", "libdrm"}},
    {"libstdc++.so.6", {"libstdc++6", "libstdc++", "gcc-libs"}},
    {"libigdgmm.so.12", {"libigdgmm12", "intel-gmmlib", "intel-gmmlib"}},
};

bool is_foreign_word_size(const Facts& facts, int bits) {
    return bits == 32 && facts.report.machine.architecture == "x86_64";
}

} // namespace

bool is_older_than(const Facts& facts, const std::string& distribution, double release) {
    const Machine& machine = facts.report.machine;
    return machine.distribution == distribution && !machine.release.empty() &&
           std::strtod(machine.release.c_str(), nullptr) < release;
}

Remedy install(const Facts& facts, const std::string& text, const Packages& packages) {
    const std::string& family = facts.report.machine.family;
    if (facts.is_windows()) {
        return {"Install or repair the graphics driver, which brings the loader and the OpenCL driver with it."};
    }
    const Variables by_family{
        {"debian", packages.debian}, {"fedora", packages.fedora}, {"arch", packages.arch}, {"suse", packages.suse}};
    if (by_family.contains(family) && !by_family.at(family).empty()) {
        Strings lacking = split(by_family.at(family), " ");
        std::erase_if(lacking, facts.is_installed);
        if (lacking.empty()) {
            return {fmt::format("{} The package for that, {}, is installed already, so update or reinstall it.", text,
                                by_family.at(family))};
        }
        return {text, {{RemedyStep::Kind::install, join(lacking, " "), {}, true}}};
    }
    return {fmt::format("{} It is {} on Debian, {} on Fedora and {} on Arch.", text, packages.debian, packages.fedora,
                        packages.arch)};
}

Remedy reinstall(const Facts& facts, const std::string& path, const std::string& package) {
    const Variables commands{
        {"debian", "apt install --reinstall "}, {"fedora", "dnf reinstall "}, {"arch", "pacman -S "}};
    const auto command = commands.find(facts.report.machine.family);
    if (package.empty() || command == commands.end()) {
        return {fmt::format("Install {} again from where it came.", path)};
    }
    return {fmt::format("Reinstall the package {}, which owns {}.", package, path),
            {as_administrator(facts, command->second + shell_word(package))}};
}

Remedy install_library(const Facts& facts, const std::string& name, int bits) {
    if (facts.is_windows()) {
        return {
            fmt::format("Repair the product that the driver came with, or put the {}-bit {} beside it.", bits, name)};
    }
    const auto known = packages_of_libraries.find(name);
    Packages packages = known != packages_of_libraries.end() ? known->second : Packages{};
    if (is_foreign_word_size(facts, bits)) {
        packages = {packages.debian.empty() ? "" : packages.debian + ":i386",
                    packages.fedora.empty() ? "" : packages.fedora + ".i686",
                    packages.arch.empty() ? "" : "lib32-" + packages.arch};
    }
    packages.suse = shell_word(name + (bits == 64 ? "()(64bit)" : ""));
    packages.fedora = packages.fedora.empty() ? packages.suse : packages.fedora;
    const Machine& machine = facts.report.machine;
    if (name.ends_with(".so.5") && !packages.debian.empty() && machine.family == "debian" && !machine.release.empty() &&
        !is_older_than(facts, "debian", 13) && !is_older_than(facts, "ubuntu", 23.10)) {
        return {fmt::format(
            "This release no longer has {}. Install a newer release of the driver, which does without it.", name)};
    }
    const std::string& family = facts.report.machine.family;
    if (family == "debian" && packages.debian.empty()) {
        return {fmt::format("Find the package that has {}, and install it.", name),
                {"apt-file search " + shell_word("/" + name)}};
    }
    if (family == "arch" && packages.arch.empty()) {
        return {fmt::format("Find the package that has {}, and install it; old libraries are in the AUR.", name),
                {"pacman -F " + shell_word(name)}};
    }
    const std::string text = fmt::format("Install the package that has {}.", name);
    return family.empty() && (packages.debian.empty() || packages.arch.empty()) ? Remedy{text}
                                                                                : install(facts, text, packages);
}

} // namespace cldoctor
