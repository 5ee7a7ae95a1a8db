#include "front/launches/reproducers/reproducer.hpp"

#include <deque>
#include <fstream>

#include <fmt/core.h>

#include "front/harness/disk_space.hpp"
#include "front/harness/parallel.hpp"
#include "front/harness/probe_run.hpp"
#include "front/harness/queries.hpp"
#include "front/harness/reduction.hpp"
#include "front/harness/results.hpp"
#include "front/knowledge/known_drivers.hpp"
#include "front/launches/probe.hpp"
#include "front/launches/reproducers/shortening.hpp"
#include "front/launches/reproducers/source.hpp"
#include "system/guarded_folder.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

struct Finished {
    std::optional<system::Exit> exit;
    std::string output;

    [[nodiscard]] bool succeeded() const { return exit && exit->signal.empty() && exit->status == 0; }
};

/// Throws std::system_error if the program cannot be started.
Finished run_to_end(system::Command command, double seconds) {
    command.dies_with_caller = true;
    system::Child child(command);
    std::optional<system::Exit> exit;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    while (!exit && system::interruption() == 0 && std::chrono::steady_clock::now() < deadline) {
        exit = child.wait(std::chrono::milliseconds(20));
    }
    return {exit, child.output()};
}

Reproducer reproduce_calls(Harness& harness, const Report& report, const ProbeInfo& probe, const Result& result) {
    Reproducer reproducer{.probe = probe.id, .device = result.device, .bits = result.bits};
    const auto [driver, device] = report.device(result.device, result.bits);
    if (probe.open || (is_search_of_graphs(probe.id) && !result.counterexample)) {
        reproducer.remark =
            probe.open ? "the probe only records what the specification leaves open, so a program would test nothing"
                       : "no random graph failed";
        return reproducer;
    }
    harness.report_progress(fmt::format("{}  a reproducer for {}", result.device, probe.id));
    WorkerSetup setup = setup_for(*driver, *device);
    setup.job.probes = {probe.id};
    setup.job.transcribe = true;
    setup.job.patience = result.failed() ? brief_patience : long_patience;
    setup.job.timeout = harness.timeout();
    setup.job.pace = pace_of(report.results, result.device);
    if (result.counterexample) {
        setup.job.graphs = {result.counterexample->graph};
    }
    WorkerRun run;
    Result again;
    for (int attempt = 0; attempt == 0 || (attempt <= most_repeats && again.failed() != result.failed()); ++attempt) {
        run = harness.run(setup);
        again = results_from(run, setup.job.probes).front();
    }
    const std::vector<SourceLine> lines = run.all(&Message::source);
    if (!again.failed() && again.status != Status::pass) {
        reproducer.remark = "the probe has nothing to judge here: " + again.reason;
    } else if (!lines.empty() && !lines.back().obstacle.empty()) {
        reproducer.remark = "the probe " + lines.back().obstacle;
    } else {
        const std::string outcome =
            again.failure    ? fmt::format("expected {}, got {}", again.failure->expected, again.failure->actual)
            : again.failed() ? what_happened(again)
                             : "it passes";
        const ReproducerSubject subject{
            probe, driver->platform_of(*device), *device, outcome, harness.timeout(), setup.job.pace};
        const auto fails = [&, blank = reproducer, of_device = driver](const std::vector<SourceLine>& chosen) {
            reproducer = blank;
            reproducer.source = assemble_program(chosen, subject);
            try_reproducer(report, *of_device, harness.timeout(), reproducer);
            return reproducer.fails_here == true;
        };
        // The shortest that is seen to fail, or else all of it.
        if (again.failed()) {
            reduce(lines, {.simpler = shorter_transcripts, .fails = fails, .one_pass = true});
        }
        if (reproducer.fails_here != true) {
            fails(lines);
        }
    }
    return reproducer;
}

std::vector<Reproducer> reproduce_kernels(Harness& harness, const Report& report, const ProbeInfo& probe,
                                          const Result& result) {
    // The program cannot tell a busy compiler from one that hangs.
    const double timeout = std::max(harness.timeout(), result.status == Status::hang ? 0.0 : 60.0);
    const auto placed = report.device(result.device, result.bits);
    const Driver& driver = *placed.first;
    const Device& device = *placed.second;
    std::vector<Reproducer> made;
    for (const KernelFailure& kernel : result.kernels) {
        const std::vector<SourceLine> lines{{join(kernel.statements, "\n")}};
        const std::string outcome = kernel.incident
                                        ? what_happened({.incident = kernel.incident})
                                        : fmt::format("expected {} for {}, got {}", kernel.expected,
                                                      kernel.place.empty() ? kernel.call : kernel.place, kernel.actual);
        made.push_back({.probe = probe.id,
                        .device = result.device,
                        .bits = result.bits,
                        .source = assemble_program(lines, {probe, driver.platform_of(device), device,
                                                           kernel.construct + ": " + outcome, timeout}),
                        .kernel = kernel.source,
                        .number = static_cast<int>(made.size() + 1)});
    }
    harness.report_progress(fmt::format("{}  reproducers for {}", result.device, probe.id));
    for_each_in_parallel(
        made, [&](Reproducer& reproducer) { try_reproducer(report, driver, timeout, reproducer); }, 2);
    if (made.empty()) {
        made.push_back(
            {probe.id, result.device, result.bits, "",
             result.failed() ? "even the simplest kernel fails; use kernel.known-answer" : "no kernel failed"});
    }
    return made;
}

} // namespace

