#pragma once

#include "model/graph.hpp"
#include "worker/command_kinds.hpp"

namespace cldoctor {

/// Runs a graph, and fails the probe if the driver departs from the model.
void run_graph(Session& session, const Graph& graph);

/// Runs the job's graphs, or if it has none, one for each seed until its time is up. Each gets a session of its own.
void run_each_graph(const Session& session, const std::function<Graph(std::uint32_t seed)>& make,
                    const std::function<void(Session&, const Graph&)>& run);

} // namespace cldoctor
