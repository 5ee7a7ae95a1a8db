// Retain and release. A driver's own counts are reported and never judged.

#include "system/supervision.hpp"
#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

const Trait lifetime_rules =
    traits({rule("Glossary: Reference Count"), affects("programs and bindings that share objects by reference counting",
                                                       "Hold every object until its queues have finished.")});

/// One kind of object. Handles are untyped so that one probe serves them all.
struct ObjectKind {
    std::string name;
    Entry retain;
    Entry release;
    int since;
    int cycles; ///< In each round of the leak probe.
    Tier leak_tier;
    /// Makes one, and does with it what a program would before letting it go.
    std::function<void*(Session&)> make;
    std::function<void(void*)> add_reference;
    std::function<void(void*)> drop_reference;
    std::function<cl_uint(void*)> count;
};

template <class Handle, class Getter>
ObjectKind kind_of(ObjectKind kind, cl_int(CL_API_CALL* retain)(Handle), cl_int(CL_API_CALL* release)(Handle),
                   Getter getter, cl_uint query) {
    kind.add_reference = [=](void* object) { retain(static_cast<Handle>(object)); };
    kind.drop_reference = [=](void* object) { release(static_cast<Handle>(object)); };
    kind.count = [=](void* object) { return info<cl_uint>(getter, static_cast<Handle>(object), query); };
    return kind;
}

const Words payload = noise(64, 51);

/// Takes over the wrapper's reference.
template <class Wrapper> void* handle_from(Wrapper wrapper) { return std::exchange(wrapper(), nullptr); }

void* make_command_event(Session& session) {
    // One buffer serves every cycle, so that only events come and go.
    static const cl::Buffer& target = *new cl::Buffer(session.context(), CL_MEM_READ_WRITE, 256);
    cl_event event = nullptr;
    clEnqueueWriteBuffer(session.queue()(), target(), CL_FALSE, 0, 256, payload.data(), 0, nullptr, &event);
    session.queue().finish();
    return event;
}

void* make_marker_event(Session& session) {
    cl::Event event = session.marker(session.queue());
    session.queue().finish();
    return std::exchange(event(), nullptr);
}

void* make_launch_event(Session& session) {
    static const cl::Buffer& target = *new cl::Buffer(session.buffer(payload));
    static const cl::Kernel& kernel =
        *new cl::Kernel(session.kernel(session.program("basic"), "advance", target, cl_uint{1}));
    cl_event event = nullptr;
    clEnqueueNDRangeKernel(session.queue()(), kernel(), 1, nullptr, &StepBuffer::length, nullptr, 0, nullptr, &event);
    session.queue().finish();
    return event;
}

void* make_user_event(Session& session) { return handle_from(finished_user_event(session)); }

