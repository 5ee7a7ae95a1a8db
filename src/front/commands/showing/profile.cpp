#include "front/commands/showing/profile.hpp"

#include <fmt/core.h>

#include "front/commands/sanitize/source_files.hpp"
#include "front/commands/showing/trials.hpp"
#include "front/commands/trace/examination.hpp"
#include "front/judging/captures.hpp"
#include "front/rules/verdict.hpp"
#include "protocol/packing.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

/// A kernel with less of the run is not worth a trial.
constexpr double least_share_for_trials = 0.02;
constexpr std::uint64_t most_mebibytes_tried = 256;

struct TrialCandidate {
    std::string file;
    trace::Captured origin;
    trace::SiteTime in_program;
};

trace::SiteTime time_of_like_launches(const trace::Process& process, const Launch& launch) {
    trace::SiteTime sum;
    for (const trace::Span& span : process.spans) {
        if (span.queue != 0 && span.kernel != 0 && span.global == trace::sides_of_span(launch.global_size) &&
            process.kernel_names.at(span.kernel) == launch.kernel) {
            sum = {sum.count + 1, sum.seconds + static_cast<double>(span.end - span.start) / 1e9};
        }
    }
    return sum;
}

/// For each kernel's name, the captured launch whose sizes took longest.
std::map<std::string, TrialCandidate> candidates_in(const std::string& folder, const trace::Facts& traced,
                                                    const Strings& kernels) {
    std::map<std::string, TrialCandidate> best;
    for (const auto& [file, origin] : verify::captures_in(folder)) {
        const trace::Process* const process = traced.process(origin.process);
        const auto launch = process != nullptr && includes(kernels, origin.kernel)
                                ? read_packed<Launch>(file + trace::launch_suffix)
                                : std::nullopt;
        if (const trace::SiteTime time = launch ? time_of_like_launches(*process, *launch) : trace::SiteTime();
            time.count > 0 && time.seconds >= best[origin.kernel].in_program.seconds) {
            best[origin.kernel] = {file, origin, time};
        }
    }
    return best;
}

std::string why_uncaptured(const trace::Facts& traced, const std::string& name) {
    for (const trace::Process& process : traced.processes) {
        for (const trace::LaunchedKernel& kernel : process.kernels) {
            if (kernel.name == name && !kernel.uncaptured.empty()) {
                return kernel.uncaptured;
            }
        }
    }
    return "no launch of it was captured";
}

void try_cures(Harness& harness, const Facts& facts, const trace::Request& request, double seconds,
               trace::Profiled& profiled) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    const trace::Facts& traced = *facts.trace;
    Profile& summary = profiled.summary;
    Strings kernels;
    for (const TimeShare& item : summary.items) {
        append(kernels, item.use == TimeUse::kernels && item.seconds >= least_share_for_trials * summary.seconds
                            ? Strings{item.name}
                            : Strings());
    }
    SourceFiles files(request);
    Trials trials(harness, facts, std::bind_front(&SourceFiles::file_holding, &files));
    const auto candidates = candidates_in(request.capture_folder.value(), traced, kernels);
    for (const std::string& kernel : kernels) {
        const auto found = candidates.find(kernel);
        // A launch that may have faulted is kept off the device.
        std::string obstacle = traced.run.failed() || system::interruption() != 0 ? "the program failed or was stopped"
                               : std::chrono::steady_clock::now() > deadline      ? "the time of --seconds was up"
                               : found == candidates.end()                        ? why_uncaptured(traced, kernel)
                                                                                  : "";
        if (obstacle.empty()) {
            const auto& [file, origin, in_program] = found->second;
            trace::KernelTrials tried{
                .process = origin.process, .site = origin.site, .kernel = kernel, .in_program = in_program};
            obstacle = trials.run(read_packed<Launch>(file + trace::launch_suffix).value_or(Launch()), origin, tried);
            profiled.kernels.insert(profiled.kernels.end(), tried.seconds > 0 ? 1 : 0, tried);
        }
        append(summary.untried, obstacle.empty() ? Strings() : Strings{kernel + ": " + obstacle});
    }
    summary.rates = system::interruption() == 0 ? trials.rates_of_used_devices() : std::vector<DeviceRates>();
}

} // namespace

Report profile_program(Harness& harness, const Scope& scope, trace::Request request, double seconds) {
    Facts facts = take_inventory_only(harness, scope);
    const system::GuardedFolder folder;
    trace::CaptureRequest wanted;
    verify::set_limits(facts.report.machine, folder.path(), wanted);
    wanted.captured_mebibytes = std::min(wanted.captured_mebibytes, most_mebibytes_tried);
    // The layer asks for no twin.
    request.twin_folder = *(request.capture_folder = verify::prepare_for_captures(folder, wanted)) + "/none";
    request.purpose = trace::Purpose::profile;
    harness.report_progress("");
    trace_program(harness, facts, request);
    trace::Profiled profiled = trace::split_time(facts.trace->processes);
    try_cures(harness, facts, request, seconds, profiled);
    facts.report.profile = profiled.summary;
    facts.report.interrupted = system::interruption() != 0;
    facts.profiled = std::make_shared<trace::Profiled>(std::move(profiled));
    facts.report.findings = find_faults(facts, {});
    facts.report.verdict = verdict_of(facts);
    return facts.report;
}

} // namespace cldoctor
