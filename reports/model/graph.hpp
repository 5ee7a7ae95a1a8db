#pragma once

#include <optional>

#include "text/text.hpp"

namespace cldoctor {

/// One thing that the host does in a random graph. Any sequence of these is a valid program.
struct GraphStep {
    /// gate, open, callback, relay, release, wait, finish, old-marker, old-barrier, one of the commands
    /// that pass data on (write, fill, copy, mix, read), or any kind that the wait-list probes know.
    std::string what;
    int queue = 0;
    /// Its wait list, or the event that it acts on: earlier steps, or events that are complete already.
    std::vector<int> list;
    int variant = 0; ///< Chooses a command's input, a callback's status and action, or a gate's turn to open.
    int copies = 1;  ///< Of a callback.
    bool blocking = false;

    static constexpr int finished_command = -1;
    static constexpr int finished_user_event = -2;

    [[nodiscard]] bool has_queue() const;
    [[nodiscard]] bool has_event() const;
    [[nodiscard]] bool acts_on_one_event() const;
    /// In a composed queue, whether its parts run in parallel.
    [[nodiscard]] bool forks() const { return what == "*" || what == "parallel_with"; }
    /// The status that a callback is registered for, and what it does: 0 nothing, 1 read the status, 2 release.
    [[nodiscard]] int callback_status() const { return variant % 3; }
    [[nodiscard]] int callback_action() const { return variant / 3 % 3; }

    bool operator==(const GraphStep&) const = default;
};

struct Graph {
    static constexpr std::size_t most_steps = 64;

    std::uint32_t seed = 0;
    std::vector<int> out_of_order; ///< The queues that are.
    std::vector<GraphStep> steps;
    /// "marker" or "callbacks" if it is a composed queue. A step's list then has its parts, and the last is the whole.
    std::optional<std::string> join;

    [[nodiscard]] const GraphStep& step(int position) const { return steps.at(static_cast<std::size_t>(position)); }
    [[nodiscard]] int root() const { return static_cast<int>(steps.size()) - 1; }
    [[nodiscard]] std::string name_of_step(int position) const {
        return step(position).what + std::to_string(position);
    }

    /// Such as "e0 = gate; e1 = q0.marker[e0]", or "held0 * kernel1 + get3, joined by markers".
    [[nodiscard]] std::string expression() const;
};

/// A random graph that failed, made as small as it would go.
struct Counterexample {
    Graph graph;
    std::string expression;
    std::size_t steps_at_first = 0;
    double found_after_seconds = 0;
};

} // namespace cldoctor
