// What `verify` has settled about a program's launches and builds, and what it could not check.

#include "diagnose/program_rules/kernel_drafting.hpp"

namespace cldoctor {
namespace {

using verify::Judged;
using verify::Ruling;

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

Strings table_lines(const Ruling& ruling) {
    std::size_t width = 0;
    std::ranges::for_each(ruling.table, [&](const auto& row) { width = std::max(width, row.first.size()); });
    Strings lines;
    for (const auto& [who, what] : ruling.table) {
        lines.push_back(fmt::format("{:<{}}  {}", who, width, what));
    }
    return lines;
}

std::string witness_advice(const Facts& facts) {
    return facts.verified->has_oclgrind ? "Install another maker's driver, or name one with --against."
                                        : "Install Oclgrind (Debian's package is oclgrind), and another driver such as "
                                          "PoCL. Neither needs to be "
                                          "registered: --against names a driver's library.";
}

Remedy remedy_for_ruling(const Facts& facts, const Ruling& ruling) {
    if (ruling.outcome == KernelOutcome::driver_fault) {
        Remedy remedy = remedy_for_kernel(ruling.cure ? &*ruling.cure : nullptr, ruling.cures_tried);
        remedy.text += " cldoctor verify -o report.zip writes what they need.";
        return remedy;
    }
    const std::string advice = ruling.advice.empty() ? witness_advice(facts) : ruling.advice;
    if (!ruling.cure || ruling.outcome != KernelOutcome::undetermined) {
        return {advice};
    }
    Remedy remedy = remedy_for_kernel(&*ruling.cure, ruling.cures_tried);
    remedy.text = fmt::format("{} To settle the blame: {}", ruling.cure->advice, advice);
    return remedy;
}

std::string ruling_summary(const Judged& judged) {
    const Ruling& ruling = judged.ruling;
    if (ruling.is_of_build && judged.origin.kernel.empty()) {
        return fmt::format("On {}, the build of a program {}.", judged.device->id, ruling.observation);
    }
    return fmt::format("On {}, {}{} {}.", judged.device->id,
                       ruling.is_of_build && ruling.is_grave ? "the build of " : "", subject_phrase(judged),
                       ruling.observation);
}

void draft_rulings(const Facts& facts, Drafts& drafts, const std::function<bool(const Ruling&)>& is_meant) {
    for (const Judged& judged : judged_launches(facts)) {
        const Ruling& ruling = judged.ruling;
        if (!is_meant(ruling)) {
            continue;
        }
        Draft& draft = add_about(drafts, facts, judged, ruling_summary(judged));
        // Some programs try a build to see whether it works.
        const bool was_survived = ruling.is_of_build && facts.report.program && !facts.report.program->failed() &&
                                  ruling.outcome == KernelOutcome::application_fault;
        draft.finding.severity = ruling.is_grave && !was_survived ? Severity::error : Severity::warning;
        Strings& evidence = draft.finding.evidence;
        evidence = {ruling.reason};
        append(evidence, under(ruling.is_of_build ? "Who builds it:" : "Who gave what:", table_lines(ruling)));
        append(evidence, under("Build log:", log_without_source(ruling.log)));
        append(evidence, judged.options.empty() ? Strings() : Strings{"Build options: " + judged.options});
        append(evidence, facts.trace->process(judged.origin.process) == nullptr ? ruling.remarks : Strings());
        append(draft.trailing_evidence, ruling.incident ? stack_evidence(ruling.incident->threads) : Strings());
        draft.remedies = {remedy_for_ruling(facts, ruling)};
    }
}

bool is_drivers(const Ruling& ruling) { return ruling.outcome == KernelOutcome::driver_fault; }

/// The kernels that are not checked, by the reason.
Strings unchecked_lines(const Verification& verification) {
    std::map<std::string, Strings> by_reason;
    for (const KernelCheck& kernel : verification.kernels) {
        if (kernel.checked == 0 && !kernel.name.empty()) {
            add_once(by_reason[kernel.reason], kernel.name);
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

PROGRAM_RULE(
    "kernel-miscompiled", Rank::cause, Severity::error, Blame::driver,
    "One of the program's kernels gives a wrong result or crashes, and the driver is to blame. Oclgrind ran the "
    "launch and found nothing undefined, one more run agrees with it, no witness sides with the driver, and "
    "the specification allows no other result.") {
    draft_rulings(facts, drafts, [](const Ruling& ruling) { return is_drivers(ruling) && !ruling.is_of_build; });
}

PROGRAM_RULE("build-wrongly-failed", Rank::cause, Severity::error, Blame::driver,
             "The driver refuses a source that is valid in the version of OpenCL C that applies, or its compiler "
             "crashes or hangs, and does so again in a fresh process.") {
    draft_rulings(facts, drafts, [](const Ruling& ruling) { return is_drivers(ruling) && ruling.is_of_build; });
}

PROGRAM_RULE(
    "invalid-source", Rank::cause, Severity::error, Blame::application,
    "A kernel's source is not valid in the version of OpenCL C that applies, which is 1.x unless -cl-std names "
    "another. It is only a warning if this driver builds it all the same, or if the program succeeds without "
    "it.") {
    draft_rulings(facts, drafts, [](const Ruling& ruling) {
        return ruling.outcome == KernelOutcome::application_fault && ruling.is_of_build;
    });
}

PROGRAM_RULE(
    "kernel-unsettled", Rank::cause, Severity::error, Blame::undetermined,
    "A launch or a build goes wrong or gives different results on different drivers, and the evidence does not "
    "say whose fault that is. The finding says who gave what, and what would settle it. It is only a warning "
    "if the program's own device is probably right.") {
    draft_rulings(facts, drafts, [](const Ruling& ruling) { return ruling.outcome == KernelOutcome::undetermined; });
}

PROGRAM_RULE(
    "lawful-difference", Rank::last, Severity::note, Blame::undetermined,
    "Drivers give different results for a kernel, and the specification lets them. Rounding, inexact and "
    "native functions, relaxed maths, the order of atomics and the size of work-groups all do that, to integer "
    "results too. Nobody is at fault.") {
    for (const Judged& judged : judged_launches(facts)) {
        if (judged.ruling.outcome == KernelOutcome::differs_lawfully) {
            Draft& draft =
                add_about(drafts, facts, judged,
                          fmt::format("Drivers differ on {}: {}", subject_phrase(judged), judged.ruling.reason));
            draft.finding.evidence = {ruling_summary(judged)};
            append(draft.finding.evidence, under("Who gave what:", table_lines(judged.ruling)));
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
        draft.remedies = {{!lines.empty()         ? "Remove what the evidence names."
                           : facts.report.program ? "Give the program an input that makes it use OpenCL."
                                                  : "Check --device and --kernel."}};
    }
}

PROGRAM_RULE(
    "no-witness", Rank::symptom, Severity::warning, Blame::undetermined,
    "No other implementation could run the program's kernels, so they were held only against their own driver's "
    "unoptimised build. That finds few faults and settles none. Other versions of the same driver do not "
    "count.") {
    const auto ran = [](const KernelCheck& kernel) { return kernel.checked > 0 && !kernel.name.empty(); };
    if (facts.verified && !facts.verified->had_witness && std::ranges::any_of(facts.verified->summary.kernels, ran)) {
        drafts.add("witness", "No other implementation ran the kernels, so their results are hardly checked.")
            .remedies = {{witness_advice(facts)}};
    }
}

} // namespace cldoctor
