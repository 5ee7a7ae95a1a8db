#pragma once

// What `profile` has measured. The rules about a program's time read this.

#include "front/facts/device_faults.hpp"
#include "front/facts/traced.hpp"

namespace cldoctor::trace {

/// The time of what one place in a program enqueues or waits for.
struct SiteTime {
    std::uint64_t count = 0;
    double seconds = 0;
    std::uint64_t bytes = 0;
    double usual_idle_seconds = 0; ///< Of a wait: the median time for which the device had nothing to do.
};

/// A captured launch, run again with one thing changed, that gave the same result.
struct TimedTrial {
    std::string change;
    double seconds = 0;
};

struct Stride {
    PlacedSite at;
    std::string argument;
    std::uint64_t gap = 0; ///< In bytes, between neighbouring work-items.
    std::uint64_t size = 0;
    std::uint64_t count = 0; ///< For each work-item.
};

struct KernelTrials {
    std::uint32_t process = 0;
    SiteId site = 0;
    std::string kernel;
    std::string device;
    bool is_on_gpu = false;
    std::string groups; ///< Their size, in words.
    std::uint64_t items = 0;
    SiteTime in_program; ///< Of the launches with these sizes.
    double seconds = 0;  ///< Of one launch, unchanged.
    std::optional<TimedTrial> best_groups;
    std::optional<TimedTrial> best_device;
    std::vector<Stride> strides;
    double bytes_per_second = 0; ///< That the device reaches.
    std::uint64_t private_bytes = 0;
    std::uint64_t spilled_bytes = 0;
    double cost_of_doubles = 0; ///< As a multiple of that of floats, if the kernel has any.
};

struct Profiled {
    Profile summary;
    std::map<std::pair<std::uint32_t, SiteId>, SiteTime> sites; ///< By the process's id.
    std::vector<KernelTrials> kernels;
};

/// All but the trials, from the spans of the processes.
Profiled split_time(const std::vector<Process>& processes);

} // namespace cldoctor::trace
