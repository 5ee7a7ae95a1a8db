#include "front/remedies/experiment.hpp"

#include <fmt/core.h>

#include "front/harness/probe_run.hpp"
#include "front/harness/queries.hpp"
#include "front/harness/results.hpp"
#include "front/inventory/drivers.hpp"
#include "system/library.hpp"

namespace cldoctor {
namespace {

/// A cure for a hang has to work promptly, or the hang would be waited for again and again.
constexpr double retry_timeout = 3;

void copy_registrations(const Facts& facts, const Change& change, WorkerSetup& setup) {
    std::vector<VendorFile>& files = setup.vendors.emplace();
    Strings filenames;
    const auto variable = change.variables.find("OCL_ICD_FILENAMES");
    for (const Registration& registration : facts.report.registrations) {
        if (!registration.in_effect || includes(change.drop, registration.source)) {
            continue;
        }
        if (registration.source.starts_with("OCL_ICD_FILENAMES=")) {
            filenames.push_back(registration.library);
        } else if (!registration.library.empty()) {
            files.push_back(registration.is_file ? VendorFile{file_name(registration.source), registration.content}
                                                 : VendorFile{"named.icd", registration.library});
        }
    }
    for (const std::string& library : change.add) {
        files.push_back({fmt::format("added-{}.icd", files.size()), library + "\n"});
    }
    if (variable == change.variables.end()) {
        setup.variables["OCL_ICD_FILENAMES"] = filenames.empty() ? std::nullopt : std::optional(join(filenames, ":"));
    }
}

void leave_out_layers(const Facts& facts, const Strings& dropped, WorkerSetup& setup) {
    std::vector<VendorFile>& files = setup.system_layers.emplace();
    Strings named;
    for (const Layer& layer : facts.report.layers) {
        if (includes(dropped, layer.library)) {
            continue;
        }
        if (layer.source == "OPENCL_LAYERS") {
            named.push_back(layer.library);
        } else {
            files.push_back({file_name(layer.source), layer.library + "\n"});
        }
    }
    setup.variables.try_emplace("OPENCL_LAYERS",
                                named.empty() ? std::nullopt : std::optional(join(named, system::list_separator)));
}

WorkerSetup changed(WorkerSetup setup, const Change& change) {
    setup.variables.insert(change.variables.begin(), change.variables.end());
    setup.fresh_folders = change.fresh_folders;
    setup.lifted_limits = change.lifted_limits;
    return setup;
}

bool works(Harness& harness, const WorkerSetup& setup) {
    if (setup.job.task == Task::probe) {
        return run_probe_alone(harness, setup, setup.job.probes.front()).status == Status::pass;
    }
    const Survey survey = survey_once(harness, setup);
    return survey.state == State::ok && !survey.incident;
}

/// Whether each device that the survey's worker listed, and that `before` lacks, is fit for work. A driver that was
/// probed in this run is not probed again.
bool new_devices_work(Harness& harness, const Facts& facts, const WorkerSetup& setup, const Survey& after,
                      const Survey& before) {
    return std::ranges::all_of(after.devices, [&](const Device& device) {
        const Survey own{.platforms = {after.platform_of(device)}};
        const auto probed = std::ranges::find_if(facts.report.drivers, [&](const Driver& driver) {
            return driver.bits == setup.bits && lists(driver, own) && !facts.report.results_of(driver).empty();
        });
        const bool was_there = std::ranges::any_of(
            before.devices, [&](const Device& old) { return lists({.platforms = {before.platform_of(old)}}, own); });
        return was_there || (probed != facts.report.drivers.end() ? !facts.is_failing(*probed)
                                                                  : !failed_basic_probe(harness, setup, device));
    });
}

/// Whether every platform that has a device in `before` has one in `after`.
bool keeps_devices(const Survey& after, const Survey& before) {
    return std::ranges::all_of(before.devices, [&](const Device& device) {
        const Survey wanted{.platforms = {before.platforms.at(device.platform)}};
        return std::ranges::any_of(after.devices, [&](const Device& other) {
            return lists({.platforms = {after.platforms.at(other.platform)}}, wanted);
        });
    });
}

bool lists_the_rest(const Facts& facts, const Trial& trial, const Survey& listing) {
    return std::ranges::all_of(facts.report.drivers, [&](const Driver& driver) {
        const bool dropped = std::ranges::all_of(
            driver.registrations, [&](const std::string& source) { return includes(trial.change.drop, source); });
        const bool expected = driver.bits == trial.bits && facts.is_loaded(driver) && driver.through_loader &&
                              lists(*driver.through_loader, driver);
        return !expected || dropped || lists(listing, driver);
    });
}

bool loader_meets_goal(Harness& harness, const Facts& facts, const Trial& trial) {
    // Other faults are kept out of the way, unless the change itself chooses the registrations.
    Change change = trial.change;
    if (!change.variables.contains("OCL_ICD_VENDORS") && !change.variables.contains("OPENCL_VENDOR_PATH")) {
        std::ranges::copy(deadly_registrations(facts, trial.bits, trial.goal != Goal::rest_listed),
                          std::back_inserter(change.drop));
    }
    WorkerSetup setup = loader_setup(facts, trial.bits, change);
    const auto calm = facts.calm_listings.find(trial.bits);
    Survey before = calm == facts.calm_listings.end() ? Survey{} : calm->second;
    for (const Loader& loader : facts.report.loaders) {
        before = loader.path == change.loader && !loader.in_use ? loader.listing : before;
    }
    if (before.state == State::hang) {
        setup.timeout = std::min(harness.timeout(), retry_timeout);
    }
    const Survey after = survey_once(harness, setup);
    if (after.incident || after.state == State::skipped || after.state == State::not_loaded) {
        return false;
    }
    const bool nothing_lost = !after.devices.empty() && keeps_devices(after, before);
    switch (trial.goal) {
    case Goal::loader_lives:
        return keeps_devices(after, before);
    case Goal::more_devices:
        return nothing_lost && !keeps_devices(before, after) && new_devices_work(harness, facts, setup, after, before);
    case Goal::more_gpus:
        return nothing_lost &&
               std::ranges::count(after.devices, "gpu", &Device::type) >
                   std::ranges::count(before.devices, "gpu", &Device::type) &&
               std::ranges::all_of(after.devices, [&](const Device& device) {
                   return std::ranges::count(before.devices, device.name, &Device::name) > 0 ||
                          !failed_basic_probe(harness, setup, device);
               });
    case Goal::driver_listed:
        return lists(after, *facts.driver(trial.bits, trial.driver)) &&
               new_devices_work(harness, facts, setup, after, before);
    case Goal::loader_works:
        return nothing_lost && !failed_basic_probe(harness, setup, after.devices.front());
    case Goal::rest_listed:
        return !after.devices.empty() && lists_the_rest(facts, trial, after);
    case Goal::complete_loader:
        return nothing_lost &&
               identify_loader(harness, setup.job.library, trial.bits, change.variables).missing_symbols.empty();
    default:
        return nothing_lost;
    }
}

} // namespace

Strings deadly_registrations(const Facts& facts, int bits, bool also_through_loader) {
    Strings sources;
    for (const Registration& registration : facts.report.registrations) {
        // Khronos loaders open themselves for an empty name, and deadlock.
        if (registration.in_effect && registration.library.empty()) {
            sources.push_back(registration.source);
        }
    }
    for (const Driver& driver : facts.report.drivers) {
        if (driver.bits == bits &&
            (driver.died() || (also_through_loader && driver.through_loader && driver.through_loader->died()))) {
            sources.insert(sources.end(), driver.registrations.begin(), driver.registrations.end());
        }
    }
    return sources;
}

WorkerSetup loader_setup(const Facts& facts, int bits, const Change& change) {
    const Loader* in_use = facts.report.loader_in_use(bits);
    const std::string usual = in_use != nullptr && in_use->found_by == "option" ? in_use->path : system::loader_name();
    WorkerSetup setup = changed(
        {.bits = bits, .job = {.task = Task::survey, .library = change.loader.value_or(usual), .is_loader = true}},
        change);
    if (!change.drop.empty() || !change.add.empty()) {
        copy_registrations(facts, change, setup);
    }
    if (!change.dropped_layers.empty() || facts.broken_layers) {
        leave_out_layers(facts, facts.broken_layers ? facts.broken_layers->libraries : change.dropped_layers, setup);
    }
    return setup;
}

WorkerSetup failing_step(const Facts& facts, const Driver& driver, double timeout) {
    WorkerSetup setup = direct_setup(driver);
    const Result* failed = facts.failed_basic_step(driver);
    if (failed != nullptr) {
        setup = setup_for(driver, *std::ranges::find(driver.devices, failed->device, &Device::id));
        setup.job.probes = {failed->probe};
    }
    if (failed != nullptr ? failed->status == Status::hang : driver.state == State::hang) {
        setup.timeout = std::min(timeout, retry_timeout);
    }
    return setup;
}

WorkerSetup cxx_program_setup(const Driver& driver) {
    WorkerSetup setup = direct_setup(driver);
    setup.job.program_libraries = {system::cxx_runtime_name()};
    return setup;
}

std::optional<Result> failed_basic_probe(Harness& harness, WorkerSetup setup, const Device& device) {
    setup.job.task = Task::probe;
    setup.job.platform = device.platform;
    setup.job.device = device.index;
    setup.job.probes = basic_probes;
    setup.job.patience = long_patience;
    setup.job.timeout = harness.timeout();
    setup.timeout.reset();
    const Result last = results_from(harness.run(setup), basic_probes).back();
    return last.failed() || last.status == Status::skipped ? std::optional(last) : std::nullopt;
}

bool succeeds(Harness& harness, const Facts& facts, const Trial& trial) {
    try {
        if (trial.goal > Goal::works_in_cxx_program) {
            return loader_meets_goal(harness, facts, trial);
        }
        const Driver& driver = *facts.driver(trial.bits, trial.driver);
        const WorkerSetup setup =
            changed(trial.goal != Goal::works_in_cxx_program ? failing_step(facts, driver, harness.timeout())
                                                             : cxx_program_setup(driver),
                    trial.change);
        // Twice, so that a driver that fails only now and then does not seem cured.
        if (setup.job.task == Task::probe || driver.state == State::ok) {
            const bool first = works(harness, setup);
            return first && works(harness, setup);
        }
        const Survey survey = survey_once(harness, setup);
        return survey.state == State::ok && !survey.incident &&
               (trial.goal == Goal::driver_lists ? works(harness, setup)
                                                 : new_devices_work(harness, facts, setup, survey, {}));
    } catch (const WorkerUnavailable&) {
        return false; // The change keeps any program from starting.
    }
}

} // namespace cldoctor
