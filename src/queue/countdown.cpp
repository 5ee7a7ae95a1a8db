#include "countdown.hpp"

namespace cldoctor::queue::detail {

struct Countdown::State {
    static constexpr cl_int not_yet = 1;

    void set(cl_int status) {
        if (!claimed.exchange(true)) {
            const cl_int refusal = clSetUserEventStatus(target, status);
            outcome = refusal != CL_SUCCESS ? refusal : status;
            mailbox->ring();
        }
    }

    cl_event target = nullptr;
    std::shared_ptr<Mailbox> mailbox;
    std::atomic<std::size_t> left{0};
    std::atomic<bool> claimed{false};
    std::atomic<cl_int> outcome{not_yet};
};

namespace {

/// A callback is given a number that is good once, and no pointer.
struct PendingCallbacks {
    std::mutex mutex;
    std::uintptr_t issued = 0;
    std::unordered_map<std::uintptr_t, std::shared_ptr<Countdown::State>> valid;
};

/// Never destroyed: a driver may call back while the process exits.
PendingCallbacks& tickets() {
    static auto& all = *new PendingCallbacks;
    return all;
}

std::shared_ptr<Countdown::State> redeem(std::uintptr_t ticket) {
    const std::lock_guard lock(tickets().mutex);
    const auto entry = tickets().valid.extract(ticket);
    return entry ? entry.mapped() : nullptr;
}

void CL_CALLBACK count_down(cl_event /*event*/, cl_int status, void* ticket) {
    // The launch finds failures by asking, since drivers disagree about telling callbacks.
    if (const auto state = redeem(reinterpret_cast<std::uintptr_t>(ticket));
        state && status >= 0 && --state->left == 0) {
        state->set(CL_COMPLETE);
    }
}

} // namespace

Countdown::Countdown(cl_event target, std::size_t count, std::shared_ptr<Mailbox> mailbox)
    : state_(std::make_shared<State>()) {
    state_->target = target;
    state_->mailbox = std::move(mailbox);
    state_->left = count;
}

Countdown::~Countdown() {
    state_->claimed = true;
    for (const std::uintptr_t ticket : tickets_) {
        redeem(ticket);
    }
}

void Countdown::watch(cl_event event) {
    {
        const std::lock_guard lock(tickets().mutex);
        tickets().valid.emplace(tickets_.emplace_back(++tickets().issued), state_);
    }
    check(clSetEventCallback(event, CL_COMPLETE, count_down, reinterpret_cast<void*>(tickets_.back())),
          "clSetEventCallback");
}

void Countdown::set_now(cl_int status) { state_->set(status); }

std::optional<cl_int> Countdown::outcome() const {
    const cl_int status = state_->outcome;
    return status == State::not_yet ? std::nullopt : std::optional(status);
}

} // namespace cldoctor::queue::detail
