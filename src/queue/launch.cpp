#include "launch.hpp"

#include <algorithm>
#include <set>

namespace cldoctor::queue::detail {

using namespace std::chrono_literals;

Launch::Launch(NodePtr root, const Context* context, const Bindings& bindings)
    : root_(std::move(root)), plan_(*root_, bindings) {
    if (root_->uses_device) {
        device_.emplace(context != nullptr ? *context : Context::get_default(), *root_, mailbox_,
                        std::bind_front(&Launch::event_ended, this));
    }
    for (Id id = 0; id < steps_.size(); ++id) {
        if (steps_[id].waiting == 0) {
            ready_.push_back(id);
        }
    }
}

Value Launch::run() {
    const auto end = static_cast<Id>(steps_.size() - 1);
    steps_[end].uses = 1;
    take_ready_steps();
    while (!steps_[end].done || (device_ && device_->pending() > 0)) {
        if (!answer_waits()) {
            await_news();
        }
        take_ready_steps();
    }
    if (!steps_[end].failed) {
        return steps_[end].value;
    }
    std::vector<std::exception_ptr> errors = errors_behind(end);
    if (cancellation_struck_) {
        errors.push_back(std::make_exception_ptr(Cancelled()));
    }
    throw Failure(std::move(errors));
}

void Launch::take_ready_steps() {
    // A long run of enqueues must not keep the device, or other branches, waiting.
    constexpr std::size_t most_at_once = 1024;
    for (std::size_t taken = 0; taken < most_at_once && !ready_.empty(); ++taken) {
        const Id id = ready_.front();
        ready_.pop_front();
        advance(id);
    }
}

bool Launch::is_idle() const { return ready_.empty() && host_jobs_ == 0 && steps_awaiting_ == 0; }

bool Launch::answer_waits() {
    if (!signal_waits_.has_waits()) {
        return false;
    }
    bool answered = false;
    if (mailbox_->is_cancelled()) {
        for (const Id id : signal_waits_.withdraw([&](Id wait) { return !steps_[wait].shielded; })) {
            cancellation_struck_ = answered = true;
            fail(id);
        }
    }
    for (const SignalWaits::Answer& answer : signal_waits_.answers()) {
        answered = true;
        if (answer.broken != nullptr) {
            fail(answer.step, std::make_exception_ptr(BrokenSignal("the work that was to send the signal \"" +
                                                                   answer.broken->name + "\" was stopped")));
        } else {
            steps_[answer.step].value = value_of(std::size_t{answer.position});
            finish(answer.step);
        }
    }
    if (!answered && is_idle() && !signal_waits_.expects_others()) {
        for (const Id id : signal_waits_.withdraw([](Id) { return true; })) {
            answered = true;
            fail(id, std::make_exception_ptr(BrokenSignal(steps_[id].node->name + " has no send left to wait for")));
        }
    }
    return answered;
}

void Launch::await_news() {
    std::optional<std::chrono::microseconds> limit;
    if (device_ && device_->pending() > 0) {
        device_->flush();
        const std::size_t before = device_->pending();
        const bool sole_concern =
            ready_.empty() && host_jobs_ == 0 && steps_awaiting_ <= 1 && !signal_waits_.has_waits();
        const bool moved = device_->poll();
        const bool nearly_done = moved && device_->pending() < before - device_->pending();
        pause_ = nearly_done ? 10us : std::clamp<std::chrono::microseconds>(pause_ * 2, 10us, moved ? 200us : 1000us);
        const bool again = device_->pending() == 0 || (sole_concern && ready_.empty() && device_->block());
        limit = again ? 0us : pause_;
    }
    if (!ready_.empty()) {
        limit = pause_ = 0us;
    }
    for (HostOutcome& outcome : mailbox_->collect(limit)) {
        --host_jobs_;
        take_outcome(std::move(outcome));
    }
}

void Launch::event_ended(Id event, Id step, std::exception_ptr error) {
    if (error) {
        errors_.emplace(step, std::move(error));
    }
    const auto [first, last] = waiters_.equal_range(event);
    for (auto waiter = first; waiter != last; ++waiter) {
        if (--steps_[waiter->second].waiting == 0) {
            --steps_awaiting_;
            ready_.push_back(waiter->second);
        }
    }
    waiters_.erase(first, last);
}

void Launch::take_outcome(HostOutcome outcome) {
    if (outcome.error) {
        fail(outcome.step, outcome.error);
    } else {
        steps_[outcome.step].value = std::move(outcome.value);
        finish(outcome.step);
    }
}

void Launch::fail(Id id, std::exception_ptr error) {
    steps_[id].failed = true;
    if (error) {
        // A handler that throws its Failure again, or host code that runs a queue, passes on each error.
        try {
            std::rethrow_exception(error);
        } catch (const Failure& failure) {
            std::ranges::for_each(failure.errors(), [&](const auto& each) { errors_.emplace(id, each); });
        } catch (...) {
            errors_.emplace(id, std::move(error));
        }
    }
    finish(id);
}

void Launch::finish(Id id) {
    Step& step = steps_[id];
    step.done = true;
    if (step.op != Op::trigger) {
        for_each_source(step, [&](Id source) { consume(source); });
    }
    // The list is newest first, and branches should begin in the order in which they were written.
    const std::size_t known = ready_.size();
    for (Id edge = step.first_edge; edge != none; edge = plan_.edges[edge].next) {
        if (const Id next = plan_.edges[edge].step; --steps_[next].waiting == 0) {
            ready_.push_back(next);
        }
    }
    if (ready_.size() > known + 1) {
        std::reverse(ready_.begin() + static_cast<std::ptrdiff_t>(known), ready_.end());
    }
    ++step.uses;
    consume(id);
}

void Launch::consume(Id id) {
    Step& step = steps_[id];
    if (--step.uses > 0 || !step.done) {
        return;
    }
    if (device_) {
        device_->let_go(step.event);
        device_->retire(std::move(step.value));
    }
    step.value = nullptr;
}

bool Launch::has_failed(Id id) const {
    const Step& step = steps_[id];
    return step.failed || (step.event != none && device_->has_failed(step.event));
}

std::vector<std::exception_ptr> Launch::errors_behind(Id id) const {
    std::set<Id> failed{id};
    for (std::vector<Id> open{id}; !open.empty();) {
        const Step& step = steps_[open.back()];
        open.pop_back();
        for_each_source(step, [&](Id source) {
            if (!step.sealed && has_failed(source) && failed.insert(source).second) {
                open.push_back(source);
            }
        });
    }
    std::vector<std::exception_ptr> errors;
    for (const Id step : failed) {
        const auto [first, last] = errors_.equal_range(step);
        std::transform(first, last, std::back_inserter(errors), [](const auto& entry) { return entry.second; });
    }
    return errors;
}

} // namespace cldoctor::queue::detail
