#include "support/drivers.hpp"

namespace cldoctor::testing {

TEST_CASE("stress: planted defects of order are found through composed queues, shrunk and put down to their calls") {
    const std::vector<std::pair<std::string, std::string>> defects{
        {"marker-ignores-other-queue", "clEnqueueMarkerWithWaitList"},
        {"marker-drops-last-of-many", "clEnqueueMarkerWithWaitList"},
        {"copy-ignores-user-events", "clEnqueueCopyBuffer"},
        {"fill-ignores-other-queue", "clEnqueueFillBuffer"},
        {"ignores-wait-list clEnqueueNDRangeKernel", "clEnqueueNDRangeKernel"},
        {"ignores-wait-list clEnqueueReadBuffer", "clEnqueueReadBuffer"},
        {"ignores-wait-list clEnqueueWriteBuffer", "clEnqueueWriteBuffer"},
        {"callback-cannot-set-user-event", "clSetUserEventStatus"},
    };
    const Sandbox box;
    for (const auto& [plan, call] : defects) {
        box.add_faulty("bad", plan);
        const Diagnosis run = box.run("stress --probe queue.random-queues --bits 64 --seed 1 --seconds 20");
        INFO(plan << "\n" << run.out);
        REQUIRE(run.report.results.size() == 1);
        CHECK(run.status == 1);
        CHECK(run.finding("driver-misbehaves").call == call);
        const Counterexample example = run.report.results[0].counterexample.value_or(Counterexample{});
        CHECK(example.graph.steps.size() <= 8);
        CHECK(contains(example.expression, "joined by"));
        CHECK(contains(run.out, "The composed queue of seed " + std::to_string(example.graph.seed)));
    }
}

} // namespace cldoctor::testing
