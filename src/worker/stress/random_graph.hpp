#pragma once

#include "model/graph.hpp"
#include "worker/command_kinds.hpp"

namespace cldoctor {

/// What a device has, as far as random graphs go.
struct DeviceFeatures {
    bool has_1_2 = false;
    bool has_out_of_order = false;
    bool has_early_callbacks = false; ///< For statuses before CL_COMPLETE.
    std::vector<const CommandKind*> kinds;
};

/// The same graph for the same seed and features, on any machine.
Graph random_graph(std::uint32_t seed, const DeviceFeatures& features);

/// Runs a graph, and fails the probe if the driver departs from the model.
void run_graph(Session& session, const Graph& graph);

/// Runs the job's graphs, or if it has none, one for each seed until its time is up.
void run_each_graph(const std::function<Graph(std::uint32_t seed)>& make, const std::function<void(const Graph&)>& run);

} // namespace cldoctor
