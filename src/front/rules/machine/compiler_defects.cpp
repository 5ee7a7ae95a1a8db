// Valid kernels that a driver's compiler gets wrong, refuses or dies of.

#include "front/launches/probe.hpp"
#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t most_source_lines = 40;

struct FailedKernel {
    const Driver* driver;
    const Result* result;
    const KernelFailure* kernel;

    [[nodiscard]] bool is_random() const { return kernel->seed.has_value(); }
    [[nodiscard]] std::string cure() const { return kernel->cures.empty() ? "" : kernel->cures.front().advice; }
};

using KernelGroup = std::vector<FailedKernel>;

bool share_a_cause(const FailedKernel& one, const FailedKernel& other) {
    const bool same_cure = one.cure() == other.cure();
    const bool same_switch = same_cure && !one.cure().empty() && one.kernel->cures.front().is_switch;
    const bool same_table = same_cure && one.result->probe == other.result->probe && !one.is_random();
    return one.driver->id == other.driver->id && one.kernel->symptom == other.kernel->symptom &&
           (same_switch || same_table || one.kernel->construct == other.kernel->construct);
}

/// In each group the clearest comes first: an error, then a kernel written by hand, then the shortest random one.
std::vector<KernelGroup> kernels_by_cause(const Facts& facts, const std::vector<Symptom>& symptoms) {
    KernelGroup all;
    for (const Driver& driver : facts.report.drivers) {
        for (const Result* result : facts.report.results_of(driver)) {
            for (const KernelFailure& kernel : result->kernels) {
                if (std::ranges::count(symptoms, kernel.symptom) > 0 && !facts.is_behind_wine(driver)) {
                    all.push_back({&driver, result, &kernel});
                }
            }
        }
    }
    std::ranges::stable_sort(all, {}, [](const FailedKernel& each) {
        return std::pair(each.result->probe != compiler::arithmetic_probe,
                         each.is_random() ? each.kernel->source.size() : 0);
    });
    std::vector<KernelGroup> groups;
    for (const FailedKernel& failed : all) {
        const auto group = std::ranges::find_if(groups, [&](const KernelGroup& others) {
            return std::ranges::any_of(others, [&](const FailedKernel& other) { return share_a_cause(other, failed); });
        });
        (group != groups.end() ? *group : groups.emplace_back()).push_back(failed);
    }
    return groups;
}

/// "expected 3 for out[2], got 4".
std::string outcome_phrase(const KernelFailure& kernel) {
    if (kernel.incident) {
        return "the driver " + incident_phrase(*kernel.incident);
    }
    if (kernel.symptom == Symptom::refusal) {
        return fmt::format("{} returned {}", kernel.call, kernel.actual);
    }
    return fmt::format("for {}, expected {}, got {} ({} of {} wrong)", kernel.place, kernel.expected, kernel.actual,
                       kernel.wrong_values, counted(kernel.checked_values, "value"));
}

std::string kernel_summary(const Facts& facts, const KernelGroup& group, const Strings& constructs) {
    const std::string name = driver_name(facts, *group.front().driver);
    const KernelFailure& kernel = *group.front().kernel;
    if (kernel.symptom == Symptom::wrong_result) {
        return fmt::format("{} computes wrong results for {}.", name, listed(constructs));
    }
    return fmt::format("{} {} a valid kernel with {}.", name,
                       kernel.incident                   ? incident_phrase(*kernel.incident) + " on"
                       : kernel.call == "clBuildProgram" ? "refuses to build"
                                                         : "refuses to run",
                       listed(constructs));
}

Strings details_of(const FailedKernel& failed) {
    const KernelFailure& kernel = *failed.kernel;
    Strings lines;
    if (kernel.seed) {
        lines.push_back(
            fmt::format("The random kernel of seed {} had {} before it was shrunk.{}", *kernel.seed,
                        counted(kernel.lines_at_first, "line"),
                        kernel.like_kernels == 0
                            ? ""
                            : fmt::format(" The same cure works for {} more that failed.", kernel.like_kernels)));
    }
    if (!kernel.options.empty()) {
        lines.push_back("Build options: " + kernel.options);
    }
    append(lines, output_evidence("Build log:", kernel.log));
    if (const Strings source = split(kernel.source, "\n"); source.size() <= most_source_lines) {
        append(lines, under(heading_of(EvidenceBlock::kernel), source));
    }
    append(lines, kernel.incident ? incident_evidence(*kernel.incident) : Strings{});
    return lines;
}

