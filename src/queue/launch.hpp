#pragma once

#include <map>

#include "device_work.hpp"
#include "host_threads.hpp"
#include "signal_waits.hpp"

namespace cldoctor::queue::detail {

/// One run of a queue. A single thread takes every step; only host code goes to others.
class Launch {
public:
    Launch(NodePtr root, const Context* context, const Bindings& bindings);

    /// Returns, or throws Failure, when nothing of it is under way any more.
    Value run();

    [[nodiscard]] const std::shared_ptr<Mailbox>& mailbox() const { return mailbox_; }

private:
    // launch.cpp: what runs when.
    void take_ready_steps();
    bool answer_waits();
    void await_news();
    void event_ended(Id event, Id step, std::exception_ptr error);
    void take_outcome(HostOutcome outcome);
    void finish(Id id);
    void fail(Id id, std::exception_ptr error = nullptr);
    void consume(Id id);
    [[nodiscard]] bool has_failed(Id id) const;
    [[nodiscard]] std::vector<std::exception_ptr> errors_behind(Id id) const;
    [[nodiscard]] bool is_idle() const;

    template <class Action> void for_each_source(const Step& step, const Action& action) const {
        if (step.before != none) {
            action(step.before);
        }
        for (const Id input : plan_.inputs_of(step)) {
            if (input != none) {
                action(input);
            }
        }
    }

    // steps.cpp: what each step does.
    void advance(Id id);
    void perform(Id id);
    bool is_stopped(const Step& step);
    [[nodiscard]] bool needs_finished_work(const Step& step) const;
    bool await_events(Id id);
    std::span<const Id> events_before(const Step& step);
    void carry_event(Step& step, Id source);
    void carry_value(Step& step, Id source);
    void join(Id id);
    void issue(Id id);
    bool start_shared(Id id);
    void handle_errors(Id id);
    void call_host(Id id, std::vector<Value> arguments);

    NodePtr root_;
    Plan plan_;
    std::vector<Step>& steps_ = plan_.steps;
    std::shared_ptr<Mailbox> mailbox_ = std::make_shared<Mailbox>();
    std::optional<DeviceWork> device_; ///< Only if the queue has a command.
    SignalWaits signal_waits_{plan_, *mailbox_};
    std::deque<Id> ready_;
    std::unordered_multimap<Id, Id> waiters_; ///< From an event to the steps that wait for it on the host.
    std::size_t steps_awaiting_ = 0;
    std::size_t host_jobs_ = 0;
    std::multimap<Id, std::exception_ptr> errors_; ///< By the step that they arose in.
    bool cancellation_struck_ = false;
    std::chrono::microseconds pause_{0};
    std::vector<Id> scratch_events_;
    std::vector<Value> scratch_values_;
    HostThreads threads_{*mailbox_};
};

} // namespace cldoctor::queue::detail
