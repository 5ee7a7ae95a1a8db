// Programs that see devices and do not use them.

#include <CL/cl.h>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "front/knowledge/applications.hpp"
#include "front/rules/program/drafting.hpp"
#include "opencl/properties.hpp"
#include "text/pattern.hpp"

namespace cldoctor {
namespace {

struct OfferedDevice {
    const Platform* platform;
    const Device* device;
};

std::vector<OfferedDevice> devices_offered_to(const Facts& facts, const trace::Process& process) {
    std::vector<OfferedDevice> offered;
    for (const Driver& driver : (facts.program_view ? *facts.program_view : facts.report).drivers) {
        for (const Device& device : driver.devices) {
            if (has_driver(process, driver)) {
                offered.push_back({&driver.platform_of(device), &device});
            }
        }
    }
    std::ranges::stable_sort(offered, {}, [](const OfferedDevice& each) { return each.device->platform_number; });
    return offered;
}

/// An application's rules, held against one run and perhaps one device.
class RuleCheck {
public:
    RuleCheck(const Facts& facts, const Application& application, const trace::Process& process,
              std::optional<OfferedDevice> offered = {})
        : facts_(facts), application_(application), process_(process), offered_(offered) {}

    [[nodiscard]] std::vector<const Refusal*> those_that_apply(const std::vector<Refusal>& refusals) const {
        std::vector<const Refusal*> found;
        for (const Refusal& refusal : refusals) {
            if (std::ranges::all_of(refusal.conditions, [&](const Condition& condition) { return holds(condition); })) {
                found.push_back(&refusal);
            }
        }
        return found;
    }

    [[nodiscard]] std::string filled_in(std::string text) const {
        if (offered_) {
            boost::replace_all(text, "{device}", plain_name(offered_->device->name));
            boost::replace_all(text, "{platform}", plain_name(offered_->platform->name));
            boost::replace_all(text, "{P}", std::to_string(offered_->device->platform_number.value_or(0)));
            boost::replace_all(text, "{D}", std::to_string(offered_->device->index));
        }
        return text;
    }

private:
    static std::string plain_name(const std::string& name) {
        static const Pattern others("[^a-z0-9]");
        return others.replace_all(boost::to_lower_copy(name), "");
    }

    template <class Chosen> [[nodiscard]] Strings count_of(Chosen chosen) const {
        return {std::to_string(std::ranges::count_if(devices_offered_to(facts_, process_),
                                                     [&](const OfferedDevice& each) { return chosen(*each.device); }))};
    }

    [[nodiscard]] Strings values_of(const std::string& subject) const {
        if (subject.starts_with('$')) {
            const auto found = process_.variables.find(subject.substr(1));
            return found != process_.variables.end() ? Strings{found->second} : Strings();
        }
        if (subject == "arguments" || subject == "libraries") {
            return subject == "libraries" ? process_.libraries : Strings{join(facts_.trace->run.arguments, " ")};
        }
        if (subject == "settings") {
            const auto found = facts_.application_settings.find(application_.name);
            return found != facts_.application_settings.end() ? found->second : Strings();
        }
        const Device& device = *offered_.value().device;
        const std::map<std::string, Strings> others{
            {"type", {device.type}},
            {"device", {std::to_string(device.index)}},
            {"devices", count_of([](const Device&) { return true; })},
            {"gpus", count_of([](const Device& other) { return other.type != "cpu"; })},
            {"first-platform", count_of([](const Device& other) { return other.platform_number.value_or(0) == 0; })},
            {"rank", count_of([&](const Device& other) {
                 return other.type == device.type &&
                        std::pair(other.platform_number, other.index) < std::pair(device.platform_number, device.index);
             })}};
        return others.contains(subject)
                   ? others.at(subject)
                   : property_value(subject.starts_with("CL_PLATFORM") ? offered_->platform->properties
                                                                       : device.properties,
                                    subject)
                         .items;
    }

    [[nodiscard]] bool holds(const Condition& condition) const {
        const bool is_negated = condition.test[0] == '!';
        const std::string test = filled_in(condition.test + (is_negated ? 1 : 0));
        const Pattern pattern(test.c_str(), true);
        return is_negated != std::ranges::any_of(values_of(condition.subject), [&](const std::string& value) {
                   return test.starts_with('<') ? std::strtod(value.c_str(), nullptr) < std::stod(test.substr(1))
                                                : !pattern.search(value).empty();
               });
    }

