#include "compare/matching.hpp"

#include <array>
#include <set>

namespace cldoctor {
namespace {

std::vector<DeviceInDriver> devices_in(const Report& report) {
    std::vector<DeviceInDriver> all;
    for (const Driver& driver : report.drivers) {
        for (const Device& device : driver.devices) {
            all.push_back({&driver, &device});
        }
    }
    return all;
}

/// The properties that say where on the bus a device sits.
std::string address_of(const Device& device) {
    std::string address;
    for (const auto& [key, value] : device.properties) {
        if (contains(key, "PCI") || contains(key, "TOPOLOGY")) {
            address += value.text() + " ";
        }
    }
    return address;
}

/// 0 if they cannot be the same device.
int likeness(const DeviceInDriver& one, const DeviceInDriver& other) {
    const Device& a = *one.device;
    const Device& b = *other.device;
    const bool same_platform = !one.driver->platform_of(a).name.empty() &&
                               one.driver->platform_of(a).name == other.driver->platform_of(b).name;
    const bool same_id = one.driver->id == other.driver->id;
    // Only another version of a driver may call a device something else.
    const bool renamed = a.type == b.type && a.driver_version != b.driver_version;
    if (one.driver->bits != other.driver->bits || !(same_platform || same_id) || (a.name != b.name && !renamed)) {
        return 0;
    }
    const std::array signs{true,
                           a.name == b.name,
                           same_platform,
                           address_of(a) == address_of(b),
                           one.driver->library == other.driver->library,
                           a.driver_version == b.driver_version,
                           same_id,
                           a.index == b.index};
    int score = 0;
    for (const bool sign : signs) {
        score = 2 * score + (sign ? 1 : 0);
    }
    return score;
}

} // namespace

std::vector<DevicePair> match_devices(const Report& before, const Report& after) {
    const std::vector<DeviceInDriver> earlier = devices_in(before);
    std::vector<DevicePair> pairs;
    std::vector<std::tuple<int, std::size_t, std::size_t>> candidates;
    for (const DeviceInDriver& later : devices_in(after)) {
        for (std::size_t index = 0; index < earlier.size(); ++index) {
            if (const int score = likeness(earlier[index], later); score > 0) {
                candidates.emplace_back(-score, pairs.size(), index);
            }
        }
        pairs.push_back({{}, later});
    }
    std::ranges::sort(candidates);
    std::set<std::size_t> taken;
    for (const auto& [rank, pair, index] : candidates) {
        if (pairs[pair].before.device == nullptr && taken.insert(index).second) {
            pairs[pair].before = earlier[index];
        }
    }
    for (std::size_t index = 0; index < earlier.size(); ++index) {
        if (!taken.contains(index)) {
            pairs.push_back({earlier[index], {}});
        }
    }
    return pairs;
}

} // namespace cldoctor
