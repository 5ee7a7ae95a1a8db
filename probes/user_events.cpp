#include "vocabulary.hpp"

namespace cldoctor {

static const Trait user_event_rules =
    traits({since(1, 1), tests("clSetUserEventStatus"), rule("Event Objects"),
            affects("programs that hold work back with user events", "Enqueue the work only once it may run.")});

PROBE("user-event.releases-command", "A command that waits on a user event completes once that is set",
      user_event_rules, proves(Basis::user_event)) {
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

} // namespace cldoctor
