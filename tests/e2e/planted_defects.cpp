// Every probe fires on a driver that has the defect it looks for, and the finding names the call at fault. The
// reproducer fails on that driver, and passes on a correct one.

#include "render/render.hpp"
#include "support/drivers.hpp"
#include "support/miscompilations.hpp"
#include "support/planted.hpp"
#include "json/conversion.hpp"

namespace cldoctor::testing {
namespace {

/// Real drivers fail these with no help, and the tests of real drivers see to it that they do.
const Strings fired_by_real_drivers{"barrier.legacy-wait-for-events", "callback.on-failed-user-event",
                                    "callback.on-terminated-command", "callback.releases-its-user-event",
                                    "device-enqueue.host-launch",     "device-enqueue.unclaimed-queue",
                                    "wait-list.invalid-kernel-list",  "barrier.holds-later-marker",
                                    "barrier.outlasts-later-barrier", "sub-buffer.copy-rect"};

/// The planted defects that only a probe's own code can see.
const Strings not_expressible{"wait-bound-to-thread",       "failed-build-callback-lost",
                              "build-callback-twice",       "destructors-in-registration-order",
                              "used-host-memory-is-copied", "log-size-one-short",
                              "deep-queue-loses-launches",  "device-type-ignored",
                              "stale-numeric-version",      "binary-status-unset",
                              "doubles-without-config",     "replaceable-default-without-enqueue",
                              "second-default-queue-is-new"};

/// The loader refuses this call itself, so no program that links one meets the defect.
const std::string hidden_by_the_loader = "wait-accepts-empty-list";

void check_finding(const Diagnosis& run, const PlantedDefect& defect, const std::string& probe) {
    INFO(probe << " in:\n" << render_text(run.report, {}));
    if (probe == "memory.past-2-gib" && run.result(probe, "bad/0").status == Status::unsupported) {
        WARN("This machine has too little memory for " << probe);
        return;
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
            note_fired(*finding);
            CHECK(finding->severity == Severity::warning);
        }
    }
}

void check_reproducer(const Diagnosis& run, const PlantedDefect& defect, const Sandbox& box) {
    INFO(run.out);
    if (includes(not_expressible, defect.plan) || defect.probes.front() == "queue.random-queues" ||
        run.report.results.at(0).status == Status::unsupported) {
        CHECK(run.status == 1);
        CHECK(contains(run.out, "There is no reproducer"));
        CHECK_FALSE(system::path_exists(box.path("repro.c")));
        return;
    }
    CHECK(run.report.reproducers.at(0).fails_here == (defect.plan != hidden_by_the_loader));
    box.add("bad", real_driver(defect.over == UnderlyingDriver::intel ? "Intel" : "PoCL 3.1").library);
    const Outcome on_correct = box.shell("./a.out");
    INFO(on_correct.out << on_correct.err);
    CHECK(on_correct.status == 0);
}

void check_planted_defect(const PlantedDefect& defect) {
    CAPTURE(defect.plan);
    Sandbox box;
    if (!defect.add_to(box)) {
        return;
    }
    // The program that cldoctor builds is kept, so that it need not be compiled twice.
    box.variables["CC"] = box.write("strict-cc", "#!/bin/sh\ncc " + strict_warnings + R"( "$@" && cp "$3" )" +
                                                     shell_word(box.path("a.out")));
    fs::permissions(box.path("strict-cc"), fs::perms::owner_all);
    // `repro` diagnoses its probe as well, so a defect with one probe needs no second run.
    const Diagnosis repro =
        box.run("repro --bits 64 --risky --seed 1 --seconds 60 -o repro.c " + defect.probes.front());
    const Diagnosis run = defect.probes.size() == 1 ? repro : box.run(defect.arguments());
    for (const std::string& probe : defect.probes) {
        check_finding(run, defect, probe);
    }
    check_reproducer(repro, defect, box);
}

/// Rows are dealt out in turn, so that the quarters take about as long as each other.
void check_planted_quarter(std::size_t quarter) {
    std::size_t row = 0;
    for (const PlantedDefect& defect : planted_defects()) {
        if (defect.over != UnderlyingDriver::intel && row++ % 4 == quarter) {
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
        if (defect.over == UnderlyingDriver::intel) {
            check_planted_defect(defect);
        }
    }
}

TEST_CASE("planted defects: a command that is let go is seen, however late the driver's threads get to run") {
    for (const auto& [plan, probe] : {std::pair{"old-barrier-only-flushes", "barrier.legacy"},
                                      {"old-wait-only-flushes", "barrier.legacy-wait-for-events"}}) {
        const Sandbox box;
        box.add_faulty("bad", std::string("stalls-after-user-event\n") + plan);
        const Diagnosis run = box.run(std::string("repro --bits 64 --risky -o repro.c ") + probe);
        CAPTURE(probe, run.out);
        REQUIRE(run.result(probe, "bad/0").status == Status::fail);
        CHECK(run.report.reproducers.at(0).fails_here == true);
    }
    const Sandbox box;
    box.add_faulty("stalled", "stalls-after-user-event");
    CHECK(box.run("--bits 64 --probe barrier.legacy").result("barrier.legacy", "stalled/0").status == Status::pass);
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
    CHECK((not_expressible.size() + 1) * 10 <= planted_defects().size());
    Strings named = fired_by_real_drivers;
    for (const PlantedDefect& defect : planted_defects()) {
        CAPTURE(defect.plan);
        CHECK_FALSE(defect.probes.empty());
        named.insert(named.end(), defect.probes.begin(), defect.probes.end());
    }
    for (const Miscompilation& planted : miscompilations()) {
        named.push_back(planted.probe);
    }
    // compiler.cpp plants two faults for it.
    named.emplace_back("compiler.random-kernels");
    Strings never_fired;
    for (const ProbeInfo& probe :
         from_json_value<std::vector<ProbeInfo>>(Json::parse(Sandbox().shell("cldoctor probes --format json").out))) {
        if (!probe.open && std::erase(named, probe.id) == 0) {
            never_fired.push_back(probe.id);
        }
    }
    CHECK(never_fired == Strings{});
    INFO("These are named, but are no probes that can fail.");
    CHECK(named == Strings{});
}

} // namespace cldoctor::testing
