#include "front/harness/results.hpp"

#include <fmt/core.h>

namespace cldoctor {
namespace {

/// The events that a failure most likely concerns: those misused, those that a join holds, the first that
/// never finished and what it waits on, and then the latest.
std::vector<History> involved(std::vector<History> histories) {
    constexpr std::size_t most = 6;
    const auto stuck = std::ranges::find(histories, false, &History::finished);
    std::vector<std::uint32_t> around_stuck;
    if (stuck != histories.end()) {
        around_stuck = stuck->waits_on;
        around_stuck.push_back(stuck->id);
    }
    std::ranges::sort(histories, std::greater{}, [&](const History& history) {
        return std::tuple(history.misuse != Misuse::none, std::ranges::count(around_stuck, history.id), history.count,
                          history.id);
    });
    histories.resize(std::min(histories.size(), most));
    std::ranges::sort(histories, {}, &History::id);
    return histories;
}

} // namespace

Result skipped(const std::string& probe, const std::string& reason) {
    return {.probe = probe, .status = Status::skipped, .reason = reason};
}

std::vector<Result> results_from(const WorkerRun& run, const Strings& probes) {
    std::vector<Result> results = run.all(&Message::result);
    results.resize(std::min(results.size(), probes.size()));
    for (Result& result : results) {
        if (result.failure && split(result.failure->log, " \n").empty()) {
            result.failure->log = run.output;
        }
    }
    // A death that follows a failure is no evidence. The next worker goes on from there.
    if (run.incident && (results.empty() || !results.back().failure)) {
        if (results.size() == probes.size()) {
            results.pop_back();
        }
        results.push_back({.probe = probes[results.size()],
                           .status = run.incident->ending == Ending::hang ? Status::hang : Status::crash,
                           .incident = run.incident});
    }
    if (!results.empty() && results.back().failed()) {
        results.back().events = involved(run.ledger);
    }
    if (results.empty()) {
        results.push_back(
            skipped(probes.front(), run.interrupted ? "interrupted" : "the worker's memory was overwritten"));
    }
    return results;
}

std::string what_happened(const Result& result) {
    if (result.failure) {
        return (result.failure->call.empty() ? "" : result.failure->call + ": ") + result.failure->actual;
    }
    const Incident& incident = result.incident.value();
    const std::string where = incident.call ? " in " + *incident.call : "";
    if (incident.ending == Ending::hang) {
        return "hangs" + where;
    }
    return (incident.signal ? "dies of " + *incident.signal
                            : fmt::format("calls exit({})", incident.exit_status.value_or(0))) +
           where;
}

} // namespace cldoctor
