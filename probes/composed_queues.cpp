// Real graphs, run by the composed-queue runtime with the ledger on, once with each join strategy.

#include <numeric>

#include "cldoctor/queue.hpp"
#include "heat_grid.hpp"
#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

using queue::Buffer;
using queue::Queue;

/// The runtime on the session's device.
class Runtime {
public:
    Runtime(Session& session, queue::Join join)
        : session_(session), ledger_(ProbeMonitor::current().open_ledger()),
          context_(queue::Context(session.context(), cl::Device(session.device(), true))
                       .with_join(join)
                       .with_ledger(ledger_)),
          program_(context_, session.program("basic")) {}

    /// Launched once beforehand, since drivers compile at the first launch, which would look like a stall.
    template <class... Arguments>
    queue::Kernel kernel(const std::string& name, const cl::NDRange& size, const Arguments&... arguments) {
        session_.launch(session_.kernel(program_.native(), name.c_str(), arguments...), size);
        session_.queue().finish();
        const ErrorsAllowed to_tell_argument_types;
        return program_[name];
    }

    queue::Kernel advance() { return kernel("advance", StepBuffer::length, scratch(StepBuffer::bytes), cl_uint{0}); }
    queue::Kernel blend() {
        return kernel("blend", StepBuffer::length, scratch(StepBuffer::bytes), scratch(StepBuffer::bytes),
                      scratch(StepBuffer::bytes), cl_uint{0});
    }
    const cl::Buffer& scratch(std::size_t bytes) { return session_.buffer(Bytes(bytes)); }

    /// Returns the errors, and expects the ledger to balance.
    std::vector<std::exception_ptr> run_for_errors(const Queue<>& graph) {
        session_.blame("");
        seam::note(Entry::expect_unrecorded, {});
        const queue::Task<> task = graph.start(context_);
        await(task);
        const std::vector<History> misused = ledger_->audit();
        if (!misused.empty()) {
            ProbeMonitor::current().fail(Fault::unbalanced_ledger, "the ledger to balance",
                                         counted(misused.size(), "event") + " out of balance");
        }
        try {
            task.result();
        } catch (const queue::Failure& failure) {
            if (const auto refusal = failure.find<queue::DeviceError>()) {
                const bool resources =
                    refusal->code() == CL_OUT_OF_RESOURCES || refusal->code() == CL_OUT_OF_HOST_MEMORY;
                ProbeMonitor::current().fail(resources ? Fault::out_of_resources : Fault::wrong_result,
                                             "every command to complete", refusal->what());
            }
            return failure.errors();
        }
        return {};
    }

    template <class T>
    void expect(const Queue<std::vector<T>>& graph, const std::vector<T>& expected, const std::string& what) {
        std::vector<T> result(expected.size());
        const auto errors = run_for_errors(graph.observe([&](const std::vector<T>& values) { result = values; }));
        expect_that(errors.empty(), "no error", errors.empty() ? "" : queue::Failure(errors).what());
        expect_data(std::span(result), expected, what);
    }

private:
    static constexpr double poll_seconds = 0.04;

    /// A thread that is stuck in a call is left for the harness to find, with its stack.
    void await(const queue::Task<>& task) {
        std::uint64_t seen = 0;
        for (int idle_polls = 0; !task.wait_for(std::chrono::duration<double>(poll_seconds)); ++idle_polls) {
            const double patience = ProbeMonitor::current().patience();
            if (const std::uint64_t now = ledger_->entry_count(); std::exchange(seen, now) != now) {
                idle_polls = 0;
                seam::note_progress();
            } else if (read_record(seam::record()).in_progress) {
                continue;
            } else if (idle_polls * poll_seconds < patience) {
                seam::note_progress();
            } else {
                ProbeMonitor::current().fail(Fault::never_happened, "the graph to finish",
                                             fmt::format("no progress for {} s", patience));
            }
        }
    }

    Session& session_;
    std::shared_ptr<Ledger> ledger_;
    queue::Context context_;
    queue::Program program_;
};

Words advanced(Words words, cl_uint step) {
    std::ranges::for_each(words, [&](cl_uint& word) { word = word * 3 + step; });
    return words;
}

Words blended(const Words& one, const Words& other, cl_uint salt) {
    Words out;
    std::ranges::transform(one, other, std::back_inserter(out), [&](cl_uint a, cl_uint b) { return a * 3 + b + salt; });
    return out;
}

