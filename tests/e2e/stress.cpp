#include "front/commands/stress/shrinking.hpp"
#include "support/drivers.hpp"

namespace cldoctor::testing {
namespace {

/// Every planted defect of order, markers and callbacks that valid calls on one device and thread can show, with
/// the step that its shrunk graph must have. A relay is a callback too.
const std::vector<std::pair<std::string, std::string>> defects_of_order{
    {"marker-drops-last-of-many", "marker"},
    {"marker-ignores-other-queue", "marker"},
    {"empty-marker-overtakes", "marker"},
    {"marker-needs-list", "marker"},
    {"marker-refuses-set-user-event", "marker"},
    {"crash-on-mixed-marker", "marker"},
    {"old-marker-overtakes", "old-marker"},
    {"overtakes-queue clEnqueueMarkerWithWaitList", "marker"},
    {"overtakes-queue clEnqueueBarrierWithWaitList", "barrier"},
    {"barrier-drops-first-of-several", "barrier"},
    {"listed-barrier-holds-nothing", "barrier"},
    {"old-barrier-only-flushes", "old-barrier"},
    {"every-queue-out-of-order", "q"},
    {"kernel-list-truncated", "gate"},
    {"copy-ignores-user-events", "copy"},
    {"fill-ignores-other-queue", "fill"},
    {"unmap-ignores-list", "unmap"},
    {"write-assumes-queue-order", "write"},
    {"listed-read-does-not-block", "blocking-read"},
    {"wait-covers-one-queue", "wait"},
    {"out-of-order-finish-only-flushes", "finish"},
    {"ignores-wait-list clEnqueueMarkerWithWaitList", "marker"},
    {"ignores-wait-list clEnqueueBarrierWithWaitList", "barrier"},
    {"ignores-wait-list clEnqueueReadBuffer", "read"},
    {"ignores-wait-list clEnqueueCopyImage", "copy-image"},
    {"marker-callback-early", "marker"},
    {"passed-status-callback-lost", "callback"},
    {"user-event-callback-twice", "callback(|relay("},
    {"running-callback-told-complete", "running"},
    {"fifth-callback-lost", "callback"},
    {"callback-given-no-event", "callback(|relay("},
    {"status-lags-callback", "reads status"},
    {"callback-cannot-set-user-event", "relay"},
    {"release-cancels-callbacks", "callback(|relay("},
};

void stress_half(std::size_t half) {
    const Sandbox box;
    for (std::size_t row = half; row < defects_of_order.size(); row += 2) {
        const auto& [plan, part] = defects_of_order[row];
        box.add_faulty("bad", plan);
        const Diagnosis run = box.run("stress --probe queue.random-graphs --bits 64 --seed 1 --seconds 120");
        INFO(plan << "\n" << run.out);
        const Result& result = run.report.results.at(0);
        CHECK(run.status == 1);
        CHECK(result.tally.failures >= 2);
        const Counterexample example = result.counterexample.value_or(Counterexample{});
        CHECK(example.graph.steps.size() <= 6);
        CHECK(std::ranges::any_of(split(part, "|"),
                                  [&](const std::string& each) { return contains(example.expression, each); }));
        CHECK(contains(run.out, "cldoctor stress --seed " + std::to_string(example.graph.seed)));
    }
}

} // namespace

TEST_CASE("stress: half of the planted defects of order are found and shrunk") { stress_half(0); }

TEST_CASE("stress: the other half of the planted defects of order are found and shrunk") { stress_half(1); }

TEST_CASE("stress: the seed that is reported meets the defect in its first graph") {
    const Sandbox box;
    box.add_faulty("bad", "marker-ignores-other-queue");
    const auto found = box.run("stress --seconds 120").report.results.at(0).counterexample.value();
    const Diagnosis again = box.run("stress --seconds 0.001 --seed " + std::to_string(found.graph.seed));
    CHECK(again.report.results.at(0).counterexample.value().steps_at_first == found.steps_at_first);
    CHECK(again.finding("driver-misbehaves").call == "clEnqueueMarkerWithWaitList");
}

TEST_CASE("stress: sound drivers get no finding") {
    Sandbox box;
    if (real_driver(GENERATE(as<std::string>(), "PoCL 7.1", "Intel")).add_to(box)) {
        const Diagnosis run = box.run("stress --seed 1 --seconds 4");
        INFO(run.out);
        CHECK(run.status == 0);
        CHECK(run.report.results.at(0).status == Status::pass);
        CHECK(run.report.results.at(1).status == Status::pass);
        CHECK(contains(run.out, "graphs from seed 1"));
        CHECK(contains(run.out, "composed queues from seed 1"));
    }
}

TEST_CASE("stress: every simpler graph is smaller, and refers only to earlier steps") {
    const Graph graph{1,
                      {1},
                      {{"gate"},
                       {"write", 1, {0, -1}},
                       {"marker", 0, {1, 0, -2, 1}},
                       {"callback", 0, {2}, 4, 3},
                       {"read", 0, {2}, 0, 1, true}}};
    CHECK(graph.expression() == "e0 = gate; e1 = unordered1.write[e0 done]; e2 = q0.marker[e1 e0 set e1]; callback(e2, "
                                "running, reads status, 3 times); e4 = q0.blocking-read[e2]");
    for (const Graph& simpler : simpler_graphs(graph)) {
        CHECK((simpler.steps != graph.steps || simpler.out_of_order.empty()));
        for (std::size_t index = 0; index < simpler.steps.size(); ++index) {
            CHECK(std::ranges::all_of(simpler.steps[index].list,
                                      [&](int entry) { return entry < static_cast<int>(index); }));
        }
    }
}

} // namespace cldoctor::testing
