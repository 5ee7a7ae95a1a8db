#include "opencl/errors.hpp"
#include "worker/vocabulary.hpp"

namespace cldoctor {

static const Trait user_event_rules =
    traits({since(1, 1), tests("clSetUserEventStatus"), rule("Event Objects"),
            affects("programs that hold work back with user events", "Enqueue the work only once it may run.")});

PROBE("user-event.releases-command", "A command that waits on a user event completes once that is set",
      user_event_rules, severity(Severity::warning), proves(BasicStep::user_event)) {
    cl::UserEvent gate = session.gate();
    const cl::Event event = enqueue_something(session, session.queue(), {gate});
    gate.setStatus(CL_COMPLETE);
    expect_status(gate, CL_COMPLETE, "for a user event that was set");
    expect_completes(session, event);
}

PROBE("user-event.info", "A new user event is CL_SUBMITTED, has no queue, and has the type CL_COMMAND_USER",
      user_event_rules, tests("clGetEventInfo"),
      only_affects("programs and bindings that inspect user events", "Keep track of user events yourself.")) {
    cl::UserEvent gate = session.gate();
    expect_status(gate, CL_SUBMITTED, "for a new user event");
    expect_info<cl_command_queue>(clGetEventInfo, gate(), CL_EVENT_COMMAND_QUEUE, nullptr);
    expect_info<cl_command_type>(clGetEventInfo, gate(), CL_EVENT_COMMAND_TYPE, CL_COMMAND_USER);
    expect_info(clGetEventInfo, gate(), CL_EVENT_CONTEXT, session.context()());
    gate.setStatus(CL_COMPLETE);
}

static const Trait user_event_misuse = only_affects("programs that set a user event wrongly, and are not told",
                                                    "Set each user event once, to CL_COMPLETE or a negative value.");
static const Trait user_event_failure =
    traits({only_affects("programs that cancel work by failing a user event",
                         "Complete the user event, and pass the error along on the host."),
            spoils_context()});

PROBE("user-event.many-dependants", "Setting a user event releases all that wait on it, and nothing else",
      user_event_rules) {
    const std::array queues{&session.queue(), &session.new_queue(), &session.new_queue()};
    cl::UserEvent gate = session.gate();
    cl::UserEvent other_gate = session.gate();
    Events released;
    for (std::size_t index = 0; index < 48; ++index) {
        released.push_back(enqueue_something(session, *queues.at(index % 3), {gate}));
    }
    const cl::Event still_held = enqueue_something(session, session.queue(), {other_gate});
    gate.setStatus(CL_COMPLETE);
    expect_still_pending(other_gate, "it is set itself");
    expect_pending({still_held}, "its own user event is set");
    other_gate.setStatus(CL_COMPLETE);
    released.push_back(still_held);
    for (const cl::Event& event : released) {
        expect_completes(session, event);
    }
}

PROBE("user-event.set-once", "A second clSetUserEventStatus is refused and changes nothing", user_event_rules,
      user_event_misuse) {
    cl::UserEvent gate = finished_user_event(session);
    expect_error(CL_INVALID_OPERATION, "a second status", [&] { gate.setStatus(CL_COMPLETE); });
    expect_error(CL_INVALID_OPERATION, "a failure after CL_COMPLETE", [&] { gate.setStatus(-5); });
    expect_status(gate, CL_COMPLETE, "after the refusals");
}

PROBE("user-event.invalid-status", "A positive status, or an event that is no user event, is refused", user_event_rules,
      user_event_misuse) {
    cl::UserEvent gate = session.gate();
    for (const cl_int status : {CL_RUNNING, CL_SUBMITTED, CL_QUEUED, 7}) {
        expect_error(CL_INVALID_VALUE, status_name(status), [&] { gate.setStatus(status); });
    }
    expect_still_pending(gate, "it is given a valid status");
    const cl::Event pending = enqueue_something(session, session.queue(), {gate});
    // A finished command's event is wrong in two ways, and either error would do, so this one is pending.
    expect_error(CL_INVALID_EVENT, "a command's event", [&] { clSetUserEventStatus(pending(), CL_COMPLETE); });
    gate.setStatus(CL_COMPLETE);
}

PROBE("user-event.failure-status", "A failed user event keeps its status, and waiting for it reports the failure",
      user_event_rules, user_event_failure) {
    const cl::UserEvent fine = finished_user_event(session);
    cl::UserEvent failed = session.gate();
    failed.setStatus(-1234);
    session.blame(execution_status(failed) == CL_COMPLETE ? "clSetUserEventStatus" : "clGetEventInfo");
    expect_status(failed, -1234, "for a user event that was set to that");
    session.blame("clWaitForEvents");
    expect_error(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a failed event", [&] { failed.wait(); });
    expect_error(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a failed event after a complete one", [&] {
        cl::WaitForEvents({fine, failed});
    });
    expect_error(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "a failed event before a complete one", [&] {
        cl::WaitForEvents({failed, fine});
    });
    session.leave(Status::pass, "");
}

PROBE("user-event.failure-terminates", "A command that waits on a user event does not run if that event fails",
      user_event_rules, user_event_failure) {
    const cl::Buffer& buffer = session.buffer(noise(16, 41));
    const auto read = session.host(Words(16));
    cl::UserEvent gate = session.gate();
    const Events list{gate};
    cl::Event event;
    session.queue().enqueueReadBuffer(buffer, CL_FALSE, 0, read.size_bytes(), read.data(), &list, &event);
    give_time_to({event});
    gate.setStatus(-5);
    // From here on any call may do anything, so only the data is judged.
    const ErrorsAllowed allowed;
    poll_until(observation_seconds, [&] { return execution_status(event) <= CL_COMPLETE; });
    expect_data(read, Words(16), "the read that waited on a failed event not to run");
    session.leave(Status::pass, "the command is left with " + status_name(execution_status(event)));
}

PROBE("user-event.after-failure", "Whether a context still works after one of its commands was terminated",
      user_event_rules, user_event_failure, left_open()) {
    cl::UserEvent gate = session.gate();
    give_time_to({enqueue_something(session, session.queue(), {gate})});
    gate.setStatus(-5);
    cl::Event later;
    const cl_int status = status_of([&] {
        later = enqueue_something(session, session.queue());
        session.queue().flush();
        poll_until(observation_seconds, [&] { return execution_status(later) <= CL_COMPLETE; });
    });
    session.leave(Status::observed, status != CL_SUCCESS ? "later calls return " + error_name(status)
                                                         : "a later command in that queue is left with " +
                                                               status_name(execution_status(later)));
}

} // namespace cldoctor
