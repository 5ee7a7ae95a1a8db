#pragma once

// A queue's tree written out as steps, each of which runs once when those that it needs have.

#include <unordered_map>

#include "cldoctor/queue/task.hpp"

namespace cldoctor::queue::detail {

using Id = std::uint32_t;
constexpr Id none = ~Id{0};

constexpr std::uint64_t most_nodes = std::uint64_t{1} << 24;

/// Parallel branches are dealt out over this many in-order command queues.
constexpr std::uint8_t lane_count = 4;

enum class Op : std::uint8_t {
    pass,    ///< The event of `before`, with the value of its input or its own.
    join,    ///< One event for all inputs, with the last one's value.
    host,    ///< The node's function, once all device work before it has finished.
    adapt,   ///< The node's function, at once.
    command, ///< An input of `none` stands for a constant child.
    use,     ///< Of a shared queue, whose last step is the input.
    trigger, ///< What a shared queue comes after. Its first use sets it off.
    recover,
    resume, ///< Fails only if `before` did, however its input ended.
    send,
    wait,
    end,
};

struct Step {
    const Node* node = nullptr;
    Value value;
    Id before = none; ///< The step that it comes after.
    Id first_input = 0;
    Id input_count = 0;
    Id first_edge = none; ///< Of the list of steps that wait for it.
    Id waiting = 0;       ///< For this many steps or events.
    Id uses = 0;          ///< Steps that have yet to take its value and event.
    Id event = none;
    Op op = Op::pass;
    std::uint8_t lane = 0;
    bool shielded : 1 = false; ///< Part of a clean-up, which cancellation leaves alone.
    bool begun : 1 = false;
    bool done : 1 = false;
    bool failed : 1 = false;
    bool unripe : 1 = false; ///< The value is host memory that the event's command is yet to fill.
    bool sealed : 1 = false; ///< Errors before it have been handled.
};

struct Edge {
    Id step;
    Id next;
};

struct Sharing {
    Id trigger;
    Id last = none;
    Id uses_left = 0;
};

struct Plan {
    /// Throws Error if a parameter is unbound or there are too many nodes.
    Plan(const Node& root, const Bindings& bindings);

    [[nodiscard]] std::span<const Id> inputs_of(const Step& step) const {
        return std::span(inputs).subspan(step.first_input, step.input_count);
    }

    /// Has a step wait for another that is not done.
    void depend(Id step, Id on);

    std::vector<Step> steps; ///< The last is the end.
    std::vector<Id> inputs;
    std::vector<Edge> edges;
    std::unordered_map<const Node*, Sharing> shared;
    std::vector<Id> signalling; ///< The sends and the waits.
};

} // namespace cldoctor::queue::detail
