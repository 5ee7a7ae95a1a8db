#pragma once

#include "cldoctor/queue/queue.hpp"

namespace cldoctor::queue {

/// Each send lets one wait go on, whichever of the two comes first. Copies are the same signal.
///
/// A launch that both sends and waits for a signal keeps its sends to itself, so that it can run in
/// parallel with itself. If an error or cancellation stops a send, its wait fails with BrokenSignal.
class Signal {
public:
    explicit Signal(std::string name = "signal");

    /// Sends once the work before it has finished.
    [[nodiscard]] Queue<> send() const;
    [[nodiscard]] Queue<> wait() const;

    /// Takes one send of each.
    friend Queue<> wait_for_all(const std::vector<Signal>& signals);
    /// Takes one send of any, and yields that signal's position.
    friend Queue<std::size_t> wait_for_any(const std::vector<Signal>& signals);

private:
    static detail::NodePtr node_for(detail::NodeKind kind, const std::vector<Signal>& signals);

    std::shared_ptr<detail::SignalState> state_;
};

Queue<> wait_for_all(const std::vector<Signal>& signals);
Queue<std::size_t> wait_for_any(const std::vector<Signal>& signals);

} // namespace cldoctor::queue
