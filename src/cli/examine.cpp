// The commands that examine the machine.

#include <random>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/conclusion.hpp"
#include "diagnose/examination.hpp"
#include "repro/reproducer.hpp"
#include "summary.hpp"
#include "system/binary.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

constexpr double default_stress_seconds = 10;

/// The one probe that `repro` is asked for.
std::vector<ProbeInfo> probe_to_reproduce(const Options& options) {
    const std::string id = options.topic == "stress" ? random_graphs_probe : options.topic;
    std::vector<ProbeInfo> probes = all_probes();
    std::erase_if(probes, [&](const ProbeInfo& probe) { return probe.id != id; });
    if (probes.empty()) {
        throw UsageError(fmt::format("no probe is called {}; `cldoctor probes` lists them", shell_word(id)));
    }
    if (probes.front().tier == Tier::risky && !options.risky) {
        throw UsageError(id + " misuses or faults a device on purpose, so it needs --risky");
    }
    return probes;
}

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
    if (options.command == "stress") {
        scope.probes = select_probes(all_probes(), {.probe_globs = {random_graphs_probe}}, false);
    } else if (!scope.list_only) {
        scope.probes =
            options.command == "repro" ? probe_to_reproduce(options) : select_probes(all_probes(), options, true);
    }
    const bool stress =
        options.command == "stress" || (options.command == "repro" && scope.probes[0].id == random_graphs_probe);
    scope.seed = options.seed.value_or(stress ? std::random_device()() % 1'000'000'000 : scope.seed);
    scope.seconds = options.seconds.value_or(stress ? default_stress_seconds : scope.seconds);
    return scope;
}

/// Examines the machine, and then lets `go_on` use workers too.
Report examine(const Options& options, const Scope& scope, const std::function<void(Harness&, Report&)>& go_on) {
    system::catch_interrupts();
    ProgressLine progress(options);
    Harness harness(options.timeout, options.jobs, [&](const std::string& activity) { progress.show(activity); });
    Report report = examine_machine(harness, scope);
    if (!report.interrupted) {
        go_on(harness, report);
    }
    return report;
}

} // namespace

int examine_command(const Options& options) {
    const Conclusion conclusion(options);
    const Scope scope = scope_of(options);
    return conclusion.deliver(examine(options, scope, [&](Harness& harness, Report& report) {
        if (std::ranges::any_of(options.outputs,
                                [](const std::string& path) { return format_of_file(path).suffix == ".zip"; })) {
            report.reproducers = reproduce_findings(harness, report, scope.probes);
        }
    }));
}

int repro_command(const Options& options) {
    Options for_reports = options;
    Strings sources;
    for_reports.outputs.clear();
    for (const std::string& path : options.outputs) {
        (path.ends_with(".c") ? sources : for_reports.outputs).push_back(path);
    }
    std::ranges::for_each(sources, check_writable);
    const Conclusion conclusion(for_reports);
    const Scope scope = scope_of(options);
    const Report report = conclusion.finished(examine(options, scope, [&](Harness& harness, Report& examined) {
        const auto interest = [](const Result& result) {
            return result.failed() ? 2 : result.status == Status::pass ? 1 : 0;
        };
        if (const auto best = std::ranges::max_element(examined.results, {}, interest);
            best != examined.results.end()) {
            examined.reproducers = {make_reproducer(harness, examined, scope.probes.front(), *best)};
        }
    }));
    write_outputs(report, for_reports);
    if (system::interruption() != 0) {
        return exit_signal_base + system::interruption();
    }
    const Reproducer reproducer =
        report.reproducers.empty()
            ? Reproducer{.probe = scope.probes.front().id, .remark = "it ran on no device, and `cldoctor` says why"}
            : report.reproducers.front();
    for (const std::string& path : reproducer.source.empty() ? Strings() : sources) {
        write_whole(path, reproducer.source);
    }
    std::string remarks = printable(reproducer_remark(reproducer)) + "\n";
    for (const std::string& line : split(reproducer.output, "\n")) {
        remarks += "  " + printable(line) + "\n";
    }
    const bool remarks_alone = !options.format_given && !options.outputs.empty();
    print(options.format_given ? format_named(options.format).render(report, terminal_style(options))
          : remarks_alone      ? remarks
                               : reproducer.source);
    (void)std::fputs(remarks_alone ? "" : remarks.c_str(), stderr);
    return reproducer.source.empty() ? exit_findings : exit_clean;
}

} // namespace cldoctor
