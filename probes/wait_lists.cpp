// Every kind of command honours its wait list, and every call that blocks does.

#include "worker/command_kinds.hpp"
#include "worker/connection.hpp"

namespace cldoctor {
namespace {

const Trait wait_list_rules = traits({since(1, 1), rule("Event Objects"),
                                      affects("programs that order commands with events",
                                              "Wait for the events on the host before you enqueue the command.")});

enum class Source { user_event, other_queue, own_queue };

/// One wait list: `length` events, all finished except the one at `position`.
struct ListShape {
    std::size_t length;
    std::size_t position;
    Source source;
    bool repeated = false;

    [[nodiscard]] std::string text() const {
        constexpr std::array sources{"a user event", "from another queue", "from its own out-of-order queue"};
        return fmt::format("event {} of {} in its wait list ({}{}) is complete", position + 1, length,
                           sources.at(static_cast<std::size_t>(source)), repeated ? ", in a list with repeats" : "");
    }
};

constexpr std::size_t longest_list = 70;

std::vector<ListShape> list_shapes(bool out_of_order) {
    using enum Source;
    std::vector<ListShape> shapes{{1, 0, user_event},  {1, 0, other_queue},      {2, 0, other_queue},
                                  {2, 1, other_queue}, {4, 2, user_event, true}, {4, 0, other_queue, true}};
    for (const std::size_t length : {2U, 3U, 5U}) {
        for (std::size_t position = 0; position < length; ++position) {
            shapes.push_back({length, position, position == 2 ? other_queue : user_event});
        }
    }
    for (const std::size_t position : {0U, 8U, 16U, 32U, 64U, 69U}) {
        shapes.push_back({longest_list, position, user_event});
    }
    if (out_of_order) {
        shapes.insert(shapes.end(), {{1, 0, own_queue}, {3, 1, own_queue}});
    }
    return shapes;
}

Events finished_events(Session& session) {
    Events events;
    for (std::size_t index = 0; index < longest_list; ++index) {
        events.push_back(index % 8 == 1 ? enqueue_something(session, session.queue()) : finished_user_event(session));
    }
    session.queue().finish();
    return events;
}

void need_kind(Session& session, const CommandKind& kind) {
    session.need(kind.claimed(session), "what " + kind.call + " needs");
}

/// All shapes are held at once, each on a queue of its own, so that one pause serves them all.
void honours_wait_list(Session& session, const CommandKind& kind) {
    need_kind(session, kind);
    run_unhindered(session, kind);
    const Events finished = finished_events(session);
    const std::vector<ListShape> shapes = list_shapes(session.has_out_of_order_queues());
    std::vector<CommandFixture> fixtures;
    for (const ListShape& shape : shapes) {
        fixtures.push_back(kind.fixture(session));
        if (shape.source == Source::user_event) {
            enqueue(fixtures.back().earlier, session.queue());
        }
    }
    const CommandFixture doubly_held = kind.fixture(session);
    enqueue(doubly_held.earlier, session.queue());
    session.queue().finish();

    const cl::CommandQueue& other = session.new_queue();
    cl::UserEvent gate = session.gate();
    Events commands;
    for (std::size_t index = 0; index < shapes.size(); ++index) {
        const ListShape& shape = shapes[index];
        const cl::CommandQueue& queue =
            shape.source == Source::own_queue ? session.out_of_order_queue() : session.new_queue();
        Events list(finished.begin(), finished.begin() + static_cast<std::ptrdiff_t>(shape.length));
        list[shape.position] =
            shape.source == Source::user_event
                ? gate
                : enqueue(fixtures[index].earlier, shape.source == Source::own_queue ? queue : other, {gate});
        if (shape.repeated) {
            list = {list[0], list[0], list[2], list[2]};
        }
        commands.push_back(enqueue(fixtures[index].command, queue, list));
    }
    // Two events are pending, and each in turn could be mistaken for the whole list.
    std::array extra{session.gate(), session.gate()};
    const cl::Event last = enqueue(doubly_held.command, session.new_queue(), {extra[0], gate, extra[1]});
    other.flush();
    extra[0].setStatus(CL_COMPLETE);
    extra[1].setStatus(CL_COMPLETE);
    commands.push_back(last);
    give_time_to(commands);
    for (std::size_t index = 0; index < shapes.size(); ++index) {
        expect_still_pending(commands[index], shapes[index].text());
    }
    expect_still_pending(last, "all three pending events in its wait list are complete, and not just two");
    gate.setStatus(CL_COMPLETE);
    for (const cl::Event& command : commands) {
        expect_completes(session, command);
    }
    for (std::size_t index = 0; index < shapes.size(); ++index) {
        fixtures[index].check("the result of running only once " + shapes[index].text());
    }
    doubly_held.check("the command's result");
}

void blocks_until_done(Session& session, const CommandKind& kind) {
    need_kind(session, kind);
    // Held once through its wait list, and once by what is ahead of it in its queue.
    for (const bool through_list : {true, false}) {
        const CommandFixture fixture = kind.fixture(session);
        const cl::CommandQueue& queue = session.new_queue();
        const cl::CommandQueue& earlier_queue = through_list ? session.new_queue() : queue;
        const cl::UserEvent gate = session.gate();
        const cl::Event earlier = enqueue(fixture.earlier, earlier_queue, {gate});
        if (through_list) {
            earlier_queue.flush();
        }
        session.open_soon(gate);
        enqueue(fixture.command, queue, through_list ? Events{earlier} : Events{}, true);
        fixture.on_return();
        queue.finish();
        earlier_queue.finish();
        fixture.check("the data as it was when the blocking call was made");
    }
}

const bool commands_added = [] {
    for (const CommandKind& kind : command_kinds()) {
        const Trait own =
            traits({wait_list_rules, since(kind.major, kind.major == 1 ? std::max(kind.minor, 1) : kind.minor),
                    tests(kind.call)});
        add_probe("wait-list." + kind.name, kind.call + " waits for every event in its wait list", own,
                  [&kind](Session& session) { honours_wait_list(session, kind); });
        if (kind.can_block) {
            add_probe(
                "wait-list.blocking-" + kind.name,
                "A blocking " + kind.call + " returns only when it is done with host memory",
                traits({own, affects("programs that make blocking transfers", "Call clFinish after the transfer.")}),
                [&kind](Session& session) { blocks_until_done(session, kind); });
        }
    }
    return true;
}();

} // namespace

PROBE("wait-list.holds-a-command", "A command does not run before the user event that it waits on is set",
      wait_list_rules, tests("clEnqueueWriteBuffer"), proves(BasicStep::wait_list)) {
    cl::UserEvent gate = session.gate();
    const cl::Event write = enqueue_something(session, session.queue(), {gate});
    expect_pending({write});
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, write);
}