void* make_buffer(Session& session) {
    session.rely_on(BasicStep::buffer);
    return clCreateBuffer(session.context()(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, 256,
                          const_cast<cl_uint*>(payload.data()), nullptr);
}

void* make_queue(Session& session) {
    session.rely_on(BasicStep::queue);
    return clCreateCommandQueue(session.context()(), session.device(), 0, nullptr);
}

void* make_kernel(Session& session) { return clCreateKernel(session.program("basic")(), "advance", nullptr); }

void* make_program(Session& session) { return handle_from(session.unbuilt_program(kernel_source("basic"))); }

void* make_context(Session& session) { return handle_from(session.new_context()); }

const std::vector<ObjectKind>& object_kinds() {
    using enum Entry;
    static const std::vector<ObjectKind> kinds{
        kind_of({"event", clRetainEvent, clReleaseEvent, 0, 400, Tier::standard, make_command_event}, ::clRetainEvent,
                ::clReleaseEvent, ::clGetEventInfo, CL_EVENT_REFERENCE_COUNT),
        kind_of({"marker-event", clRetainEvent, clReleaseEvent, 1, 400, Tier::standard, make_marker_event},
                ::clRetainEvent, ::clReleaseEvent, ::clGetEventInfo, CL_EVENT_REFERENCE_COUNT),
        kind_of({"launch-event", clRetainEvent, clReleaseEvent, 0, 400, Tier::standard, make_launch_event},
                ::clRetainEvent, ::clReleaseEvent, ::clGetEventInfo, CL_EVENT_REFERENCE_COUNT),
        kind_of({"user-event", clRetainEvent, clReleaseEvent, 1, 1000, Tier::standard, make_user_event},
                ::clRetainEvent, ::clReleaseEvent, ::clGetEventInfo, CL_EVENT_REFERENCE_COUNT),
        kind_of({"buffer", clRetainMemObject, clReleaseMemObject, 0, 400, Tier::standard, make_buffer},
                ::clRetainMemObject, ::clReleaseMemObject, ::clGetMemObjectInfo, CL_MEM_REFERENCE_COUNT),
        kind_of({"queue", clRetainCommandQueue, clReleaseCommandQueue, 0, 100, Tier::standard, make_queue},
                ::clRetainCommandQueue, ::clReleaseCommandQueue, ::clGetCommandQueueInfo, CL_QUEUE_REFERENCE_COUNT),
        kind_of({"kernel", clRetainKernel, clReleaseKernel, 0, 200, Tier::standard, make_kernel}, ::clRetainKernel,
                ::clReleaseKernel, ::clGetKernelInfo, CL_KERNEL_REFERENCE_COUNT),
        kind_of({"program", clRetainProgram, clReleaseProgram, 0, 200, Tier::standard, make_program}, ::clRetainProgram,
                ::clReleaseProgram, ::clGetProgramInfo, CL_PROGRAM_REFERENCE_COUNT),
        // A GPU takes a good part of a second over each context.
        kind_of({"context", clRetainContext, clReleaseContext, 0, 8, Tier::full, make_context}, ::clRetainContext,
                ::clReleaseContext, ::clGetContextInfo, CL_CONTEXT_REFERENCE_COUNT),
    };
    return kinds;
}

void survives_retain_and_release(Session& session, const ObjectKind& kind) {
    void* object = kind.make(session);
    const cl_uint before = kind.count(object);
    constexpr int extra = 3;
    for (int reference = 0; reference < extra; ++reference) {
        kind.add_reference(object);
    }
    const cl_uint retained = kind.count(object);
    // The counts only say which call to name if the object turns out to be gone.
    const Entry culprit = retained < before + extra ? kind.retain : kind.release;
    session.blame(std::string(info_of(culprit).name));
    ProbeMonitor::current().suspect(culprit);
    std::vector<void*> newcomers;
    for (int reference = 0; reference < extra; ++reference) {
        expect_error(CL_SUCCESS, "an object that is still retained", [&] { kind.drop_reference(object); });
        for (int count = 0; count < (kind.leak_tier == Tier::full ? 1 : 8); ++count) {
            newcomers.push_back(kind.make(session));
            expect_distinct(newcomers.back(), object, kind.name);
        }
    }
    cl_uint after = 0;
    expect_error(CL_SUCCESS, "an object that is still retained", [&] { after = kind.count(object); });
    kind.drop_reference(object);
    ProbeMonitor::current().suspect(std::nullopt);
    std::ranges::for_each(newcomers, kind.drop_reference);
    session.remark(fmt::format("the driver counts {} when new, {} after {} retains, and {} after as many releases",
                               before, retained, extra, after));
}

/// A pool or a cache grows and then stops, and a thread that frees objects catches up during a pause. A leak grows in
/// every round, however many there are.
void does_not_leak(Session& session, const ObjectKind& kind, bool shared) {
    constexpr int rounds = 24;
    constexpr std::int64_t least_bytes_per_cycle = 24;
    constexpr std::int64_t enough = std::int64_t{256} << 20;
    const auto run_cycle = [&] {
        void* object = kind.make(session);
        if (shared) {
            kind.add_reference(object);
            kind.drop_reference(object);
        }
        kind.drop_reference(object);
    };
    // The first cycle also makes what all of them share. The second stands for the rest in a reproducer.
    run_cycle();
    session.queue().finish();
    seam::note(Entry::cycle_begins, {word_of(kind.cycles)});
    run_cycle();
    seam::note(Entry::expect_no_growth, {});
    const Transcript::Omission omission;
    const auto run_round = [&] {
        for (int cycle = 0; cycle < kind.cycles; ++cycle) {
            run_cycle();
        }
        session.queue().finish();
        return system::memory_use();
    };
    const system::MemoryUse start = run_round();
    system::MemoryUse last = start;
    bool heap_grows = true;
    bool resident_grows = true;
    int round = 0;
    for (bool final_round = false; !final_round; ++round) {
        final_round = round + 1 == rounds || (round >= 3 && last.resident - start.resident >= enough);
        if (final_round) {
            poll_until(ProbeMonitor::current().job().patience / 2, [] { return false; });
        }
        const system::MemoryUse now = run_round();
        heap_grows = heap_grows && now.heap - last.heap >= least_bytes_per_cycle * kind.cycles;
        resident_grows = resident_grows && now.resident - last.resident >= least_bytes_per_cycle * kind.cycles;
        if (!heap_grows && !resident_grows) {
            return;
        }
        last = now;
    }
    const std::int64_t growth = heap_grows ? last.heap - start.heap : last.resident - start.resident;
    ProbeMonitor::current().fail(Fault::leak,
                                 "memory use to level off as each " + kind.name +
                                     (shared ? " is made, retained and released" : " is made and released"),
                                 fmt::format("{} more bytes for each, in every one of {} rounds of {}",
                                             growth / (std::int64_t{round} * kind.cycles), round, kind.cycles));
}

const bool lifetime_probes_added = [] {
    for (const ObjectKind& kind : object_kinds()) {
        const Trait own = traits({lifetime_rules, since(1, kind.since), tier(kind.leak_tier)});
        add_probe("refcount.retained-" + kind.name, "A retained " + kind.name + " outlives as many releases",
                  traits({own, tests(std::string(info_of(kind.retain).name))}),
                  [&kind](Session& session) { survives_retain_and_release(session, kind); });
        add_probe("refcount." + kind.name + "-leak",
                  "Memory does not grow with each " + kind.name + " that is made and released",
                  traits({own, tests(std::string(info_of(kind.release).name)),
                          only_affects("long-running programs that make many of these",
                                       "Reuse the objects, or restart the process now and then.")}),
                  [&kind](Session& session) {
                      does_not_leak(session, kind, false);
                      session.blame(std::string(info_of(kind.retain).name));
                      does_not_leak(session, kind, true);
                  });
    }
    return true;
}();

struct Destruction {
    std::atomic<int> place{0};
    std::atomic<int> calls{0};
};

void CL_CALLBACK note_destruction(cl_mem /*buffer*/, void* data) {
    static std::atomic<int> sequence{0};
    auto& destruction = *static_cast<Destruction*>(data);
    destruction.place = ++sequence;
    ++destruction.calls;
}

/// Never freed, since the callback may come at any time.
Destruction& watch_destruction(const cl::Buffer& buffer) {
    auto* destruction = new Destruction;
    clSetMemObjectDestructorCallback(buffer(), note_destruction, destruction);
    return *destruction;
}

} // namespace

