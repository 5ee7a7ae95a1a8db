// Fitting into a project's tests: suppressions, SARIF, runners of tests and debuggers.

#include "support/verifying.hpp"
#include "system/files.hpp"

namespace cldoctor::testing {
namespace {

std::string mistake_with_svm(const std::string& scenario) { return fixture("pointers") + " svm " + scenario; }

} // namespace

TEST_CASE("suppressions: a listed finding is counted and shown under -v, and only that one passes") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string racy = " -- " + fixture("run-kernel") + " " + write_kernel(box, "out[0] += in[me];");
    const auto run_with = [&](const std::string& lines, const std::string& arguments) {
        box.write("known.txt", lines);
        return box.run("sanitize --suppress known.txt " + arguments);
    };
    const Diagnosis run =
        run_with("\xef\xbb\xbf# On purpose\r\n\r\ndata-race kernel=w* file=*.cl # why\r\nobject-leak\r\n",
                 "-o base.json" + racy);
    CHECK(run.status == 0);
    CHECK(run.problems() == Strings{});
    CHECK(run.report.suppressions.value().findings.at(0).id == "data-race");
    CHECK(run.report.suppressions.value().unused == Strings{"line 4: object-leak"});
    CHECK(run.report.verdict.starts_with("No errors or warnings, apart from 1 suppressed finding."));
    CHECK(contains(run.err, "line 4: object-leak"));
    CHECK_FALSE(contains(run.err, "has a race"));
    CHECK(contains(box.shell("cldoctor render -v base.json").out, "suppressed  data-race"));
    for (const std::string other : {"data-race kernel=other", "data-race file=other.cl", "data-race function=main"}) {
        CHECK(run_with(other, racy).status == 1);
    }
    CHECK(run_with("data-race", "--baseline base.json" + racy).report.baseline.value().differences.empty());

    const std::string stale = " -- " + mistake_with_svm("launch_on_freed");
    box.write("ready.txt", box.shell("cldoctor trace -v" + stale + " 2>&1 | sed -n 's/^ *To suppress it: //p'").out);
    CHECK(contains(system::read_start(box.path("ready.txt")), "use-after-release function=launch\n"));
    CHECK(box.run("trace --suppress ready.txt" + stale).status == 0);
    CHECK(box.run("trace --suppress ready.txt -- " + mistake_with_svm("copy_from_freed")).status == 1);
}

TEST_CASE("suppressions: a bad line is refused with its number, before the program runs") {
    const Sandbox box;
    for (const auto& [line, reason] :
         std::vector<std::pair<std::string, std::string>>{{"data-rase", "no finding \"data-rase\""},
                                                          {"data-race kernal=x", "\"kernal=x\" is not"},
                                                          {"data-race kernel=", "\"kernel=\" is not"},
                                                          {"data-race kernel=a kernel=b", "once"},
                                                          {std::string("d\0a\0", 4), "UTF-8"},
                                                          {"not-traced", "cannot be suppressed"}}) {
        box.write("known.txt", "# one\r\n\r\n" + line + "\r\n");
        const Outcome run = box.shell("cldoctor trace --suppress known.txt -- touch ran");
        CHECK(run.status == 2);
        CHECK(contains(run.err, "known.txt, line 3: "));
        CHECK(contains(run.err, reason));
    }
    CHECK(contains(box.shell("cldoctor trace --suppress absent -- touch ran").err, "absent cannot be read"));
    CHECK_FALSE(fs::exists(box.path("ran")));
}

TEST_CASE("sarif: a result has the kernel's line, and the host's call as a related place") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    fs::create_directory(box.path("my kernels"));
    fs::rename(write_kernel(box, "\nout[me] = in[me + 1];"), box.path("my kernels/a#1.cl"));
    const std::string program = " -- " + fixture("run-kernel") + " 'my kernels/a#1.cl'";
    REQUIRE(box.run("sanitize -o r.sarif" + program).status == 1);
    const auto query = [&](const std::string& filter) {
        return box.shell("jq -cj " + shell_word(filter) + " r.sarif").out;
    };
    CHECK(query("[.version, .runs[0].tool.driver.name]") == R"(["2.1.0","cldoctor"])");
    CHECK(query(".runs[0].results[0] | [.ruleId, .level, .locations[0].physicalLocation]") ==
          R"(["buffer-overrun","error",{"artifactLocation":{"uri":"my%20kernels/a%231.cl","uriBaseId":"%SRCROOT%"},)"
          R"("region":{"startLine":4,"startColumn":11}}])");
    CHECK(query(".runs[0].results[0].relatedLocations[0].physicalLocation.artifactLocation.uri")
              .ends_with("/run_kernel.c"));
    CHECK(box.shell("cldoctor render --format sarif report.json | cmp - r.sarif").status == 0);

    box.write("known.txt", "buffer-overrun");
    REQUIRE(box.run("sanitize --suppress known.txt -o r.sarif" + program).status == 0);
    CHECK(query("[.runs[0].results[] | select(.suppressions) | .ruleId]") == R"(["buffer-overrun"])");
}

TEST_CASE("trace: under a runner of tests a finding names each command that has it, without its secrets") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.write("CTestTestfile.cmake", "add_test(a " + mistake_with_svm("free_twice right") + ")\nadd_test(b " +
                                         mistake_with_svm("free_twice \"two words\"") + ")\nadd_test(c " +
                                         mistake_with_svm("free_twice --api-key hunter2hunter2") + ")\n");
    const Diagnosis run = box.run("trace -- ctest");
    const Finding& finding = run.finding("over-release");
    CHECK(mentions(finding, "pointers svm free_twice 'two words'"));
    CHECK(mentions(finding, "pointers svm free_twice --api-key"));
    CHECK_FALSE(mentions(finding, "free_twice right"));
    CHECK_FALSE(contains(system::read_start(box.path("report.json")) + run.err, "hunter2"));
    CHECK_FALSE(mentions(box.run("trace -- " + mistake_with_svm("free_twice")).finding("over-release"), "In process"));
}

TEST_CASE("trace: gdb stops inside the faulty call, and nowhere in a correct program") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    if (!available("/usr/bin/gdb")) {
        return;
    }
    const Diagnosis stopped = box.run("trace -- gdb -batch -nx -ex run -ex backtrace -ex continue --args " +
                                      mistake_with_svm("copy_from_freed"));
    INFO(stopped.out << stopped.err);
    CHECK(contains(stopped.err, "cldoctor: error use-after-release: clEnqueueSVMMemcpy in copy (pointers.c:"));
    CHECK(contains(stopped.out, "SIGTRAP"));
    CHECK(contains(stopped.out, "in copy_from_freed ()"));
    CHECK(contains(stopped.out, "exited normally"));
    const Diagnosis sound =
        box.run("trace -- gdb -batch -nx -ex run --args " + mistake_with_svm("copy_from_freed right"));
    CHECK_FALSE(contains(sound.out, "SIGTRAP"));
    CHECK(contains(sound.out, "exited normally"));
}

TEST_CASE("trace: a clean run beside a driver with no device does not examine the machine") {
    const Sandbox box;
    box.add("a-pocl", "libpocl.so.2");
    box.add_faulty("idle", "no-device");
    const std::string program = mistake_with_svm("free_twice right");
    const auto workers = [&](const std::string& script) {
        const Strings log = split(box.run("trace -v -- sh -c " + shell_word(script)).err, "\n");
        return std::ranges::count_if(log, [](const std::string& line) { return contains(line, "worker"); });
    };
    CHECK(2 * workers(program) < workers(program + "; false"));
}

} // namespace cldoctor::testing