void try_reproducer(const Report& report, const Driver& driver, double timeout, Reproducer& reproducer,
                    const std::map<std::string, std::string>& files) {
    constexpr double longest_build = 120;
    const auto compiler = system::find_program(system::variable("CC").value_or("cc"));
    const Loader* const loader = report.loader_in_use(driver.bits);
    const system::GuardedFolder scratch;
    if (!compiler || loader == nullptr || !loader->load_error.empty() || scratch.path().empty()) {
        reproducer.remark = !compiler                ? "there is no C compiler"
                            : scratch.path().empty() ? "there is no temporary folder"
                                                     : "there is no loader to link";
        return;
    }
    const std::string source = (scratch.path() / "repro.c").string();
    const std::string program = (scratch.path() / "repro.exe").string();
    const auto write = [&](const std::string& name, const std::string& contents) {
        std::error_code ignored;
        std::filesystem::create_directories((scratch.path() / name).parent_path(), ignored);
        return static_cast<bool>(std::ofstream(scratch.path() / name, std::ios::binary) << contents << std::flush);
    };
    // Without room a driver would fail it, whether or not it shows the fault.
    if (!write("repro.c", reproducer.source) ||
        !std::ranges::all_of(files, [&](const auto& file) { return write(file.first, file.second); }) ||
        has_less_space(scratch.path(), space_for_a_build)) {
        reproducer.remark = "the temporary folder lacks space";
        return;
    }
    system::VariableChanges variables{{system::temporary_folder_variable(), scratch.path().string()}};
    Strings arguments{source, "-o", program, loader->path, "-pthread", "-Wl,-rpath," + folder_of(loader->path)};
    if (driver.bits != static_cast<int>(sizeof(void*)) * 8) {
        arguments.push_back(fmt::format("-m{}", driver.bits));
    }
    if (const Finished built = run_to_end({*compiler, arguments, variables}, longest_build); !built.succeeded()) {
        reproducer.remark =
            built.exit ? "it does not build here, perhaps for want of the OpenCL headers" : "it was stopped";
        reproducer.output = built.output;
        return;
    }
    if (!reproducer.kernel.empty()) {
        for (const std::string& name : driver_cache_variables()) {
            variables[name] = scratch.path().string();
        }
    }
    if (!driver.reached_through) {
        std::ofstream(scratch.path() / "driver.icd") << driver.registered_as << '\n';
        variables["OCL_ICD_VENDORS"] = (scratch.path() / "").string();
        variables["OCL_ICD_FILENAMES"] = std::nullopt;
    }
    // The program ends itself if a call hangs.
    Finished run;
    try {
        run = run_to_end(
            {.program = program, .variables = variables, .folder = files.empty() ? "" : scratch.path().string()},
            10 * timeout + longest_build);
    } catch (const std::system_error& error) {
        reproducer.remark = "no program can run from the temporary folder: " + error.code().message();
        return;
    }
    reproducer.output = run.output;
    if (!run.exit || contains(run.output, "There is no such OpenCL device")) {
        reproducer.remark = run.exit ? "the loader does not give it the device" : "it was stopped";
    } else if (!run.succeeded() && run.exit->signal.empty() && !contains(run.output, "FAILED: ")) {
        reproducer.remark = fmt::format("it ended with status {} before it had made its check", run.exit->status);
    } else {
        reproducer.fails_here = !run.succeeded();
    }
}

std::vector<Reproducer> make_reproducers(Harness& harness, const Report& report, const ProbeInfo& probe,
                                         const Result& result) {
    return compiler::find_compiler_probe(probe.id) != nullptr
               ? reproduce_kernels(harness, report, probe, result)
               : std::vector{reproduce_calls(harness, report, probe, result)};
}

std::vector<Reproducer> reproduce_findings(Harness& harness, const Report& report,
                                           const std::vector<ProbeInfo>& probes) {
    // Probes of the compiler can share a finding, and each has kernels of its own.
    const auto is_shown_by = [](const Finding& finding, const Result& result) {
        return (result.kernels.empty() ? result.probe == finding.probe : includes(finding.probes, result.probe)) &&
               result.failed() && result.device.starts_with(finding.driver.value_or("") + "/");
    };
    std::deque<std::vector<Reproducer>> made;
    Strings taken;
    Work work;
    for (const Finding& finding : report.findings) {
        for (const Result& result : report.results) {
            const std::string key = result.probe + " " + finding.driver.value_or("");
            if (is_shown_by(finding, result) && !includes(taken, key)) {
                taken.push_back(key);
                work.emplace_back([&, &own = made.emplace_back()] {
                    own = make_reproducers(harness, report, *std::ranges::find(probes, result.probe, &ProbeInfo::id),
                                           result);
                });
            }
        }
    }
    in_parallel(work, static_cast<std::size_t>(harness.jobs()));
    std::vector<Reproducer> all;
    for (auto& own : made) {
        std::ranges::move(own, std::back_inserter(all));
    }
    for (Reproducer& reproducer : all) {
        if (reproducer.fails_here == false) {
            reproducer.source.clear();
            reproducer.output.clear();
            reproducer.remark = "a program that makes the same calls passes here";
        }
    }
    return all;
}

} // namespace cldoctor
