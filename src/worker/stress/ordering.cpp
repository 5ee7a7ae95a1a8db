#include "worker/stress/ordering.hpp"

#include <algorithm>

namespace cldoctor {

bool Ordering::is_fence(std::size_t step) const {
    return graph_.steps[step].what.ends_with("marker") || graph_.steps[step].what.ends_with("barrier");
}

StepSet Ordering::commands_of(int queue) const {
    StepSet commands;
    for (std::size_t index = 0; index < before_.size(); ++index) {
        const GraphStep& step = graph_.steps[index];
        commands[index] = step.has_queue() && step.queue == queue && step.what != "finish";
    }
    return commands;
}

void Ordering::add(const StepSet& listed) {
    const std::size_t position = before_.size();
    const GraphStep& step = graph_.steps[position];
    const bool is_command = step.has_queue() && step.what != "finish";
    const bool in_order = std::ranges::find(graph_.out_of_order, step.queue) == graph_.out_of_order.end();
    const StepSet earlier = is_command ? commands_of(step.queue) : StepSet();
    // Every barrier holds back all that follows it. The model asks less, since good drivers would fail at once and
    // hide the rest: barrier.holds-later-marker and barrier.outlasts-later-barrier check what is left out.
    StepSet imposed = in_order ? earlier : StepSet();
    for (std::size_t index = 0; !in_order && index < position; ++index) {
        if (earlier[index] && graph_.steps[index].what.ends_with("barrier")) {
            imposed.reset().set(index, !is_fence(position));
        }
    }
    own_.push_back(is_fence(position) && (in_order || step.list.empty()) ? listed | earlier : listed);
    imposed_.push_back(imposed);
    before_.push_back(closure(own_.back() | imposed));
}

StepSet Ordering::closure(const StepSet& steps) const {
    StepSet all = steps;
    for (std::size_t index = 0; index < before_.size(); ++index) {
        all |= steps[index] ? before_[index] : StepSet();
    }
    return all;
}

std::size_t Ordering::culprit(std::size_t step, const StepSet& unset_gates) const {
    if ((closure(own_[step]) & unset_gates).none()) {
        for (std::size_t index = step; index-- > 0;) {
            if (imposed_[step][index] && (before_[index] & unset_gates).any()) {
                return is_fence(index) ? index : step;
            }
        }
    }
    return step;
}

} // namespace cldoctor
