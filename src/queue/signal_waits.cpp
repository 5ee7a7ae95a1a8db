#include "signal_waits.hpp"

#include <algorithm>
#include <unordered_set>

namespace cldoctor::queue::detail {
namespace {

/// One lock, so that a wait for several signals takes all of them or none.
std::mutex& signal_mutex() {
    static std::mutex mutex;
    return mutex;
}

} // namespace

SignalWaits::SignalWaits(const Plan& plan, Mailbox& mailbox) : mailbox_(mailbox) {
    std::unordered_set<SignalState*> sent;
    std::unordered_set<SignalState*> awaited;
    for (const Id id : plan.signalling) {
        for (const auto& signal : plan.steps[id].node->signals) {
            (plan.steps[id].op == Op::send ? sent : awaited).insert(signal.get());
        }
    }
    for (SignalState* signal : awaited) {
        if (sent.contains(signal)) {
            own_.try_emplace(signal);
        } else {
            const std::lock_guard lock(signal_mutex());
            signal->listeners.push_back(&mailbox_);
            listened_to_.push_back(signal);
        }
    }
}

SignalWaits::~SignalWaits() {
    for (SignalState* signal : listened_to_) {
        const std::lock_guard lock(signal_mutex());
        std::erase(signal->listeners, &mailbox_);
    }
}

Sends& SignalWaits::sends_of(SignalState& signal) {
    const auto found = own_.find(&signal);
    return found != own_.end() ? found->second : signal.sends;
}

void SignalWaits::send(SignalState& signal, bool sound) {
    const std::lock_guard lock(signal_mutex());
    sends_of(signal).push_back(sound);
    if (own_.contains(&signal)) {
        ++own_sends_;
        return;
    }
    for (Mailbox* listener : signal.listeners) {
        listener->ring();
    }
}

std::optional<SignalWaits::Answer> SignalWaits::take(Id step, const Node& node) {
    std::vector<std::size_t> sound;
    std::vector<std::size_t> broken;
    for (std::size_t position = 0; position < node.signals.size(); ++position) {
        if (const Sends& sends = sends_of(*node.signals[position]); !sends.empty()) {
            (sends.front() ? sound : broken).push_back(position);
        }
    }
    const bool any = node.kind == NodeKind::wait_any;
    const bool goes_on = any ? !sound.empty() : sound.size() == node.signals.size();
    const bool fails = any ? broken.size() == node.signals.size() : !broken.empty();
    if (!goes_on && !fails) {
        return std::nullopt;
    }
    std::vector<std::size_t>& taken = goes_on ? sound : broken;
    taken.resize(goes_on && any ? 1 : taken.size());
    if (fails && !any) {
        taken.insert(taken.end(), sound.begin(), sound.end());
    }
    for (const std::size_t position : taken) {
        sends_of(*node.signals[position]).pop_front();
        own_sends_ -= own_.count(node.signals[position].get());
    }
    return Answer{step, taken.front(), goes_on ? nullptr : node.signals[taken.front()].get()};
}

std::vector<SignalWaits::Answer> SignalWaits::answers() {
    std::vector<Answer> found;
    const std::lock_guard lock(signal_mutex());
    for (auto wait = waits_.begin(); wait != waits_.end() && (own_sends_ > 0 || !listened_to_.empty());) {
        const auto answer = take(wait->first, *wait->second);
        if (answer) {
            found.push_back(*answer);
        }
        wait = answer ? waits_.erase(wait) : std::next(wait);
    }
    return found;
}

std::vector<Id> SignalWaits::withdraw(const std::function<bool(Id)>& chosen) {
    std::vector<Id> steps;
    for (auto wait = waits_.begin(); wait != waits_.end();) {
        const bool goes = chosen(wait->first);
        if (goes) {
            steps.push_back(wait->first);
        }
        wait = goes ? waits_.erase(wait) : std::next(wait);
    }
    return steps;
}

bool SignalWaits::expects_others() const {
    return std::ranges::any_of(waits_, [&](const auto& wait) {
        return std::ranges::any_of(wait.second->signals,
                                   [&](const auto& signal) { return !own_.contains(signal.get()); });
    });
}

} // namespace cldoctor::queue::detail
