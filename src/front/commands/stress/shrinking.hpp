#pragma once

#include "model/graph.hpp"

namespace cldoctor {

/// Graphs that are each a little simpler than this one, the biggest gains first.
std::vector<Graph> simpler_graphs(const Graph& graph);
/// The same for a composed queue.
std::vector<Graph> simpler_queues(const Graph& graph);

} // namespace cldoctor