PROBE("wait-list.in-order-queue", "In an in-order queue each command waits for the one before it", wait_list_rules,
      tests("clCreateCommandQueue"), rule("Out-of-Order Execution of Kernels and Memory Object Commands"),
      affects("nearly every program", "Give each command the previous one's event.")) {
    StepBuffer data(session);
    const cl::CommandQueue& queue = session.new_queue();
    cl::UserEvent gate = session.gate();
    enqueue_something(session, queue, {gate});
    const Events later{enqueue_something(session, queue), data.step(queue), data.step(queue), data.step(queue)};
    expect_pending(later, "the commands before it in its in-order queue are complete");
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, later.back());
    data.expect_in_order("the result of three kernels in order");
}

PROBE("wait-list.linked-queues", "Flushed queues that wait on each other in turn make progress, in order",
      wait_list_rules, tests("clEnqueueNDRangeKernel"), rule("Flush and Finish")) {
    StepBuffer data(session);
    const std::array queues{&session.new_queue(), &session.new_queue(),
                            session.has_out_of_order_queues() ? &session.out_of_order_queue() : &session.queue()};
    cl::UserEvent gate = session.gate();
    cl::Event previous = enqueue_something(session, *queues[0], {gate});
    for (std::size_t step = 1; step <= 24; ++step) {
        previous = data.step(*queues.at(step % queues.size()), {previous});
    }
    for (const cl::CommandQueue* queue : queues) {
        queue->flush();
    }
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, previous);
    data.expect_in_order("the result of 24 kernels in the order of their events");
}

