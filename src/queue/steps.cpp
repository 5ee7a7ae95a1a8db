// Launch: what each kind of step does once those that it needs are done.

#include <algorithm>

#include "launch.hpp"

namespace cldoctor::queue::detail {

void Launch::advance(Id id) {
    Step& step = steps_[id];
    if (step.op == Op::use && !step.begun && start_shared(id)) {
        return;
    }
    // A step that is stopped waits too, so that whatever follows an error finds the device at rest.
    if ((is_stopped(step) || needs_finished_work(step)) && await_events(id)) {
        return;
    }
    const bool reached = step.before == none || !has_failed(step.before);
    if (step.op == Op::resume && reached) {
        finish(id);
    } else if (!is_stopped(step)) {
        try {
            perform(id);
        } catch (...) {
            // It is stopped now, and goes round again to wait for the events that it was given.
            errors_.emplace(id, std::current_exception());
            step.failed = true;
            ready_.push_back(id);
        }
    } else if (step.op == Op::recover && reached && !cancellation_struck_) {
        handle_errors(id);
    } else {
        if (step.op == Op::send) {
            signal_waits_.send(*step.node->signals.front(), false);
        }
        fail(id);
    }
}

bool Launch::is_stopped(const Step& step) {
    bool stopped = step.failed;
    for_each_source(step, [&](Id source) { stopped = stopped || has_failed(source); });
    const bool does_work = step.op == Op::host || step.op == Op::command || step.op == Op::send || step.op == Op::wait;
    if (does_work && !step.shielded && mailbox_->is_cancelled()) {
        cancellation_struck_ = stopped = true;
    }
    return stopped;
}

bool Launch::needs_finished_work(const Step& step) const {
    if (step.op == Op::command || step.op == Op::adapt) {
        return std::ranges::any_of(plan_.inputs_of(step),
                                   [&](Id input) { return input != none && steps_[input].unripe; });
    }
    return step.op == Op::host || step.op == Op::send || step.op == Op::wait || step.op == Op::recover ||
           step.op == Op::resume || step.op == Op::end;
}

std::span<const Id> Launch::events_before(const Step& step) {
    scratch_events_.clear();
    for_each_source(step, [&](Id source) {
        if (steps_[source].event != none) {
            scratch_events_.push_back(steps_[source].event);
        }
    });
    if (scratch_events_.size() > 1) {
        std::ranges::sort(scratch_events_);
        scratch_events_.erase(std::unique(scratch_events_.begin(), scratch_events_.end()), scratch_events_.end());
    }
    return scratch_events_;
}

/// Whether it has to wait. If so, it is ready again when the events have ended.
bool Launch::await_events(Id id) {
    for (const Id event : events_before(steps_[id])) {
        if (!device_->has_ended(event)) {
            waiters_.emplace(event, id);
            ++steps_[id].waiting;
        }
    }
    steps_awaiting_ += steps_[id].waiting > 0 ? 1 : 0;
    return steps_[id].waiting > 0;
}

void Launch::carry_event(Step& step, Id source) {
    if (source != none && steps_[source].event != none) {
        step.event = steps_[source].event;
        device_->hold(step.event);
    }
}

void Launch::carry_value(Step& step, Id source) {
    step.value = steps_[source].value;
    step.unripe = steps_[source].unripe && step.event != none;
}

void Launch::perform(Id id) {
    Step& step = steps_[id];
    const auto inputs = plan_.inputs_of(step);
    switch (step.op) {
    case Op::host: {
        std::vector<Value> arguments;
        std::ranges::transform(inputs, std::back_inserter(arguments), [&](Id input) { return steps_[input].value; });
        return call_host(id, std::move(arguments));
    }
    case Op::wait:
        return signal_waits_.wait(id, *step.node);
    case Op::command:
        issue(id);
        break;
    case Op::join:
    case Op::use:
        join(id);
        break;
    case Op::adapt:
        step.value = step.node->function({&steps_[inputs[0]].value, 1});
        carry_event(step, inputs[0]);
        break;
    case Op::send:
        signal_waits_.send(*step.node->signals.front(), true);
        break;
    default:
        carry_event(step, step.op == Op::pass ? step.before : none);
        if (!inputs.empty()) {
            carry_value(step, inputs[0]);
        }
    }
    finish(id);
}

void Launch::join(Id id) {
    Step& step = steps_[id];
    const auto inputs = plan_.inputs_of(step);
    if (device_) {
        const auto on_host = [&](Id input) { return step.op == Op::join && steps_[input].op == Op::host; };
        step.event = device_->join(id, step.lane, events_before(step),
                                   static_cast<std::size_t>(std::ranges::count_if(inputs, on_host)));
    }
    carry_value(step, inputs.back());
}

void Launch::issue(Id id) {
    Step& step = steps_[id];
    const auto inputs = plan_.inputs_of(step);
    scratch_values_.clear();
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        // The tree outlives the launch, so a constant needs no owner, and no contended count.
        scratch_values_.push_back(inputs[index] == none ? Value(Value(), step.node->constants[index])
                                                        : steps_[inputs[index]].value);
    }
    step.event = device_->enqueue(id, step.lane, events_before(step), *step.node, scratch_values_, step.value);
    step.unripe = step.value != nullptr;
    if (!step.unripe) {
        step.value = std::move(scratch_values_.front());
    }
    scratch_values_.clear();
}

/// Whether the use has to wait for the shared queue.
bool Launch::start_shared(Id id) {
    Step& step = steps_[id];
    step.begun = true;
    Sharing& sharing = plan_.shared.at(step.node);
    Step& trigger = steps_[sharing.trigger];
    const bool reached = step.before == none || !has_failed(step.before);
    const bool last_chance = --sharing.uses_left == 0 && !trigger.done;
    if (!reached && !last_chance) {
        // Another use runs it, and sees its errors.
        step.input_count = 0;
        consume(sharing.last);
        return false;
    }
    if (!trigger.done) {
        trigger.before = step.before;
        trigger.failed = !reached;
        carry_event(trigger, step.before);
        finish(sharing.trigger);
    }
    if (!steps_[sharing.last].done) {
        plan_.depend(id, sharing.last);
    }
    return step.waiting > 0;
}

void Launch::handle_errors(Id id) {
    std::vector<std::exception_ptr> errors = errors_behind(plan_.inputs_of(steps_[id]).front());
    steps_[id].sealed = true;
    call_host(id, {value_of(Failure(std::move(errors)))});
}

void Launch::call_host(Id id, std::vector<Value> arguments) {
    HostJob job{id, &steps_[id].node->function, std::move(arguments)};
    if (is_idle() && !signal_waits_.has_waits() && (!device_ || device_->pending() == 0)) {
        take_outcome(job.run());
    } else {
        ++host_jobs_;
        threads_.submit(std::move(job));
    }
}

} // namespace cldoctor::queue::detail
