#include <random>

#include <fmt/chrono.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "diagnose/examination.hpp"
#include "system/binary.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

constexpr double default_stress_seconds = 10;

Scope scope_of(const Options& options) {
    Scope scope{.list_only = options.command == "list", .bits = options.bits, .device = options.device};
    if (options.loader) {
        scope.loader = std::filesystem::absolute(*options.loader).lexically_normal().string();
        const int bits = system::inspect_binary(*scope.loader).bits;
        if (bits != 0 && options.bits.value_or(bits) != bits) {
            throw UsageError(fmt::format("{} is a {}-bit library, which contradicts --bits", *options.loader, bits));
        }
        scope.bits = bits != 0 ? bits : options.bits.value_or(own_bits);
    }
    const bool stress = options.command == "stress";
    if (stress) {
        scope.probes = select_probes(all_probes(), {.probe_globs = {random_graphs_probe}}, false);
    } else if (!scope.list_only) {
        scope.probes = select_probes(all_probes(), options, true);
    }
    scope.seed = options.seed.value_or(stress ? std::random_device()() % 1'000'000'000 : scope.seed);
    scope.seconds = options.seconds.value_or(stress ? default_stress_seconds : scope.seconds);
    return scope;
}

Report examine(const Options& options, const Scope& scope) {
    ProgressLine progress(options);
    Harness harness(options.timeout, options.jobs, [&](const std::string& activity) { progress.show(activity); });
    const auto started = std::chrono::system_clock::now();
    Report report = examine_machine(harness, scope);
    report.command = options.command;
    report.version = CLDOCTOR_VERSION;
    report.started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(started)));
    report.seconds = std::chrono::duration<double>(std::chrono::system_clock::now() - started).count();
    return report;
}

} // namespace

int examine_command(const Options& options) {
    check_outputs(options);
    const Scope scope = scope_of(options);
    system::catch_interrupts();
    const Report report = examine(options, scope);
    deliver(report, options);
    if (report.interrupted) {
        return exit_signal_base + system::interruption();
    }
    const std::size_t failing =
        report.count(Severity::error) + (options.fail_on == "warning" ? report.count(Severity::warning) : 0);
    return failing > 0 && options.fail_on != "never" ? exit_findings : exit_clean;
}

} // namespace cldoctor
