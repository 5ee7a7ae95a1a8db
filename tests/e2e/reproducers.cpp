#include "support/drivers.hpp"

namespace cldoctor::testing {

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

TEST_CASE("reproducers: one that does not get as far as its check has not reproduced anything") {
    Sandbox box;
    box.add_faulty("bad", "crash-on-mixed-marker");
    const std::string arguments = "--bits 64 --probe marker.mixed-wait-list -o report.zip";
    box.variables["CC"] = box.write("cc", "#!/bin/sh\nprintf '#!/bin/sh\\nexit 127' > $3; chmod +x $3\n");
    fs::permissions(box.path("cc"), fs::perms::owner_all);
    CHECK_FALSE(box.run(arguments).report.reproducers.at(0).fails_here.has_value());

    box.write("cc", "#!/bin/sh\nkill -TERM $PPID; sleep 60\n");
    const Diagnosis stopped = box.run(arguments);
    CHECK(stopped.status == 128 + 15);
    CHECK(stopped.report.reproducers.at(0).remark == "it was stopped");
}

} // namespace cldoctor::testing
