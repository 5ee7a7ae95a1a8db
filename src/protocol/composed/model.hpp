#pragma once

// What a composed queue must do, by docs/queues.md. Each step yields a number and has a buffer of its own, its cell.

#include <set>

#include "model/graph.hpp"
#include "protocol/composed/recorded_order.hpp"

namespace cldoctor::composed {

using Cell = std::array<std::uint32_t, Graph::most_steps>;

/// The cell that nothing writes.
constexpr int constant_cell = Graph::most_steps;

/// The same queue for the same seed, on any machine. It has no `join` yet.
Graph random_queue(std::uint32_t seed);

bool writes_cell(const GraphStep& step);
Cell first_contents(int cell);
/// For each step, the cell that it reads: one that only steps before it write.
std::vector<int> inputs_of(const Graph& graph);

/// How results are combined, so that their order shows.
inline std::uint32_t combined(std::uint32_t first, std::uint32_t second) { return first * 31 + second; }
inline std::size_t times_of(const GraphStep& repeat) { return 2 + static_cast<std::size_t>(repeat.variant % 2); }

struct Expectation {
    std::map<int, Cell> cells;                             ///< Those that are written.
    std::map<int, std::vector<std::uint32_t>> values_read; ///< By each "get" that is no argument.
    std::multiset<std::string> errors;  ///< The names of the steps that throw, or whose signals break.
    std::optional<std::uint32_t> value; ///< None if the queue fails.
    bool cancelled = false;
    bool stopped = false; ///< By the cancellation.
    std::string breach;   ///< The first way in which the recorded calls depart from the queue.
};

/// Where a cancellation leaves it open whether a step runs, the model goes by the record.
Expectation expectation_for(const Graph& graph, const RecordedOrder& record);

} // namespace cldoctor::composed
