#include "cldoctor/queue/signal.hpp"

#include <algorithm>

#include "signal_waits.hpp"

namespace cldoctor::queue {

Signal::Signal(std::string name) : state_(std::make_shared<detail::SignalState>()) { state_->name = std::move(name); }

detail::NodePtr Signal::node_for(detail::NodeKind kind, const std::vector<Signal>& signals) {
    if (signals.empty()) {
        throw Error("a wait needs at least one signal");
    }
    detail::NodeParts parts{.kind = kind, .name = kind == detail::NodeKind::send ? "send(" : "wait("};
    for (const Signal& signal : signals) {
        if (std::ranges::find(parts.signals, signal.state_) != parts.signals.end()) {
            throw Error("a wait names the signal \"" + signal.state_->name + "\" twice");
        }
        const char* separator = kind == detail::NodeKind::wait_any ? " | " : " & ";
        parts.name += (parts.signals.empty() ? "" : separator) + signal.state_->name;
        parts.signals.push_back(signal.state_);
    }
    parts.name += ")";
    return detail::make_node(std::move(parts));
}

Queue<> Signal::send() const { return Queue<>(node_for(detail::NodeKind::send, {*this})); }

Queue<> Signal::wait() const { return wait_for_all({*this}); }

Queue<> wait_for_all(const std::vector<Signal>& signals) {
    return Queue<>(Signal::node_for(detail::NodeKind::wait_all, signals));
}

Queue<std::size_t> wait_for_any(const std::vector<Signal>& signals) {
    return Queue<std::size_t>(Signal::node_for(detail::NodeKind::wait_any, signals));
}

} // namespace cldoctor::queue
