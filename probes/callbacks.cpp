#include "worker/command_kinds.hpp"

namespace cldoctor {

static const Trait callback_rules =
    traits({since(1, 1), tests("clSetEventCallback"), rule("Event Objects"),
            affects("programs that use event callbacks", "Wait for the event on a thread of your own.")});

static void expect_each_called(const std::vector<const Counter*>& counters) {
    for (const Counter* counter : counters) {
        expect_called(*counter, CL_COMPLETE);
    }
}

PROBE("callback.on-completion", "A callback runs once when its command completes", callback_rules,
      proves(BasicStep::callback)) {
    time_the_driver([&] {
        cl::UserEvent gate = session.gate();
        const cl::Event event = enqueue_something(session, session.queue(), {gate});
        const Counter& counter = session.count_callbacks(event, CL_COMPLETE);
        gate.setStatus(CL_COMPLETE);
        expect_completes(session, event);
        return seconds_for([&] { expect_called(counter, CL_COMPLETE); });
    });
}

static const Trait callback_failure =
    traits({only_affects("programs that learn of failed commands through callbacks",
                         "Check the event's status yourself, and do not wait for a callback after a failure."),
            spoils_context()});

PROBE("callback.not-early", "A callback does not run before its event reaches the registered status", callback_rules) {
    StepBuffer data(session);
    cl::UserEvent gate = session.gate();
    const cl::Event write = enqueue_something(session, session.queue(), {gate});
    const cl::Event kernel = data.step(session.queue());
    const std::vector<const Counter*> counters{&session.count_callbacks(gate, CL_COMPLETE),
                                               &session.count_callbacks(write, CL_COMPLETE),
                                               &session.count_callbacks(kernel, CL_COMPLETE)};
    session.queue().flush();
    expect_calls(counters, 0, "while its event is pending");
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, kernel);
    expect_each_called(counters);
}

PROBE("callback.every-command", "On every kind of command, a callback runs once and not early", callback_rules) {
    std::vector<std::pair<std::string, CommandFixture>> fixtures;
    for (const CommandKind* kind : claimed_kinds(session)) {
        fixtures.emplace_back(kind->call, kind->fixture(session));
    }
    // They are held by their queue's order, since wait lists are for other probes to judge.
    cl::UserEvent gate = session.gate();
    enqueue_something(session, session.queue(), {gate});
    std::vector<const Counter*> counters;
    for (const auto& [call, fixture] : fixtures) {
        enqueue(fixture.earlier, session.queue());
        counters.push_back(&session.count_callbacks(enqueue(fixture.command, session.queue()), CL_COMPLETE));
    }
    session.queue().flush();
    expect_calls(counters, 0, "while its command is held");
    gate.setStatus(CL_COMPLETE);
    session.queue().finish();
    expect_each_called(counters);
    for (const auto& [call, fixture] : fixtures) {
        session.blame(call);
        fixture.check("the command's result");
    }
}

PROBE("callback.each-status",
      "Callbacks for CL_SUBMITTED and CL_RUNNING run once, and are given the status they were registered for",
      callback_rules,
      only_affects("programs that use callbacks for a status other than CL_COMPLETE",
                   "Use CL_COMPLETE callbacks only, or ignore the status argument.")) {
    cl::UserEvent gate = session.gate();
    const cl::Event event = enqueue_something(session, session.queue(), {gate});
    std::vector<const Counter*> counters;
    // The 1.2 reference pages allow only CL_COMPLETE.
    const cl_int refusal = status_of([&] {
        counters = {&session.count_callbacks(event, CL_SUBMITTED), &session.count_callbacks(event, CL_RUNNING)};
    });
    session.need(refusal == CL_SUCCESS || session.at_least(2, 0), "callbacks for other statuses");
    if (refusal != CL_SUCCESS) {
        ProbeMonitor::current().fail_call("clSetEventCallback", refusal);
    }
    session.queue().flush();
    expect_calls({counters[1]}, 0, "for CL_RUNNING while the command is held");
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, event);
    expect_called(*counters[0], CL_SUBMITTED);
    expect_called(*counters[1], CL_RUNNING);
    expect_calls(counters, 1, "in all");
}

PROBE("callback.finished-event", "A callback that is set on a finished event still runs", callback_rules,
      only_affects("programs that set a callback after the command may have finished",
                   "Hold the command behind a user event until the callback is set.")) {
    std::vector<std::pair<const Counter*, cl_int>> counters;
    {
        const cl::Event event = finished_event(session, session.queue());
        const cl::UserEvent user = finished_user_event(session);
        counters.emplace_back(&session.count_callbacks(user, CL_COMPLETE), CL_COMPLETE);
        for (const cl_int status : {CL_COMPLETE, CL_RUNNING, CL_SUBMITTED}) {
            if (status == CL_COMPLETE || session.at_least(2, 0)) {
                counters.emplace_back(&session.count_callbacks(event, status), status);
            }
        }
    }
    // The events are released by now: "before the event is destroyed" is the only deadline there is.
    session.queue().finish();
    for (const auto& [counter, status] : counters) {
        expect_called(*counter, status);
    }
}

PROBE("callback.many", "Each of many callbacks, on one event and on many, runs exactly once", callback_rules) {
    std::vector<const Counter*> counters;
    {
        cl::UserEvent gate = session.gate();
        const cl::Event first = enqueue_something(session, session.queue(), {gate});
        cl::Event last;
        for (int index = 0; index < 70; ++index) {
            last = index % 2 == 0 && session.at_least(1, 2) && !session.is_broken(BasicStep::marker)
                       ? session.marker(session.queue())
                       : enqueue_something(session, session.queue());
            counters.push_back(&session.count_callbacks(first, CL_COMPLETE));
            counters.push_back(&session.count_callbacks(last, CL_COMPLETE));
        }
        gate.setStatus(CL_COMPLETE);
        expect_completes(session, last);
    }
    session.queue().finish();
    expect_each_called(counters);
    expect_calls(counters, 1, "in all, also after its event is released");
}