    const Facts& facts_;
    const Application& application_;
    const trace::Process& process_;
    std::optional<OfferedDevice> offered_;
};

std::string type_phrase(std::uint64_t type) {
    Strings names;
    for (const auto& [bit, name] : {std::pair{CL_DEVICE_TYPE_GPU, "GPUs"},
                                    {CL_DEVICE_TYPE_CPU, "CPUs"},
                                    {CL_DEVICE_TYPE_ACCELERATOR, "accelerators"},
                                    {CL_DEVICE_TYPE_DEFAULT, "the default device"}}) {
        append(names, (type & static_cast<std::uint64_t>(bit)) != 0 ? Strings{name} : Strings());
    }
    return type == CL_DEVICE_TYPE_ALL || names.empty() ? "all devices" : listed(names);
}

Strings choice_evidence(const trace::Process& process) {
    Strings lines;
    for (const trace::AskedDevices& asked : process.asked) {
        lines.push_back(fmt::format("It asked {}for {}, and got {}.",
                                    asked.platform.empty() ? "" : asked.platform + " ", type_phrase(asked.type),
                                    asked.found == 0 ? "none" : std::to_string(asked.found)));
    }
    Strings names;
    std::ranges::transform(process.last_properties, std::back_inserter(names), property_name);
    append(lines, names.empty() ? Strings() : Strings{"The last properties that it read: " + join(names, ", ") + "."});
    return lines;
}

constexpr const char* refusal_subject = "refusal";

Draft& draft_refusal(Drafts& drafts, const Application& application, const RuleCheck& check,
                     const std::vector<const Refusal*>& refusals, const std::string& device) {
    const auto& first = *refusals.front();
    Draft& draft = drafts.add(
        "refusal of " + device,
        device.empty() ? fmt::format("{} chooses to {}.", application.name, first.what)
                       : fmt::format("{} does not use {}: it chooses to {}.", application.name, device, first.what));
    draft.subjects.insert(draft.subjects.end(), {refusal_subject, "untraced"});
    draft.identity().argument = device;
    Strings ways;
    for (const Refusal* refusal : refusals) {
        append(draft.finding.evidence,
               refusal != &first ? Strings{fmt::format("It also chooses to {}.", refusal->what)} : Strings());
        add_once(ways, check.filled_in(refusal->way_round));
    }
    draft.finding.evidence.push_back(
        fmt::format("That is the application's own rule ({}). Rules differ by release; for its own view, see {}.",
                    application.source, application.own_view));
    draft.remedies = {
        {includes(ways, "") ? "It has no switch for that. Use another device or driver." : join(ways, " ")}};
    return draft;
}

/// With no call to go by, the program's name and the libraries that it links say what it is.
void draft_abstention(const Facts& facts, Drafts& drafts) {
    trace::Process guess{.variables = facts.trace->variables};
    std::ranges::transform(facts.trace->linked, std::back_inserter(guess.libraries),
                           [](const auto& entry) { return entry.first; });
    Strings files{facts.trace->run.arguments.front()};
    append(files, guess.libraries);
    if (const Application* application = application_in(files)) {
        const RuleCheck check(facts, *application, guess);
        if (const auto found = check.those_that_apply(application->abstentions); !found.empty()) {
            draft_refusal(drafts, *application, check, found, "");
        }
    }
}

bool has_chosen(const trace::Process& process) { return !process.crash && !process.asked.empty(); }

} // namespace

PROGRAM_RULE(
    "application-refuses", Rank::cause, Severity::warning, Blame::application,
    "A well-known application saw a device and turned it down by a rule of its own, such as a list of drivers "
    "that it distrusts or an option that it was given. The finding names the rule and the switch that overrides "
    "it. It is a note if the application uses another device.") {
    const trace::Facts& traced = *facts.trace;
    if (traced.processes.empty() && !traced.run.arguments.empty()) {
        draft_abstention(facts, drafts);
    }
    for (const trace::Process& process : traced.processes) {
        const Application* const application = has_chosen(process) ? application_of(process) : nullptr;
        std::vector<OfferedDevice> devices =
            application != nullptr ? devices_offered_to(facts, process) : std::vector<OfferedDevice>();
        std::ranges::stable_partition(devices, [](const OfferedDevice& each) { return each.device->type == "gpu"; });
        Strings told;
        for (const OfferedDevice& offered : devices) {
            const Device& device = *offered.device;
            // Nobody misses a CPU beside the device that does the work.
            if (traced.used_a_device() &&
                (device.type == "cpu" || includes(traced.run.activity->devices, device.name))) {
                continue;
            }
            const RuleCheck check(facts, *application, process, offered);
            const auto found = check.those_that_apply(application->refusals);
            if (!found.empty() && !includes(told, found.front()->what)) {
                told.emplace_back(found.front()->what);
                Draft& draft = draft_refusal(drafts, *application, check, found, device.name);
                draft.finding.severity =
                    traced.used_a_device() || found.front()->is_harmless ? Severity::note : Severity::warning;
                draft.trailing_evidence = choice_evidence(process);
                draft.subjects.push_back(process.summary.program + " queries");
            }
        }
    }
}

PROGRAM_RULE(
    "no-device-used", Rank::symptom, Severity::warning, Blame::application,
    "The program had devices to choose from, and made a context for none. The finding has what it asked for and "
    "the last properties that it read, of which one often decided it. It is only a note if the program "
    "succeeded and got what it asked for, since it may only list devices.") {
    const trace::Facts& traced = *facts.trace;
    if (traced.used_a_device() || traced.was_stopped() ||
        std::ranges::any_of(traced.processes, &trace::Process::made_context)) {
        return;
    }
    for (const trace::Process& process : traced.processes) {
        Strings names;
        for (const OfferedDevice& offered :
             has_chosen(process) ? devices_offered_to(facts, process) : std::vector<OfferedDevice>()) {
            names.push_back(fmt::format("{} ({})", offered.device->name, offered.device->type));
        }
        if (names.empty() || !process.of_kind(trace::NoteKind::failed_call).empty()) {
            continue;
        }
        const bool got_none =
            std::ranges::all_of(process.asked, [](const trace::AskedDevices& asked) { return asked.found == 0; });
        Draft& draft =
            drafts.add(refusal_subject,
                       got_none ? fmt::format("The program used no device: it asked for {}, and there is only {}.",
                                              type_phrase(process.asked.back().type), listed(names))
                                : fmt::format("The program saw {}, and used none.", listed(names)));
        draft.finding.severity = got_none || traced.run.failed() ? Severity::warning : Severity::note;
        draft.finding.evidence = choice_evidence(process);
        append(draft.subjects, got_none ? Strings{process.summary.program + " queries"} : Strings());
        const Application* const application = application_of(process);
        draft.remedies = {{got_none ? "Have it ask for another type of device or another platform, or install a driver "
                                      "that has such a device."
                           : application != nullptr
                               ? fmt::format("For its own reasons, see {}.", application->own_view)
                               : "If it should have used one, look in its log and its settings for the reason."}};
    }
}

} // namespace cldoctor
