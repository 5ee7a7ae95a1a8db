#pragma once

// Where a program's time went, by `cldoctor profile`.

#include <cstdint>

#include "text/named_enum.hpp"

namespace cldoctor {

/// A moment belongs to the first of these that applies. In the last two the device is idle.
NAMED_ENUM(TimeUse, kernels, transfers, building, host_waits, host_works)

struct TimeShare {
    TimeUse use = TimeUse::kernels;
    double seconds = 0;
    std::string name; ///< Of a kernel, or of the place that makes a transfer or a build.
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
};

/// Measured in a worker, in bytes for each second.
struct DeviceRates {
    std::string device;
    double within_device = 0; ///< Read and written by a kernel that copies.
    double to_host = 0;
};

struct Profile {
    double seconds = 0;           ///< From the first timed call to the last, without cldoctor's own work.
    std::vector<TimeShare> split; ///< One for each use. They add up to the whole.
    std::vector<TimeShare> items; ///< The longest first. They may overlap.
    std::vector<DeviceRates> rates;
    Strings untried; ///< Kernels that take much of the time and got no trials, each with the reason.
};

} // namespace cldoctor
