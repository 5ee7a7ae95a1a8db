#include <algorithm>

#include "front/commands/stress/shrinking.hpp"

namespace cldoctor {
namespace {

int copy_part(const Graph& from, int position, Graph& to) {
    GraphStep step = from.step(position);
    for (int& part : step.list) {
        part = copy_part(from, part, to);
    }
    to.steps.push_back(std::move(step));
    return to.root();
}

/// Without the steps that are then no part of it.
Graph with_step(Graph graph, std::size_t position, GraphStep replacement) {
    graph.steps[position] = std::move(replacement);
    Graph changed{.seed = graph.seed, .join = graph.join};
    copy_part(graph, graph.root(), changed);
    return changed;
}

/// The nearest of "+", "*", "kernel" and "held", in which a step may do as well. After that its neighbours can often
/// go.
Strings plainer_forms(const GraphStep& step) {
    if (step.list.size() > 1) {
        return {step.forks() ? "*" : "+"};
    }
    return step.list.empty() && step.what != "held" ? Strings{"held", "kernel"} : Strings();
}

} // namespace

std::vector<Graph> simpler_queues(const Graph& graph) {
    std::vector<Graph> graphs;
    for (std::size_t position = 0; position < graph.steps.size(); ++position) {
        const GraphStep& step = graph.steps[position];
        for (std::size_t index = 0; index < step.list.size(); ++index) {
            graphs.push_back(with_step(graph, position, graph.step(step.list[index])));
            if (step.list.size() > 2) {
                GraphStep fewer = step;
                fewer.list.erase(fewer.list.begin() + static_cast<std::ptrdiff_t>(index));
                graphs.push_back(with_step(graph, position, fewer));
            }
        }
        if (!step.list.empty()) {
            graphs.push_back(with_step(graph, position, {.what = "kernel", .variant = step.variant}));
            graphs.push_back(with_step(graph, position, {.what = "held", .variant = step.variant}));
        }
        // The step after an argument is its launch, which takes only some forms.
        const bool is_argument = position + 1 < graph.steps.size() && graph.steps[position + 1].what == "launch";
        for (const std::string& form : is_argument ? Strings() : plainer_forms(step)) {
            if (form != step.what) {
                graphs.emplace_back(graph).steps[position].what = form;
            }
        }
    }
    std::ranges::stable_sort(graphs, {}, [](const Graph& each) { return each.steps.size(); });
    return graphs;
}

} // namespace cldoctor