void draft_kernels(const Facts& facts, Drafts& drafts, const std::vector<Symptom>& symptoms) {
    for (const KernelGroup& group : kernels_by_cause(facts, symptoms)) {
        const auto& [driver, result, kernel] = group.front();
        const ProbeInfo& probe = facts.probe(result->probe);
        Strings constructs;
        Strings outcomes;
        Strings probes;
        for (const FailedKernel& each : group) {
            if (!includes(constructs, each.kernel->construct)) {
                constructs.push_back(each.kernel->construct);
                outcomes.push_back(fmt::format("{}: {}.", each.kernel->construct, outcome_phrase(*each.kernel)));
            }
            add_once(probes, each.result->probe);
        }
        // The summary names a lone construct.
        if (outcomes.size() == 1) {
            outcomes.front() = outcome_phrase(*kernel) + ".";
            outcomes.front().front() = kernel->symptom == Symptom::refusal
                                           ? outcomes.front().front()
                                           : static_cast<char>(std::toupper(outcomes.front().front()));
        }
        Draft& draft = drafts.add(*driver, kernel_summary(facts, group, constructs));
        draft.costs_device = false;
        draft.subjects = {
            fmt::format("{} {} {} {}", subject_of(*driver), probe.id, name_of(kernel->symptom), kernel->construct)};
        Finding& finding = draft.finding;
        finding.severity = kernel->symptom == Symptom::wrong_result ? probe.severity : Severity::warning;
        finding.probe = probe.id;
        finding.probes = probes;
        finding.call = kernel->symptom == Symptom::wrong_result ? "clEnqueueNDRangeKernel"
                       : kernel->call.empty()                   ? std::nullopt
                                                                : std::optional(kernel->call);
        if (std::ranges::any_of(group, [&](const FailedKernel& each) { return each.result->bits != finding.bits; })) {
            finding.bits.reset();
        }
        finding.evidence = {fmt::format("{} on {}, and again in a fresh worker. Specification: \"{}\". Affects {}.",
                                        listed(probes), result->device, probe.rule, probe.affects)};
        if (!result->known.empty()) {
            finding.evidence.push_back(result->known);
        }
        append(finding.evidence, outcomes);
        append(finding.evidence, details_of(group.front()));
        draft.remedies = {
            remedy_for_kernel(kernel->cures.empty() ? nullptr : kernel->cures.data(), kernel->cures_tried)};
    }
}

} // namespace

RULE(wrong_result_finding, Rank::symptom, Severity::warning, Blame::driver,
     "A kernel that has no undefined behaviour gave a value that the specification rules out, and did so again in a "
     "fresh process with an empty cache. No call reports such a fault: programs just get wrong numbers. The finding "
     "names "
     "the function or construct, and has the smallest kernel that shows it. It is an error only if plain arithmetic is "
     "wrong.") {
    draft_kernels(facts, drafts, {Symptom::wrong_result});
}

RULE("kernel-refused", Rank::symptom, Severity::warning, Blame::driver,
     "A driver refused to build or to run a kernel that is valid in the version of OpenCL C that applies, with options "
     "that the specification allows, and did so again in a fresh process. Simpler kernels work.") {
    draft_kernels(facts, drafts, {Symptom::refusal});
}

RULE("compiler-crash", Rank::symptom, Severity::warning, Blame::driver,
     "A driver crashed or hung while it compiled or ran a valid kernel, and did so again in a fresh process. Simpler "
     "kernels work. A compiler that is still using the processor gets six times --timeout, and at least 30 seconds, "
     "before that counts as a hang.") {
    draft_kernels(facts, drafts, {Symptom::crash, Symptom::hang});
}

} // namespace cldoctor
