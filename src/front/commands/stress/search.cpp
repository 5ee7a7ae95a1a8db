#include "front/commands/stress/search.hpp"

#include <utility>

#include <fmt/core.h>

#include "front/commands/stress/shrinking.hpp"
#include "front/harness/reduction.hpp"
#include "front/harness/results.hpp"

namespace cldoctor {
namespace {

/// A fresh worker now and then keeps memory bounded.
constexpr double longest_worker_seconds = 20;
constexpr double seconds_after_a_race = 6;
constexpr double longest_shrinking_seconds = 90;
constexpr double timeout_while_shrinking = 2.5;
constexpr std::size_t graphs_for_one_worker = 96;
constexpr std::size_t repeats_for_a_race = 24;
constexpr int final_attempts = 5;
constexpr int most_investigations = 4;
constexpr std::size_t most_graphs_confirmed = 4;

/// How one worker's graphs went.
struct Outcome {
    Result result;
    std::size_t begun = 0;
    Graph last;

    [[nodiscard]] bool is_like(const Result& other) const {
        return result.status == other.status && result.blamed_call() == other.blamed_call();
    }
};

bool holds_a_command(const Graph& graph) {
    const auto is_gate = [&](int entry) {
        return entry >= 0 && graph.steps.at(static_cast<std::size_t>(entry)).what == "gate";
    };
    return std::ranges::any_of(graph.steps, [&](const GraphStep& step) {
        return step.what == "held" || (step.has_queue() && std::ranges::any_of(step.list, is_gate));
    });
}

class GraphSearchRun {
public:
    GraphSearchRun(Harness& harness, WorkerSetup target, std::string device)
        : harness_(harness), target_(std::move(target)), device_(std::move(device)) {}

    Result run() {
        std::size_t count = 0;
        double deadline = target_.job.seconds;
        std::optional<Outcome> race;
        do {
            WorkerSetup setup = target_;
            setup.job.seed += static_cast<std::uint32_t>(count);
            setup.job.seconds = std::min(deadline - elapsed(), longest_worker_seconds);
            harness_.report_progress(fmt::format("{}  {} random {}s so far", device_, count, noun()));
            const Outcome outcome = work(setup);
            count += outcome.begun;
            if (outcome.result.failed() && !was_only_slow(outcome)) {
                // The same defect may yet show in a graph that leaves nothing to chance.
                if (!fails_every_time(outcome)) {
                    race = race.value_or(outcome);
                    deadline = std::min(deadline, elapsed() + seconds_after_a_race);
                } else if (investigate_and_keep(outcome)) {
                    break;
                } else {
                    deadline = std::min(target_.job.seconds, elapsed() + seconds_after_a_race);
                }
            }
            if (outcome.result.status == Status::unsupported ||
                (outcome.result.status == Status::skipped && count == 0)) {
                return outcome.result;
            }
            if (outcome.result.status == Status::skipped) {
                break;
            }
        } while (elapsed() < deadline);
        if (best_) {
            return *best_;
        }
        if (race) {
            return investigate(*race);
        }
        return {.probe = target_.job.probes.front(),
                .status = Status::pass,
                .reason = fmt::format("{} from seed {}", counted(count, noun()), target_.job.seed),
                .seconds = elapsed()};
    }

private:
    [[nodiscard]] const char* noun() const {
        return includes(target_.job.probes, random_queues_probe) ? "composed queue" : "graph";
    }

    [[nodiscard]] double elapsed() const {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    }

    Outcome work(const WorkerSetup& setup) {
        const WorkerRun run = harness_.run(setup);
        const std::vector<Graph> begun = run.all(&Message::graph);
        return {results_from(run, setup.job.probes).front(), begun.size(), begun.empty() ? Graph() : begun.back()};
    }

    /// Runs each graph as often as a failure needs to show, until one fails.
    Outcome replay(std::span<const Graph> graphs, double patience, std::optional<double> timeout = {}) {
        WorkerSetup setup = target_;
        setup.timeout = timeout;
        setup.job.patience = patience;
        for (const Graph& graph : graphs) {
            setup.job.graphs.insert(setup.job.graphs.end(), repeats_, graph);
        }
        return work(setup);
    }

    bool was_only_slow(const Outcome& outcome) {
        const auto& failure = outcome.result.failure;
        return failure && failure->fault == Fault::never_happened && outcome.begun > 0 &&
               !replay({&outcome.last, 1}, long_patience).result.failed();
    }

    bool fails_every_time(const Outcome& outcome) {
        for (int attempt = 0; attempt < 3 && outcome.begun > 0 && outcome.result.status != Status::hang; ++attempt) {
            if (!replay({&outcome.last, 1}, brief_patience).result.failed()) {
                return false;
            }
        }
        return true;
    }

    /// `result` becomes that of the first attempt that fails.
    AttemptCounts confirm(const Graph& graph, Result& result) {
        AttemptCounts tally{0, 0};
        for (; tally.attempts < (result.status == Status::hang ? 2 : final_attempts); ++tally.attempts) {
            const Outcome again = replay({&graph, 1}, tally.failures == 0 ? long_patience : brief_patience);
            if (again.result.failed()) {
                result = tally.failures++ == 0 ? again.result : result;
            }
        }
        return tally;
    }

