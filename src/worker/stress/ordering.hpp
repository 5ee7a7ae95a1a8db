#pragma once

#include <bitset>

#include "model/graph.hpp"

namespace cldoctor {

using StepSet = std::bitset<Graph::most_steps>;

/// What the specification requires to finish before each step of a graph, and no more.
class Ordering {
public:
    explicit Ordering(const Graph& graph) : graph_(graph) {}

    /// Adds the next step. `listed` are the steps whose events were really given to it.
    void add(const StepSet& listed);

    /// These steps, and all that come before them.
    [[nodiscard]] StepSet closure(const StepSet& steps) const;
    [[nodiscard]] const StepSet& before(std::size_t step) const { return before_.at(step); }
    [[nodiscard]] StepSet commands_of(int queue) const;

    /// The step whose call failed to hold this one back, if it ran while these gates were unset.
    [[nodiscard]] std::size_t culprit(std::size_t step, const StepSet& unset_gates) const;

private:
    [[nodiscard]] bool is_fence(std::size_t step) const;

    const Graph& graph_;
    std::vector<StepSet> own_;     ///< What each step itself undertakes to wait for.
    std::vector<StepSet> imposed_; ///< What its queue makes it wait for.
    std::vector<StepSet> before_;
};

} // namespace cldoctor