/// Each step of the stencil is joined with a host procedure that logs it.
template <class Real> void heat_flow(Runtime& runtime) {
    constexpr std::size_t bytes = grid_side * grid_side * sizeof(Real);
    const queue::Kernel heat =
        runtime.kernel("heat", {grid_side, grid_side}, runtime.scratch(bytes), runtime.scratch(bytes));
    HeatGrid<Real> grid;
    const Buffer<Real> now({grid_side, grid_side});
    const Buffer<Real> next({grid_side, grid_side});
    std::atomic<std::size_t> logged{0};
    const auto tick = [&](const Buffer<Real>& from, const Buffer<Real>& to) {
        return heat.queue().launch({grid_side, grid_side}, from, to) * queue::host([&] { ++logged; }).named("log");
    };
    const auto graph = now.queue().write(grid.temperatures) +
                       (tick(now, next) + tick(next, now)).repeat(HeatGrid<Real>::exact_steps / 2) + now.queue().get();
    for (std::size_t step = 0; step < HeatGrid<Real>::exact_steps; ++step) {
        grid.step();
    }
    ProbeMonitor::current().keep_sample_of_ledger();
    runtime.expect(graph, grid.temperatures, "the temperatures that the host computed");
    expect_that(logged == HeatGrid<Real>::exact_steps, "a log entry for each step", std::to_string(logged));
}

void heat_simulation(Session& session, Runtime& runtime) {
    if (session.has_extension("cl_khr_fp64")) {
        heat_flow<double>(runtime);
    } else {
        heat_flow<float>(runtime);
    }
}

/// Two arrays are sorted side by side, and meet after each pass.
void bitonic_sort(Session& /*session*/, Runtime& runtime) {
    constexpr cl_uint count = 2 * StepBuffer::length;
    const queue::Kernel pass = runtime.kernel("bitonic", count / 2, cl_uint{0},
                                              runtime.scratch(count * sizeof(cl_uint)), cl_uint{2}, cl_uint{1});
    const Buffer<cl_uint> left(count);
    const Buffer<cl_uint> right(count);
    std::array halves{noise(count, 31), noise(count, 32)};
    Queue<> graph = left.queue().write(halves[0]) * right.queue().write(halves[1]);
    for (cl_uint block = 2; block <= count; block *= 2) {
        for (cl_uint distance = block / 2; distance > 0; distance /= 2) {
            graph += pass.queue().launch(count / 2, cl_uint{0}, left, block, distance) *
                     pass.queue().launch(count / 2, cl_uint{0}, right, block, distance);
        }
    }
    const auto concatenate = [](Words first, const Words& second) {
        first.insert(first.end(), second.begin(), second.end());
        return first;
    };
    std::ranges::for_each(halves, std::ranges::sort);
    runtime.expect(graph + queue::parallel_with(concatenate, left.queue().get(), right.queue().get()),
                   concatenate(halves[0], halves[1]), "both arrays in order");
}

void wide_fan(Session& /*session*/, Runtime& runtime) {
    constexpr cl_uint width = 70;
    const queue::Kernel blend = runtime.blend();
    const Words start = noise(StepBuffer::length, 33);
    const Buffer<cl_uint> source(StepBuffer::length);
    Words expected;
    std::vector<Queue<>> branches;
    const Buffer<cl_uint> gathered({StepBuffer::length, width});
    Queue<Buffer<cl_uint>> gathering = gathered.queue();
    for (cl_uint branch = 0; branch < width; ++branch) {
        const Buffer<cl_uint> own(StepBuffer::length);
        branches.emplace_back(blend.queue().launch(StepBuffer::length, own, source, source, branch));
        gathering = own.queue().copy_to(gathered, 0, {0, branch}) + gathering;
        std::ranges::copy(blended(start, start, branch), std::back_inserter(expected));
    }
    runtime.expect(source.queue().write(start) + queue::parallel(branches) + gathering.get(), expected,
                   "the results of all branches");
}

/// Each link is a join, whose second branch is a snapshot that the next link must not overtake.
void deep_chain(Session& /*session*/, Runtime& runtime) {
    constexpr cl_uint depth = 60;
    const queue::Kernel blend = runtime.blend();
    const std::array cells{Buffer<cl_uint>(StepBuffer::length), Buffer<cl_uint>(StepBuffer::length)};
    const std::array snapshots{Buffer<cl_uint>(StepBuffer::length), Buffer<cl_uint>(StepBuffer::length)};
    Words latest = noise(StepBuffer::length, 34);
    Words earlier = noise(StepBuffer::length, 35);
    Queue<> graph = cells[0].queue().write(latest) * snapshots[0].queue().write(earlier);
    for (cl_uint link = 0; link < depth; ++link) {
        const std::size_t from = link % 2;
        graph +=
            blend.queue().launch(StepBuffer::length, cells.at(1 - from), cells.at(from), snapshots.at(from), link) *
            cells.at(from).queue().copy_to(snapshots.at(1 - from));
        earlier = std::exchange(latest, blended(latest, earlier, link));
    }
    runtime.expect(graph + cells[depth % 2].queue().get(), latest, "the result of all links in order");
}

void shared_results(Session& /*session*/, Runtime& runtime) {
    const queue::Kernel advance = runtime.advance();
    const queue::Kernel blend = runtime.blend();
    const Words start = noise(StepBuffer::length, 36);
    const Buffer<cl_uint> base(StepBuffer::length);
    const Buffer<cl_uint> left(StepBuffer::length);
    const Buffer<cl_uint> right(StepBuffer::length);
    const auto shared = base.queue().then(advance.queue().launch(StepBuffer::length, base, cl_uint{5})).share();
    const auto graph =
        base.queue().write(start) +
        shared.copy_to(left) * (shared.copy_to(right) + advance.queue().launch(StepBuffer::length, right, cl_uint{6})) +
        shared + blend.queue().launch(StepBuffer::length, base, left, right, cl_uint{7}) + base.queue().get();
    const Words once = advanced(start, 5);
    runtime.expect(graph, blended(once, advanced(once, 6), 7), "the result of running the shared kernel once");
}

