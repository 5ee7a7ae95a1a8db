// A disk that is nearly full is named, and no driver or program is blamed for it.

#include "support/verifying.hpp"

namespace cldoctor::testing {
namespace {

/// Runs cldoctor with this folder of the sandbox on a disk of its own, of so many KiB.
Diagnosis run_with_small_disk(const Sandbox& box, const std::string& folder, int kibibytes,
                              const std::string& arguments) {
    fs::remove(box.path("report.json"));
    Diagnosis run{box.shell("bwrap --dev-bind / / --size " + std::to_string(kibibytes * 1024) + " --tmpfs " +
                            shell_word(box.path(folder)) + " cldoctor -o report.json " + arguments),
                  {}};
    INFO(run.err);
    const std::string text = system::read_start(box.path("report.json"));
    REQUIRE_FALSE(text.empty());
    CHECK(schema_violations(text) == Strings{});
    run.report = parse_report(text);
    return run;
}

void check_only_space_is_blamed(const Diagnosis& run, const std::string& folder) {
    CAPTURE(run.out, run.err);
    CHECK(run.status == 1);
    CHECK(run.finding("no-space").blame == Blame::installation);
    CHECK(mentions(run.finding("no-space"), "free in " + folder));
    CHECK_FALSE(blames(run, Blame::driver));
    CHECK_FALSE(blames(run, Blame::application));
    CHECK_FALSE(includes(run.problems(), "kernel-unsettled"));
    CHECK_FALSE(includes(run.problems(), "program-crash"));
    CHECK_FALSE(contains(run.out + run.err, "device crashed"));
}

} // namespace

TEST_CASE("disk space: replays in a nearly full temporary folder accuse nobody") {
    if (!can_isolate()) {
        return;
    }
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string command = "verify -- " + shell_word(fixture("run-kernel")) + " ";
    const Diagnosis screened = run_with_small_disk(box, "tmp", 200, command + write_kernel(box, "out[me] = 1;"));
    CHECK(screened.problems() == Strings{"no-space"});
    CHECK(screened.report.verification.value().kernels.at(0).screened == 1);
    const std::string program = command + write_kernel(box, "out[me] = 1;", without_twin);
    for (const std::string& arguments : Strings{program, "verify " SOURCE_FOLDER "/tests/stored/bundle-1.zip"}) {
        check_only_space_is_blamed(run_with_small_disk(box, "tmp", 200, arguments), box.path("tmp"));
    }
    // There is no room even for the launch.
    const Diagnosis large = run_with_small_disk(box, "tmp", 200, program + " items=65536");
    CHECK(mentions(large.finding("nothing-verified"), "of the temporary folder"));
}

TEST_CASE("disk space: a program whose own build finds no room is not accused, nor is its driver") {
    if (!can_isolate()) {
        return;
    }
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const auto [command, folder] =
        GENERATE(table<std::string, std::string>({{"verify", "tmp"}, {"verify", "lib"}, {"trace", "lib"}}));
    CAPTURE(command, folder);
    box.variables["XDG_CACHE_HOME"] = box.path(folder);
    check_only_space_is_blamed(run_with_small_disk(box, folder, 200,
                                                   command + " -- " + shell_word(fixture("run-kernel")) + " " +
                                                       write_kernel(box, "out[me] = 1;")),
                               box.path(folder));
}

TEST_CASE("disk space: a compiler that crashes is blamed only if it does so with room") {
    if (!can_isolate()) {
        return;
    }
    Sandbox box;
    box.add_faulty("driver", "builds segv 12345");
    box.variables["CUDA_CACHE_PATH"] = box.path("home");
    const std::string program =
        " -- " + shell_word(fixture("run-kernel")) + " " + write_kernel(box, "out[me] = 12345;");
    CHECK(run_with_small_disk(box, "home", 200, "verify" + program).problems() == Strings{"build-wrongly-failed"});
    for (const std::string command : {"verify", "trace"}) {
        check_only_space_is_blamed(run_with_small_disk(box, "tmp", 200, command + program), box.path("tmp"));
    }
}

TEST_CASE("disk space: a driver that runs out of it in a probe is not blamed") {
    if (!can_isolate()) {
        return;
    }
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.variables["XDG_CACHE_HOME"] = box.path("tmp");
    const Diagnosis run = run_with_small_disk(box, "tmp", 200, "--bits 64 --probe kernel.known-answer");
    CAPTURE(run.out);
    CHECK_FALSE(blames(run, Blame::driver));
    CHECK(contains(run.finding("process-limit").summary, "a lack of disk space"));
}

} // namespace cldoctor::testing
