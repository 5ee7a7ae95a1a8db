#include "front/judging/replay.hpp"

#include <fmt/core.h>

#include "front/harness/disk_space.hpp"
#include "front/harness/probe_run.hpp"
#include "front/judging/variants.hpp"
#include "opencl/entry_table.hpp"
#include "opencl/errors.hpp"
#include "protocol/packing.hpp"

namespace cldoctor::verify {
namespace {

/// A compiler or a kernel that is using the processor is only slow, for this many timeouts and at least this long.
constexpr double busy_timeouts = 12;
constexpr double least_busy_seconds = 120;

/// With less, Oclgrind's log may have lost the faults that it found.
constexpr std::uint64_t space_for_a_log = std::uint64_t{1} << 20;

std::string call_in(const Answer& answer) {
    return answer.incident ? answer.incident->call.value_or("") : answer.outcome.failed_call;
}

/// A driver's memory may have been overwritten by the kernel.
bool has_right_shape(const Launch& launch, const LaunchOutcome& outcome) {
    return launch.has_outputs(outcome.outputs) && std::ranges::all_of(outcome.guard_hits, [&](const GuardHit& hit) {
               return hit.argument < launch.arguments.size();
           });
}

/// Whether a full disk, and not the driver or the kernel, may have decided how a run ended.
bool lacked_space(const Path& folder, const Implementation& implementation, const compiler::LaunchRun& run) {
    const LaunchOutcome* const outcome = run.outcomes.empty() ? nullptr : run.outcomes.data();
    if (outcome != nullptr && outcome->status == 0 && outcome->obstacle.empty()) {
        return implementation.is_oclgrind() && has_less_space(folder, space_for_a_log);
    }
    return has_less_space(folder, space_for_a_build) ||
           tells_of_full_disk(run.output + (run.incident ? run.incident->last_error : "") +
                              (outcome != nullptr ? outcome->log : ""));
}

} // namespace

Implementation::Implementation(const Driver& its_driver, const Device& its_device)
    : driver(&its_driver), device(&its_device), family(driver_family(its_driver.platform_of(its_device))),
      claims(compiler::claims_of(its_device)) {}

std::string Implementation::title() const { return fmt::format("{} ({})", device->id, device->driver_version); }

bool Answer::failed_to_build() const {
    const auto entry = entry_named(call_in(*this));
    return symptom && entry &&
           (info_of(*entry).action == Action::build || info_of(*entry).makes == ObjectType::program);
}

bool Answer::faulted() const {
    if (symptom == Symptom::refusal) {
        return includes({"clFinish", "clWaitForEvents", "clEnqueueReadBuffer", "clEnqueueReadImage"}, call_in(*this));
    }
    return symptom ? !failed_to_build() : !outcome.guard_hits.empty();
}

std::string Answer::failure_phrase() const {
    const std::string call = call_in(*this).empty() ? "" : " in " + call_in(*this);
    if (symptom == Symptom::refusal) {
        return fmt::format("returned {}{}", error_name(outcome.status), call);
    }
    if (symptom == Symptom::hang) {
        return "did not finish" + call;
    }
    if (symptom) {
        return fmt::format("crashed{}{}", incident && incident->signal ? " (" + *incident->signal + ")" : "", call);
    }
    return fmt::format("wrote outside argument {}, at byte {}", outcome.guard_hits.at(0).argument,
                       outcome.guard_hits.at(0).offset);
}

std::string Replayer::new_file_name() {
    if (scratch_.path().empty()) {
        throw std::runtime_error("there is no writable temporary folder; set TMPDIR to one");
    }
    return (scratch_.path() / std::to_string(++files_)).string();
}

WorkerSetup Replayer::setup_of(const Implementation& implementation, const ReplaySettings& settings) const {
    WorkerSetup setup = setup_for(*implementation.driver, *implementation.device);
    setup.job.task = Task::launch;
    setup.job.guards_buffers = !implementation.is_oclgrind();
    setup.variables = settings.variables;
    setup.stack_size = settings.stack_size;
    setup.variables.insert(implementation.variables.begin(), implementation.variables.end());
    setup.output_limit = implementation.is_oclgrind() ? std::size_t{1} << 16 : setup.output_limit;
    if (settings.seconds > 0) {
        setup.timeout = settings.seconds;
    } else {
        setup.busy_timeout = std::max(busy_timeouts * harness_.timeout(), least_busy_seconds);
    }
    // Replays share a cache of their own, since the user's may hold a stale kernel and must not gain any.
    const auto cache = scratch_.path() / plain_file_name("cache-" + implementation.device->id);
    std::error_code no_space;
    std::filesystem::create_directory(cache, no_space);
    for (const std::string& name : driver_cache_variables()) {
        setup.variables[name] = cache.string();
        if (settings.cold_cache) {
            setup.fresh_folders.emplace_back(name);
        }
    }
    return setup;
}

Answer Replayer::without_space(const Implementation& implementation) {
    const std::lock_guard lock(noting_space_);
    if (lack_of_space_.empty()) {
        lack_of_space_ = free_space_phrase(scratch_.path().parent_path());
    }
    return {.by = implementation.title(),
            .family = implementation.family,
            .implementation = &implementation,
            .abstention = "lacked space in the temporary folder, with " + lack_of_space_};
}

Answer Replayer::run(const Implementation& implementation, const Launch& launch, const ReplaySettings& settings) {
    Answer answer{.by = implementation.title(), .family = implementation.family, .implementation = &implementation};
    const std::string file = new_file_name();
    WorkerSetup setup = setup_of(implementation, settings);
    setup.job.launch_file = file;
    if (!write_packed(file, fitted_to(launch, implementation))) {
        Answer none = without_space(implementation);
        std::filesystem::remove(Path(file));
        return none;
    }
    // A GPU may serve only one process.
    std::unique_lock alone(one_gpu_launch_, std::defer_lock);
    if (!implementation.is_safe()) {
        alone.lock();
    }
    compiler::LaunchRun run = compiler::run_launches(harness_, setup);
    const bool had_no_space = !run.interrupted && lacked_space(scratch_.path(), implementation, run);
    std::filesystem::remove(Path(file));
    std::filesystem::remove(Path(file + outcome_suffix));
    if (had_no_space) {
        return without_space(implementation);
    }
    answer.printed = run.output;
    if (run.interrupted) {
        answer.abstention = "was interrupted";
    } else if (run.outcomes.empty() && run.incident && run.incident->stage == Stage::probing) {
        answer.symptom = run.symptom;
        answer.incident = run.incident;
        // It may quote the kernel, or be what the kernel printed.
        answer.incident->output.clear();
    } else if (run.outcomes.empty()) {
        answer.abstention = "did not start";
    } else if (answer.outcome = std::move(run.outcomes.front()); !answer.outcome.obstacle.empty()) {
        answer.abstention = "cannot run it: " + answer.outcome.obstacle;
    } else if (answer.outcome.status != 0) {
        answer.symptom = Symptom::refusal;
    } else if (!has_right_shape(launch, answer.outcome)) {
        answer.abstention = "had its memory overwritten";
    }
    return answer;
}

Strings Replayer::remembered(const std::string& name, const Launch& launch, const std::function<Strings()>& find) {
    const std::lock_guard lock(probing_);
    const auto [entry, is_new] =
        probed_.try_emplace({name, launch.source, launch.options, launch.arguments.back().bytes});
    return is_new ? entry->second = find() : entry->second;
}

} // namespace cldoctor::verify
