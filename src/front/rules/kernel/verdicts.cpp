// What `verify` has settled about a program's launches and builds, and what it could not check.

#include "front/rules/kernel/drafting.hpp"

namespace cldoctor {
namespace {

using verify::Conclusion;
using verify::JudgedLaunch;

/// A compiler quotes the source above each line of carets, and the source is private.
Strings log_without_source(const std::string& log) {
    constexpr std::size_t most_log_lines = 20;
    Strings kept;
    for (const std::string& line : split(log, "\r\n")) {
        if (!contains(line, "^") || line.find_first_not_of(" \t^~|") != std::string::npos) {
            kept.push_back(line);
        } else if (!kept.empty()) {
            kept.pop_back();
        }
    }
    kept.resize(std::min(kept.size(), most_log_lines));
    return kept;
}

Strings table_lines(const Conclusion& conclusion) {
    std::size_t width = 0;
    std::ranges::for_each(conclusion.table, [&](const auto& row) { width = std::max(width, row.first.size()); });
    Strings lines;
    for (const auto& [who, what] : conclusion.table) {
        lines.push_back(fmt::format("{:<{}}  {}", who, width, what));
    }
    return lines;
}

Remedy remedy_for_conclusion(const Facts& facts, const Conclusion& conclusion) {
    if (conclusion.outcome == KernelOutcome::limit_reached) {
        return {.text = conclusion.is_of_build ? "Raise the limit on the stack before the program starts."
                                               : "Raise the limit on the stack before the program starts, or move the "
                                                 "kernel's large private arrays to a buffer.",
                .steps = {fmt::format("ulimit -s {}", conclusion.stack_size >> 10)},
                .seen_to_work = true};
    }
    if (conclusion.outcome == KernelOutcome::driver_fault) {
        Remedy remedy = remedy_for_kernel(conclusion.cure ? &*conclusion.cure : nullptr, conclusion.cures_tried);
        remedy.text += " cldoctor verify -o report.zip writes what they need.";
        return remedy;
    }
    const std::string advice = conclusion.advice.empty() ? facts.verified->witness_advice : conclusion.advice;
    if (!conclusion.cure || conclusion.outcome != KernelOutcome::undetermined) {
        return {advice};
    }
    Remedy remedy = remedy_for_kernel(&*conclusion.cure, conclusion.cures_tried);
    remedy.text = fmt::format("{} To settle the blame: {}", conclusion.cure->advice, advice);
    return remedy;
}

std::string conclusion_summary(const JudgedLaunch& judged) {
    const Conclusion& conclusion = judged.conclusion;
    if (conclusion.outcome == KernelOutcome::limit_reached) {
        return fmt::format("On {}, {}{} overflowed the stack, and {}.", judged.device->id,
                           conclusion.is_of_build ? "the build of " : "", subject_phrase(judged),
                           conclusion.observation);
    }
    if (conclusion.is_of_build && judged.origin.kernel.empty()) {
        return fmt::format("On {}, the build of a program {}.", judged.device->id, conclusion.observation);
    }
    return fmt::format("On {}, {}{} {}.", judged.device->id,
                       conclusion.is_of_build && conclusion.severity == Severity::error ? "the build of " : "",
                       subject_phrase(judged), conclusion.observation);
}

void draft_conclusions(const Facts& facts, Drafts& drafts, const std::function<bool(const Conclusion&)>& is_meant) {
    for (const JudgedLaunch& judged : judged_launches(facts)) {
        const Conclusion& conclusion = judged.conclusion;
        if (!is_meant(conclusion)) {
            continue;
        }
        Draft& draft = add_about(drafts, facts, judged, conclusion_summary(judged));
        // Some programs try a build to see whether it works.
        const bool was_survived = conclusion.is_of_build && facts.report.program && !facts.report.program->failed() &&
                                  conclusion.outcome == KernelOutcome::application_fault;
        draft.finding.severity = was_survived ? Severity::warning : conclusion.severity;
        Strings& evidence = draft.finding.evidence;
        evidence = {conclusion.reason};
        append(evidence, under(heading_of(conclusion.is_of_build ? EvidenceBlock::builds : EvidenceBlock::answers),
                               table_lines(conclusion)));
        append(evidence, judged.options.empty() ? Strings() : Strings{"Build options: " + judged.options});
        append(evidence, facts.trace->process(judged.origin.process) == nullptr ? conclusion.remarks : Strings());
        append(evidence, under("Build log:", log_without_source(conclusion.log)));
        append(draft.trailing_evidence, conclusion.incident ? stack_evidence(conclusion.incident->threads) : Strings());
        draft.remedies = {remedy_for_conclusion(facts, conclusion)};
    }
}

bool is_drivers(const Conclusion& conclusion) { return conclusion.outcome == KernelOutcome::driver_fault; }

/// The kernels that are not checked, by the reason.
Strings unchecked_lines(const Verification& verification) {
    std::map<std::string, Strings> by_reason;
    for (const KernelCheck& kernel : verification.kernels) {
        if (kernel.checked == 0 && !(kernel.name.empty() && kernel.reason.empty())) {
            add_once(by_reason[kernel.reason], kernel.name.empty() ? "A build" : kernel.name);
        }
    }
    Strings lines;
    for (const auto& [reason, names] : by_reason) {
        lines.push_back(fmt::format("{}: {}.", listed(names), reason));
    }
    return lines;
}

bool has_checked_any(const Verification& verification) {
    return std::ranges::any_of(verification.kernels, [](const KernelCheck& kernel) { return kernel.checked > 0; });
}

} // namespace

PROGRAM_RULE("kernel-miscompiled", Rank::cause, Severity::error, Blame::driver,
             "One of the program's kernels gives a wrong result or crashes, and the driver is to blame. Either a "
             "built-in function "
             "gives the kernel a value that the specification rules out, and does so again in a probe. Or nothing in "
             "the launch is "
             "undefined, the difference stays with every freedom of the specification taken away, two other runs agree "
             "against the "
             "driver, and no witness sides with it. It is only a warning if only the unoptimised build is wrong.") {
    draft_conclusions(facts, drafts,
                      [](const Conclusion& conclusion) { return is_drivers(conclusion) && !conclusion.is_of_build; });
}

PROGRAM_RULE("build-wrongly-failed", Rank::cause, Severity::error, Blame::driver,
             "The driver refuses a source that is valid in the version of OpenCL C that applies, or its compiler "
             "crashes or hangs, and does so again in a fresh process.") {
    draft_conclusions(facts, drafts,
                      [](const Conclusion& conclusion) { return is_drivers(conclusion) && conclusion.is_of_build; });
}

PROGRAM_RULE(
    "invalid-source", Rank::cause, Severity::error, Blame::application,
    "A kernel's source is not valid in the version of OpenCL C that applies, which is 1.x unless -cl-std names "
    "another. It is only a warning if this driver builds it all the same, or if the program succeeds without "
    "it.") {
    draft_conclusions(facts, drafts, [](const Conclusion& conclusion) {
        return conclusion.outcome == KernelOutcome::application_fault && conclusion.is_of_build;
    });
}

PROGRAM_RULE(
    "kernel-unsettled", Rank::cause, Severity::error, Blame::undetermined,
    "A launch or a build goes wrong or gives different results on different drivers, and the evidence does not "
    "say whose fault that is. The finding says who gave what, and what would settle it. It is only a warning "
    "if the program's own device is probably right. It is only a note if the difference is no larger than rounding for "
    "its type, and its cause could not be tested.") {
    draft_conclusions(facts, drafts, [](const Conclusion& conclusion) {
        return (conclusion.outcome == KernelOutcome::undetermined && conclusion.basis != verify::Basis::unstable) ||
               conclusion.outcome == KernelOutcome::within_rounding;
    });
}

PROGRAM_RULE(
    "unstable-result", Rank::cause, Severity::error, Blame::undetermined,
    "Identical runs of a kernel give different results, although it has no race, no atomic operation and no read "
    "of unset memory. That points to the hardware, such as an overclocked or overheated device or failing memory, "
    "or to the driver's synchronisation. The finding gives the rate.") {
    draft_conclusions(facts, drafts,
                      [](const Conclusion& conclusion) { return conclusion.basis == verify::Basis::unstable; });
}

PROGRAM_RULE("stack-too-small", Rank::cause, Severity::error, Blame::installation,
             "A kernel or a compiler crashes, and works once the limit on the stack is raised. CPU drivers keep a "
             "kernel's private variables on their threads' stacks, often for a whole work-group at once.") {
    draft_conclusions(facts, drafts,
                      [](const Conclusion& conclusion) { return conclusion.outcome == KernelOutcome::limit_reached; });
}

PROGRAM_RULE(
    "lawful-difference", Rank::last, Severity::note, Blame::undetermined,
    "Drivers give different results for a kernel, and agree once a freedom that the specification gives them is taken "
    "away. Contraction, inexact and native functions, denormals, the order of atomics and the size of work-groups all "
    "change results, integer ones too. Nobody is at fault.") {
    for (const JudgedLaunch& judged : judged_launches(facts)) {
        if (judged.conclusion.outcome == KernelOutcome::differs_lawfully) {
            Draft& draft =
                add_about(drafts, facts, judged,
                          fmt::format("Drivers differ on {}: {}", subject_phrase(judged), judged.conclusion.reason));
            draft.finding.evidence = {conclusion_summary(judged)};
            append(draft.finding.evidence, under(heading_of(EvidenceBlock::answers), table_lines(judged.conclusion)));
            draft.remedies = {
                {"Compare such results with a tolerance, or in a way that does not depend on their order."}};
        }
    }
}

PROGRAM_RULE("nothing-verified", Rank::symptom, Severity::error, Blame::undetermined,
             "cldoctor verify checked no launch and no build, so it says nothing of the results. The evidence says why "
             "each kernel was left out.") {
    if (facts.is_bundle_empty) {
        drafts.add("verified", "The bundle holds no launches, so there is nothing to replay.").remedies = {
            {"Give it to cldoctor render, which shows the report in it. A bundle holds launches only if cldoctor "
             "verify found fault with them."}};
    } else if (facts.verified && !has_checked_any(facts.verified->summary) && !facts.report.interrupted) {
        const Strings lines = unchecked_lines(facts.verified->summary);
        Draft& draft =
            drafts.add("verified", !lines.empty()         ? "No kernel could be checked."
                                   : facts.report.program ? "The program launched no kernel, so none was checked."
                                                          : "No launch of the bundle was run on any device.");
        draft.finding.evidence = lines;
        draft.remedies = {{!lines.empty()
                               ? "Each line above says what kept those kernels from being checked, and what to change."
                           : facts.report.program ? "Give the program an input that makes it use OpenCL."
                                                  : "Check --device and --kernel."}};
    }
}

PROGRAM_RULE("no-witness", Rank::symptom, Severity::warning, Blame::undetermined,
             "No other implementation could run the program's kernels, so they were held only against their twins and "
             "their own driver's "
             "unoptimised build. That finds few faults and settles none. Other versions of the same driver do not "
             "count.") {
    const auto ran = [](const KernelCheck& kernel) { return kernel.judged > 0 && !kernel.name.empty(); };
    if (facts.verified && !facts.verified->had_witness && std::ranges::any_of(facts.verified->summary.kernels, ran)) {
        drafts.add("witness", "No other implementation ran the kernels, so their results were not compared.")
            .remedies = {{facts.verified->witness_advice}};
    }
}

} // namespace cldoctor