PROBE("callback.sees-completion", "Inside a CL_COMPLETE callback the event's own status is CL_COMPLETE", callback_rules,
      only_affects("programs that query an event inside its callback", "Use the callback's status argument.")) {
    cl::UserEvent gate = session.gate();
    const cl::Event event = enqueue_something(session, session.queue(), {gate});
    const Counter& counter = session.count_callbacks(event, CL_COMPLETE, CallbackAction::read_status);
    session.queue().flush();
    gate.setStatus(CL_COMPLETE);
    // A driver that calls back with the event locked would block any further call on it from here.
    session.blame("clGetEventInfo");
    expect_called(counter, CL_COMPLETE);
    expect_status_read(counter, CL_COMPLETE);
}

PROBE("callback.releases-its-event", "A callback may drop the last reference to its command's event", callback_rules) {
    for (int round = 0; round < 8; ++round) {
        cl::UserEvent gate = session.gate();
        const Counter& counter = session.count_callbacks(enqueue_something(session, session.queue(), {gate}),
                                                         CL_COMPLETE, CallbackAction::release_event);
        gate.setStatus(CL_COMPLETE);
        session.queue().finish();
        expect_called(counter, CL_COMPLETE);
    }
}

PROBE("callback.releases-its-user-event", "A callback may drop the last reference to its own user event",
      callback_rules, phase(Phase::alone),
      arguable("The specification does not say whether a program must hold an object throughout a call on it."),
      only_affects("programs that release a user event in its own callback",
                   "Hold a reference to the user event until clSetUserEventStatus has returned.")) {
    for (int round = 0; round < 32; ++round) {
        cl::UserEvent gate = session.gate();
        const Counter& counter = session.count_callbacks(gate, CL_COMPLETE, CallbackAction::release_event);
        // The callback's own reference is then the only one left.
        cl_event handle = gate();
        gate = cl::UserEvent();
        clSetUserEventStatus(handle, CL_COMPLETE);
        expect_called(counter, CL_COMPLETE);
    }
}

PROBE("callback.sets-user-event", "A callback may set a user event, which releases the next command", callback_rules) {
    const std::array queues{&session.queue(), &session.new_queue()};
    std::vector<cl::UserEvent> gates{session.gate()};
    std::vector<const Counter*> counters;
    // Each link's command waits on a gate that the previous link's callback sets.
    for (std::size_t link = 0; link < 6; ++link) {
        const cl::Event command = enqueue_something(session, *queues.at(link / 2 % 2), {gates.back()});
        gates.push_back(session.gate());
        counters.push_back(
            &session.count_callbacks(command, CL_COMPLETE, CallbackAction::set_user_event, gates.back()()));
        queues.at(link / 2 % 2)->flush();
    }
    gates.front().setStatus(CL_COMPLETE);
    expect_each_called(counters);
    expect_completes(session, gates.back());
}

static void CL_CALLBACK ignore_event(cl_event /*event*/, cl_int /*status*/, void* /*data*/) {}

PROBE("callback.invalid-arguments", "A NULL callback, or a status that has no callbacks, is refused", callback_rules,
      only_affects("programs that register a callback wrongly, and are not told",
                   "Pass a function, and CL_COMPLETE.")) {
    const cl::Event event = finished_event(session, session.queue());
    expect_error(CL_INVALID_VALUE, "a NULL function",
                 [&] { clSetEventCallback(event(), CL_COMPLETE, nullptr, nullptr); });
    for (const cl_int status : {CL_QUEUED, 9, -1}) {
        expect_error(CL_INVALID_VALUE, status_name(status),
                     [&] { clSetEventCallback(event(), status, ignore_event, nullptr); });
    }
}

PROBE("callback.on-failed-user-event", "A CL_COMPLETE callback runs with a negative status when its user event fails",
      callback_rules, callback_failure) {
    cl::UserEvent gate = session.gate();
    const Counter& counter = session.count_callbacks(gate, CL_COMPLETE);
    gate.setStatus(-5);
    gate = cl::UserEvent();
    expect_called(counter, -5);
    session.leave(Status::pass, "");
}

PROBE("callback.on-terminated-command",
      "A CL_COMPLETE callback runs with a negative status when its command is terminated", callback_rules,
      callback_failure) {
    cl::UserEvent gate = session.gate();
    cl::Event event = enqueue_something(session, session.queue(), {gate});
    const Counter& counter = session.count_callbacks(event, CL_COMPLETE);
    session.queue().flush();
    gate.setStatus(-5);
    const ErrorsAllowed allowed;
    if (!poll_until(observation_seconds, [&] { return execution_status(event) < 0; })) {
        session.leave(Status::observed, "the command was not seen to be terminated, so no callback is owed yet");
    }
    event = cl::Event();
    expect_called(counter, -5);
    session.leave(Status::pass, "");
}

PROBE("callback.timing", "Whether a callback has run by the time that clFinish returns", callback_rules, left_open()) {
    cl::UserEvent gate = session.gate();
    const Counter& counter = session.count_callbacks(enqueue_something(session, session.queue(), {gate}), CL_COMPLETE);
    gate.setStatus(CL_COMPLETE);
    session.queue().finish();
    session.leave(Status::observed, counter.calls > 0 ? "this time it had" : "this time it had not");
}

} // namespace cldoctor