PROBE("refcount.pending-event", "Releasing a pending command's event neither cancels it nor lets its dependants go",
      lifetime_rules, since(1, 1), tests("clReleaseEvent"), rule("Event Objects")) {
    const Words values = noise(64, 52);
    const cl::Buffer& buffer = session.buffer(Words(values.size()));
    const auto read = session.host(Words(values.size()));
    const cl::CommandQueue& other = session.new_queue();
    cl::UserEvent gate = session.gate();
    const Events gated{gate};
    Events written(1);
    cl::Event reading;
    session.queue().enqueueWriteBuffer(buffer, CL_FALSE, 0, read.size_bytes(), session.host(values).data(), &gated,
                                       written.data());
    other.enqueueReadBuffer(buffer, CL_FALSE, 0, read.size_bytes(), read.data(), &written, &reading);
    session.queue().flush();
    session.blame("clEnqueueReadBuffer");
    expect_pending({reading});
    session.blame("clReleaseEvent");
    written.clear();
    expect_pending({reading}, "the command behind the released event has run");
    gate.setStatus(CL_COMPLETE);
    gate = cl::UserEvent();
    expect_completes(session, reading);
    expect_data(read, values, "the write whose event was released to have run");
}

PROBE("refcount.objects-in-use",
      "A buffer, kernel and queue that are released while commands use them last until those finish", lifetime_rules,
      tests("clReleaseCommandQueue"), rule("Flush and Finish")) {
    Words values = noise(StepBuffer::length, 53);
    const auto read = session.host(Words(values.size()));
    cl::Event reading;
    {
        const cl::CommandQueue queue(static_cast<cl_command_queue>(make_queue(session)));
        const cl::Buffer buffer(session.context(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, StepBuffer::bytes,
                                session.host(values).data());
        cl::Kernel kernel(session.program("basic"), "advance");
        kernel.setArg(0, buffer);
        kernel.setArg(1, cl_uint{1});
        for (int step = 0; step < 200; ++step) {
            queue.enqueueNDRangeKernel(kernel, cl::NullRange, StepBuffer::length);
            std::ranges::transform(values, values.begin(), [](cl_uint value) { return value * 3 + 1; });
        }
        queue.enqueueReadBuffer(buffer, CL_FALSE, 0, StepBuffer::bytes, read.data(), nullptr, &reading);
    }
    reading.wait();
    expect_data(read, values, "all commands of a released queue to have run");
}

PROBE("refcount.destructor-callbacks",
      "A buffer's destructor callbacks run once, last first, and only when nothing holds it", lifetime_rules,
      since(1, 1), tests("clSetMemObjectDestructorCallback"), rule("Retaining and Releasing Memory Objects"),
      only_affects("programs that free host memory from destructor callbacks",
                   "Free host memory yourself, after clFinish and the release.")) {
    cl::Buffer parent(static_cast<cl_mem>(make_buffer(session)));
    const Destruction& first = watch_destruction(parent);
    const Destruction& second = watch_destruction(parent);
    const auto expect_alive = [&](const std::string& call, const std::string& holder) {
        session.blame(call);
        expect_that(!poll_until(0.004, [&] { return first.calls + second.calls > 0; }),
                    "no destructor callback while " + holder, "one");
    };
    expect_alive("clSetMemObjectDestructorCallback", "the program holds the buffer");
    clRetainMemObject(parent());
    clReleaseMemObject(parent());
    expect_alive("clReleaseMemObject", "a reference is left");
    const cl_buffer_region region{0, 64};
    cl::Buffer child = parent.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
    parent = cl::Buffer();
    expect_alive("clReleaseMemObject", "a sub-buffer holds the buffer");
    child = cl::Buffer();
    if (!poll_until(observation_seconds, [&] { return first.calls + second.calls > 0; })) {
        session.end(Status::observed, "the buffer was not destroyed at once, for which there is no deadline");
    }
    session.blame("clSetMemObjectDestructorCallback");
    expect_eventually("both destructor callbacks to run", [&] { return first.calls > 0 && second.calls > 0; });
    expect_that(first.calls == 1 && second.calls == 1 && second.place < first.place,
                "each destructor callback once, the later one first", "another order or count");
}

} // namespace cldoctor
