#include "front/rules/idle_gpus.hpp"

#include <set>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>

#include "front/knowledge/known_drivers.hpp"

namespace cldoctor {
namespace {

/// The GPUs of one vendor that drivers offer. Not every driver says where a device sits, and two may offer the same.
struct OfferedGpus {
    std::set<std::string> addresses; ///< Without the PCI domain, which AMD's query lacks.
    std::size_t count = 0;
};

std::string without_domain(const std::string& address) { return address.substr(address.find(':') + 1); }

OfferedGpus offers_of(const Facts& facts, const Gpu& gpu, const GpuSupport& support) {
    OfferedGpus offers;
    for (const Driver& driver : facts.report.drivers) {
        std::size_t count = 0;
        for (const Device& device : driver.devices) {
            const auto value = [&](const char* name) { return property_value(device.properties, name); };
            const bool is_of_vendor = known_driver(driver).gpu_vendor == gpu.vendor ||
                                      boost::icontains(device.name, support.vendor_name) ||
                                      value("CL_DEVICE_VENDOR_ID").text() == std::to_string(support.vendor_id) ||
                                      (support.rusticl == "v3d" && device.name.starts_with("V3D")) ||
                                      (support.rusticl == "freedreno" && device.name.starts_with("FD"));
            if (device.type != "gpu" || !is_of_vendor) {
                continue;
            }
            ++count;
            for (const char* name : {"CL_DEVICE_PCI_BUS_INFO_KHR", "CL_DEVICE_TOPOLOGY_AMD"}) {
                if (value(name).answered()) {
                    offers.addresses.insert(without_domain(value(name).text()));
                }
            }
        }
        offers.count = std::max({offers.count, count, offers.addresses.size()});
    }
    return offers;
}

bool cannot_serve(const Facts& facts, const Driver& driver, const GpuSupport& support) {
    if (support.support != VendorSupport::legacy) {
        return support.support == VendorSupport::never;
    }
    if (support.vendor_name == "Intel") {
        // These releases package a build from before the split.
        return !contains(driver.library, "legacy") && !is_older_than(facts, "debian", 13) &&
               !is_older_than(facts, "ubuntu", 25);
    }
    const std::string file = file_name(facts.details(driver).real_library);
    return contains(file, ".so.") && std::strtol(&file[file.find(".so.") + 4], nullptr, 10) > std::stol(support.branch);
}

IdleGpu describe(const Facts& facts, const Gpu& gpu, const GpuSupport& support) {
    IdleGpu idle{gpu, support, nullptr, nullptr};
    for (const Driver& driver : facts.report.drivers) {
        const KnownDriver& known = known_driver(driver);
        if (driver.bits == facts.report.main_bits() && known.gpu_vendor == gpu.vendor &&
            (idle.driver == nullptr || idle.is_unsupported)) {
            idle.driver = &driver;
            idle.is_unsupported = cannot_serve(facts, driver, support);
        } else if (driver.bits == facts.report.main_bits() && known.family == mesa_family && !support.rusticl.empty()) {
            idle.mesa = idle.mesa == nullptr || !known.gpu_switch.empty() ? &driver : idle.mesa;
        }
    }
    return idle;
}

bool has_obstacle(const Facts& facts, const IdleGpu& idle) {
    return idle.is_unsupported || !includes(idle.support.modules, idle.gpu.kernel_driver) ||
           std::ranges::any_of(facts.report.machine.nodes, [&](const DeviceNode& node) {
               return node.gpu == idle.gpu.address && (!node.exists || !node.denied.empty());
           });
}

/// Containers and batch jobs get some of a machine's GPUs on purpose.
bool is_rationed(const Facts& facts) {
    return facts.report.machine.sandbox == "container" ||
           std::ranges::any_of(facts.report.machine.variables, [](const auto& entry) {
               return entry.first.ends_with("_VISIBLE_DEVICES") ||
                      std::ranges::count(known_drivers(), entry.first, &KnownDriver::gpu_mask) > 0;
           });
}

} // namespace

std::string IdleGpu::name() const {
    return gpu.device_id.empty() ? fmt::format("the {} GPU", support.vendor_name)
                                 : fmt::format("the {} GPU at {}", support.vendor_name, gpu.address);
}

std::vector<IdleGpu> idle_gpus(const Facts& facts) {
    std::vector<IdleGpu> candidates;
    // Where only a count tells how many are offered, those with nothing in their way are taken to be the ones.
    for (const bool obstructed : {false, true}) {
        for (const Gpu& gpu : facts.report.machine.gpus) {
            const auto support = support_of(gpu);
            if (support && gpu.kernel_driver != "vfio-pci" && !facts.report.interrupted &&
                has_obstacle(facts, describe(facts, gpu, *support)) == obstructed) {
                candidates.push_back(describe(facts, gpu, *support));
            }
        }
    }
    std::map<std::string, std::size_t> taken;
    std::vector<IdleGpu> idle;
    for (const IdleGpu& each : candidates) {
        const OfferedGpus offers = offers_of(facts, each.gpu, each.support);
        const auto placed = static_cast<std::size_t>(std::ranges::count_if(candidates, [&](const IdleGpu& other) {
            return offers.addresses.contains(without_domain(other.gpu.address));
        }));
        const bool offered = offers.addresses.contains(without_domain(each.gpu.address)) ||
                             placed + taken[each.gpu.vendor]++ < offers.count ||
                             (offers.count > 0 && is_rationed(facts));
        // With a folder chosen by hand, other GPUs are not what the user asked about.
        if (!offered && (each.driver != nullptr || (facts.lookup().variable.empty() && !facts.device_filter))) {
            idle.push_back(each);
        }
    }
    return idle;
}

} // namespace cldoctor
