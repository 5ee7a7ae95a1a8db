// clWaitForEvents, clFlush and clFinish.

#include "worker/command_kinds.hpp"

namespace cldoctor {

static const Trait waiting_rules = traits({since(1, 1), rule("Flush and Finish")});

PROBE("wait-list.wait-for-events", "clWaitForEvents returns only when every event in its list is complete",
      waiting_rules, tests("clWaitForEvents"), rule("Event Objects"),
      affects("programs that wait for several events at once", "Wait for each event by itself, or call clFinish.")) {
    Events finished;
    for (int count = 0; count < 40; ++count) {
        finished.push_back(enqueue_something(session, session.queue()));
    }
    session.queue().finish();
    const cl::CommandQueue& other = session.new_queue();
    const std::vector<std::pair<std::size_t, std::size_t>> shapes{{1, 0}, {2, 0}, {2, 1}, {3, 1}, {40, 20}, {40, 39}};
    for (const auto& [length, position] : shapes) {
        for (const bool user : {false, true}) {
            const cl::UserEvent gate = session.gate();
            Events list(finished.begin(), finished.begin() + static_cast<std::ptrdiff_t>(length));
            // The wait itself must flush the command's queue.
            list[position] = user ? cl::Event(gate) : enqueue_something(session, other, {gate});
            session.open_soon(gate);
            cl::WaitForEvents(list);
            expect_status(list[position], CL_COMPLETE,
                          fmt::format("for event {} of {}{} after the wait", position + 1, length,
                                      user ? ", a user event," : ""));
        }
    }
}

PROBE("wait-list.finish", "clFinish returns only when all of its queue's commands are complete", waiting_rules,
      tests("clFinish"), affects("nearly every program", "Wait for the commands' events.")) {
    for (const bool out_of_order : {false, true}) {
        // The held command comes first, last, or alone with no event to track it by.
        for (const int held : {0, 11, -1}) {
            if (out_of_order && !session.has_out_of_order_queues()) {
                continue;
            }
            const Words values = noise(16, 22);
            const cl::Buffer& source = session.buffer(values);
            const auto read = session.host(Words(values.size()));
            const cl::CommandQueue& queue = out_of_order ? session.out_of_order_queue() : session.new_queue();
            const Events gate{session.gate()};
            Events commands;
            for (int index = 0; index < 12 && held >= 0; ++index) {
                commands.push_back(enqueue_something(session, queue, index == held ? gate : Events{}));
            }
            if (held < 0) {
                queue.enqueueReadBuffer(source, CL_FALSE, 0, read.size_bytes(), read.data(), &gate);
            }
            session.open_soon(gate[0]);
            queue.finish();
            // In order, the last command vouches for the rest. Rusticl can update their statuses a moment late.
            for (const cl::Event& command : out_of_order || commands.empty() ? commands : Events{commands.back()}) {
                expect_status(command, CL_COMPLETE,
                              out_of_order ? "for every command of an out-of-order queue after clFinish"
                                           : "for every command after clFinish");
            }
            expect_data(read, held < 0 ? values : Words(values.size()), "a read to be complete after clFinish");
        }
    }
}

PROBE("wait-list.flush", "Flushed commands of every kind run with no further prompting", tests("clFlush"),
      rule("Flush and Finish"),
      affects("programs that flush and then poll, or wait from another queue", "Call clFinish in place of clFlush.")) {
    session.rely_on(BasicStep::event);
    for (const CommandKind* kind : claimed_kinds(session)) {
        run_unhindered(session, *kind);
        const CommandFixture fixture = kind->fixture(session);
        enqueue(fixture.earlier, session.queue());
        const cl::Event event = enqueue(fixture.command, session.queue());
        session.queue().flush();
        session.blame("clFlush");
        expect_completes_unprompted(event, "a flushed " + kind->call + " to complete");
        session.queue().finish();
        session.blame(kind->call);
        fixture.check("the command's result");
    }
}

PROBE("wait-list.unflushed-work", "Whether a command starts without a flush", tests("clFlush"),
      rule("Flush and Finish"), left_open(),
      affects("programs that poll or register a callback without flushing",
              "Flush before you wait by any other means.")) {
    const cl::Event event = enqueue_something(session, session.queue());
    const bool ran = poll_until(observation_seconds, [&] { return execution_status(event) == CL_COMPLETE; });
    session.leave(Status::observed, ran ? "it starts without a flush" : "it does not start until it is flushed");
}

} // namespace cldoctor
