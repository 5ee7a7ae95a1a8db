#include "worker/command_kinds.hpp"

namespace cldoctor {

static const Trait event_rules = traits(
    {tests("clGetEventInfo"), rule("Event Objects"),
     only_affects("programs and bindings that inspect events", "Keep track of what each event stands for yourself.")});

PROBE("event.pending-status", "A command that has not run is not reported complete", event_rules, since(1, 1),
      proves(BasicStep::pending_status),
      only_affects("programs that flush or poll commands which a user event holds back",
                   "Set the user event first, and then wait for the command.")) {
    const Words values = noise(16, 31);
    const cl::Buffer& buffer = session.buffer(values);
    const auto read = session.host(Words(values.size()));
    cl::UserEvent gate = session.gate();
    const Events list{gate};
    cl::Event event;
    session.queue().enqueueReadBuffer(buffer, CL_FALSE, 0, read.size_bytes(), read.data(), &list, &event);
    give_time_to({event});
    // The data tells a command that really ran from a status that only says so.
    session.blame("clEnqueueReadBuffer");
    expect_data(read, Words(values.size()), "nothing to be read before the user event in the wait list is set");
    session.blame("clGetEventInfo");
    expect_still_pending(event, "the user event in its wait list is set");
    expect_within("its status", static_cast<std::uint64_t>(execution_status(event)), CL_RUNNING, CL_QUEUED);
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, event);
}

PROBE("event.info", "Each kind of command's event has its type, its queue and its context", event_rules) {
    session.rely_on(BasicStep::event);
    const cl::CommandQueue& queue = session.new_queue();
    for (const CommandKind* claimed : claimed_kinds(session)) {
        const CommandKind& kind = *claimed;
        const CommandFixture fixture = kind.fixture(session);
        enqueue(fixture.earlier, queue);
        const cl::Event event = enqueue(fixture.command, queue);
        queue.finish();
        session.blame("clGetEventInfo");
        // A task is defined as a launch of one work-item, and before 3.0 SVM migration has no type of its own.
        if (kind.type != CL_COMMAND_TASK && (kind.type != CL_COMMAND_SVM_MIGRATE_MEM || session.at_least(3, 0))) {
            expect_within("CL_EVENT_COMMAND_TYPE after " + kind.call,
                          info<cl_command_type>(clGetEventInfo, event(), CL_EVENT_COMMAND_TYPE), kind.type, kind.type);
        }
        expect_info(clGetEventInfo, event(), CL_EVENT_COMMAND_QUEUE, queue());
        if (session.at_least(1, 1)) {
            expect_info(clGetEventInfo, event(), CL_EVENT_CONTEXT, session.context()());
        }
        session.blame(kind.call);
        fixture.check("the command's result");
    }
}

PROBE("event.status-never-goes-back", "An event's status only moves towards CL_COMPLETE, and stays there",
      event_rules) {
    StepBuffer data(session);
    const cl::Event finished = finished_event(session, session.queue());
    session.queue().flush();
    expect_status(finished, CL_COMPLETE, "to stay after another flush");
    for (int round = 0; round < 20; ++round) {
        const cl::Event event = data.step(session.queue());
        cl_int previous = execution_status(event);
        session.queue().flush();
        for (int look = 0; look < 8; ++look) {
            if (look == 4) {
                expect_completes(session, event);
            }
            const cl_int status = execution_status(event);
            expect_that(status >= CL_COMPLETE && status <= previous, "no earlier status after " + status_name(previous),
                        status_name(status));
            previous = status;
        }
    }
}

PROBE("event.bad-queries", "An unknown query, or too little room for the answer, is refused", event_rules) {
    const cl::Event event = finished_event(session, session.queue());
    const auto room = session.host(Bytes(16));
    expect_error(CL_INVALID_VALUE, "an unknown query",
                 [&] { clGetEventInfo(event(), CL_DEVICE_NAME, room.size(), room.data(), nullptr); });
    expect_error(CL_INVALID_VALUE, "two bytes of room",
                 [&] { clGetEventInfo(event(), CL_EVENT_COMMAND_TYPE, 2, room.data(), nullptr); });
}

PROBE("event.several-threads", "Several threads can enqueue on, wait for, retain and release shared objects at once",
      since(1, 1), tests("clWaitForEvents"), rule("Multiple Host Threads"),
      affects("programs that call OpenCL from several threads", "Make all calls from one thread.")) {
    constexpr std::size_t threads = 4;
    const cl::Event shared = finished_event(session, session.queue());
    const cl::CommandQueue& shared_queue = session.queue();
    std::vector<const cl::CommandQueue*> queues;
    std::vector<const cl::Buffer*> buffers;
    for (std::size_t thread = 0; thread < threads; ++thread) {
        queues.push_back(thread % 2 == 0 ? &shared_queue : &session.new_queue());
        buffers.push_back(&session.buffer(Words(64)));
    }
    session.rely_on(BasicStep::user_event);
    const cl::Context& context = session.context();
    Session::on_threads(threads, [&](std::size_t thread) {
        for (cl_uint round = 0; round < 60; ++round) {
            const Words values = noise(64, round * 8 + static_cast<cl_uint>(thread));
            Words read(values.size());
            cl::UserEvent gate(context);
            const Events list{shared, gate};
            cl::Event reading;
            queues[thread]->enqueueWriteBuffer(*buffers[thread], CL_FALSE, 0, 256, values.data(), &list);
            queues[thread]->enqueueReadBuffer(*buffers[thread], CL_FALSE, 0, 256, read.data(), nullptr, &reading);
            gate.setStatus(CL_COMPLETE);
            reading.wait();
            expect_data(std::span(read), values, "each thread to read what it wrote");
        }
    });
}

} // namespace cldoctor
