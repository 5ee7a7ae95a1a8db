#include <fmt/core.h>

#include "front/cli/commands.hpp"
#include "front/cli/delivery.hpp"
#include "front/commands/sanitize/sanitizing.hpp"
#include "front/commands/showing/profile.hpp"
#include "front/commands/showing/watch.hpp"
#include "front/commands/trace/examination.hpp"
#include "front/inventory/drivers.hpp"
#include "front/launches/reproducers/reproducer.hpp"
#include "system/files.hpp"
#include "system/terminal.hpp"
#include "text/pattern.hpp"

namespace cldoctor {
namespace {

trace::Checks checks_in(const Options& options) {
    const Strings& all = names_of<trace::Check>();
    const Strings named = options.checks ? split(*options.checks, ", ") : all;
    trace::Checks checks = 0;
    for (const std::string& name : named.empty() ? Strings{""} : named) {
        const auto found = std::ranges::find(all, name);
        if (found == all.end()) {
            throw UsageError(fmt::format("--checks takes {}, with commas, and not \"{}\"", listed(all), name));
        }
        checks |= bit_of(static_cast<trace::Check>(found - all.begin()));
    }
    return checks;
}

Report report_on_program(Harness& harness, const Options& options, const Scope& scope, Attachments& arrays) {
    constexpr double usual_seconds_of_trials = 90;
    const trace::Request request = trace_request_of(options);
    if (options.command == "sanitize") {
        return sanitize_program(harness, scope, request, {options.kernel_globs, checks_in(options)});
    }
    if (options.command == "profile") {
        return profile_program(harness, scope, request, options.seconds.value_or(usual_seconds_of_trials));
    }
    if (options.watch_globs.empty()) {
        return examine_program(harness, scope, request);
    }
    trace::CaptureRequest wanted = launches_asked_for(options);
    wanted.kernel_globs = options.watch_globs;
    wanted.guards_others = request.bounds;
    wanted.saves_arrays = wants_bundle(options);
    return watch_program(harness, scope, request, wanted, arrays);
}

} // namespace

trace::CaptureRequest launches_asked_for(const Options& options) {
    trace::CaptureRequest capture;
    if (options.launches) {
        const Strings range = Pattern(R"(([1-9]\d{0,17})(?:-([1-9]\d{0,17}))?)").match(*options.launches);
        capture.first_launch = range.empty() ? 1 : std::stoull(range[1]);
        capture.last_launch = range.empty() ? 0 : std::stoull(range[range[2].empty() ? 1 : 2]);
        if (capture.last_launch < capture.first_launch) {
            throw UsageError("--launches takes a number or a range that counts from 1, such as 500 or 500-502");
        }
    }
    return capture;
}

trace::Request trace_request_of(const Options& options) {
    const auto program = system::find_program(options.inputs.front());
    if (!program || system::is_folder(*program)) {
        throw UsageError(fmt::format("cannot run {}: {}", options.inputs.front(),
                                     system::path_exists(options.inputs.front())
                                         ? "it is not executable, or not on PATH"
                                         : "there is no such program"));
    }
    trace::Request request{*program, options.inputs, options.bounds && !options.oclgrind};
    request.route = options.route;
    request.forces_loader = options.loader.has_value();
    if (options.oclgrind) {
        request.oclgrind = find_oclgrind();
        if (!request.oclgrind) {
            throw UsageError("--oclgrind needs Oclgrind, which is not installed");
        }
    }
    if (options.timeout_given) {
        request.timeout = options.timeout;
    }
    if (options.timeline) {
        check_writable(*options.timeline);
        request.on_timeline = [&](const std::string& text) { write_whole(*options.timeline, text); };
    }
    return request;
}

int trace_command(const Options& options) {
    const ReportOutput delivery(options);
    Scope scope = scope_of(options);
    scope.list_only = true;
    ProgressLine progress(options);
    // The program's limit may be far too short for a compiler in a worker.
    Harness harness(std::max(options.timeout, Options{}.timeout), options.jobs,
                    options.command != "trace"
                        ? Harness::Progress([&](const std::string& activity) { progress.show(activity); })
                        : nullptr);
    Report report;
    Attachments arrays;
    try {
        report = report_on_program(harness, options, scope, arrays);
    } catch (const system::ProgramUnavailable& error) {
        throw UsageError(fmt::format("cannot run {}: {}", options.inputs.front(), error.what()));
    }
    if (wants_bundle(options) && !report.interrupted) {
        report.reproducers = reproduce_findings(harness, report, scope.probes);
        report.interrupted = system::interruption() != 0;
    }
    harness.report_progress("");
    const bool failed = report.program.value().failed();
    const bool saves_values = report.watch && !report.watch->launches.empty() && !options.outputs.empty();
    const int status = delivery.deliver(std::move(report), stderr, arrays);
    if (saves_values) {
        (void)std::fputs(arrays.empty() ? "The saved report holds values of the watched kernels' arguments and data.\n"
                                        : "The saved report holds values of the watched kernels' arguments and data, "
                                          "and the zip has whole buffers.\n",
                         stderr);
    }
    return std::max<int>(status, failed ? exit_findings : exit_clean);
}

} // namespace cldoctor