PROBE("wait-list.other-device", "A command waits for an event of another device in its context", wait_list_rules,
      tests("clEnqueueReadBuffer"),
      only_affects("programs that use several devices in one context",
                   "Wait on the host for the other device's events.")) {
    cl_int status = CL_SUCCESS;
    std::vector<cl_device_id> others = devices_of(session.platform(), status);
    std::erase(others, session.device());
    session.need(!others.empty(), "a second device on its platform");
    cl::Context context;
    if (status_of([&] { context = session.new_context({session.device(), others[0]}); }) != CL_SUCCESS) {
        session.end(Status::skipped, "the two devices cannot share a context");
    }
    session.rely_on(BasicStep::wait_list);
    const Words values = noise(64, 21);
    const auto read = session.host(Words(values.size()));
    const cl::Buffer buffer(context, CL_MEM_READ_WRITE, read.size_bytes());
    const cl::CommandQueue& there = session.new_queue(context, others[0]);
    const cl::CommandQueue& here = session.new_queue(context, session.device());
    cl::UserEvent gate(context);
    const Events gated{gate};
    Events written(1);
    cl::Event reading;
    there.enqueueWriteBuffer(buffer, CL_FALSE, 0, read.size_bytes(), session.host(values).data(), &gated,
                             written.data());
    here.enqueueReadBuffer(buffer, CL_FALSE, 0, read.size_bytes(), read.data(), &written, &reading);
    there.flush();
    expect_pending({reading}, "the other device's write is complete");
    gate.setStatus(CL_COMPLETE);
    expect_completes(session, reading);
    expect_data(read, values, "what the other device wrote");
}

static void refuses_invalid_lists(Session& session, const Strings& kinds) {
    const cl::Event own = finished_event(session, session.queue());
    cl::UserEvent foreign(session.keep(session.new_context()));
    foreign.setStatus(CL_COMPLETE);
    for (const CommandKind* kind : claimed_kinds(session)) {
        if (includes(kinds, kind->name)) {
            const CommandFixture fixture = kind->fixture(session);
            cl_command_queue queue = session.queue()();
            session.blame(kind->call);
            expect_error(CL_INVALID_EVENT_WAIT_LIST, "a NULL list of length 1", [&] {
                fixture.command({queue, 1, nullptr});
            });
            expect_error(CL_INVALID_EVENT_WAIT_LIST, "a list of length 0 that is not NULL", [&] {
                fixture.command({queue, 0, &own()});
            });
            expect_error(CL_INVALID_CONTEXT, "an event of another context", [&] {
                fixture.command({queue, 1, &foreign()});
            });
        }
    }
}

static const Trait invalid_list_rules =
    traits({wait_list_rules, only_affects("programs that pass a wrong wait list, and are not told",
                                          "Pass NULL exactly when the length is 0.")});

PROBE("wait-list.invalid-lists",
      "Transfers, markers and barriers refuse a list that contradicts its length or holds another context's event",
      invalid_list_rules, tests("clEnqueueWriteBuffer")) {
    refuses_invalid_lists(session, {"write-buffer", "read-buffer", "copy-buffer", "fill-buffer", "marker", "barrier"});
}

PROBE("wait-list.invalid-kernel-list", "A launch refuses such lists too", invalid_list_rules,
      tests("clEnqueueNDRangeKernel"), tier(Tier::risky), phase(Phase::last)) {
    refuses_invalid_lists(session, {"kernel"});
}

} // namespace cldoctor
