#include "support/drivers.hpp"
#include "support/planted.hpp"

namespace cldoctor::testing {
namespace {

const std::string build_strictly = "cc -Wall -Wextra -Wpedantic -Werror repro.c -lOpenCL";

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

void check_reproducer(const PlantedDefect& defect) {
    CAPTURE(defect.plan);
    Sandbox box;
    if (!defect.add_to(box)) {
        return;
    }
    const Diagnosis run = box.run("repro --bits 64 --risky --seed 1 --seconds 60 -o repro.c " + defect.probes.front());
    const Reproducer& reproducer = run.report.reproducers.at(0);
    INFO(run.out);
    if (includes(not_expressible, defect.plan) || run.report.results.at(0).status == Status::unsupported) {
        CHECK(run.status == 1);
        CHECK(contains(run.out, "There is no reproducer"));
        CHECK_FALSE(system::path_exists(box.path("repro.c")));
        return;
    }
    CHECK(reproducer.fails_here == (defect.plan != hidden_by_the_loader));
    box.add("bad", real_driver(defect.over == Over::intel ? "Intel" : "PoCL 3.1").library);
    const Outcome on_correct = box.shell(build_strictly + " && ./a.out");
    INFO(on_correct.out << on_correct.err);
    CHECK(on_correct.status == 0);
}

void check_reproducers(std::size_t half) {
    for (std::size_t row = half; row < planted_defects().size(); row += 2) {
        check_reproducer(planted_defects()[row]);
    }
}

} // namespace

TEST_CASE("reproducers: half of the planted defects fail theirs, and a correct driver passes") { check_reproducers(0); }

TEST_CASE("reproducers: the other half do too") {
    CHECK((not_expressible.size() + 1) * 10 <= planted_defects().size());
    check_reproducers(1);
}

TEST_CASE("reproducers: a crash, a hang and an exit are reproduced, also by one written on a correct driver") {
    const Sandbox box;
    box.add("driver", "libpocl.so.2");
    const Outcome written = box.shell("cldoctor repro --timeout 5 marker.waits-for-user-event > repro.c");
    CHECK(contains(written.err, "passes, so it reproduces no failure"));
    REQUIRE(box.shell(build_strictly + " && ./a.out").status == 0);
    for (const std::string trouble : {"segv", "hang", "exit 0"}) {
        CAPTURE(trouble);
        box.add_faulty("driver", "at clEnqueueMarkerWithWaitList " + trouble);
        const Outcome run = box.shell("./a.out");
        CHECK(run.status != 0);
        CHECK(contains(run.out, "expected the call to return"));
        CHECK(contains(run.out, "clEnqueueMarkerWithWaitList(queue"));
    }
    box.add_faulty("driver", "at clEnqueueMarkerWithWaitList hang");
    CHECK(box.run("repro --timeout 1 marker.completes").report.reproducers.at(0).fails_here == true);
}

TEST_CASE("reproducers: PoCL 3.1's lost callback fails one that Intel's runtime passes") {
    Sandbox box;
    box.add("Intel", "libpocl.so.2");
    CHECK(box.run("repro callback.on-failed-user-event -o repro.c").report.reproducers.at(0).fails_here == true);
    CHECK(contains(box.shell(build_strictly + " && ./a.out").out, "FAILED: expected 1 calls of the callback, got 0"));
    if (real_driver("Intel").add_to(box)) {
        CHECK(box.shell("./a.out").status == 0);
    }
}

TEST_CASE("reproducers: what cannot be written, built or run is said") {
    Sandbox box;
    CHECK(contains(box.shell("cldoctor repro marker.completes -o repro.c").out, "it ran on no device"));
    box.add("pocl", "libpocl.so.2");
    CHECK(contains(box.shell("cldoctor repro event.several-threads -o repro.c").out, "several threads"));
    CHECK(contains(box.shell("cldoctor repro marker.on-failed-event -o repro.c").out, "would test nothing"));
    CHECK_FALSE(system::path_exists(box.path("repro.c")));
    CHECK(box.shell("cldoctor repro no.such-probe").status == 2);
    CHECK(box.shell("cldoctor repro marker.completes -o missing/repro.c").status == 2);
    CHECK(
        contains(box.shell("CC=no-such-cc cldoctor repro marker.completes -o repro.c").out, "there is no C compiler"));
    CHECK(system::path_exists(box.path("repro.c")));
}

} // namespace cldoctor::testing
