// Why a kernel takes longer than it need, by the trials of `profile`.

#include "front/facts/profiled.hpp"
#include "front/rules/kernel/device_wording.hpp"
#include "front/rules/kernel/drafting.hpp"
#include "render/durations.hpp"

namespace cldoctor {
namespace {

using trace::KernelTrials;

const std::vector<KernelTrials>& trials_in(const Facts& facts) {
    static const std::vector<KernelTrials> none;
    return facts.profiled ? facts.profiled->kernels : none;
}

Draft& add_about_time(Drafts& drafts, const Facts& facts, const KernelTrials& tried, const std::string& summary,
                      std::string advice) {
    Draft& draft = add_at(drafts, *facts.trace->process(tried.process), tried.site,
                          fmt::format("The kernel \"{}\" {}", tried.kernel, summary), std::move(advice));
    draft.subjects.front() += " " + tried.kernel;
    draft.identity().kernel = tried.kernel;
    draft.finding.evidence.push_back(
        fmt::format("In the program, {} {} of these sizes took {}.", tried.in_program.count,
                    tried.in_program.count == 1 ? "launch" : "launches", duration_text(tried.in_program.seconds)));
    return draft;
}

/// `words` takes the change. A smaller gain than `least_gain` may be noise.
void draft_quicker(
    const Facts& facts, Drafts& drafts, std::optional<trace::TimedTrial> KernelTrials::*which, double least_gain,
    const std::function<std::pair<std::string, std::string>(const KernelTrials&, const std::string&)>& words) {
    for (const KernelTrials& tried : trials_in(facts)) {
        if (const std::optional<trace::TimedTrial>& best = tried.*which;
            best && best->seconds * least_gain <= tried.seconds) {
            const auto [comparison, advice] = words(tried, best->change);
            Draft& draft = add_about_time(
                drafts, facts, tried,
                fmt::format("is {:.1f} times as fast {}.", tried.seconds / best->seconds, comparison), advice);
            draft.finding.evidence.push_back(
                fmt::format("In a worker one launch took {} and then {}, with the same result to within rounding.",
                            duration_text(tried.seconds), duration_text(best->seconds)));
            draft.remedies.front().seen_to_work = true;
            set_cost(draft, facts, tried.in_program.seconds * (1 - best->seconds / tried.seconds));
        }
    }
}

} // namespace

PROGRAM_RULE(
    "poor-work-group-size", Rank::last, Severity::note, Blame::application,
    "Under cldoctor profile, a captured launch was at least 1.5 times as fast with another size of work-group. "
    "Only kernels whose results cannot depend on that size are tried.") {
    draft_quicker(
        facts, drafts, &KernelTrials::best_groups, 1.5, [](const KernelTrials& tried, const std::string& change) {
            return std::pair(fmt::format("with {} as with {}", change, tried.groups), "Launch it with " + change + ".");
        });
}

PROGRAM_RULE("faster-device", Rank::last, Severity::note, Blame::application,
             "Under cldoctor profile, a captured launch was at least twice as fast on another device of this machine. "
             "Transfers to that device are not counted.") {
    draft_quicker(facts, drafts, &KernelTrials::best_device, 2,
                  [](const KernelTrials& tried, const std::string& change) {
                      return std::pair(fmt::format("on {} as on {}", change, tried.device),
                                       "Have the program choose " + change + ".");
                  });
}

PROGRAM_RULE(
    "strided-access", Rank::last, Severity::note, Blame::application,
    "On a GPU, neighbouring work-items use addresses that are far apart, so each gets a transaction of its own "
    "and most of that is thrown away. The cost is an estimate: the wasted part of 32 bytes for each access, at "
    "the rate that the device was measured to reach, and at most that share of the kernel's time.") {
    constexpr std::uint64_t transaction = 32;
    for (const KernelTrials& tried : trials_in(facts)) {
        for (const trace::Stride& stride : tried.strides) {
            if (stride.gap < 2 * transaction || stride.size >= transaction || tried.bytes_per_second <= 0) {
                continue;
            }
            Draft& draft = add_about_time(
                drafts, facts, tried,
                fmt::format("has neighbouring work-items use `{}` {} bytes apart, for {} each, at {}.", stride.argument,
                            stride.gap, counted(static_cast<std::size_t>(stride.size), "byte"),
                            place_phrase(stride.at)),
                "Let get_global_id(0) choose neighbouring elements: swap the dimensions, or the layout of the data.");
            draft.subjects.front() += " " + place_phrase(stride.at);
            draft.identity().argument = stride.argument;
            draft.finding.source = {tried.kernel,           stride.at.file, stride.at.place.line,
                                    stride.at.place.column, std::nullopt,   {},
                                    quotation_of(stride.at)};
            const auto wasted = static_cast<double>(transaction - stride.size);
            const double accesses = static_cast<double>(tried.in_program.count) * static_cast<double>(tried.items) *
                                    static_cast<double>(stride.count);
            set_cost(
                draft, facts,
                std::min(accesses * wasted / tried.bytes_per_second, tried.in_program.seconds * wasted / transaction));
        }
    }
}

PROGRAM_RULE("register-spill", Rank::last, Severity::note, Blame::application,
             "A GPU's driver reports that a kernel keeps values in private memory, which is far slower than registers. "
             "What that costs is not measured.") {
    constexpr std::uint64_t least_private_bytes = 64;
    for (const KernelTrials& tried : trials_in(facts)) {
        if (tried.is_on_gpu && (tried.spilled_bytes > 0 || tried.private_bytes >= least_private_bytes)) {
            add_about_time(
                drafts, facts, tried,
                tried.spilled_bytes > 0
                    ? fmt::format("spills {} bytes of registers, by CL_KERNEL_SPILL_MEM_SIZE_INTEL.",
                                  tried.spilled_bytes)
                    : fmt::format("has {} bytes of private memory, by CL_KERNEL_PRIVATE_MEM_SIZE.",
                                  tried.private_bytes),
                "Index private arrays only with constants, keep fewer values alive at once, or split the kernel.");
        }
    }
}

PROGRAM_RULE(
    "slow-doubles", Rank::last, Severity::note, Blame::application,
    "A kernel computes in double, on a device that was measured to take at least eight times as long for that as "
    "for float. What share of the kernel's time that is, is not measured.") {
    for (const KernelTrials& tried : trials_in(facts)) {
        if (tried.cost_of_doubles >= 8) {
            add_about_time(drafts, facts, tried,
                           fmt::format("computes in double, which takes {:.0f} times as long as float on {}.",
                                       tried.cost_of_doubles, tried.device),
                           "Use float where it is enough. A literal such as 0.5 is a double, and 0.5f is not.");
        }
    }
}

} // namespace cldoctor
