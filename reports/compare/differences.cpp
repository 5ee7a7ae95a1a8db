#include "compare/differences.hpp"

#include <array>

#include "compare/findings.hpp"

namespace cldoctor {
namespace {

std::map<std::string, const Result*> results_on(const Report& report, const DeviceInDriver& placed) {
    std::map<std::string, const Result*> results;
    for (const Result& result : report.results) {
        if (result.device == placed.device->id && result.bits == placed.driver->bits) {
            results[result.probe] = &result;
        }
    }
    return results;
}

Effect effect_of(Status before, Status after) {
    if ((before == Status::pass && (is_failure(after) || after == Status::unsupported)) ||
        (before == Status::fail && (after == Status::crash || after == Status::hang))) {
        return Effect::worse;
    }
    return is_failure(before) && after == Status::pass ? Effect::better : Effect::changed;
}

/// One probe of the compiler tries many constructs, so it can get worse while it goes on failing.
Strings newly_wrong_constructs(const Result& before, const Result& after) {
    // Random kernels differ from run to run.
    if (before.kernels.empty() || before.kernels.front().seed) {
        return {};
    }
    Strings constructs = after.unconfirmed;
    std::ranges::for_each(after.kernels, [&](const KernelFailure& kernel) { add_once(constructs, kernel.construct); });
    // Older reports have the unconfirmed ones only in the reason.
    std::erase_if(constructs, [&](const std::string& construct) {
        return std::ranges::count(before.kernels, construct, &KernelFailure::construct) > 0 ||
               (before.unconfirmed.empty() ? contains(before.reason, construct)
                                           : includes(before.unconfirmed, construct));
    });
    return constructs;
}

std::string items_only_in(const PropertyValue& list, const PropertyValue& other) {
    Strings items = list.items;
    std::erase_if(items, [&](const std::string& item) { return includes(other.items, item); });
    return join(items, ", ");
}

void add_machine(const Report& before, const Report& after, std::vector<Difference>& found) {
    std::map<std::string, std::array<std::string, 2>> facts;
    std::map<int, std::array<std::string, 2>> loaders;
    for (const std::size_t side : {0U, 1U}) {
        const Report& report = side == 0 ? before : after;
        facts["system"][side] = report.machine.system;
        facts["kernel"][side] = report.machine.kernel;
        facts["architecture"][side] = report.machine.architecture;
        for (const Variables* group : {&report.machine.variables, &report.machine.kernel_modules}) {
            for (const auto& [name, value] : *group) {
                facts[name][side] = value.empty() ? "(present)" : value;
            }
        }
        for (const Loader& loader : report.loaders) {
            if (loader.in_use && loader.load_error.empty()) {
                loaders[loader.bits][side] = loader.title();
            }
        }
    }
    for (const auto& [name, values] : facts) {
        found.push_back({Effect::changed, Aspect::machine, "", 0, name, values[0], values[1]});
    }
    for (const auto& [bits, titles] : loaders) {
        found.push_back({Effect::changed, Aspect::loader, "", bits, "loader", titles[0], titles[1]});
    }
}

void add_device(const Report& old_report, const Report& new_report, const DevicePair& pair,
                std::vector<Difference>& found) {
    const DeviceInDriver& named = pair.after.device != nullptr ? pair.after : pair.before;
    const auto note = [&](Effect effect, Aspect aspect, std::string subject, std::string before, std::string after) {
        found.push_back({effect, aspect, named.device->id, named.driver->bits, std::move(subject), std::move(before),
                         std::move(after)});
    };
    if (pair.before.device == nullptr || pair.after.device == nullptr) {
        const bool gone = pair.after.device == nullptr;
        const std::string name = named.device->name.empty() ? named.device->id : named.device->name;
        return note(gone ? Effect::worse : Effect::added, Aspect::device, "device", gone ? name : "", gone ? "" : name);
    }
    const Device& before = *pair.before.device;
    const Device& after = *pair.after.device;
    note(Effect::changed, Aspect::driver, "driver version", before.driver_version, after.driver_version);
    note(Effect::changed, Aspect::driver, "library", pair.before.driver->library, pair.after.driver->library);
    note(Effect::changed, Aspect::device, "name", before.name, after.name);
    const auto earlier = results_on(old_report, pair.before);
    for (const auto& [probe, result] : results_on(new_report, pair.after)) {
        const std::string status = name_of(result->status);
        const auto old = earlier.find(probe);
        if (old == earlier.end()) {
            note(Effect::added, Aspect::result, probe, "", status);
            continue;
        }
        const Strings constructs = newly_wrong_constructs(*old->second, *result);
        note(constructs.empty() ? effect_of(old->second->status, result->status) : Effect::worse, Aspect::result, probe,
             name_of(old->second->status),
             constructs.empty() ? status : status + ", now also for " + listed(constructs));
    }
    std::map<std::string, std::array<PropertyValue, 2>> properties;
    for (const std::size_t side : {0U, 1U}) {
        const DeviceInDriver& placed = side == 0 ? pair.before : pair.after;
        for (const Properties* group :
             {&placed.driver->platform_of(*placed.device).properties, &placed.device->properties}) {
            for (const auto& [name, value] : *group) {
                properties[name][side] = value;
            }
        }
    }
    for (const auto& [name, values] : properties) {
        if (values[0].is_list && values[1].is_list && !values[0].items.empty() && values[0].is_text) {
            note(Effect::changed, Aspect::property, name, items_only_in(values[0], values[1]),
                 items_only_in(values[1], values[0]));
        } else if (name != "CL_DEVICE_NAME" && name != "CL_DRIVER_VERSION") {
            note(Effect::changed, Aspect::property, name, join(values[0].items, ", "), join(values[1].items, ", "));
        }
    }
}

void add_program(const Report& before, const Report& after, std::vector<Difference>& found) {
    if (!before.program || !after.program || before.interrupted || after.interrupted) {
        return;
    }
    const auto outcome = [](const Report& report) { return report.program->failed() ? "fails" : "succeeds"; };
    found.push_back({after.program->failed() ? Effect::worse : Effect::better, Aspect::program, "", 0, "program",
                     outcome(before), outcome(after)});
}

} // namespace

std::vector<Difference> differences_between(const Report& before, const Report& after,
                                            std::optional<Severity> failing) {
    const std::vector<DevicePair> pairs = match_devices(before, after);
    std::vector<Difference> found;
    add_machine(before, after, found);
    for (const DevicePair& pair : pairs) {
        add_device(before, after, pair, found);
    }
    add_program(before, after, found);
    std::erase_if(found, [](const Difference& each) { return each.before == each.after; });
    std::ranges::move(differences_in_findings(before, after, pairs, failing), std::back_inserter(found));
    std::ranges::stable_sort(found, {}, [](const Difference& each) { return std::pair(each.effect, each.aspect); });
    return found;
}

Baseline judge_against(const Report& baseline, const Report& report, std::optional<Severity> failing,
                       const std::function<bool(const Device&)>& in_scope) {
    const auto& sizes = report.machine.word_sizes;
    Baseline judged{.differences = differences_between(baseline, report, failing),
                    .not_repeated = not_repeated(baseline, report)};
    std::erase_if(judged.differences, [&](const Difference& difference) {
        // A traced program may be of a word size that was not asked for.
        const bool is_new_finding = difference.aspect == Aspect::finding && !difference.after.empty();
        const bool unexamined = !is_new_finding && difference.bits != 0 &&
                                std::ranges::find(sizes, difference.bits, &WordSize::bits) == sizes.end();
        const bool vanished = difference.aspect == Aspect::device && difference.effect == Effect::worse;
        return difference.aspect == Aspect::property || difference.aspect == Aspect::machine || unexamined ||
               (vanished && !in_scope(*baseline.device(difference.device, difference.bits).second));
    });
    return judged;
}

} // namespace cldoctor
