#include "render/overview.hpp"

#include <fmt/core.h>

#include "render/coverage.hpp"

namespace cldoctor {
namespace {

/// Those that programs get, and whose driver has no error: either those that were probed, or the others.
std::vector<const Device*> sound_devices(const Report& report, bool probed) {
    const Loader* const loader = report.loader_in_use(report.main_bits());
    std::vector<const Device*> devices;
    if (loader == nullptr || loader->listing.died() ||
        std::ranges::count(report.findings, "layer-broken", &Finding::id) > 0) {
        return devices;
    }
    for (const Driver& driver : report.drivers) {
        const bool sound = driver.bits == report.main_bits() &&
                           std::ranges::count(report.findings_of(driver), Severity::error, &Finding::severity) == 0;
        for (const Device& device : driver.devices) {
            if (sound && was_probed(report, driver, device) == probed &&
                std::ranges::count(loader->listing.devices, device.name, &Device::name) > 0) {
                devices.push_back(&device);
            }
        }
    }
    return devices;
}

} // namespace

std::string headline_of(const Report& report) {
    // With a baseline the question is what has changed.
    if (report.command != "check" || report.interrupted || report.baseline) {
        return "";
    }
    const std::vector<const Device*> devices = sound_devices(report, true);
    const std::vector<const Device*> unprobed = sound_devices(report, false);
    Strings accelerators;
    for (const Device* device : devices) {
        if (device->type != "cpu") {
            add_once(accelerators, device->name);
        }
    }
    const std::string subject = report.process ? "For " + file_name(report.process->program) + ", OpenCL" : "OpenCL";
    if (devices.empty() && !unprobed.empty()) {
        return subject + (report.results.empty() ? " was not tried on any device."
                                                 : " does not work properly on the devices that were probed.");
    }
    if (devices.empty()) {
        const Loader* const loader = report.loader_in_use(report.main_bits());
        const bool has_device = loader != nullptr && !loader->listing.devices.empty();
        return subject + (has_device ? " does not work properly." : " does not work.");
    }
    const bool has_unprobed_gpu =
        std::ranges::any_of(unprobed, [](const Device* device) { return device->type != "cpu"; });
    const std::string where = !accelerators.empty() ? ", on " + listed(accelerators, 3)
                              : has_unprobed_gpu    ? " on the CPU"
                                                    : ", but only on the CPU: no GPU is usable";
    return fmt::format("{} works{}.{}", subject, where, is_partial(report) ? " It was examined only in part." : "");
}

bool is_known_departure(const Report& report, const Finding& finding) {
    const auto is_known = [&](const std::string& probe) {
        return std::ranges::any_of(report.results, [&](const Result& result) {
            return result.probe == probe && !result.known.empty() &&
                   result.device.starts_with(finding.driver.value_or("") + "/");
        });
    };
    // A finding that decides the exit status is shown.
    return report.command == "check" && finding.severity < report.fail_on.value_or(Severity::error) &&
           finding.id != "wrong-result" && !finding.probes.empty() && std::ranges::all_of(finding.probes, is_known);
}

std::string departures_phrase(std::size_t count) {
    return count == 0 ? "" : counted(count, "known, narrow departure") + " from the specification";
}

std::string all_clear_of(const Report& report) {
    const bool needs_action = std::ranges::any_of(report.findings, [&](const Finding& finding) {
        return finding.severity == Severity::error ||
               (finding.severity == Severity::warning && finding.blame != Blame::driver);
    });
    return needs_action || headline_of(report).empty() || report.process || is_partial(report) ||
                   !report.suppressed().empty()
               ? ""
               : "The installation needs no fix. If a program fails: cldoctor trace -- PROGRAM";
}

std::string identity_of(const Report& report) {
    Strings parts{environment_of(report).front().second, report.started};
    for (const Driver& driver : report.drivers) {
        Strings devices;
        for (const Device& device : driver.devices) {
            add_once(devices,
                     fmt::format("{} {}, for {}", driver.platform_of(device).name, device.driver_version, device.name));
        }
        if (driver.bits == report.main_bits()) {
            parts.push_back(driver.id + ": " + (devices.empty() ? state_phrase(driver) : listed(devices)));
        }
    }
    parts.resize(std::min<std::size_t>(parts.size(), 10));
    return join(parts, "; ");
}

} // namespace cldoctor