    Result investigate(const Outcome& first) {
        Counterexample example{first.last, "", first.last.steps.size(), elapsed()};
        Result result = first.result;
        const std::vector<Graph> graphs = first.begun > 0 ? shrink(first) : std::vector{first.last};
        AttemptCounts tally{0, 0};
        // A step of the shrinking may have traded the fault for a race that seldom shows.
        for (std::size_t back = 0; back < std::min(graphs.size(), most_graphs_confirmed) && tally.failures < 2;
             ++back) {
            example.graph = back + 1 == most_graphs_confirmed ? graphs.front() : graphs[graphs.size() - 1 - back];
            tally = confirm(example.graph, result);
        }
        // The failure that started this counts too, if there would otherwise be too few to blame anyone.
        result.tally = tally.failures >= 2 ? tally : AttemptCounts{tally.attempts + 1, tally.failures + 1};
        if (result.tally.intermittent()) {
            result.reason =
                fmt::format("intermittent, once in {} tries: {}", result.tally.attempts, what_happened(result));
            result.status = Status::observed;
        } else if (repeats_ > 1) {
            result.reason = fmt::format("a race: each worker ran the graph up to {} times", repeats_);
        }
        if (first.begun > 0) {
            example.expression = example.graph.expression();
            result.counterexample = std::move(example);
        }
        result.seconds = elapsed();
        return result;
    }

    /// A race can fail a few times in a row, and then it hardly shrinks. Returns whether the search is over.
    bool investigate_and_keep(const Outcome& outcome) {
        const Result result = investigate(outcome);
        const auto merit = [](const Result& each) {
            return std::pair(each.tally.failures - each.tally.attempts,
                             each.counterexample ? -std::ssize(each.counterexample->graph.steps) : 0);
        };
        best_ = best_ && merit(*best_) >= merit(result) ? *best_ : result;
        const bool is_certain = std::exchange(repeats_, 1) == 1 && result.tally.failures == result.tally.attempts;
        return is_certain || ++investigations_ == most_investigations;
    }

    /// Keeps a graph that always fails from being traded for a race. That is the risk when no gate holds anything.
    bool is_sure(const Outcome& outcome, const Graph& larger, double timeout) {
        const auto& failure = outcome.result.failure;
        if (failure && failure->fault == Fault::wrong_result && failure->call != "clSetEventCallback" &&
            holds_a_command(larger) && !holds_a_command(outcome.last)) {
            return false;
        }
        bool fails = true;
        for (int left = holds_a_command(outcome.last) || !holds_a_command(larger) ? 1 : final_attempts;
             left > 0 && fails; --left) {
            fails = replay({&outcome.last, 1}, brief_patience, timeout).result.failed();
        }
        return fails;
    }

    /// Returns ever smaller graphs that failed, from the first on.
    std::vector<Graph> shrink(const Outcome& first) {
        const auto deadline = in_seconds(longest_shrinking_seconds);
        const double timeout = std::min(harness_.timeout(), timeout_while_shrinking);
        Graph graph = first.last;
        std::vector<Graph> failed{graph};
        if (!replay({&graph, 1}, brief_patience, timeout).result.failed()) {
            repeats_ = repeats_for_a_race;
            if (!replay({&graph, 1}, brief_patience, timeout).result.failed()) {
                return failed;
            }
        }
        const auto each_fails = [&](const std::vector<Graph>& candidates) {
            harness_.report_progress(
                fmt::format("{}  shrinking a graph of {}", device_, counted(graph.steps.size(), "step")));
            // The worker stops at the first that fails.
            const Outcome outcome = replay(candidates, brief_patience, timeout);
            std::vector<bool> fails((outcome.begun + repeats_ - 1) / repeats_);
            // One defect can show in several ways, but a hang is too slow to trade anything else for.
            const bool alike = outcome.result.is_fault_of_queue_library() == first.result.is_fault_of_queue_library() &&
                               (outcome.is_like(first.result) ||
                                (outcome.result.status == Status::fail && first.result.status != Status::crash));
            if (!fails.empty() && alike && is_sure(outcome, graph, timeout)) {
                graph = failed.emplace_back(outcome.last);
                fails.back() = true;
            }
            return fails;
        };
        Graph smallest = reduce(graph, {.simpler = graph.join ? simpler_queues : simpler_graphs,
                                        .each_fails = each_fails,
                                        .batch = graphs_for_one_worker / repeats_,
                                        .deadline = deadline});
        failed.back() = std::move(smallest);
        return failed;
    }

    Harness& harness_;
    WorkerSetup target_;
    std::string device_;
    std::size_t repeats_ = 1;
    std::optional<Result> best_;
    int investigations_ = 0;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

} // namespace

Result run_stress(Harness& harness, const WorkerSetup& target, const std::string& device) {
    return GraphSearchRun(harness, target, device).run();
}

} // namespace cldoctor
