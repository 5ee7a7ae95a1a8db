#include <numeric>
#include <thread>

#include "fixture.hpp"

namespace cldoctor::queue::testing {

TEST_CASE("context: with no platform the default is a clear error, and host work needs none", "[.first]") {
    spy::no_platforms = true;
    CHECK(refuses([] { (void)Context::get_default(); }, "no OpenCL platform"));
    CHECK(host([] { return 3; }).run() == 3);
    spy::no_platforms = false;
    CHECK(Context::get_default().device()() != nullptr);
}

TEST_CASE_METHOD(BothJoins, "context: explicit, or a default that can be replaced") {
    const Context other(context.device());
    const Buffer<cl_int> buffer(1);
    CHECK(buffer.queue().write(4).get_value().run(other) == 4);
    CHECK(refuses([&] { buffer.queue().get_value().run(); }, "allocated in another context"));
    CHECK(refuses([&] { step(buffer, 1).run(other); }, "built for another context"));
    Context::set_default(other);
    CHECK(buffer.queue().get_value().run() == 4);
}

TEST_CASE_METHOD(BothJoins, "running: a task can be waited for, with or without a limit") {
    ThreadBarrier meeting(2);
    const Task<cl_int> task = (host([&] { meeting.attend(); }) + holding(7).queue().get_value()).start();
    CHECK_FALSE(task.wait_for(5ms));
    meeting.attend();
    task.wait();
    CHECK(task.wait_for(0ms));
    CHECK(task.result() == 7);
}

TEST_CASE_METHOD(BothJoins, "running: again, in parallel with itself, and from several threads") {
    const Parameter<Buffer<cl_int>> target("target");
    const Parameter<cl_int> start("start");
    const auto launch = [&](cl_int value) { return advance.queue().launch(4, target, value); };
    const Queue<Ints> queue = target.fill(start).then(launch(1) * host([] {}) + launch(2)).get();
    std::array<Ints, 4> results;
    {
        std::vector<std::jthread> threads;
        threads.reserve(results.size());
        for (std::size_t index = 0; index < results.size(); ++index) {
            threads.emplace_back([&, index, clone = queue] {
                for (int round = 0; round < 20; ++round) {
                    results.at(index) =
                        clone.run({target.bind(Buffer<cl_int>(4)), start.bind(static_cast<cl_int>(index))});
                }
            });
        }
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
        CHECK(results.at(index) == Ints(4, static_cast<cl_int>(index) * 4 + 4));
    }
}

TEST_CASE_METHOD(BothJoins, "sources: constants, host code and parameters") {
    const Queue<std::string> text = "five";
    CHECK(*text.constant() == "five");
    CHECK(text.run() == "five");
    CHECK(host([] { return 1; }).constant() == nullptr);
    int calls = 0;
    const Queue<> procedure = host([&] { ++calls; });
    procedure.run();
    procedure.run();
    CHECK(calls == 2);
    const Parameter<int> needed("needed");
    const Parameter<int> optional("optional", 10);
    const Queue<int> sum = parallel_with(std::plus(), needed, optional);
    CHECK(sum.run({needed.bind(1)}) == 11);
    CHECK(sum.run({optional.bind(20), needed.bind(2)}) == 22);
    CHECK(refuses([&] { (procedure + sum).run(); }, "\"needed\" is not bound"));
    CHECK(calls == 2);
}

TEST_CASE_METHOD(BothJoins, "operators: + is in sequence, * in parallel, and both yield the second result") {
    const Buffer<cl_int> one = holding(1);
    const Buffer<cl_int> other = holding(1);
    Queue<> queue = step(one, 1);
    queue += step(one, 2);
    queue *= step(other, 3);
    CHECK((queue + one.queue().get_value() * other.queue().get_value()).run() == 5);
    CHECK(one.get_value() == 8);
    CHECK((constant(1) + 2.5).run() == 2.5);
    CHECK(queue.expression() == "(advance + advance) * advance");
}

TEST_CASE_METHOD(BothJoins, "operators: parallel host functions really overlap, and never run in a callback") {
    ThreadBarrier meeting(8);
    const auto attend =
        step(holding(0), 1) * step(holding(0), 1) + host([&] { return meeting.attend() && !spy::in_callback(); });
    const auto all = [](const std::vector<bool>& results) { return std::ranges::count(results, true); };
    CHECK(parallel_with(all, std::vector(8, attend)).run() == 8);
}

TEST_CASE_METHOD(BothJoins, "joins: each strategy uses only its own means") {
    const auto fork = step(holding(0), 1) * step(holding(0), 1);
    const int markers = spy::markers;
    const int callbacks = spy::callbacks;
    (fork + fork).run();
    CHECK(spy::markers - markers == (context.join() == Join::marker ? 2 : 0));
    CHECK(spy::callbacks - callbacks == (context.join() == Join::marker ? 0 : 4));
}

TEST_CASE_METHOD(BothJoins, "joins: device work is all enqueued while the first command is still held") {
    const Buffer<cl_int> buffer = holding(0);
    const Buffer<cl_int> other = holding(0);
    cl::UserEvent gate(context.native());
    const auto held =
        command("held", [&](const Slot& slot) { clEnqueueMarkerWithWaitList(slot.queue, 1, &gate(), slot.event); });
    const auto opener = command("opener", [&](const Slot&) { gate.setStatus(CL_COMPLETE); });
    CHECK(errors_of(held + step(buffer, 1) * step(other, 2) + step(buffer, 3) + opener).empty());
    CHECK(buffer.get_value() == 5);
}

TEST_CASE_METHOD(BothJoins, "combining many: with and without a function of all the results") {
    const Buffer<cl_int> buffer = holding(0);
    const auto next = step(buffer, 1) + buffer.queue().get_value();
    CHECK(sequence(next, next, "end").run() == std::string("end"));
    CHECK(sequence_with([](const Ints& all) { return all; }, std::vector(3, next)).run() == Ints{7, 15, 31});
    CHECK(sequence_with([](cl_int first, double second) { return first + second; }, next, 0.5).run() == 63.5);
    CHECK(parallel(std::vector{constant(1), constant(2)}).run() == 2);
    CHECK(errors_of(sequence(std::vector<Queue<>>()) * parallel(std::vector<Queue<>>())).empty());
    CHECK(refuses([] { (void)sequence(std::vector<Queue<int>>()); }, "empty list"));
}

TEST_CASE_METHOD(BothJoins, "results: convert, observe, discard, and a checked cast") {
    cl_int seen = 0;
    const Queue<std::string> queue =
        holding(6).queue().get_value().observe([&](cl_int value) { seen = value; }).convert([](cl_int value) {
            return std::to_string(value);
        });
    const AnyQueue erased = queue;
    CHECK(erased.cast<std::string>().run() == "6");
    CHECK(std::exchange(seen, 0) == 6);
    erased.discard().run();
    CHECK(seen == 6);
    CHECK(refuses([&] { (void)erased.cast<int>(); }, "yields the type"));
}

TEST_CASE_METHOD(BothJoins, "sharing: once in a launch, after what precedes its first use") {
    const Buffer<cl_int> buffer(1);
    const auto shared = (step(buffer, 1) + buffer.queue().get_value()).share();
    const auto queue =
        buffer.queue().write(3) + sequence_with(std::plus(), parallel_with(std::plus(), shared, shared), shared);
    CHECK(queue.run() == 21);
    CHECK(queue.run() == 21);
    CHECK(((mistake("first use") + shared).recover([](const Failure&) { return 0; }) + shared).run() == 15);
    const auto failing = mistake("once").share();
    CHECK(errors_of(failing * failing) == std::vector<std::string>{"once"});
}

TEST_CASE_METHOD(BothJoins, "repeating: n times, with its arguments each time") {
    const Buffer<cl_int> buffer = holding(0);
    std::atomic<int> calls = 0;
    const auto once = step(buffer, host([&] { return ++calls > 0 ? 1 : 0; }));
    (once.repeat(5) + once.discard().repeat(0)).run();
    CHECK(calls == 5);
    CHECK(buffer.get_value() == 31);
    CHECK(refuses([&] { (void)once.repeat(0); }, "has no result"));
    CHECK(refuses([&] { once.repeat(SIZE_MAX).repeat(SIZE_MAX).run(); }, "more than 16777216 nodes"));
}

TEST_CASE_METHOD(BothJoins, "arguments: they start at launch, waiting for nothing") {
    ThreadBarrier meeting(2);
    const auto late = host([&] { return meeting.attend() ? 5 : -1; });
    const Buffer<cl_int> buffer = holding(1);
    (host([&] { meeting.attend(); }) + step(buffer, late) + step(buffer, holding(9).queue().get_value())).run();
    CHECK(buffer.get_value() == 23);
    const Queue<std::size_t> two = host([] { return std::size_t{2}; });
    buffer.queue().fill(constant(0), two, two).write(holding(4).queue().get(0, 1), two).run();
    CHECK(buffer.get() == Ints{23, 23, 4, 0});
}

TEST_CASE_METHOD(BothJoins, "size: deep and wide queues need no stack and few threads") {
#ifdef __SANITIZE_THREAD__
    constexpr int count = 5'000; // It is slow, and races need no depth.
#else
    constexpr int count = 100'000;
#endif
    std::atomic<int> calls = 0;
    const Queue<> leaf = host([&] { ++calls; });
    Queue<> left;
    Queue<> right;
    Queue<> wide;
    for (int index = 0; index < count; ++index) {
        left += Queue<>();
        right = (Queue<>() * right).finally(Queue<>());
        wide *= index % 10 == 0 ? leaf : Queue<>();
    }
    (left + right + wide).run();
    CHECK(calls == count / 10);
    CHECK(left.expression().size() < 400);
    std::vector<Queue<>> fan;
    const Buffer<cl_int> buffer(300);
    Ints expected(300);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::transform(expected, std::back_inserter(fan),
                           [&](cl_int index) { return buffer.queue().write(index, index); });
    CHECK((buffer.queue().fill(0) + parallel(fan) + buffer.queue().get()).run() == expected);
}

} // namespace cldoctor::queue::testing
