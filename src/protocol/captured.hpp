#pragma once

// What `verify` and the layer say to each other, in packed files in one folder.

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
    std::uint64_t last_launch = UINT64_MAX;
    std::uint64_t screened_mebibytes = UINT64_MAX >> 20; ///< Of one launch, as is the next.
    std::uint64_t captured_mebibytes = 0;
    std::uint64_t disk_mebibytes = 0;
    bool has_witness = false;
    bool guards_others = false; ///< Launches that are left out get guard zones.
    bool saves_arrays = false;  ///< For --watch.

    [[nodiscard]] bool chooses(const std::string& kernel) const { return is_chosen(kernel, kernel_globs); }
};

/// Whether a launch goes to a witness, when one in 2 to the power of `thinning` does. Those that do are evenly spread,
/// and are among those of any less thinning.
constexpr bool is_sampled(std::uint64_t launch, std::uint32_t thinning) {
    return thinning == 0 || (thinning < 64 && launch * 0x9e3779b97f4a7c15 >> (64 - thinning) == 0);
}

/// The size of a difference is the binary exponent of its share of the largest value. Once one has been captured,
/// another is if it is this much larger.
constexpr int step_between_differences = 4;
constexpr int no_difference = -9999;

enum class CaptureCause { first, sample, fault, difference };

/// Where and when a launch or a build was made. The launch itself is in a file of its own, which is written before the
/// call if that can be foreseen, and its outcome in another, which is missing if the call never finished.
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
    LaunchOrder order;
    CaptureCause cause = CaptureCause::first;
    bool twin_ran = false;
    bool was_spared = false; ///< The twin met a fault that could harm a device, so the original did not run.
    bool was_witnessed = false;
    bool differs_from_twin = false; ///< By more than rounding, as is the next.
    bool differs_from_witness = false;
    std::uint32_t kibibytes = 0; ///< What it counts as on the disk.
    std::string obstacle;        ///< Why there is no file of the launch.
};

inline std::string captured_file(const std::string& folder, std::uint32_t capture) {
    return folder + "/" + std::to_string(capture);
}

constexpr const char* launch_suffix = ".launch";

inline void remove_capture(const std::string& file) {
    std::error_code gone;
    for (const std::string& name : {file, file + launch_suffix, file + launch_suffix + outcome_suffix}) {
        std::filesystem::remove(Path(name), gone);
    }
}

} // namespace cldoctor::trace
