#pragma once

#include "model/report.hpp"

namespace cldoctor {

/// A device, with where it was found.
struct DeviceInDriver {
    const Driver* driver = nullptr;
    const Device* device = nullptr;
};

/// Either side is null for a device that the other report lacks.
struct DevicePair {
    DeviceInDriver before;
    DeviceInDriver after;
};

/// Pairs devices by what they are, since ids change with the order of platforms, and names with drivers' versions.
std::vector<DevicePair> match_devices(const Report& before, const Report& after);

} // namespace cldoctor
