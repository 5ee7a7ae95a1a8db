#include "worker/vocabulary.hpp"

namespace cldoctor {

static const Trait profiling_rules =
    traits({tests("clGetEventProfilingInfo"), rule("Profiling Operations on Memory Objects and Kernels"),
            only_affects("programs that time commands with events", "Time them on the host, around clFinish.")});

static cl_ulong timestamp(const cl::Event& event, cl_profiling_info name) {
    return info<cl_ulong>(clGetEventProfilingInfo, event(), name);
}

PROBE("profiling.order", "A command's timestamps are in the order of its states", profiling_rules) {
    StepBuffer data(session);
    const cl::CommandQueue& queue = session.new_queue(CL_QUEUE_PROFILING_ENABLE);
    const Events events{enqueue_something(session, queue), data.step(queue), data.step(queue),
                        enqueue_something(session, queue)};
    queue.finish();
    for (const cl::Event& event : events) {
        const cl_ulong queued = timestamp(event, CL_PROFILING_COMMAND_QUEUED);
        const cl_ulong submitted = timestamp(event, CL_PROFILING_COMMAND_SUBMIT);
        expect_within("SUBMIT, which follows QUEUED,", submitted, queued);
        const cl_ulong started = timestamp(event, CL_PROFILING_COMMAND_START);
        expect_within("START, which follows SUBMIT,", started, submitted);
        expect_within("END, which follows START,", timestamp(event, CL_PROFILING_COMMAND_END), started);
    }
}

PROBE("profiling.complete",
      "COMPLETE is no earlier than END, and equals it on a 3.0 device without device-side enqueue", profiling_rules,
      since(2, 0)) {
    StepBuffer data(session);
    const cl::Event event = data.step(session.new_queue(CL_QUEUE_PROFILING_ENABLE));
    expect_completes(session, event);
    const bool may_differ = claims_device_enqueue(session);
    const cl_ulong ended = timestamp(event, CL_PROFILING_COMMAND_END);
    expect_within("COMPLETE, given END,", timestamp(event, CL_PROFILING_COMMAND_COMPLETE), ended,
                  may_differ ? UINT64_MAX : ended);
}

PROBE("profiling.not-available",
      "There are no timestamps without the queue's flag, before completion, or for a user event", profiling_rules,
      since(1, 1),
      only_affects("programs that ask for timestamps that cannot exist, and expect an error",
                   "Ask only about finished commands of a queue that has CL_QUEUE_PROFILING_ENABLE.")) {
    const auto expect_none = [&](const cl::Event& event, const std::string& given) {
        for (const cl_profiling_info name : {cl_uint{CL_PROFILING_COMMAND_QUEUED}, cl_uint{CL_PROFILING_COMMAND_END}}) {
            expect_error(CL_PROFILING_INFO_NOT_AVAILABLE, given, [&] { timestamp(event, name); });
        }
    };
    expect_none(finished_event(session, session.queue()), "a queue without CL_QUEUE_PROFILING_ENABLE");
    const cl::CommandQueue& queue = session.new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl::UserEvent gate = session.gate();
    const cl::Event pending = enqueue_something(session, queue, {gate});
    expect_none(pending, "a command that is not complete");
    gate.setStatus(CL_COMPLETE);
    expect_none(gate, "a user event");
}

} // namespace cldoctor
