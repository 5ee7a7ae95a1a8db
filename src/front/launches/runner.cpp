#include "front/launches/runner.hpp"

#include <thread>

#include <fmt/core.h>

#include "front/harness/parallel.hpp"
#include "protocol/packing.hpp"
#include "front/knowledge/known_drivers.hpp"

namespace cldoctor::compiler {
namespace {

/// A compiler that is using the processor is only slow, for this many timeouts and at least this long.
constexpr double busy_timeouts = 6;
constexpr double least_busy_seconds = 30;

/// A worker's start costs about as much as a program, and a context on a GPU more.
constexpr std::size_t fewest_programs_for_a_worker = 3;
constexpr std::size_t most_programs_for_a_worker = 6;

} // namespace

LaunchRun run_launches(Harness& harness, const WorkerSetup& setup) {
    LaunchRun run{harness.run(setup)};
    if (!setup.job.launch_file.empty()) {
        run.messages.push_back({.launched = read_packed<LaunchOutcome>(setup.job.launch_file + outcome_suffix)});
    }
    for (Message& message : run.messages) {
        if (message.launched) {
            run.outcomes.push_back(std::move(*message.launched));
        }
    }
    if (run.incident) {
        run.symptom = run.incident->ending == Ending::hang ? Symptom::hang : Symptom::crash;
    }
    return run;
}

Runner::Runner(Harness& harness, WorkerSetup target, const Platform& its_platform, const Device& its_device)
    : platform(its_platform), device(its_device), claims(claims_of(its_device)), harness_(harness),
      target_(std::move(target)) {
    target_.job.task = Task::launch;
    target_.fresh_folders = driver_cache_variables();
    target_.busy_timeout = std::max(busy_timeouts * harness.timeout(), least_busy_seconds);
}

std::size_t Runner::lanes() const {
    return std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, static_cast<std::size_t>(harness_.jobs()));
}

LaunchRun Runner::run_worker(const WorkerSetup& setup) {
    if (!one_at_a_time_) {
        const std::shared_lock lock(device_mutex_);
        if (LaunchRun run = run_launches(harness_, setup);
            run.outcomes.empty() || run.outcomes.front().failed_call != "clCreateContext") {
            return run;
        }
        one_at_a_time_ = true;
    }
    const std::unique_lock lock(device_mutex_);
    return run_launches(harness_, setup);
}

std::vector<Verdict> Runner::run(std::span<const KernelTest> tests, const Conditions& conditions) {
    std::vector<Verdict> verdicts;
    while (verdicts.size() < tests.size()) {
        const std::size_t first = verdicts.size();
        WorkerSetup setup = target_;
        setup.variables = conditions.variables;
        setup.busy_timeout = conditions.hurried ? 0 : setup.busy_timeout;
        for (const KernelTest& test : tests.subspan(first)) {
            setup.job.launches.push_back(test.launch);
        }
        LaunchRun run = run_worker(setup);
        run.outcomes.resize(std::min(run.outcomes.size(), tests.size() - first));
        for (LaunchOutcome& outcome : run.outcomes) {
            if (outcome.status != 0 && split(outcome.log, " \n").empty()) {
                outcome.log = run.output;
            }
            verdicts.push_back(judge(tests[verdicts.size()], std::move(outcome)));
        }
        if (run.interrupted) {
            verdicts.resize(tests.size(), {.not_run = "interrupted"});
        } else if (run.incident && verdicts.size() < tests.size()) {
            verdicts.push_back({.symptom = run.symptom, .incident = run.incident});
        } else if (verdicts.size() == first) {
            verdicts.push_back({.not_run = "the worker's memory was overwritten"});
        }
    }
    return verdicts;
}

std::vector<Verdict> Runner::run_spread(std::span<const KernelTest> tests, const Conditions& conditions) {
    std::vector<std::size_t> program_starts;
    for (std::size_t index = 0; index < tests.size(); ++index) {
        if (index == 0 || tests[index].launch.source != tests[index - 1].launch.source ||
            tests[index].launch.options != tests[index - 1].launch.options) {
            program_starts.push_back(index);
        }
    }
    const std::size_t share = std::clamp((program_starts.size() + lanes() - 1) / lanes(), fewest_programs_for_a_worker,
                                         most_programs_for_a_worker);
    std::vector<Verdict> verdicts(tests.size());
    Work work;
    for (std::size_t program = 0; program < program_starts.size(); program += share) {
        const std::size_t first = program_starts[program];
        const std::size_t end =
            program + share < program_starts.size() ? program_starts[program + share] : tests.size();
        work.emplace_back([&, first, end] {
            show(fmt::format("kernel {} of {}: {}", first + 1, tests.size(), tests[first].construct));
            std::ranges::move(run(tests.subspan(first, end - first), conditions), &verdicts[first]);
        });
    }
    in_parallel(work, lanes());
    return verdicts;
}

} // namespace cldoctor::compiler
