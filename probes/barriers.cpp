#include "vocabulary.hpp"

namespace cldoctor {

static const Trait barrier_rules = traits(
    {since(1, 2), tests("clEnqueueBarrierWithWaitList"), rule("Markers, Barriers and Waiting for Events"),
     affects("programs that order work with barriers", "Put the events in each later command's own wait list.")});

PROBE("barrier.holds-later-commands", "A barrier holds back later commands until its wait list is complete",
      barrier_rules) {
    Tape tape(session);
    cl::UserEvent gate = session.gate();
    const Events list{gate};
    cl::Event barrier;
    session.queue().enqueueBarrierWithWaitList(&list, &barrier);
    const cl::Event later = tape.step(session.queue());
    expect_pending({barrier, later}, "the barrier's wait list is complete");
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, barrier);
    expect_completes(session, later);
    tape.expect_in_order("the result of the kernel behind the barrier");
}

} // namespace cldoctor
