#include "front/commands/stress/shrinking.hpp"
#include "protocol/composed/model.hpp"
#include "support/sandbox.hpp"

namespace cldoctor::composed {
namespace {

/// (fill0 * write1) + copy3
Graph fork_and_join() {
    return {.steps = {{"fill", 0, {}, 7}, {"write"}, {"*", 0, {0, 1}}, {"copy"}, {"+", 0, {2, 3}}}, .join = "marker"};
}

} // namespace

TEST_CASE("composed queues: the model holds the library to the order of its recorded calls") {
    CHECK(fork_and_join().expression() == "fill0 * write1 + copy3, joined by markers");
    RecordedOrder record;
    const auto fill = record.add(0, {});
    const auto write = record.add(1, {});
    const auto breach = [&] { return expectation_for(fork_and_join(), record).breach; };
    SECTION("a marker on both branches") {
        record.add(3, {record.add(no_spot, {fill, write})});
        CHECK(breach().empty());
        CHECK(expectation_for(fork_and_join(), record).cells.at(3).front() == 7);
    }
    SECTION("a marker that leaves one out") {
        record.add(3, {record.add(no_spot, {fill})});
        CHECK(breach() == "no call makes copy3 wait for write1");
    }
    SECTION("a user event that is set when the host has heard of one branch, or of both") {
        const auto countdown = record.add(no_spot, {});
        record.add(3, {countdown});
        record.learn(write);
        record.set(countdown);
        record.learn(fill);
        CHECK(breach() == "no call makes copy3 wait for fill0");
        record.set(countdown);
        CHECK(breach().empty());
    }
    SECTION("a step that is left out, or run twice") {
        CHECK(breach() == "copy3 was left out");
        record.add(3, {record.add(3, {fill, write})});
        CHECK(breach() == "copy3 ran 2 times, not 1");
    }
}

TEST_CASE("composed queues: nothing but a clean-up may follow a cancellation") {
    const Graph graph{.steps = {{"cancel"}, {"host"}, {"+", 0, {0, 1}}, {"host"}, {"finally", 0, {2, 3}}}};
    RecordedOrder record;
    record.add_host_code(0);
    CHECK(expectation_for(graph, record).breach == "host3 was left out");
    record.add_host_code(3);
    CHECK(expectation_for(graph, record).breach.empty());
    CHECK(expectation_for(graph, record).stopped);
    record.add_host_code(1);
    CHECK(expectation_for(graph, record).breach == "host1 ran 1 time, not 0");
}

TEST_CASE("composed queues: random ones use every form, fit their cells, and shrink to smaller or plainer trees") {
    const auto complexity = [](const Graph& graph) {
        const auto steps_other_than = [&](const Strings& plain) {
            return std::ranges::count_if(graph.steps,
                                         [&](const GraphStep& step) { return !includes(plain, step.what); });
        };
        return std::tuple(graph.steps.size(), steps_other_than({"+", "*", "held", "kernel"}),
                          steps_other_than({"held"}));
    };
    std::set<std::string> forms;
    for (std::uint32_t seed = 0; seed < 100; ++seed) {
        const Graph graph = random_queue(seed);
        REQUIRE(graph.steps.size() <= Graph::most_steps);
        REQUIRE(graph.steps == random_queue(seed).steps);
        for (const GraphStep& step : graph.steps) {
            forms.insert(step.what);
        }
        for (const Graph& simpler : simpler_queues(graph)) {
            REQUIRE(complexity(simpler) < complexity(graph));
        }
    }
    CHECK(join({forms.begin(), forms.end()}, " ") ==
          "* + cancel cast constant convert copy discard error fill finally get held host kernel launch named observe "
          "parallel_with parameter recover repeat sequence_with share signal then write");
}

} // namespace cldoctor::composed
