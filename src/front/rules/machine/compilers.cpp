// Devices that are listed but run no kernel, because part of the compiler is not installed.

#include "front/knowledge/known_drivers.hpp"
#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"
#include "text/pattern.hpp"

namespace cldoctor {
namespace {

struct MissingPart {
    Strings phrases; ///< Any of these in the build log or the driver's output.
    std::string cause;
    std::string advice;
    std::optional<Packages> packages;
};

const std::vector<MissingPart> missing_parts{
    {{"cannot find -l", "cannot find crt", "unable to find library", "Final linking of kernel", "\"ld\" doesn't exist",
      "unable to execute command"},
     "it cannot link kernels without the system's linker and C libraries",
     "Install the linker and the C library's development files.",
     Packages{"binutils gcc libc6-dev", "binutils gcc glibc-devel", "binutils gcc glibc"}},
    {{"/clc/", "libclc", "clc/clc.h"},
     "a file of libclc is missing",
     "Install libclc.",
     Packages{"", "libclc", "libclc", "libclc"}},
    {{"unknown target CPU", "is not a recognized processor"},
     "its LLVM is older than this processor",
     "Install a newer build of the driver, made with a newer LLVM.",
     std::nullopt},
    {{"opencl-c.h' file not found", "opencl-c-base.h' file not found", "_kernel.h' file not found", "kernel-x86_64",
      "kernel-aarch64", "PCH file"},
     "its compiler's own headers or library are missing",
     "Reinstall the driver and the Clang packages that it depends on.",
     std::nullopt},
};

/// Debian's libclc has the number of the LLVM that the driver uses in its name.
Remedy remedy_for(const Facts& facts, const Driver& driver, const MissingPart& part) {
    static const Pattern llvm(R"(libLLVM(?:-|\.so\.)(\d\d))");
    Packages packages = part.packages.value_or(Packages{});
    for (const std::string& library : packages.debian.empty() ? driver.loaded_libraries : Strings()) {
        const Strings match = llvm.search(file_name(library));
        packages.debian = match.empty() ? packages.debian : fmt::format("libclc-{0} libclc-{0}-dev", match[1]);
    }
    return part.packages &&
                   (!packages.debian.empty() || includes({"fedora", "arch", "suse"}, facts.report.machine.family))
               ? install(facts, part.advice, packages)
               : Remedy{part.advice};
}

bool lacks_library(const DriverDetails& details, const Strings& parts) {
    return std::ranges::any_of(details.trace.lookups, [&](const LibraryLookup& lookup) {
        return std::ranges::any_of(parts, [&](const std::string& part) { return contains(lookup.name, part); }) &&
               !details.trace.find(lookup.name)->found;
    });
}

} // namespace

RULE("compiler-incomplete", Rank::context, Severity::error, Blame::installation,
     "A device is listed, but even the simplest kernel cannot be built or linked, because something that the driver's "
     "compiler needs is not installed: libclc, a linker and its inputs, Clang's headers, or NVIDIA's libnvidia-nvvm. A "
     "warm kernel cache can hide this until a program changes.") {
    for (const Driver& driver : facts.report.drivers) {
        const Result* failed = facts.failed_basic_step(driver);
        if (failed == nullptr || facts.probe(failed->probe).proves != BasicStep::kernel) {
            continue;
        }
        const std::string said = failed->incident ? failed->incident->output : failed->failure.value().log;
        const auto draft_for = [&](const std::string& cause, Remedy remedy) -> Draft& {
            Draft& draft = drafts.add(
                driver, fmt::format("{} lists a device but runs no kernel: {}.", driver_name(facts, driver), cause));
            draft.finding.evidence = driver_failure_evidence(facts, driver);
            draft.remedies = {std::move(remedy)};
            return draft;
        };
        for (const KnownDriver& known : known_drivers()) {
            if (lacks_library(facts.details(driver), known.compiler_libraries)) {
                draft_for(known.name + "'s compiler library is missing", {known.compiler_advice});
            }
        }
        for (const MissingPart& part : missing_parts) {
            if (std::ranges::any_of(part.phrases, [&](const std::string& phrase) { return contains(said, phrase); })) {
                std::vector<Remedy>& remedies = draft_for(part.cause, remedy_for(facts, driver, part)).remedies;
                if (contains(said, "unable to execute command") && !facts.is_windows()) {
                    remedies.insert(remedies.begin(), change_variables("Let it find the linker.",
                                                                       {{"PATH", "/usr/local/bin:/usr/bin:/bin"}},
                                                                       Goal::driver_works, driver.bits, driver.id));
                }
            }
        }
    }
}

} // namespace cldoctor
