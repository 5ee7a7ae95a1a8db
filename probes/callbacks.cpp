#include "vocabulary.hpp"

namespace cldoctor {

static const Trait callback_rules =
    traits({since(1, 1), tests("clSetEventCallback"), rule("Event Objects"),
            affects("programs that use event callbacks", "Wait for the event on a thread of your own.")});

PROBE("callback.on-completion", "A callback runs once when its command completes", callback_rules,
      proves(Basis::callback)) {
    cl::UserEvent gate = session.gate();
    const cl::Event event = enqueue_something(session, session.queue(), {gate});
    const Counter& counter = session.count_callbacks(event, CL_COMPLETE);
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, event);
    expect_called(counter, CL_COMPLETE);
}

} // namespace cldoctor
