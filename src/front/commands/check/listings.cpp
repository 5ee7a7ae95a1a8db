#include "front/commands/check/listings.hpp"

#include "front/harness/parallel.hpp"
#include "front/harness/queries.hpp"
#include "front/harness/reduction.hpp"
#include "front/inventory/drivers.hpp"
#include "front/remedies/experiment.hpp"

namespace cldoctor {
namespace {

Strings all_sources(const Report& report) {
    Strings sources;
    std::ranges::transform(report.registrations, std::back_inserter(sources), &Registration::source);
    return sources;
}

bool is_usable(const Loader* loader) {
    return loader != nullptr && !loader->path.empty() && loader->load_error.empty();
}

bool would_block(const Facts& facts, const Loader& loader) {
    return loader.family != LoaderFamily::wine &&
           std::ranges::any_of(facts.report.registrations, [&](const Registration& registration) {
               const bool blank = registration.flaw == Flaw::empty && registration.content.size() <= 1;
               const bool ocl_icd = loader.family == LoaderFamily::ocl_icd;
               return registration.in_effect && (ocl_icd ? registration.flaw == Flaw::fifo : blank);
           });
}

bool would_hang(const Facts& facts, const Loader& loader) {
    const auto hangs = [&](const Driver& driver) {
        return driver.bits == loader.bits && facts.is_loaded(driver) &&
               (driver.state == State::hang || (driver.through_loader && driver.through_loader->state == State::hang));
    };
    return would_block(facts, loader) ||
           (loader.family != LoaderFamily::wine && std::ranges::any_of(facts.report.drivers, hangs));
}

void ask_for_each_driver_alone(Harness& harness, Facts& facts) {
    for_each_in_parallel(facts.report.drivers, [&](Driver& driver) {
        if (!driver.platforms.empty() && is_usable(facts.report.loader_in_use(driver.bits))) {
            const Change alone{.drop = all_sources(facts.report), .add = {driver.registered_as}};
            Survey listing = survey_confirmed(harness, loader_setup(facts, driver.bits, alone));
            listing.loaded_libraries.clear();
            driver.through_loader = std::move(listing);
        }
    });
}

/// The listing with only these drivers registered, loaded in this order.
Survey list_only(Harness& harness, const Facts& facts, int bits, const Strings& ids, bool hangs) {
    Change change{.drop = all_sources(facts.report)};
    for (const std::string& id : ids) {
        change.add.push_back(facts.driver(bits, id)->registered_as);
    }
    WorkerSetup setup = loader_setup(facts, bits, change);
    // A private folder's entries come in an order of their own. Khronos loaders take each driver
    // right through before the next, and can be told the order.
    if (const Loader& loader = *facts.report.loader_in_use(bits); includes(loader.variables, "OCL_ICD_FILENAMES")) {
        setup.vendors.emplace();
        setup.variables["OCL_ICD_FILENAMES"] = join(change.add, ":");
    } else {
        setup.job.drivers_first = change.add;
    }
    if (hangs) {
        setup.timeout = std::min(harness.timeout(), 3.0);
    }
    return survey_once(harness, setup);
}

/// Drivers that the loader reads and that survive it alone, in the order in which it loads them.
Strings sound_drivers(const Facts& facts, int bits) {
    const Strings deadly = deadly_registrations(facts, bits);
    Strings ids;
    for (const Registration& registration : facts.report.registrations) {
        for (const Driver& driver : facts.report.drivers) {
            if (driver.bits == bits && facts.is_loaded(driver) && includes(driver.registrations, registration.source) &&
                !includes(deadly, registration.source) && driver.state != State::not_loaded) {
                add_once(ids, driver.id);
            }
        }
    }
    return ids;
}

void bisect_clash(Harness& harness, Facts& facts, int bits, const Driver* victim) {
    const Survey& whole = facts.calm_listings.at(bits);
    DriverConflict clash{.bits = bits, .listing = whole};
    const auto goes_wrong = [&](const Strings& ids) {
        if (ids.size() < 2 || (victim != nullptr && !includes(ids, victim->id))) {
            return false;
        }
        const Survey listing = list_only(harness, facts, bits, ids, whole.state == State::hang);
        const bool wrong =
            victim == nullptr ? listing.died() : listing.state != State::skipped && !lists(listing, *victim);
        clash.listing = wrong ? listing : clash.listing;
        return wrong;
    };
    const Strings ids = sound_drivers(facts, bits);
    if (ids.size() >= 2) {
        clash.drivers = least_subset(ids, goes_wrong);
        clash.victim = victim != nullptr ? std::optional(victim->id) : std::nullopt;
        facts.clashes.push_back(clash);
    }
}

} // namespace

void ask_loaders(Harness& harness, Facts& facts) {
    harness.report_progress("asking the loaders");
    if (!facts.is_windows()) {
        ask_for_each_driver_alone(harness, facts);
    }
    Work work;
    for (Loader& loader : facts.report.loaders) {
        if (!is_usable(&loader)) {
            continue;
        }
        const Change as_it_is{.loader = loader.path};
        const Change calm{.drop = deadly_registrations(facts, loader.bits)};
        if (would_hang(facts, loader)) {
            loader.listing.error = "not asked: it would hang on a registration";
            facts.loader_would_hang = facts.loader_would_hang || &loader == &facts.loader();
        } else {
            work.emplace_back([&, setup = loader_setup(facts, loader.bits, as_it_is)] {
                loader.listing = loader.in_use && deadly_registrations(facts, loader.bits).empty()
                                     ? survey_confirmed(harness, setup)
                                     : survey_once(harness, setup);
            });
        }
        if (loader.in_use && !calm.drop.empty() && facts.is_windows() && loader.family != LoaderFamily::wine) {
            facts.calm_listings[loader.bits] = {};
        } else if (loader.in_use && !calm.drop.empty() && !facts.is_windows()) {
            work.emplace_back(
                [&, &listing = facts.calm_listings[loader.bits], setup = loader_setup(facts, loader.bits, calm)] {
                    listing = survey_confirmed(harness, setup);
                });
        }
    }
    in_parallel(work);
    for (Loader& loader : facts.report.loaders) {
        loader.listing.loaded_libraries.clear();
        if (loader.in_use && is_usable(&loader)) {
            facts.calm_listings.try_emplace(loader.bits, loader.listing);
        }
        if (loader.in_use && !drivers_known_only_to(loader, facts.report.drivers).empty()) {
            Loader detailed = loader;
            WorkerSetup setup = loader_setup(facts, loader.bits, {});
            setup.job.with_properties = true;
            detailed.listing = survey_once(harness, setup);
            std::ranges::copy(drivers_known_only_to(detailed, facts.report.drivers),
                              std::back_inserter(facts.report.drivers));
        }
    }
}

void ask_loaders_in_use(Harness& harness, Facts& facts) {
    for_each_in_parallel(facts.report.loaders, [&](Loader& loader) {
        if (loader.in_use && is_usable(&loader) && !would_block(facts, loader)) {
            loader.listing = survey_once(harness, loader_setup(facts, loader.bits, {}));
            loader.listing.loaded_libraries.clear();
        }
    });
}

void number_devices(Report& report) {
    for (Driver& driver : report.drivers) {
        const Loader* const loader = report.loader_in_use(driver.bits);
        for (Device& device : driver.devices) {
            for (const Device& listed : loader != nullptr ? loader->listing.devices : std::vector<Device>()) {
                if (listed.index == device.index && listed.name == device.name && !device.platform_number &&
                    lists({.platforms = {loader->listing.platform_of(listed)}},
                          {.platforms = {driver.platform_of(device)}})) {
                    device.platform_number = static_cast<int>(listed.platform);
                    device.device_number = static_cast<int>(listed.index);
                }
            }
        }
    }
}

void find_clashes(Harness& harness, Facts& facts) {
    for (const auto& [bits, listing] : facts.calm_listings) {
        if (listing.died() && !facts.is_windows()) {
            bisect_clash(harness, facts, bits, nullptr);
        }
    }
    for (const Driver& driver : facts.report.drivers) {
        if (facts.is_loaded(driver) && facts.is_dropped(driver) && driver.through_loader &&
            lists(*driver.through_loader, driver)) {
            bisect_clash(harness, facts, driver.bits, &driver);
        }
    }
}

} // namespace cldoctor
