#pragma once

// What `verify` and the trace library say to each other, in packed files in one folder.

#include "protocol/launch.hpp"
#include "protocol/trace_record.hpp"
#include "system/files.hpp"

namespace cldoctor::trace {

constexpr const char* capture_request_file = "request";

inline bool is_chosen(const std::string& kernel, const Strings& globs) {
    return globs.empty() ||
           std::ranges::any_of(globs, [&](const std::string& glob) { return system::matches_glob(kernel, glob); });
}

struct CaptureRequest {
    Strings kernel_globs;           ///< With none, every kernel.
    std::uint64_t first_launch = 1; ///< Of each kernel.
    std::uint64_t last_launch = 3;
    std::uint64_t launch_mebibytes = 128;
    std::uint64_t disk_mebibytes = 1024;

    [[nodiscard]] bool chooses(const std::string& kernel) const { return is_chosen(kernel, kernel_globs); }
};

/// Where and when a launch or a build was made. The launch itself is in a file of its own, which is written before the
/// call, and its outcome in another, which is missing if the call never finished.
struct Captured {
    std::string driver; ///< The file that holds its dispatch table.
    std::string platform;
    std::size_t device = 0; ///< Its position in the platform.
    int bits = 0;
    std::uint32_t process = 0;
    SiteId site = 0;
    std::string kernel;         ///< Empty for a build.
    std::uint64_t identity = 0; ///< As in KernelTally.
    std::uint64_t number = 0;   ///< Among the kernel's launches, from 1.
};

inline std::string captured_file(const std::string& folder, std::uint32_t capture) {
    return folder + "/" + std::to_string(capture);
}

constexpr const char* launch_suffix = ".launch";

} // namespace cldoctor::trace
