#include "render/coverage.hpp"

#include <array>
#include <set>

#include <fmt/core.h>

namespace cldoctor {
namespace {

constexpr const char* interrupted_sentence = "Interrupted: this report is partial.";

bool has_finding(const Report& report, const char* id) {
    return std::ranges::count(report.findings, id, &Finding::id) > 0;
}

void add_gaps_in_machine(const Report& report, Strings& gaps) {
    Strings devices;
    std::set<std::string> skipped;
    for (const Driver& driver : report.drivers) {
        for (const Device& device : driver.devices) {
            if (!was_probed(report, driver, device)) {
                add_once(devices, driver.bits == report.main_bits() ? device.id
                                                                    : fmt::format("{}-bit {}", driver.bits, device.id));
            }
        }
    }
    for (const Result& result : report.results) {
        if (result.status == Status::skipped) {
            skipped.insert(result.probe);
        }
    }
    if (!devices.empty()) {
        gaps.push_back(report.command == "list" ? "whether the devices work" : listed(devices));
    }
    if (report.probes_left_out > 0 && !report.results.empty()) {
        gaps.push_back(counted(report.probes_left_out, "probe") + " not asked for");
    }
    if (!skipped.empty()) {
        gaps.push_back(counted(skipped.size(), "skipped probe"));
    }
    if (report.process && !report.process->not_taken_on.empty()) {
        gaps.emplace_back("some of the process's circumstances");
    }
}

void add_gaps_in_program(const Report& report, Strings& gaps) {
    const ProgramRun& run = *report.program;
    if (!report.interrupted && (run.end != ProgramEnd::ended || run.signal)) {
        gaps.emplace_back("what the program had yet to do");
    }
    if (run.processes.empty()) {
        gaps.emplace_back("the program's calls");
    }
    if (run.bounds && run.activity && run.activity->guardable_launches < run.activity->launches) {
        gaps.push_back(fmt::format("bounds in {} of {} {}", run.activity->launches - run.activity->guardable_launches,
                                   run.activity->launches, run.activity->launches == 1 ? "launch" : "launches"));
    }
    if (has_finding(report, "trace-incomplete")) {
        gaps.emplace_back("what the note trace-incomplete names");
    }
}

void add_gaps_in_kernels(const Verification& verification, Strings& gaps) {
    constexpr std::array checks{"undefined behaviour in",
                                "races in",
                                "reads of unset memory in",
                                "undefined behaviour in most work-groups of",
                                "another implementation's results for",
                                "the built-in functions of"};
    std::size_t kernels = 0;
    std::uint64_t launches = 0;
    std::uint64_t unscreened = 0;
    std::uint64_t unwitnessed = 0;
    std::map<SkippedCheck, std::size_t> skipped;
    for (const KernelCheck& kernel : verification.kernels) {
        kernels += kernel.checked == 0 ? 1 : 0;
        launches += kernel.checked == 0 ? 0 : kernel.launches - std::min(kernel.checked, kernel.launches);
        if (kernel.witnessed && kernel.outcome < KernelOutcome::undetermined) {
            const auto is_skipped = [&](SkippedCheck check) { return std::ranges::count(kernel.skipped, check) > 0; };
            unscreened += is_skipped(SkippedCheck::undefined_behaviour)
                              ? 0
                              : kernel.checked - std::min(std::max(kernel.screened, kernel.judged), kernel.checked);
            unwitnessed +=
                is_skipped(SkippedCheck::witness) ? 0 : kernel.checked - std::min(*kernel.witnessed, kernel.checked);
        }
        std::ranges::for_each(kernel.skipped, [&](SkippedCheck check) { ++skipped[check]; });
    }
    if (kernels > 0) {
        gaps.push_back(counted(kernels, "kernel"));
    }
    if (launches > 0) {
        gaps.push_back(fmt::format("{} other {}", launches, launches == 1 ? "launch" : "launches"));
    }
    for (const auto& [check, count] :
         {std::pair(SkippedCheck::undefined_behaviour, unscreened), {SkippedCheck::witness, unwitnessed}}) {
        if (count > 0) {
            gaps.push_back(fmt::format("{} {} {}", checks.at(static_cast<std::size_t>(check)), count,
                                       count == 1 ? "launch" : "launches"));
        }
    }
    for (const auto& [check, count] : skipped) {
        gaps.push_back(fmt::format("{} {}", checks.at(static_cast<std::size_t>(check)), counted(count, "kernel")));
    }
}

void add_gaps_in_launches(const Sanitization& sanitization, bool counts_launches, Strings& gaps) {
    std::uint64_t launches = 0;
    std::map<std::string, std::size_t> in_part;
    for (const SanitizedKernel& kernel : sanitization.kernels) {
        launches += kernel.launches - std::min(kernel.checked, kernel.launches);
        std::ranges::for_each(kernel.in_part, [&](const std::string& check) { ++in_part[check]; });
    }
    if (launches > 0 && counts_launches) {
        gaps.push_back(fmt::format("{} {}", launches, launches == 1 ? "launch" : "launches"));
    }
    for (const auto& [check, count] : in_part) {
        gaps.push_back(fmt::format("part of {} for the check {}", counted(count, "kernel"), check));
    }
    for (const char* check : {"bounds", "unset", "races", "barriers", "arithmetic"}) {
        if (!includes(sanitization.checks, check)) {
            gaps.push_back(fmt::format("the check {}", check));
        }
    }
}

std::string unexamined_sentence(const Strings& gaps) { return "Not examined: " + join(gaps, "; ") + "."; }

std::string baseline_sentence(const Report& report) {
    if (report.baseline->count(Effect::worse) > 0) {
        return "Worse than the baseline.";
    }
    if (report.interrupted ||
        std::ranges::any_of(report.findings, [&](const Finding& finding) { return report.fails_by(finding); })) {
        return "It may be worse than the baseline.";
    }
    return report.unexamined.empty() ? "No worse than the baseline."
                                     : "No worse than the baseline in what was examined.";
}

std::string findings_sentence(const Report& report) {
    Strings counts;
    for (const Severity severity : {Severity::error, Severity::warning}) {
        Strings ids;
        for (const Finding& finding : report.findings) {
            if (finding.severity == severity) {
                add_once(ids, finding.id);
            }
        }
        if (!ids.empty()) {
            counts.push_back(counted(report.count(severity), name_of(severity)) +
                             (report.program || report.verification ? " (" + listed(ids, 3) + ")" : ""));
        }
    }
    const std::string suppressed =
        report.suppressed().empty() ? "."
                                    : ", apart from " + counted(report.suppressed().size(), "suppressed finding") + ".";
    if (!counts.empty()) {
        return join(counts, ", ") + suppressed;
    }
    return report.interrupted          ? ""
           : report.unexamined.empty() ? "No errors or warnings" + suppressed
                                       : "The rest has no error or warning" + suppressed;
}

} // namespace

bool was_probed(const Report& report, const Driver& driver, const Device& device) {
    return std::ranges::any_of(report.results, [&](const Result& result) {
        return result.bits == driver.bits && result.device == device.id && result.status != Status::skipped;
    });
}

Strings unexamined_in(const Report& report) {
    Strings gaps;
    if (report.program) {
        add_gaps_in_program(report, gaps);
    }
    if (report.verification) {
        add_gaps_in_kernels(*report.verification, gaps);
    }
    if (report.sanitization) {
        add_gaps_in_launches(*report.sanitization, !report.verification, gaps);
    }
    std::uint64_t unwatched = 0;
    for (const WatchedKernel& kernel : report.watch ? report.watch->kernels : std::vector<WatchedKernel>()) {
        unwatched += kernel.launches - std::min(kernel.summarised, kernel.launches);
    }
    if (unwatched > 0) {
        gaps.push_back(fmt::format("the data of {} {}", unwatched, unwatched == 1 ? "launch" : "launches"));
    }
    if (report.profile && !report.profile->untried.empty()) {
        gaps.push_back("cures for " + counted(report.profile->untried.size(), "kernel"));
    }
    if (!report.program && !report.verification) {
        add_gaps_in_machine(report, gaps);
    }
    if (has_finding(report, too_many_faults_finding)) {
        gaps.emplace_back("faults past the limit");
    }
    for (const std::string& phrase : report.baseline ? report.baseline->not_repeated : Strings()) {
        gaps.push_back(phrase);
    }
    return gaps;
}

bool is_partial(const Report& report) { return report.interrupted || !unexamined_in(report).empty(); }

void complete_verdict(Report& report) {
    report.unexamined = unexamined_in(report);
    Strings sentences{report.verdict, report.unexamined.empty() ? "" : unexamined_sentence(report.unexamined),
                      findings_sentence(report)};
    // A report on a program leads with what is wrong. A good exit is the least of its news.
    if ((report.program || report.verification) &&
        report.count(Severity::error) + report.count(Severity::warning) > 0) {
        std::ranges::rotate(sentences, sentences.end() - 1);
    } else if (report.program && !report.program->failed()) {
        std::ranges::rotate(sentences, sentences.begin() + 1);
    }
    sentences.insert(sentences.begin(), {report.interrupted ? interrupted_sentence : "",
                                         report.baseline ? baseline_sentence(report) : ""});
    std::erase(sentences, "");
    report.verdict = join(sentences, " ");
}

std::string verdict_to_show(const Report& report) {
    const Strings gaps = report.unexamined.empty() ? unexamined_in(report) : Strings();
    const bool hides_interruption = report.interrupted && !contains(report.verdict, interrupted_sentence);
    Strings sentences{hides_interruption ? interrupted_sentence : "", gaps.empty() ? "" : unexamined_sentence(gaps),
                      report.verdict};
    std::erase(sentences, "");
    return join(sentences, " ");
}

} // namespace cldoctor
