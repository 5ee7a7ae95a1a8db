#pragma once

#include <algorithm>

#include "model/incident.hpp"
#include "model/properties.hpp"

namespace cldoctor {

struct Platform {
    std::string name;
    std::string version;
    std::string library;    ///< The file that holds its dispatch table.
    int devices_status = 0; ///< What clGetDeviceIDs returned.
    Properties properties;
};

struct Device {
    std::string id;
    std::string name;
    std::string type;
    std::string version;
    std::string driver_version;
    std::size_t platform = 0; ///< Index into the survey's platforms.
    std::size_t index = 0;    ///< Position among that platform's devices.
    Properties properties;
    std::optional<int> platform_number; ///< As the loader in use numbers them for programs, from 0.
    std::optional<int> device_number;
};

NAMED_ENUM(State, skipped, not_loaded, not_a_driver, no_platform, no_device, crash, hang, ok)

/// What one worker saw when it asked a driver or a loader for platforms and devices.
struct Survey {
    State state = State::skipped;
    std::string error;   ///< Why the state is not `ok`, in the dynamic linker's or the driver's words.
    std::string library; ///< The file that was loaded, or else the name that was asked for.
    std::vector<Platform> platforms;
    std::vector<Device> devices;
    bool exports_platform_info = true; ///< clGetPlatformInfo can be had without the dispatch table.
    Strings loaded_libraries;
    std::string output;
    /// Present with the state `ok` if the devices were listed before it happened.
    std::optional<Incident> incident;
    AttemptCounts tally;

    /// An empty one if a saved report lacks it.
    [[nodiscard]] const Platform& platform_of(const Device& device) const;
    [[nodiscard]] bool has_gpu() const { return std::ranges::count(devices, "gpu", &Device::type) > 0; }
    [[nodiscard]] bool died() const { return state == State::crash || state == State::hang; }
};

} // namespace cldoctor
