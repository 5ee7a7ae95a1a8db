#include <random>

#include "worker/stress/random_graph.hpp"

namespace cldoctor {
namespace {

/// What a device has, as far as random graphs go.
struct DeviceFeatures {
    bool has_1_2 = false;
    bool has_out_of_order = false;
    bool has_early_callbacks = false; ///< For statuses before CL_COMPLETE.
    std::vector<const CommandKind*> kinds;
};

/// Makes the same graph for the same seed and features, on any machine.
class Generator {
public:
    Generator(std::uint32_t seed, const DeviceFeatures& features) : engine_(seed), features_(features), graph_{seed} {}

    Graph generate() {
        queues_ = 1 + below(3);
        for (int queue = 0; queue < queues_; ++queue) {
            if (one_in(2) && features_.has_out_of_order) {
                graph_.out_of_order.push_back(queue);
            }
        }
        // In a small graph a dependency is seldom implied by others, so its loss shows.
        const int length = 3 + below(one_in(4) ? 45 : 10);
        while (static_cast<int>(graph_.steps.size()) < length) {
            GraphStep step = graph_.steps.empty() ? GraphStep{"gate"} : any_step();
            step.variant = step.what == "callback" ? step.variant : below(1000);
            step.queue = step.has_queue() ? below(queues_) : 0;
            if (step.has_event()) {
                events_.push_back(static_cast<int>(graph_.steps.size()));
            }
            graph_.steps.push_back(std::move(step));
        }
        return graph_;
    }

private:
    /// The standard's distributions differ between libraries; its engines do not.
    int below(int limit) { return static_cast<int>(engine_() % static_cast<std::uint32_t>(limit)); }
    bool one_in(int chances) { return below(chances) == 0; }

    template <class T> const T& one_of(const std::vector<T>& items) {
        return items[static_cast<std::size_t>(below(static_cast<int>(items.size())))];
    }

    int any_event() { return one_in(3) ? events_.back() : one_of(events_); }
    int finished_event() { return one_in(3) ? GraphStep::finished_user_event : GraphStep::finished_command; }

    std::vector<int> any_list(int least) {
        std::vector<int> list;
        if (one_in(5)) {
            const int length = 2 + below(one_in(4) ? 70 : 16);
            std::generate_n(std::back_inserter(list), length, [&] { return finished_event(); });
            const int place = one_in(3) ? length - 1 : below(length);
            list[static_cast<std::size_t>(place)] = any_event();
        } else {
            std::generate_n(std::back_inserter(list), least + below(4 - least),
                            [&] { return one_in(5) ? finished_event() : any_event(); });
        }
        return list;
    }

    GraphStep any_step() {
        const int choice = below(100);
        if (choice < 10) {
            return {"gate"};
        }
        if (choice < 28) {
            return event_step();
        }
        if (choice < 36) {
            return one_in(2) ? GraphStep{"wait", 0, any_list(1)} : GraphStep{"finish"};
        }
        if (choice < 42 || (choice < 60 && !features_.has_1_2)) {
            return {one_in(2) ? "old-marker" : "old-barrier"};
        }
        if (choice < 60) {
            return {one_in(2) ? "marker" : "barrier", 0, any_list(0)};
        }
        GraphStep step;
        bool can_block = false;
        if (choice < 84) {
            step.what = one_of(Strings{"mix", "mix", "copy", "read", "write", features_.has_1_2 ? "fill" : "write"});
            can_block = step.what == "read";
        } else {
            const CommandKind& kind = *one_of(features_.kinds);
            step.what = kind.name;
            can_block = kind.can_block;
        }
        step.list = any_list(0);
        step.blocking = can_block && one_in(4);
        return step;
    }

    GraphStep event_step() {
        GraphStep step{one_of(Strings{"callback", "callback", "callback", "relay", "open", "release"})};
        step.list = {one_in(8) ? finished_event() : any_event()};
        if (step.what == "callback") {
            const int status = features_.has_early_callbacks && one_in(2) ? below(3) : 0;
            step.variant = status + 3 * below(3);
            step.copies = one_in(3) ? 1 + below(12) : 1;
        }
        return step;
    }

    std::mt19937 engine_;
    const DeviceFeatures& features_;
    Graph graph_;
    int queues_ = 1;
    std::vector<int> events_;
};

DeviceFeatures features_of(Session& session) {
    return {session.at_least(1, 2), session.has_out_of_order_queues(), session.at_least(2, 0), claimed_kinds(session)};
}

} // namespace

void run_each_graph(const Session& session, const std::function<Graph(std::uint32_t seed)>& make,
                    const std::function<void(Session&, const Graph&)>& run) {
    const Job& job = ProbeMonitor::current().job();
    const auto announce_and_run = [&](const Graph& graph) {
        ProbeMonitor::current().announce(graph);
        Session own = session.afresh();
        run(own, graph);
        own.finish();
    };
    std::ranges::for_each(job.graphs, announce_and_run);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(job.seconds);
    for (std::uint32_t seed = job.seed;
         job.graphs.empty() && (seed == job.seed || std::chrono::steady_clock::now() < deadline); ++seed) {
        announce_and_run(make(seed));
    }
}

PROBE(random_graphs_probe,
      "Random graphs of commands, user events, callbacks and waits keep the order and the data of a model", since(1, 1),
      composite(), tier(Tier::full), phase(Phase::last), tests("clEnqueueNDRangeKernel"), rule("Execution Model"),
      affects("programs that order work as this graph does", "Order those steps with clFinish instead.")) {
    std::optional<DeviceFeatures> features;
    const auto make = [&](std::uint32_t seed) {
        features = features ? features : features_of(session);
        return Generator(seed, *features).generate();
    };
    run_each_graph(session, make, run_graph);
}

} // namespace cldoctor
