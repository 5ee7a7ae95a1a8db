#pragma once

#include <deque>
#include <list>

#include "mailbox.hpp"

namespace cldoctor::queue::detail {

/// The sends of a signal that no wait has taken yet. False stands for one that was stopped.
using Sends = std::deque<bool>;

/// What launches share of a signal, under one lock for all signals.
struct SignalState {
    std::string name;
    Sends sends;
    std::vector<Mailbox*> listeners;
};

/// The signals of one launch.
class SignalWaits {
public:
    struct Answer {
        Id step;
        std::size_t position;                ///< Of the signal that was taken.
        const SignalState* broken = nullptr; ///< The one that will never come.
    };

    SignalWaits(const Plan& plan, Mailbox& mailbox);
    ~SignalWaits();
    SignalWaits(const SignalWaits&) = delete;
    SignalWaits& operator=(const SignalWaits&) = delete;

    void send(SignalState& signal, bool sound);
    void wait(Id step, const Node& node) { waits_.emplace_back(step, &node); }

    /// Ends the waits that can end.
    std::vector<Answer> answers();
    /// Ends the waits that are chosen, taking nothing for them.
    std::vector<Id> withdraw(const std::function<bool(Id)>& chosen);

    [[nodiscard]] bool has_waits() const { return !waits_.empty(); }
    /// Whether another launch could end one of the waits.
    [[nodiscard]] bool expects_others() const;

private:
    Sends& sends_of(SignalState& signal);
    std::optional<Answer> take(Id step, const Node& node);

    Mailbox& mailbox_;
    std::unordered_map<const SignalState*, Sends> own_; ///< Signals that it both sends and waits for.
    std::vector<SignalState*> listened_to_;
    std::size_t own_sends_ = 0;
    std::list<std::pair<Id, const Node*>> waits_;
};

} // namespace cldoctor::queue::detail
