// Drivers that fail because of a variable or a folder. Each of these findings stands only if its
// remedy is seen to work.

#include "front/knowledge/gpu_support.hpp"
#include "front/knowledge/known_drivers.hpp"
#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

struct DeviceSwitch {
    std::string variable;
    std::string value;
    bool is_software;
};

std::vector<DeviceSwitch> device_switches(const Facts& facts, const KnownDriver& known) {
    std::vector<DeviceSwitch> switches;
    if (const std::string gpus = rusticl_drivers(facts.report.machine); !known.gpu_switch.empty() && !gpus.empty()) {
        switches.push_back({known.gpu_switch, gpus, false});
    }
    for (const auto& [variable, value] : known.software_switch) {
        switches.push_back({variable, value, true});
    }
    return switches;
}

} // namespace

RULE("cache-unusable", Rank::cause, Severity::warning, Blame::installation,
     "A driver keeps compiled kernels in a cache or temporary folder that it cannot write to, as in a service with a "
     "read-only home. It then lists no device or builds nothing. With a fresh folder it works.") {
    for (const Driver& driver : facts.report.drivers) {
        if (driver.state == State::not_loaded || driver.state == State::not_a_driver ||
            facts.details(driver).cache_variables.empty()) {
            continue;
        }
        const Strings& folders = facts.details(driver).unwritable_folders;
        Draft& draft =
            drafts.add(driver, fmt::format("{} {} because it cannot {}.", driver_name(facts, driver),
                                           driver_failure_phrase(facts, driver),
                                           folders.empty() ? "use its cache or temporary folder"
                                                           : "write its cache to " + join(folders, ", or to ")));
        if (folders.empty() && !facts.is_windows() && !facts.variable("XDG_CACHE_HOME")) {
            draft.finding.evidence.emplace_back(
                "With no XDG_CACHE_HOME, drivers keep their caches in .cache under HOME.");
        }
        draft.only_if_verified = draft.half_a_cure_counts = true;
        for (const std::string& name : facts.details(driver).cache_variables) {
            if (const auto value = facts.variable(name)) {
                draft.finding.evidence.push_back(name + "=" + *value);
            }
            draft.remedies.push_back({"Give it a folder that it can write to.",
                                      {{RemedyStep::Kind::give_folder, name}},
                                      Trial{Goal::driver_works, driver.bits, driver.id, {.fresh_folders = {name}}}});
        }
        append(draft.finding.evidence, driver_failure_evidence(facts, driver));
    }
}

RULE("variable-breaks-driver", Rank::variable, Severity::warning, Blame::installation,
     "A driver fails or has no device, and works once a variable is removed. cldoctor finds the variable by bisecting "
     "the environment, so it need not be one that it knows. Stale values of the *_VISIBLE_DEVICES variables, "
     "HSA_OVERRIDE_GFX_VERSION and LD_LIBRARY_PATH are common.") {
    for (const Driver& driver : facts.report.drivers) {
        const system::VariableChanges& cure = facts.details(driver).cure;
        if (cure.empty()) {
            continue;
        }
        Strings names;
        Strings evidence;
        for (const auto& [name, value] : cure) {
            names.push_back(name);
            // Other variables' values are never collected: they may be secrets.
            evidence.push_back(facts.variable(name) ? name + "=" + *facts.variable(name) : name + " is set.");
        }
        Draft& draft = drafts.add(driver, fmt::format("{} {} because of {}.", driver_name(facts, driver),
                                                      driver_failure_phrase(facts, driver), listed(names)));
        draft.finding.evidence = evidence;
        append(draft.finding.evidence, driver_failure_evidence(facts, driver));
        draft.only_if_verified = draft.half_a_cure_counts = true;
        draft.remedies = {change_variables("Change it, also in the file that sets it.", cure, Goal::driver_works,
                                           driver.bits, driver.id)};
    }
}

RULE("variable-needed", Rank::variable, Severity::warning, Blame::installation,
     "Some drivers list no device until a variable switches one on: Mesa's Rusticl needs RUSTICL_ENABLE, and its "
     "Clover needs LP_CL for the CPU. The device must pass the basic probes. Beside a working device, a software "
     "device that is switched off is only a note.") {
    for (const Driver& driver : facts.report.drivers) {
        if (driver.state != State::no_device) {
            continue;
        }
        for (const DeviceSwitch& option : device_switches(facts, known_driver(driver))) {
            Draft& draft = drafts.add(driver, fmt::format("{} has a platform but no device until {} switches one on.",
                                                          driver_name(facts, driver), option.variable));
            const auto value = facts.variable(option.variable);
            draft.finding.evidence = {value ? option.variable + "=" + *value : option.variable + " is not set.",
                                      driver.error};
            draft.only_if_verified = true;
            for (const Gpu& gpu : option.is_software ? std::vector<Gpu>() : facts.report.machine.gpus) {
                if (const auto support = support_of(gpu); support && !support->rusticl.empty()) {
                    draft.subjects.push_back("gpu " + gpu.address);
                }
            }
            const bool spare = option.is_software && facts.has_usable_device();
            if (spare) {
                draft.finding.severity = Severity::note;
                draft.finding.summary = fmt::format("{} has a software device that is off until {} switches it on.",
                                                    driver_name(facts, driver), option.variable);
            }
            draft.remedies = {change_variables(
                spare ? "Leave it off, unless you want that slow device too. Programs that expect one device, such as "
                        "ffmpeg, then have to be told which to use."
                      : "Set it, and keep it set for the programs that need it.",
                {{option.variable, option.value}}, Goal::driver_works, driver.bits, driver.id)};
        }
    }
}

} // namespace cldoctor
