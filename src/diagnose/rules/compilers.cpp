// Devices that are listed but run no kernel, because part of the compiler is not installed.

#include "diagnose/evidence.hpp"
#include "diagnose/rule.hpp"

namespace cldoctor {
namespace {

struct Signature {
    Strings phrases; ///< Any of these in the build log or the driver's output.
    std::string cause;
    std::string advice;
    std::optional<Packages> packages;
};

const std::vector<Signature>& signatures() {
    static const std::vector<Signature> table{
        {{"cannot find -l", "cannot find crt", "unable to find library", "Final linking of kernel",
          "\"ld\" doesn't exist", "unable to execute command"},
         "it cannot link kernels without the system's linker and C libraries",
         "Install the linker and the C library's development files.",
         Packages{"binutils gcc libc6-dev", "binutils gcc glibc-devel", "binutils gcc glibc"}},
        {{"/clc/", "libclc", "clc/clc.h"},
         "a file of libclc is missing",
         "Install libclc.",
         Packages{"libclc-dev", "libclc", "libclc"}},
        {{"unknown target CPU", "is not a recognized processor"},
         "its LLVM is older than this processor",
         "Install a newer build of the driver, made with a newer LLVM.",
         std::nullopt},
        {{"opencl-c.h' file not found", "opencl-c-base.h' file not found", "_kernel.h' file not found", "kernel-x86_64",
          "PCH file"},
         "its compiler's own headers or library are missing",
         "Reinstall the driver and the Clang packages that it depends on.",
         std::nullopt},
    };
    return table;
}

bool lacks_nvidia_compiler(const DriverDetails& details) {
    return std::ranges::any_of(details.trace.lookups, [&](const LibraryLookup& lookup) {
        return (contains(lookup.name, "libnvidia-nvvm") || contains(lookup.name, "libnvidia-ptxjit")) &&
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
        const auto draft_for = [&](const std::string& cause, Remedy remedy) {
            Draft& draft = drafts.add(
                driver, fmt::format("{} lists a device but runs no kernel: {}.", driver_name(facts, driver), cause));
            draft.finding.evidence = driver_failure_evidence(facts, driver);
            draft.remedies = {std::move(remedy)};
        };
        if (lacks_nvidia_compiler(facts.details(driver))) {
            draft_for("NVIDIA's compiler library is missing",
                      {"Install the rest of NVIDIA's driver, in the same version; in a container, upgrade the NVIDIA "
                       "Container Toolkit."});
        }
        for (const Signature& signature : signatures()) {
            if (std::ranges::any_of(signature.phrases,
                                    [&](const std::string& phrase) { return contains(said, phrase); })) {
                draft_for(signature.cause, signature.packages ? install(facts, signature.advice, *signature.packages)
                                                              : Remedy{signature.advice});
            }
        }
    }
}

} // namespace cldoctor
