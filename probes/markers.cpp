#include "vocabulary.hpp"

namespace cldoctor {

static const Trait marker_rules = traits(
    {since(1, 2), tests("clEnqueueMarkerWithWaitList"), rule("Markers, Barriers and Waiting for Events"),
     affects("programs that join or order work with markers", "Put the events in the next command's own wait list.")});

PROBE("marker.completes", "A marker on an idle queue completes", marker_rules, proves(Basis::marker)) {
    expect_completes(session, session.marker(session.queue()));
}

PROBE("marker.mixed-wait-list", "A marker on a finished kernel and a finished user event completes", marker_rules) {
    Tape tape(session);
    const cl::Event kernel = tape.step(session.queue());
    expect_completes(session, kernel);
    cl::UserEvent user = session.gate();
    user.setStatus(CL_COMPLETE);
    expect_completes(session, session.marker(session.queue(), {kernel, user}));
    expect_completes(session, session.marker(session.queue(), {user, kernel}));
}

PROBE("marker.waits-for-user-event", "A marker stays incomplete until the user event in its wait list is set",
      marker_rules) {
    cl::UserEvent gate = session.gate();
    const cl::Event marker = session.marker(session.queue(), {gate});
    expect_pending({marker});
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, marker);
}

} // namespace cldoctor
