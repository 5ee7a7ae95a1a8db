#include "front/commands/stress/shrinking.hpp"

#include <algorithm>

namespace cldoctor {
namespace {

/// What takes the place of a removed step in the lists that named it.
enum class Replacement { finished_event, its_first_event, its_last_event };

Graph without_step(Graph graph, std::size_t position, Replacement choice) {
    const GraphStep gone = graph.steps[position];
    const auto removed = static_cast<int>(position);
    std::vector<int> named = gone.list;
    std::erase_if(named, [](int entry) { return entry < 0; });
    int replacement = gone.has_queue() ? GraphStep::finished_command : GraphStep::finished_user_event;
    if (choice != Replacement::finished_event && !named.empty()) {
        replacement = choice == Replacement::its_first_event ? named.front() : named.back();
    }
    graph.steps.erase(graph.steps.begin() + removed);
    for (GraphStep& step : graph.steps) {
        for (int& entry : step.list) {
            entry = entry == removed ? replacement : entry > removed ? entry - 1 : entry;
        }
    }
    return graph;
}

void add_removals(const Graph& graph, std::vector<Graph>& graphs) {
    const std::size_t count = graph.steps.size();
    for (std::size_t length = count / 2; length > 1; length /= 2) {
        for (std::size_t end = count; end >= length; end -= length) {
            Graph& smaller = graphs.emplace_back(graph);
            for (std::size_t position = end; position > end - length; --position) {
                smaller = without_step(smaller, position - 1, Replacement::its_first_event);
            }
        }
    }
    for (std::size_t position = count; count > 1 && position-- > 0;) {
        for (const Replacement choice :
             {Replacement::finished_event, Replacement::its_first_event, Replacement::its_last_event}) {
            if (Graph smaller = without_step(graph, position, choice);
                graphs.empty() || smaller.steps != graphs.back().steps) {
                graphs.push_back(std::move(smaller));
            }
        }
    }
}

/// A step that is held only through others may be held by a gate itself, after which those can go.
void add_shortcuts(const Graph& graph, std::vector<Graph>& graphs) {
    for (std::size_t position = 0; position < graph.steps.size(); ++position) {
        for (int gate = 0; gate < static_cast<int>(position); ++gate) {
            if (graph.steps[static_cast<std::size_t>(gate)].what == "gate" && graph.steps[position].has_event()) {
                Graph changed = graph;
                changed.steps[position].list = {gate};
                graphs.push_back(without_step(changed, position, Replacement::its_first_event));
                break;
            }
        }
    }
}

void add_plainer_steps(const Graph& graph, std::vector<Graph>& graphs) {
    for (std::size_t position = 0; position < graph.steps.size(); ++position) {
        const GraphStep& step = graph.steps[position];
        const auto copy = [&]() -> GraphStep& { return graphs.emplace_back(graph).steps[position]; };
        const std::size_t least = step.acts_on_one_event() || step.what == "wait" ? 1 : 0;
        if (step.list.size() > 3) {
            std::vector<int> named = step.list;
            std::erase_if(named, [](int entry) { return entry < 0; });
            if (named.size() >= least && named.size() < step.list.size()) {
                copy().list = named;
            }
        }
        for (std::size_t entry = 0; step.list.size() > least && entry < step.list.size(); ++entry) {
            std::vector<int>& list = copy().list;
            list.erase(list.begin() + static_cast<std::ptrdiff_t>(entry));
        }
        if (step.copies > 1) {
            --copy().copies;
        }
        if (step.blocking) {
            copy().blocking = false;
        }
        if (step.what == "callback" && step.callback_action() != 0) {
            copy().variant = step.callback_status();
        }
    }
    for (const int queue : graph.out_of_order) {
        std::erase(graphs.emplace_back(graph).out_of_order, queue);
    }
}

} // namespace

std::vector<Graph> simpler_graphs(const Graph& graph) {
    std::vector<Graph> graphs;
    add_removals(graph, graphs);
    add_shortcuts(graph, graphs);
    add_plainer_steps(graph, graphs);
    return graphs;
}

} // namespace cldoctor
