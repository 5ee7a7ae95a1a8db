// Every probe fires on a driver that has the defect it looks for, and the finding names the call at fault.

#include "support/planted.hpp"

namespace cldoctor::testing {
namespace {

/// Real drivers fail these with no help, and the tests of real drivers see to it that they do.
const Strings fired_by_real_drivers{
    "barrier.legacy-wait-for-events",   "callback.on-failed-user-event", "callback.on-terminated-command",
    "callback.releases-its-user-event", "device-enqueue.host-launch",    "device-enqueue.unclaimed-queue",
    "wait-list.invalid-kernel-list",    "barrier.holds-later-marker",    "barrier.outlasts-later-barrier"};

void check_planted_defect(const PlantedDefect& defect) {
    CAPTURE(defect.plan);
    Sandbox box;
    if (!defect.add_to(box)) {
        return;
    }
    const Diagnosis run = box.run(defect.arguments());
    INFO(run.out);
    for (const std::string& probe : defect.probes) {
        CAPTURE(probe);
        if (probe == "memory.past-2-gib" && run.result(probe, "bad/0").status == Status::unsupported) {
            WARN("This machine has too little memory for " << probe);
            continue;
        }
        CHECK(std::ranges::any_of(run.report.results,
                                  [&](const Result& result) { return result.probe == probe && result.failed(); }));
        const auto finding = std::ranges::find_if(run.report.findings, [&](const Finding& each) {
            return each.blame == Blame::driver && includes(each.probes, probe);
        });
        const bool found = finding != run.report.findings.end();
        CHECK(found);
        if (found) {
            CHECK(finding->call.value_or("no call") == defect.call.value_or("no call"));
            CHECK(finding->severity != Severity::note);
            if (probe.ends_with("-leak")) {
                CHECK(finding->id == "driver-leak");
                CHECK(finding->severity == Severity::warning);
            }
        }
    }
}

/// Rows are dealt out in turn, so that the quarters take about as long as each other.
void check_planted_quarter(std::size_t quarter) {
    std::size_t row = 0;
    for (const PlantedDefect& defect : planted_defects()) {
        if (defect.over != Over::intel && row++ % 4 == quarter) {
            check_planted_defect(defect);
        }
    }
}

} // namespace

TEST_CASE("planted defects: the first quarter over PoCL is found") { check_planted_quarter(0); }

TEST_CASE("planted defects: the second quarter over PoCL is found") { check_planted_quarter(1); }

TEST_CASE("planted defects: the third quarter over PoCL is found") { check_planted_quarter(2); }

TEST_CASE("planted defects: the last quarter over PoCL is found") { check_planted_quarter(3); }

TEST_CASE("planted defects: those over Intel's runtime are found") {
    for (const PlantedDefect& defect : planted_defects()) {
        if (defect.over == Over::intel) {
            check_planted_defect(defect);
        }
    }
}

TEST_CASE("a driver that frees objects late is not said to leak") {
    const Sandbox box;
    box.add_faulty("late", "frees-user-events-late");
    const Diagnosis run = box.run("--bits 64 --probe refcount.user-event-leak");
    CHECK(run.report.results.at(0).status == Status::pass);
    CHECK(run.problems() == Strings{});
}

TEST_CASE("planted defects: every probe that can fail has one") {
    CHECK(planted_defects().size() >= 40);
    Strings named = fired_by_real_drivers;
    for (const PlantedDefect& defect : planted_defects()) {
        CAPTURE(defect.plan);
        CHECK_FALSE(defect.probes.empty());
        named.insert(named.end(), defect.probes.begin(), defect.probes.end());
    }
    Strings never_fired;
    for (const ProbeInfo& probe :
         Json::parse(Sandbox().shell("cldoctor probes --format json").out).get<std::vector<ProbeInfo>>()) {
        if (!probe.open && std::erase(named, probe.id) == 0) {
            never_fired.push_back(probe.id);
        }
    }
    CHECK(never_fired == Strings{});
    INFO("These are named, but are no probes that can fail.");
    CHECK(named == Strings{});
}

} // namespace cldoctor::testing
