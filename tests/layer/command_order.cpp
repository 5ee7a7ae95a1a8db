// The tracer's order of commands and its arithmetic of extents, against models that spell everything out.

#include <random>
#include <set>

#include "layer/command_order.hpp"
#include "layer/extent.hpp"
#include "support/catch.hpp"
#include "worker/stress/ordering.hpp"

namespace cldoctor::trace {
namespace {

/// The model asks less of a marker or a barrier behind a barrier, and of a command behind two, than the specification
/// does. So each out-of-order queue gets one barrier at most, and then only commands.
Graph graph_of(std::mt19937& random) {
    Graph graph{.out_of_order = random() % 2 == 0 ? std::vector{0} : std::vector{0, 2}};
    std::vector<int> events;
    std::set<int> behind_barrier;
    while (graph.steps.size() < 40) {
        const Strings kinds{"copy", "copy", "copy", "copy", "marker", "barrier", "gate", "wait", "finish"};
        GraphStep step{kinds[random() % kinds.size()], static_cast<int>(random() % 3)};
        for (auto count = random() % 3; count > 0 && !events.empty() && step.what != "gate" && step.what != "finish";
             --count) {
            step.list.push_back(events[random() % events.size()]);
        }
        if ((step.what == "marker" || step.what == "barrier") && behind_barrier.contains(step.queue)) {
            continue;
        }
        if (step.what == "barrier" && std::ranges::count(graph.out_of_order, step.queue) > 0) {
            behind_barrier.insert(step.queue);
        }
        if (step.has_event()) {
            events.push_back(static_cast<int>(graph.steps.size()));
        }
        graph.steps.push_back(step);
    }
    return graph;
}

std::set<std::uint64_t> bytes_in(const Extent& extent) {
    std::set<std::uint64_t> bytes;
    for (std::uint64_t index = 0; index < extent.width * extent.rows * extent.slices; ++index) {
        const std::uint64_t row = index / extent.width;
        bytes.insert(extent.start + row / extent.rows * extent.slice_pitch + row % extent.rows * extent.row_pitch +
                     index % extent.width);
    }
    return bytes;
}

} // namespace

TEST_CASE("command order: agrees with the model of random graphs on every pair of steps") {
    std::size_t unordered = 0;
    for (std::uint32_t seed = 0; seed < 300; ++seed) {
        std::mt19937 random(seed);
        const Graph graph = graph_of(random);
        Ordering model(graph);
        StepSet known;
        CommandOrder order;
        std::vector<QueueOrder> queues(3);
        std::ranges::for_each(graph.out_of_order,
                              [&](int queue) { queues[static_cast<std::size_t>(queue)].in_order = false; });
        std::vector<OrderPoint> points(graph.steps.size());
        for (std::size_t position = 0; position < graph.steps.size(); ++position) {
            const GraphStep& step = graph.steps[position];
            QueueOrder& queue = queues[static_cast<std::size_t>(step.queue)];
            StepSet listed;
            std::vector<OrderPoint> waits;
            for (const int event : step.list) {
                listed.set(static_cast<std::size_t>(event));
                waits.push_back(points[static_cast<std::size_t>(event)]);
            }
            model.add(step.what == "wait" ? StepSet() : listed);
            if (step.what == "gate") {
                points[position] = order.add_user_event();
            } else if (step.what == "wait") {
                known |= model.closure(listed);
                std::ranges::for_each(waits, [&](const OrderPoint& point) { order.learn(point); });
            } else if (step.what == "finish") {
                known |= model.closure(model.commands_of(step.queue));
                order.learn(queue);
            } else {
                points[position] =
                    order.enqueue(queue, waits, step.what != "copy" && waits.empty(), step.what == "barrier");
                for (std::size_t earlier = 0; earlier < position; ++earlier) {
                    const bool expected =
                        (model.before(position) | known)[earlier] || !graph.steps[earlier].has_event();
                    if (order.precedes(points[earlier].own, points[position]) != expected) {
                        FAIL("step " << earlier << " before " << position << " in " << graph.expression());
                    }
                    unordered += expected ? 0 : 1;
                }
            }
        }
    }
    CHECK(unordered > 10000);
}

TEST_CASE("command order: past its limits it never loses an order") {
    CommandOrder order;
    std::vector<QueueOrder> queues(300, {.in_order = false});
    std::vector<OrderPoint> loose(3000);
    for (std::size_t index = 0; index < loose.size(); ++index) {
        loose[index] = order.enqueue(queues[index < 1000 ? 0 : index % queues.size()], {}, false, false);
    }
    CHECK_FALSE(order.precedes(loose[2998].own, loose[2999]));
    const OrderPoint joined = order.enqueue(queues[1], loose, false, false);
    CHECK(std::ranges::all_of(loose, [&](const OrderPoint& point) { return order.precedes(point.own, joined); }));
}

TEST_CASE("extents: overlap exactly when they share a byte") {
    std::mt19937 random(1); // NOLINT(cert-msc51-cpp): the same cases every time
    const auto any_extent = [&] {
        Extent extent{random() % 60, 1 + random() % 5, 1 + random() % 3, 0, 1 + random() % 3};
        extent.row_pitch = extent.width + random() % 4;
        extent.slice_pitch = extent.row_pitch * (extent.rows + random() % 2);
        return extent;
    };
    for (int round = 0; round < 5000; ++round) {
        const Extent one = any_extent();
        const Extent other = any_extent();
        const std::set<std::uint64_t> bytes = bytes_in(other);
        REQUIRE(one.overlaps(other) ==
                std::ranges::any_of(bytes_in(one), [&](std::uint64_t byte) { return bytes.contains(byte); }));
    }
}

} // namespace cldoctor::trace
