#include <fmt/core.h>

#include "front/cli/commands.hpp"
#include "front/cli/delivery.hpp"
#include "front/commands/sanitize/sanitizing.hpp"
#include "front/commands/trace/examination.hpp"
#include "front/inventory/drivers.hpp"
#include "front/launches/reproducers/reproducer.hpp"
#include "system/files.hpp"
#include "system/terminal.hpp"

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

} // namespace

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
    const trace::Request request = trace_request_of(options);
    Scope scope = scope_of(options);
    scope.list_only = true;
    const bool sanitizes = options.command == "sanitize";
    const trace::SanitizeRequest wanted{options.kernel_globs, checks_in(options)};
    ProgressLine progress(options);
    // The program's limit may be far too short for a compiler in a worker.
    Harness harness(std::max(options.timeout, Options{}.timeout), options.jobs,
                    sanitizes ? Harness::Progress([&](const std::string& activity) { progress.show(activity); })
                              : nullptr);
    Report report;
    try {
        report =
            sanitizes ? sanitize_program(harness, scope, request, wanted) : examine_program(harness, scope, request);
    } catch (const system::ProgramUnavailable& error) {
        throw UsageError(fmt::format("cannot run {}: {}", options.inputs.front(), error.what()));
    }
    if (wants_bundle(options) && !report.interrupted) {
        report.reproducers = reproduce_findings(harness, report, scope.probes);
        report.interrupted = system::interruption() != 0;
    }
    harness.report_progress("");
    const bool failed = report.program.value().failed();
    return std::max<int>(delivery.deliver(std::move(report), stderr), failed ? exit_findings : exit_clean);
}

} // namespace cldoctor