void queues_as_arguments(Session& /*session*/, Runtime& runtime) {
    const queue::Kernel blend = runtime.blend();
    const Words start = noise(StepBuffer::length, 37);
    const Buffer<cl_uint> out(StepBuffer::length);
    const Buffer<cl_uint> one(StepBuffer::length);
    const Buffer<cl_uint> other(StepBuffer::length);
    const Buffer<cl_uint> salts(2);
    const auto salt = (salts.queue().write(11U, 0) * salts.queue().write(12U, 1)).get_value(1);
    const auto halves =
        other.queue().fill(8, 0, StepBuffer::length / 2) * other.queue().fill(8, StepBuffer::length / 2);
    const auto graph = blend.queue().launch(queue::host([] { return StepBuffer::length; }), out,
                                            one.queue().write(queue::host([&] { return Words(start); })), halves, salt);
    runtime.expect(graph + out.queue().get(), blended(start, Words(StepBuffer::length, 8), 12),
                   "the result for the arguments that other queues made");
}

void errors_midway(Session& /*session*/, Runtime& runtime) {
    const queue::Kernel advance = runtime.advance();
    const Words start = noise(StepBuffer::length, 38);
    const Buffer<cl_uint> stopped(StepBuffer::length);
    const Buffer<cl_uint> sibling(StepBuffer::length);
    const auto step = [&](const Buffer<cl_uint>& buffer, cl_uint value) {
        return advance.queue().launch(StepBuffer::length, buffer, value);
    };
    const auto mistake = queue::host([] { throw queue::Error("planted"); });
    const auto graph = stopped.queue().write(start) * sibling.queue().write(start) +
                       (step(stopped, 1) + mistake + step(stopped, 2)).finally(step(stopped, 3)) *
                           (step(sibling, 4) + step(sibling, 5)) * mistake +
                       step(sibling, 6);
    const std::size_t errors = runtime.run_for_errors(graph).size();
    expect_that(errors == 2, "both planted errors", counted(errors, "error"));
    runtime.expect(stopped.queue().get(), advanced(advanced(start, 1), 3),
                   "the work before the error, and the clean-up");
    runtime.expect(sibling.queue().get(), advanced(advanced(start, 4), 5),
                   "all of the sibling's work, and none after the join");
}

void add_graph_probes(const std::string& name, const std::string& claim, void (*graph)(Session&, Runtime&),
                      bool basic = false) {
    const std::string by_marker = "queue." + name + "-by-marker";
    const std::string by_callbacks = "queue." + name + "-by-callbacks";
    const auto add = [&](const std::string& id, const std::string& how, queue::Join join, BasicStep step,
                         const Trait& own) {
        add_probe(id, claim + ", joined by " + how,
                  traits({own, rule("Execution Model"), proves(basic ? step : BasicStep::nothing)}),
                  [=](Session& session) {
                      session.rely_on(step);
                      session.rely_on(BasicStep::buffer);
                      session.rely_on(BasicStep::event);
                      session.rely_on(BasicStep::user_event);
                      session.program("basic");
                      Runtime runtime(session, join);
                      graph(session, runtime);
                  });
    };
    add(by_marker, "markers", queue::Join::marker, BasicStep::marker_join,
        traits({since(1, 2), tests("clEnqueueMarkerWithWaitList"), composite(by_callbacks),
                affects("programs that join branches of work with markers",
                        "Join branches with callbacks that count down to a user event, in place of a marker.")}));
    add(by_callbacks, "callbacks", queue::Join::callbacks, BasicStep::callback_join,
        traits({since(1, 1), tests("clSetEventCallback"), composite(by_marker),
                affects("programs that join branches of work with callbacks",
                        "Join branches with clEnqueueMarkerWithWaitList, in place of callbacks.")}));
}

const bool graph_probes_added = [] {
    add_graph_probes("heat", "A heat simulation whose steps are logged on the host matches the host", heat_simulation,
                     true);
    add_graph_probes("bitonic-sort", "Two bitonic sorts in step with each other give the known answer", bitonic_sort);
    add_graph_probes("wide-fan", "Seventy parallel kernels all run between one write and one read", wide_fan);
    add_graph_probes("deep-chain", "Sixty forks in a row each see the results of the one before", deep_chain);
    add_graph_probes("shared-results", "A shared kernel runs once and feeds each of its uses", shared_results);
    add_graph_probes("arguments", "A launch waits for the queues that make its arguments", queues_as_arguments);
    add_graph_probes("errors-midway", "A host error stops what depends on it and nothing else", errors_midway);
    return true;
}();

} // namespace
} // namespace cldoctor
