#include "plan.hpp"

#include <algorithm>

namespace cldoctor::queue::detail {
namespace {

bool is_plain_parallel(const Node& node) { return node.kind == NodeKind::parallel && !node.function; }

/// Walks the tree with a stack of its own. Each node leaves its last step on `results_`.
class Planner {
public:
    Planner(Plan& plan, const Bindings& bindings) : plan_(plan), bindings_(bindings) {}

    void write_out(const Node& root) {
        admit(root);
        plan_.steps.reserve(static_cast<std::size_t>(root.size) + 1);
        plan_.edges.reserve(static_cast<std::size_t>(root.size) + 1);
        frames_.push_back({&root, none});
        while (!frames_.empty()) {
            if (!descend(frames_.back())) {
                const Frame frame = frames_.back();
                frames_.pop_back();
                close(frame);
            }
        }
        add({&root, none}, Op::end, none, results_);
    }

private:
    struct Frame {
        const Node* node;
        Id before;
        std::uint8_t lane = 0;
        bool shielded = false;
        bool merged = false; ///< Its branches are joined by the parallel node around it.
        Id next = 0;
        Id base = 0; ///< Where its children's results start.
    };

    void admit(const Node& node) {
        nodes_ += node.size;
        if (nodes_ > most_nodes) {
            throw Error("with its repeats written out the queue has more than " + std::to_string(most_nodes) +
                        " nodes; run it in parts");
        }
    }

    std::uint8_t another_lane() { return last_lane_ = static_cast<std::uint8_t>((last_lane_ + 1) % lane_count); }

    /// Opens the frame's next child, if it has one.
    bool descend(Frame& frame) {
        const Node& node = *frame.node;
        while (frame.next < node.constants.size() && node.constants[frame.next] != nullptr) {
            results_.push_back(none);
            ++frame.next;
        }
        const Id index = frame.next++;
        if (index >= (node.kind == NodeKind::repeat ? node.times : node.children.size())) {
            return false;
        }
        Frame child{node.children[node.kind == NodeKind::repeat ? 0 : index].get(), frame.before, frame.lane,
                    frame.shielded};
        if (node.kind == NodeKind::shared) {
            if (plan_.shared.contains(&node)) {
                return false;
            }
            admit(*child.node);
            child.before = add(frame, Op::trigger, none);
            plan_.steps[child.before].waiting = 1;
            plan_.shared[&node].trigger = child.before;
        } else if (node.kind == NodeKind::parallel) {
            child.lane = index == 0 ? frame.lane : another_lane();
            child.merged = is_plain_parallel(node) && is_plain_parallel(*child.node) && !child.node->children.empty();
        } else if (index > 0 && node.kind == NodeKind::command) {
            child.before = none;
            child.lane = another_lane();
        } else if (index > 0 && node.kind == NodeKind::finally) {
            child.before = add(frame, Op::resume, frame.before, {&results_.back(), 1});
            child.shielded = true;
        } else if (index > 0) {
            child.before = results_.back();
        }
        child.base = static_cast<Id>(results_.size());
        frames_.push_back(child);
        return true;
    }

    void close(const Frame& frame) {
        if (!frame.merged) {
            const Id last = last_step_of(frame, std::span(results_).subspan(frame.base));
            results_.resize(frame.base);
            results_.push_back(last);
        }
    }

    Id last_step_of(const Frame& frame, std::span<const Id> results) {
        const Node& node = *frame.node;
        switch (node.kind) {
        case NodeKind::constant:
        case NodeKind::parameter: {
            const Id step = add(frame, Op::pass, frame.before);
            plan_.steps[step].value = node.kind == NodeKind::constant ? node.value : bound_value(node);
            return step;
        }
        case NodeKind::sequence:
        case NodeKind::parallel:
        case NodeKind::repeat:
            if (node.function || results.empty()) {
                return add(frame, node.function ? Op::host : Op::pass, results.empty() ? frame.before : none, results);
            }
            return node.kind == NodeKind::parallel ? add(frame, Op::join, none, results) : results.back();
        case NodeKind::aside:
        case NodeKind::finally:
            return add(frame, Op::pass, results[1], results.first(1));
        case NodeKind::adapt:
            return add(frame, Op::adapt, none, results);
        case NodeKind::command:
            return add(frame, Op::command, results[0] == none ? frame.before : none, results);
        case NodeKind::shared: {
            Sharing& sharing = plan_.shared.at(&node);
            sharing.last = results.empty() ? sharing.last : results[0];
            ++sharing.uses_left;
            return add(frame, Op::use, frame.before, {&sharing.last, 1});
        }
        case NodeKind::recover:
            return add(frame, Op::recover, frame.before, results);
        default:
            return plan_.signalling.emplace_back(
                add(frame, node.kind == NodeKind::send ? Op::send : Op::wait, frame.before));
        }
    }

    [[nodiscard]] Value bound_value(const Node& parameter) const {
        const auto found = std::find_if(bindings_.rbegin(), bindings_.rend(),
                                        [&](const Binding& binding) { return binding.parameter.get() == &parameter; });
        if (found == bindings_.rend() && !parameter.value) {
            throw Error("the parameter \"" + parameter.name + "\" is not bound");
        }
        return found == bindings_.rend() ? parameter.value : found->value;
    }

    Id add(const Frame& frame, Op op, Id before, std::span<const Id> inputs = {}) {
        const auto id = static_cast<Id>(plan_.steps.size());
        Step& step = plan_.steps.emplace_back();
        step.node = frame.node;
        step.before = before;
        step.first_input = static_cast<Id>(plan_.inputs.size());
        step.input_count = static_cast<Id>(inputs.size());
        step.op = op;
        step.lane = frame.lane;
        step.shielded = frame.shielded;
        plan_.inputs.insert(plan_.inputs.end(), inputs.begin(), inputs.end());
        if (before != none) {
            ++plan_.steps[before].uses;
            plan_.depend(id, before);
        }
        for (const Id input : inputs) {
            if (input != none) {
                ++plan_.steps[input].uses;
            }
            // A use waits for its shared queue only once it has been reached.
            if (input != none && op != Op::use) {
                plan_.depend(id, input);
            }
        }
        return id;
    }

    Plan& plan_;
    const Bindings& bindings_;
    std::vector<Frame> frames_;
    std::vector<Id> results_;
    std::uint64_t nodes_ = 0;
    std::uint8_t last_lane_ = 0;
};

} // namespace

Plan::Plan(const Node& root, const Bindings& bindings) { Planner(*this, bindings).write_out(root); }

void Plan::depend(Id step, Id on) {
    edges.push_back({step, steps[on].first_edge});
    steps[on].first_edge = static_cast<Id>(edges.size() - 1);
    ++steps[step].waiting;
}

} // namespace cldoctor::queue::detail
