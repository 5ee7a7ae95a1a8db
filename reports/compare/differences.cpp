#include "compare/differences.hpp"

#include <array>

#include "compare/matching.hpp"

namespace cldoctor {
namespace {

std::map<std::string, Status> statuses_on(const Report& report, const DeviceInDriver& placed) {
    std::map<std::string, Status> statuses;
    for (const Result& result : report.results) {
        if (result.device == placed.device->id && result.bits == placed.driver->bits) {
            statuses[result.probe] = result.status;
        }
    }
    return statuses;
}

Effect effect_of(Status before, Status after) {
    if (before == Status::pass && (is_failure(after) || after == Status::unsupported)) {
        return Effect::worse;
    }
    return is_failure(before) && after == Status::pass ? Effect::better : Effect::changed;
}

std::string items_only_in(const PropertyValue& list, const PropertyValue& other) {
    Strings items = list.items;
    std::erase_if(items, [&](const std::string& item) { return includes(other.items, item); });
    return join(items, ", ");
}

class Differ {
public:
    Differ(const Report& before, const Report& after, std::optional<Severity> failing)
        : before_(before), after_(after), failing_(failing), pairs_(match_devices(before, after)) {}

    std::vector<Difference> all() {
        add_machine();
        for (const DevicePair& pair : pairs_) {
            add_device(pair);
        }
        add_findings();
        std::ranges::stable_sort(found_, {},
                                 [](const Difference& each) { return std::pair(each.effect, each.aspect); });
        return found_;
    }

private:
    void add(Difference difference) {
        if (difference.before != difference.after) {
            found_.push_back(std::move(difference));
        }
    }

    void add_machine() {
        std::map<std::string, std::array<std::string, 2>> facts;
        std::map<int, std::array<std::string, 2>> loaders;
        for (const std::size_t side : {0U, 1U}) {
            const Report& report = side == 0 ? before_ : after_;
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
            add({Effect::changed, Aspect::machine, "", 0, name, values[0], values[1]});
        }
        for (const auto& [bits, titles] : loaders) {
            add({Effect::changed, Aspect::loader, "", bits, "loader", titles[0], titles[1]});
        }
    }

    void add_device(const DevicePair& pair) {
        const DeviceInDriver& named = pair.after.device != nullptr ? pair.after : pair.before;
        const auto note = [&](Effect effect, Aspect aspect, std::string subject, std::string before,
                              std::string after) {
            add({effect, aspect, named.device->id, named.driver->bits, std::move(subject), std::move(before),
                 std::move(after)});
        };
        if (pair.before.device == nullptr || pair.after.device == nullptr) {
            const bool gone = pair.after.device == nullptr;
            const std::string name = named.device->name.empty() ? named.device->id : named.device->name;
            return note(gone ? Effect::worse : Effect::added, Aspect::device, "device", gone ? name : "",
                        gone ? "" : name);
        }
        const Device& before = *pair.before.device;
        const Device& after = *pair.after.device;
        note(Effect::changed, Aspect::driver, "driver version", before.driver_version, after.driver_version);
        note(Effect::changed, Aspect::driver, "library", pair.before.driver->library, pair.after.driver->library);
        note(Effect::changed, Aspect::device, "name", before.name, after.name);
        const auto earlier = statuses_on(before_, pair.before);
        for (const auto& [probe, status] : statuses_on(after_, pair.after)) {
            if (const auto old = earlier.find(probe); old != earlier.end()) {
                note(effect_of(old->second, status), Aspect::result, probe, name_of(old->second), name_of(status));
            } else {
                note(Effect::added, Aspect::result, probe, "", name_of(status));
            }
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

    [[nodiscard]] bool is_same_driver(const Finding& earlier, const Finding& later) const {
        const auto pairs_them = [&](const DevicePair& pair) {
            return pair.before.driver != nullptr && pair.after.driver != nullptr &&
                   pair.before.driver->id == earlier.driver && pair.after.driver->id == later.driver;
        };
        const auto is_paired = [&](const DevicePair& pair) {
            return pair.before.driver != nullptr && pair.after.driver != nullptr &&
                   pair.after.driver->id == later.driver;
        };
        return std::ranges::any_of(pairs_, is_paired) ? std::ranges::any_of(pairs_, pairs_them)
                                                      : earlier.driver == later.driver;
    }

    /// Summaries hold paths and counts that change from run to run, so they play no part. A probe that a driver
    /// still fails is the same defect, even if a crash has become an error code.
    [[nodiscard]] bool is_same(const Finding& earlier, const Finding& later) const {
        const bool same_probe = std::ranges::any_of(
            later.probes, [&](const std::string& probe) { return includes(earlier.probes, probe); });
        const bool same_call = earlier.call == later.call && (earlier.probes.empty() || later.probes.empty());
        return is_same_driver(earlier, later) && (same_probe || (earlier.id == later.id && same_call)) &&
               (later.driver ||
                file_name(earlier.registration.value_or("")) == file_name(later.registration.value_or("")));
    }

    /// A finding whose probes did not run again is not known to be gone.
    [[nodiscard]] bool was_looked_for(const Finding& finding) const {
        return !finding.probe || std::ranges::any_of(after_.results, [&](const Result& result) {
            return result.probe == finding.probe && result.status != Status::skipped;
        });
    }

    /// A fault that only new probes show may have been there all along.
    [[nodiscard]] bool could_have_been_found(const Finding& later) const {
        return later.probes.empty() || std::ranges::any_of(before_.results, [&](const Result& result) {
                   return includes(later.probes, result.probe);
               });
    }

    void add_findings() {
        const auto line = [](const Finding& finding) { return name_of(finding.severity) + ": " + finding.summary; };
        for (const Finding& later : after_.findings) {
            if (std::ranges::none_of(before_.findings, [&](const Finding& earlier) {
                    return is_same(earlier, later) && earlier.severity >= later.severity;
                })) {
                const bool worse = failing_ && later.severity >= *failing_ && could_have_been_found(later);
                add({worse ? Effect::worse : Effect::added, Aspect::finding, later.driver.value_or(""),
                     later.bits.value_or(0), later.id, "", line(later)});
            }
        }
        for (const Finding& earlier : before_.findings) {
            if (was_looked_for(earlier) &&
                std::ranges::none_of(after_.findings, [&](const Finding& later) { return is_same(earlier, later); })) {
                add({Effect::better, Aspect::finding, earlier.driver.value_or(""), earlier.bits.value_or(0), earlier.id,
                     line(earlier), ""});
            }
        }
    }

    const Report& before_;
    const Report& after_;
    std::optional<Severity> failing_;
    std::vector<DevicePair> pairs_;
    std::vector<Difference> found_;
};

} // namespace

std::vector<Difference> differences_between(const Report& before, const Report& after,
                                            std::optional<Severity> failing) {
    return Differ(before, after, failing).all();
}

Baseline judge_against(const Report& baseline, const Report& report, std::optional<Severity> failing,
                       const std::function<bool(const Device&)>& in_scope) {
    const auto& sizes = report.machine.word_sizes;
    Baseline judged{.differences = differences_between(baseline, report, failing)};
    std::erase_if(judged.differences, [&](const Difference& difference) {
        const bool unexamined =
            difference.bits != 0 && std::ranges::find(sizes, difference.bits, &WordSize::bits) == sizes.end();
        const bool vanished = difference.aspect == Aspect::device && difference.effect == Effect::worse;
        return difference.aspect == Aspect::property || difference.aspect == Aspect::machine || unexamined ||
               (vanished && !in_scope(*baseline.device(difference.device, difference.bits).second));
    });
    return judged;
}

} // namespace cldoctor
