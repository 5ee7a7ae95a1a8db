#include "render/summary.hpp"

#include <span>

#include <fmt/core.h>

namespace cldoctor {
namespace {

std::string change_text(const Difference& difference) {
    if (difference.before.empty() || difference.after.empty()) {
        const bool self_evident = difference.aspect == Aspect::finding || difference.aspect == Aspect::result;
        return (self_evident                ? ""
                : difference.before.empty() ? "now "
                                            : "no longer ") +
               difference.before + difference.after;
    }
    return difference.before + " -> " + difference.after;
}

LabelledLines activity_lines(const ProgramActivity& activity, bool bounds) {
    LabelledLines lines{
        {"Devices used", activity.devices.empty() ? "none" : listed(activity.devices)},
        {"Builds",
         activity.builds == 0
             ? "none"
             : fmt::format("{} in {:.2f} s{}", activity.builds, activity.build_seconds,
                           activity.failed_builds > 0 ? fmt::format(", {} failed", activity.failed_builds) : "")},
        {"Launches", std::to_string(activity.launches)},
        {"Peak memory", size_text(activity.peak_memory)}};
    if (bounds && activity.launches > 0) {
        lines[2].second += fmt::format(", of which --bounds guarded {}", activity.guardable_launches);
    }
    return lines;
}

/// A line for each group of kernels that fared alike.
LabelledLines verification_lines(const Verification& verification) {
    constexpr std::array labels{"Not checked", "Agree",        "May differ",   "Nearly agree",
                                "Unsettled",   "Over a limit", "Kernel wrong", "Driver wrong"};
    constexpr std::size_t most_names = 12;
    struct KernelGroup {
        Strings names;
        std::uint64_t launches = 0;
        std::uint64_t checked = 0;
    };
    std::map<std::pair<KernelOutcome, std::string>, KernelGroup, std::greater<>> groups;
    std::map<std::string, Strings> not_always;
    KernelCheck all;
    for (const KernelCheck& kernel : verification.kernels) {
        if (kernel.witnessed) {
            all = {.launches = all.launches + kernel.launches,
                   .screened = all.screened + kernel.screened,
                   .witnessed = all.witnessed.value_or(0) + *kernel.witnessed,
                   .judged = all.judged + kernel.judged};
        }
        if (kernel.checked > 0 && !kernel.reason.empty()) {
            add_once(not_always[kernel.reason], kernel.name);
        }
        KernelGroup& group = groups[{kernel.outcome, kernel.checked > 0 ? kernel.how : kernel.reason}];
        add_once(group.names, kernel.name.empty() ? "a build" : kernel.name);
        group.launches += kernel.launches;
        group.checked += kernel.name.empty() ? 0 : kernel.checked;
    }
    LabelledLines lines;
    if (!verification.bundle.empty()) {
        lines.emplace_back("Bundle", verification.bundle);
    }
    for (const auto& [key, group] : groups) {
        const std::string share = group.checked == 0 ? ""
                                                     : fmt::format("{} of {} {}, ", group.checked, group.launches,
                                                                   group.launches == 1 ? "launch" : "launches");
        lines.emplace_back(labels.at(static_cast<std::size_t>(key.first)),
                           fmt::format("{}: {}{}", listed(group.names, most_names), share, key.second));
    }
    for (const auto& [reason, names] : not_always) {
        lines.emplace_back("In part", fmt::format("{}: {}", listed(names, most_names), reason));
    }
    if (all.witnessed) {
        lines.emplace_back(
            "Checks",
            fmt::format("of {} {}, {} screened by a twin, {} compared with a witness, {} judged in depth", all.launches,
                        all.launches == 1 ? "launch" : "launches", all.screened, *all.witnessed, all.judged));
    }
    if (!verification.limits.empty()) {
        lines.emplace_back("Limits", verification.limits);
    }
    return lines;
}

LabelledLines sanitization_lines(const Sanitization& sanitization) {
    constexpr std::size_t most_names = 12;
    std::map<std::pair<std::string, std::string>, Strings> groups;
    for (const SanitizedKernel& kernel : sanitization.kernels) {
        if (kernel.checked > 0) {
            add_once(groups[{"Checked",
                             listed(sanitization.checks) +
                                 (kernel.in_part.empty() ? "" : "; " + listed(kernel.in_part) + " only in part")}],
                     kernel.name);
        }
        if (kernel.checked < kernel.launches) {
            add_once(groups[{kernel.checked > 0 ? "Not always" : "Not checked", kernel.reason}], kernel.name);
        }
    }
    LabelledLines lines;
    for (const auto& [key, names] : groups) {
        lines.emplace_back(key.first, fmt::format("{}: {}", listed(names, most_names), key.second));
    }
    return lines;
}

} // namespace

LabelledLines program_of(const Report& report) {
    constexpr std::size_t most_processes = 8;
    LabelledLines verified = report.verification   ? verification_lines(*report.verification)
                             : report.sanitization ? sanitization_lines(*report.sanitization)
                                                   : LabelledLines();
    if (!report.program) {
        return verified;
    }
    Strings words;
    std::ranges::transform(report.program->arguments, std::back_inserter(words), shell_word);
    LabelledLines facts{{"Program", join(words, " ")}};
    for (const ProcessSummary& process :
         std::span(report.program->processes).first(std::min(report.program->processes.size(), most_processes))) {
        facts.emplace_back(fmt::format("Process {}", process.id),
                           fmt::format("{}, {}-bit, {} through a {}, {}", file_name(process.program), process.bits,
                                       counted(process.calls, "call"), process.route, process.loader));
    }
    if (report.program->activity) {
        const LabelledLines activity = activity_lines(*report.program->activity, report.program->bounds);
        facts.insert(facts.end(), activity.begin(), activity.end());
    }
    if (report.program->bounds) {
        facts.emplace_back("Not checked", "reads, writes that skip the guard zones, images, SVM and local memory");
    }
    facts.insert(facts.end(), verified.begin(), verified.end());
    return facts;
}

LabelledLines suppression_lines(const Report& report) {
    if (!report.suppressions) {
        return {};
    }
    Strings ids;
    std::ranges::for_each(report.suppressed(), [&](const Finding& finding) { add_once(ids, finding.id); });
    LabelledLines lines{
        {"Suppressed", fmt::format("{}{}, by {}", counted(report.suppressed().size(), "finding"),
                                   ids.empty() ? "" : " (" + listed(ids) + ")", report.suppressions->file)}};
    for (const std::string& line : report.suppressions->unused) {
        lines.emplace_back("Unused", line);
    }
    return lines;
}

LabelledLines process_lines(const ExaminedProcess& process) {
    LabelledLines lines{
        {fmt::format("Process {}", process.id), fmt::format("{}, run by {}{}", process.program, process.user,
                                                            process.unit.empty() ? "" : " in " + process.unit)},
        {"Differs from this shell",
         process.differences.empty() ? "in nothing that bears on OpenCL" : join(process.differences, "; ")}};
    if (!process.not_taken_on.empty()) {
        lines.emplace_back("Not taken on", join(process.not_taken_on, "; "));
    }
    return lines;
}

LabelledLines environment_of(const Report& report) {
    const Machine& machine = report.machine;
    LabelledLines facts{{"System", join(split(machine.system + "\n" + machine.kernel + "\n" + machine.architecture +
                                                  "\n" + machine.sandbox,
                                              "\n"),
                                        ", ")},
                        {"cldoctor", fmt::format("{} {}, {}{}", report.version, report.command, report.started,
                                                 report.redacted ? ", redacted" : "")}};
    const LabelledLines traced = report.process ? process_lines(*report.process) : program_of(report);
    facts.insert(facts.end(), traced.begin(), traced.end());
    std::ranges::copy(suppression_lines(report), std::back_inserter(facts));
    for (const Loader& loader : report.loaders) {
        const std::string what = loader.load_error.empty() ? loader.title() : "does not load";
        facts.emplace_back(fmt::format("{}-bit loader{}", loader.bits, loader.in_use ? "" : ", not in use"),
                           loader.path.empty() ? "none" : what + ", " + loader.path);
    }
    for (const Layer& layer : report.layers) {
        facts.emplace_back(layer.in_effect ? "Layer" : "Layer, not in use", layer.library + ", from " + layer.source);
    }
    for (const Limit& limit : machine.limits) {
        if (limit.tight || limit.ulimit.empty()) {
            facts.emplace_back("Limit on " + limit.name, limit.value);
        }
    }
    for (const Gpu& gpu : machine.gpus) {
        facts.emplace_back("GPU " + gpu.address,
                           fmt::format("{}, kernel driver {}",
                                       join(split(gpu.vendor + " " + gpu.device_id + " " + gpu.target, " "), " "),
                                       gpu.kernel_driver.empty() ? "none" : gpu.kernel_driver));
    }
    for (const auto& [name, version] : machine.kernel_modules) {
        facts.emplace_back("Module " + name, version.empty() ? "loaded" : version);
    }
    facts.insert(facts.end(), machine.variables.begin(), machine.variables.end());
    return facts;
}

std::string device_version(const Device& device) {
    Strings words = split(device.version, " ");
    words.resize(std::min<std::size_t>(words.size(), 2));
    return join(words, " ");
}

std::string state_phrase(const Survey& survey) {
    constexpr std::array phrases{"not examined", "does not load", "not a driver", "no platform",
                                 "no device",    "crashes",       "hangs",        "works"};
    return survey.incident && survey.state == State::crash && survey.incident->ending == Ending::exit
               ? "ends the process"
               : phrases.at(static_cast<std::size_t>(survey.state));
}

std::string result_counts(const Report& report, const Driver& driver, const Device& device) {
    std::map<std::string, int> counts;
    for (const Result* result : report.results_of(driver)) {
        if (result->device == device.id) {
            ++counts[result->failed() ? "failed" : result->status == Status::pass ? "passed" : name_of(result->status)];
        }
    }
    Strings parts;
    for (const std::string kind : {"passed", "failed", "skipped"}) {
        if (counts[kind] > 0 || (kind == "passed" && counts["unsupported"] + counts["observed"] > 0)) {
            parts.push_back(fmt::format("{} {}", counts[kind], kind));
        }
    }
    return parts.empty() ? "not probed" : join(parts, ", ");
}

std::string result_remark(const Result& result) {
    if (!result.kernels.empty()) {
        Strings constructs;
        for (const KernelFailure& kernel : result.kernels) {
            add_once(constructs, kernel.construct);
        }
        const Result first{.status = result.status, .failure = result.failure, .incident = result.incident};
        return fmt::format("{}: {}{}", listed(constructs, result.kernels.size()), result_remark(first),
                           result.reason.empty() ? "" : "; " + result.reason);
    }
    if (result.failure && result.failed()) {
        const Failure& failure = *result.failure;
        return fmt::format("{}expected {}, got {}", failure.call.empty() ? "" : failure.call + ": ", failure.expected,
                           failure.actual);
    }
    if (result.incident && result.failed()) {
        const Incident& incident = *result.incident;
        const std::string ending =
            incident.ending == Ending::hang
                ? "hangs"
                : incident.signal.value_or(fmt::format("exit({})", incident.exit_status.value_or(0)));
        return ending + (incident.call ? " in " + *incident.call : "");
    }
    return result.reason;
}

std::string reproducer_remark(const Reproducer& reproducer) {
    if (reproducer.source.empty()) {
        return fmt::format("There is no reproducer for {}: {}.", reproducer.probe, reproducer.remark);
    }
    const std::string outcome = !reproducer.fails_here ? "was not tried: " + reproducer.remark
                                : *reproducer.fails_here
                                    ? "was built and run, and reproduces the failure"
                                    : "was built and run, and passes, so it reproduces no failure here";
    return fmt::format("{} for {} on {} ({}-bit) {}.",
                       reproducer.number == 1 ? "The program" : fmt::format("Program {}", reproducer.number),
                       reproducer.probe, reproducer.device, reproducer.bits, outcome);
}

std::string reproducer_file_name(const Reproducer& reproducer) {
    return numbered_file_name(
        plain_file_name(fmt::format("{}-{}-{}.c", reproducer.probe, reproducer.device, reproducer.bits)), reproducer);
}

std::string numbered_file_name(const std::string& name, const Reproducer& reproducer) {
    return reproducer.number == 1 ? name : fmt::format("{}-{}.c", name.substr(0, name.size() - 2), reproducer.number);
}

std::vector<DifferenceSection> difference_sections(const std::vector<Difference>& differences) {
    std::vector<DifferenceSection> sections{{"Installation", Effect::changed},  {"Worse", Effect::worse},
                                            {"Fixed", Effect::better},          {"New", Effect::added},
                                            {"Other results", Effect::changed}, {"Properties", Effect::changed}};
    for (const Difference& each : differences) {
        const std::size_t place = each.effect != Effect::changed    ? static_cast<std::size_t>(each.effect) + 1
                                  : each.aspect == Aspect::result   ? 4
                                  : each.aspect == Aspect::property ? 5
                                                                    : 0;
        const std::string size = each.bits == 32 ? " 32-bit" : "";
        sections[place].rows.push_back({each.device.empty() ? size.substr(size.empty() ? 0 : 1) : each.device + size,
                                        each.subject, change_text(each)});
    }
    std::erase_if(sections, [](const DifferenceSection& section) { return section.rows.empty(); });
    return sections;
}

} // namespace cldoctor
