#include "harness/probe_run.hpp"

#include <mutex>

#include <spdlog/spdlog.h>

#include "harness/parallel.hpp"
#include "harness/queries.hpp"
#include "harness/results.hpp"
#include "harness/stress.hpp"

namespace cldoctor {
namespace {

/// The probes of one device, and what they have shown so far.
class DeviceRun {
public:
    DeviceRun(Harness& harness, Launch target, std::string device)
        : harness_(harness), target_(std::move(target)), device_(std::move(device)) {}

    /// Runs these in as few workers as their failures allow.
    void run_together(std::vector<const ProbeInfo*> probes) {
        while (true) {
            std::erase_if(probes, [&](const ProbeInfo* probe) { return settle_without_running(*probe); });
            if (probes.empty()) {
                return;
            }
            Launch launch = current_launch();
            for (const ProbeInfo* probe : probes) {
                launch.job.probes.push_back(probe->id);
            }
            const WorkerRun run = harness_.run(launch, [&](const Message& message) { listen(message); });
            const std::vector<Result> results = results_from(run, launch.job.probes);
            for (std::size_t index = 0; index < results.size(); ++index) {
                settle(*probes[index], results[index]);
            }
            probes.erase(probes.begin(), probes.begin() + static_cast<std::ptrdiff_t>(results.size()));
        }
    }

    void run_random_graphs(const ProbeInfo& probe) {
        if (!settle_without_running(probe)) {
            results_[probe.id] = run_stress(harness_, current_launch(), device_);
        }
    }

    /// After a graph has failed, finds out how it fares with the other join strategy.
    void try_other_join(const ProbeInfo& probe) {
        Result& result = results_.at(probe.id);
        if (probe.other_join.empty() || !result.failed()) {
            return;
        }
        const auto other = results_.find(probe.other_join);
        result.other_join = other != results_.end()
                                ? other->second.status
                                : run_probe_alone(harness_, current_launch(), probe.other_join).status;
    }

    Result result_of(const ProbeInfo& probe) {
        Result result = results_.at(probe.id);
        result.tier = probe.tier;
        result.device = device_;
        result.bits = target_.bits;
        return result;
    }

private:
    Launch current_launch() {
        const std::lock_guard lock(mutex_);
        Launch launch = target_;
        launch.job.patience = brief_patience;
        launch.job.timeout = harness_.timeout();
        launch.job.log_ledger = spdlog::should_log(spdlog::level::debug);
        return launch;
    }

    void listen(const Message& message) {
        if (message.started) {
            harness_.report_progress(device_ + "  " + *message.started);
        }
        for (const History& history : message.ledger) {
            Strings lines = history_lines(history);
            std::ranges::transform(lines, lines.begin(), printable);
            spdlog::debug("{} {}", device_, join(lines, "\n"));
        }
        const std::lock_guard lock(mutex_);
        if (message.result && message.result->status == Status::pass) {
            for (const std::string& call : message.calls) {
                add_once(calls_that_worked_, call);
            }
        }
    }

    bool settle_without_running(const ProbeInfo& probe) {
        const std::lock_guard lock(mutex_);
        std::string reason = cannot_start_;
        for (const Ban& ban : target_.job.bans) {
            if (ban.call == probe.call && !ban.only_gated) {
                reason = fmt::format("{} is known to hang ({})", ban.call, ban.shown_by);
            }
        }
        if (!reason.empty()) {
            results_[probe.id] = skipped(probe.id, reason);
        }
        return !reason.empty();
    }

    void settle(const ProbeInfo& probe, Result result) {
        const bool after_spoiling = probe.spoils && result.incident && result.incident->call != probe.call;
        if (result.failed() && (probe.open || after_spoiling)) {
            result.reason = what_happened(result);
            result.status = Status::observed;
        } else if (result.failed()) {
            result = confirm(std::move(result));
        }
        const std::lock_guard lock(mutex_);
        if (result.failed()) {
            learn_from(probe, result);
        }
        results_[probe.id] = std::move(result);
    }

    Result confirm(Result first) {
        first.tally = {1, 1};
        while (first.tally.failures == 1 && first.tally.attempts <= most_repeats) {
            Result again = run_probe_alone(harness_, current_launch(), first.probe);
            if (again.status == Status::skipped) {
                return skipped(first.probe, again.reason);
            }
            if (!again.failed() && first.failure && first.failure->fault == Fault::never_happened) {
                return again;
            }
            ++first.tally.attempts;
            if (again.failed()) {
                again.tally = {first.tally.attempts, 2};
                return again;
            }
        }
        first.reason = fmt::format("intermittent, once in {} tries: {}", first.tally.attempts, what_happened(first));
        first.status = Status::observed;
        return first;
    }

    void learn_from(const ProbeInfo& probe, const Result& result) {
        if (probe.proves != Basis::nothing) {
            target_.job.broken.push_back({probe.proves, probe.id});
        }
        if (!result.incident) {
            return;
        }
        const Incident& incident = *result.incident;
        if (incident.stage < Stage::probing || probe.proves == Basis::context) {
            cannot_start_ = fmt::format("the device cannot be set up ({})", probe.id);
        }
        if (incident.ending == Ending::hang && incident.call) {
            // A wait that has worked before hangs over what it waits for.
            const bool waits = *incident.call == "clFinish" || *incident.call == "clWaitForEvents";
            const bool worked = includes(calls_that_worked_, *incident.call);
            const std::string call = waits && worked ? incident.awaited.value_or(probe.call) : *incident.call;
            target_.job.bans.push_back({call, incident.gated && includes(calls_that_worked_, call), probe.id});
        }
    }

    Harness& harness_;
    std::mutex mutex_;
    Launch target_;
    std::string device_;
    std::string cannot_start_;
    Strings calls_that_worked_;
    std::map<std::string, Result> results_;
};

} // namespace

Launch launch_for(const Driver& driver, const Device& device) {
    return {.bits = driver.bits,
            .job = {.task = Task::probe,
                    .library = driver.reached_through.value_or(driver.registered_as),
                    .is_loader = driver.reached_through.has_value(),
                    .platform = driver.reached_through ? driver.loader_platform : device.platform,
                    .device = device.index}};
}

std::vector<Result> run_probes(Harness& harness, const Launch& target, const std::string& device,
                               const std::vector<ProbeInfo>& probes) {
    std::map<Phase, std::vector<const ProbeInfo*>> phases;
    for (const ProbeInfo& probe : probes) {
        phases[probe.phase == Phase::at_exit ? Phase::shared : probe.phase].push_back(&probe);
    }
    DeviceRun run(harness, target, device);
    run.run_together(phases[Phase::shared]);
    for_each_in_parallel(phases[Phase::alone], [&](const ProbeInfo* probe) { run.run_together({probe}); });
    for (const ProbeInfo* probe : phases[Phase::last]) {
        probe->id == random_graphs_probe ? run.run_random_graphs(*probe) : run.run_together({probe});
    }
    std::vector<Result> results;
    results.reserve(probes.size());
    for (const ProbeInfo& probe : probes) {
        run.try_other_join(probe);
        results.push_back(run.result_of(probe));
    }
    return results;
}

Result run_probe_alone(Harness& harness, Launch launch, const std::string& probe) {
    launch.job.probes = {probe};
    launch.job.patience = long_patience;
    launch.job.timeout = launch.timeout.value_or(harness.timeout());
    return results_from(harness.run(launch), launch.job.probes).front();
}

} // namespace cldoctor
