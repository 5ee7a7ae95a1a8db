#include "front/facts/facts.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "front/inventory/drivers.hpp"

namespace cldoctor {

Strings DriverDetails::copies_of(const std::string& name_or_path) const {
    const auto found = copies.find(file_name(name_or_path));
    return found == copies.end() ? Strings{} : found->second;
}

std::string DriverDetails::package_of(const std::string& path) const {
    return packages.contains(path) ? packages.at(path) : "";
}

const DriverDetails& Facts::details(const Driver& driver) const {
    static const DriverDetails none;
    const auto found = driver_details.find({driver.bits, driver.id});
    return found == driver_details.end() ? none : found->second;
}

const ProbeInfo& Facts::probe(const std::string& id) const {
    const auto found = std::ranges::find(probes, id, &ProbeInfo::id);
    if (found == probes.end()) {
        throw std::logic_error("no probe is called " + id);
    }
    return *found;
}

const Driver* Facts::driver(int bits, const std::string& id) const {
    const auto found =
        std::ranges::find_if(report.drivers, [&](const Driver& each) { return each.bits == bits && each.id == id; });
    return found == report.drivers.end() ? nullptr : &*found;
}

std::optional<std::string> Facts::variable(const std::string& name) const {
    const auto found = report.machine.variables.find(name);
    return found == report.machine.variables.end() ? std::nullopt : std::optional(found->second);
}

const Loader& Facts::loader() const {
    static const Loader none;
    const Loader* in_use = report.loader_in_use(report.main_bits());
    return in_use != nullptr ? *in_use : none;
}

bool Facts::is_dropped(const Driver& driver) const {
    const auto listing = calm_listings.find(driver.bits);
    return listing != calm_listings.end() && listing->second.state != State::skipped && !listing->second.died() &&
           !driver.platforms.empty() && !lists(listing->second, driver);
}

bool Facts::is_loaded(const Driver& driver) const {
    const Loader* in_use = report.loader_in_use(driver.bits);
    const bool reads_one_line =
        in_use == nullptr || in_use->family == LoaderFamily::ocl_icd || in_use->family == LoaderFamily::unknown;
    return std::ranges::any_of(driver.registrations, [&](const std::string& source) {
        const Registration& registration = *report.registration(source);
        return registration.in_effect &&
               (registration.flaw == Flaw::none || (registration.flaw == Flaw::extra_lines && reads_one_line));
    });
}

bool Facts::has_usable_device() const {
    return std::ranges::any_of(report.drivers, [&](const Driver& each) {
        const bool asked = calm_listings.contains(each.bits);
        return each.bits == report.main_bits() && each.state == State::ok &&
               (asked ? !is_dropped(each) : is_loaded(each));
    });
}

const Result* Facts::failed_basic_step(const Driver& driver) const {
    for (const Result* result : report.results_of(driver)) {
        const BasicStep step = probe(result->probe).proves;
        if (result->failed() && (step <= BasicStep::buffer || step == BasicStep::kernel)) {
            return result;
        }
    }
    return nullptr;
}

bool Facts::is_failing(const Driver& driver) const {
    return (driver.state != State::ok && driver.state != State::skipped) || failed_basic_step(driver) != nullptr;
}

bool Facts::is_selected(const Device& device) const {
    if (!device_filter) {
        return true;
    }
    using namespace boost::algorithm;
    return iequals(device.id, *device_filter) || istarts_with(device.id, *device_filter + "/") ||
           icontains(device.name, *device_filter);
}

std::string subject_of_error(const std::string& error) { return error.substr(0, error.find(": ")); }

} // namespace cldoctor
