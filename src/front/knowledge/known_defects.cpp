#include "front/knowledge/known_defects.hpp"

#include <fmt/core.h>

#include "system/files.hpp"

namespace cldoctor {
namespace {

struct KnownDefect {
    std::string driver;
    std::string platform; ///< CL_PLATFORM_NAME.
    Strings versions;     ///< Patterns for CL_DRIVER_VERSION.
    Strings probes;
    std::string absent_in;           ///< A version that was seen to pass.
    std::optional<std::string> cure; ///< As known_cure() gives it.
};

const std::vector<KnownDefect>& known_defects() {
    const std::string pocl = "Portable Computing Language";
    const std::string no_cure;
    static const std::vector<KnownDefect> table{
        {"PoCL 3.1 and 5.0",
         pocl,
         {"3.1*", "5.0*"},
         {"callback.releases-its-user-event", "device-enqueue.unclaimed-queue"},
         "7.1"},
        {"PoCL 3.1, 5.0 and 7.1",
         pocl,
         {"3.1*", "5.0*", "7.1*"},
         {"callback.on-failed-user-event", "callback.on-terminated-command", "barrier.legacy-wait-for-events",
          "barrier.outlasts-later-barrier", "wait-list.invalid-kernel-list"},
         ""},
        {"Intel's CPU runtime 2026.2",
         "Intel(R) OpenCL",
         {"2026.22.*"},
         {"profiling.not-available", "device-enqueue.host-launch", "barrier.holds-later-marker"},
         ""},
        {"Rusticl 22.3",
         "rusticl",
         {"22.3.*"},
         {"callback.on-failed-user-event", "callback.on-terminated-command", "callback.finished-event",
          "callback.sees-completion", "event.info", "platform.default-device", "profiling.not-available",
          "user-event.invalid-status", "barrier.legacy-wait-for-events", "sub-buffer.to-image"},
         ""},
        {"NVIDIA 580",
         "NVIDIA CUDA",
         {"580.*"},
         {"callback.on-failed-user-event", "callback.on-terminated-command", "profiling.not-available",
          "user-event.set-once", "user-event.invalid-status", "user-event.failure-status"},
         ""},
        {"PoCL 3.1 and 5.0", pocl, {"3.1*", "5.0*"}, {"builtin.work-item"}, "7.1", no_cure},
        {"PoCL 3.1", pocl, {"3.1*"}, {"compiler.barrier-nested-loops"}, "", "-cl-opt-disable"},
        {"PoCL 7.1", pocl, {"7.1*"}, {"compiler.barrier-nested-loops"}, "", "POCL_WORK_GROUP_METHOD=cbs"},
        {"PoCL 3.1", pocl, {"3.1*"}, {"compiler.quoted-include"}, "7.1", "unquoted"},
        {"PoCL 3.1", pocl, {"3.1*"}, {"sub-buffer.copy-rect", "sub-buffer.to-image", "sub-buffer.from-image"}, "7.1"},
        {"PoCL 3.1 and 7.1", pocl, {"3.1*", "7.1*"}, {"builtin.maths", "compiler.random-kernels"}, ""},
        {"PoCL 5.0 and 7.1", pocl, {"5.0*", "7.1*"}, {"compiler.default-language"}, "3.1", "-cl-std"},
        {"PoCL 7.1",
         pocl,
         {"7.1*"},
         {"compiler.barrier-exchange", "compiler.local-memory"},
         "3.1",
         "POCL_PREGION_VALUE_REMAT"},
        {"Intel's CPU runtime 2026.2",
         "Intel(R) OpenCL",
         {"2026.22.*"},
         {"compiler.multiply-add"},
         "",
         "-cl-opt-disable"},
        {"Intel's CPU runtime 2026.2",
         "Intel(R) OpenCL",
         {"2026.22.*"},
         {"builtin.integer", "compiler.random-kernels"},
         ""},
        {"Rusticl 22.3",
         "rusticl",
         {"22.3.*"},
         {"builtin.work-item", "compiler.long-loop", "compiler.structs", "builtin.integer", "builtin.maths",
          "compiler.random-kernels"},
         "",
         no_cure},
        {"Oclgrind 21.10",
         "Oclgrind",
         {"Oclgrind 21.10*"},
         {"builtin.sample", "builtin.conversion", "builtin.image-reads", "builtin.integer", "builtin.maths",
          "builtin.relational", "compiler.switch", "builtin.work-item", "compiler.random-kernels"},
         "",
         no_cure},
        {"NVIDIA 580", "NVIDIA CUDA", {"580.*"}, {"compiler.default-language"}, "", "-cl-std"},
        {"NVIDIA 580", "NVIDIA CUDA", {"580.*"}, {"builtin.integer"}, ""},
        {"Clover 22.3",
         "Clover",
         {"22.3.*"},
         {"builtin.work-item", "builtin.async-copy", "builtin.atomics", "builtin.conversion", "builtin.half-storage",
          "builtin.image-reads", "builtin.integer", "builtin.maths", "builtin.vectors", "compiler.address-spaces",
          "compiler.local-memory", "compiler.long-loop", "compiler.structs", "compiler.random-kernels"},
         "",
         no_cure},
    };
    return table;
}

const KnownDefect* find_known_defect(const Platform& platform, const Device& device, const std::string& probe) {
    const auto found = std::ranges::find_if(known_defects(), [&](const KnownDefect& defect) {
        return platform.name == defect.platform && includes(defect.probes, probe) &&
               std::ranges::any_of(defect.versions, [&](const std::string& glob) {
                   return system::matches_glob(device.driver_version, glob);
               });
    });
    return found != known_defects().end() ? &*found : nullptr;
}

} // namespace

void note_known_defects(const Platform& platform, const Device& device, std::vector<Result>& results) {
    for (Result& result : results) {
        const KnownDefect* const defect = find_known_defect(platform, device, result.probe);
        const auto relative = std::ranges::find_if(known_defects(), [&](const KnownDefect& each) {
            return platform.name == each.platform && includes(each.probes, result.probe) &&
                   (each.absent_in.empty() || !device.driver_version.starts_with(each.absent_in));
        });
        if (result.failed() && defect != nullptr) {
            result.known = fmt::format("Known in {}{}.", defect->driver,
                                       defect->absent_in.empty() ? "" : ", and absent in " + defect->absent_in);
        } else if (result.failed() && relative != known_defects().end()) {
            result.known = fmt::format("Known in another version: {}.", relative->driver);
        }
    }
}

std::optional<std::string> known_cure(const Platform& platform, const Device& device, const std::string& probe) {
    const KnownDefect* const defect = find_known_defect(platform, device, probe);
    return defect != nullptr ? defect->cure : std::nullopt;
}

} // namespace cldoctor
