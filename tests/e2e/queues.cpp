// The queue library on real drivers, and the probes that run it.

#include "support/drivers.hpp"

namespace cldoctor::testing {
namespace {

void run_library_tests(const std::string& driver, const std::string& sanitizer) {
    Sandbox box;
    if (!real_driver(driver).add_to(box)) {
        return;
    }
    box.variables["LSAN_OPTIONS"] = "suppressions=" SOURCE_FOLDER "/tests/queue/driver-leaks.txt";
    // The drivers are not instrumented, so their own synchronisation cannot be seen.
    box.variables["TSAN_OPTIONS"] = "ignore_noninstrumented_modules=1";
    const std::string program = without_address_randomisation + shell_word(fixture("queue-tests-" + sanitizer));
    const Outcome run = box.shell(program + " '[first]' && " + program);
    INFO(run.out << run.err);
    CHECK(run.status == 0);
}

} // namespace

TEST_CASE("queue library: on PoCL, under AddressSanitizer and UBSan") { run_library_tests("PoCL 3.1", "address"); }

TEST_CASE("queue library: on Intel, under AddressSanitizer and UBSan") { run_library_tests("Intel", "address"); }

TEST_CASE("queue library: on PoCL, under ThreadSanitizer") { run_library_tests("PoCL 3.1", "thread"); }

TEST_CASE("queue library: on Intel, under ThreadSanitizer") { run_library_tests("Intel", "thread"); }

TEST_CASE("queue library: the guide's examples print what it says") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const Outcome promised = box.shell("sed -n 's|.*// prints ||p' " + shell_word(SOURCE_FOLDER "/docs/queues.md"));
    CHECK(split(promised.out, "\n").size() > 5);
    CHECK(box.shell(shell_word(fixture("queue-guide"))).out == promised.out);
}

TEST_CASE("founding case 1: the heat simulation's crash comes with its events and a verified workaround") {
    const Sandbox box;
    box.add_faulty("vendor", "crash-on-mixed-marker");
    const Diagnosis run = box.run(GENERATE(as<std::string>(), "--probe queue.heat-by-marker",
                                           "--probe 'queue.*' --probe marker.mixed-wait-list"));
    CHECK(run.problems() == Strings{"driver-crash"});
    const Finding& finding = run.finding("driver-crash");
    CHECK(finding.call == "clEnqueueMarkerWithWaitList");
    CHECK(finding.fix.verified);
    CHECK(contains(finding.fix.text, "callbacks"));
    CHECK(mentions(finding, "queue.heat-by-callbacks, passes"));
    CHECK(mentions(finding, "kernel \"heat\" in (write + (heat * log + heat * log).repeat(7) + get"));
    CHECK(mentions(finding, "retained  join of 2 branches"));
}

TEST_CASE("queue probes: lost callbacks are worked around by markers, and wrong data by neither") {
    const Sandbox box;
    box.add_faulty("bad", "callback-cannot-set-user-event");
    const Diagnosis stalled = box.run("--probe 'queue.*'");
    CHECK(stalled.result("queue.heat-by-callbacks", "bad/0").other_join == Status::pass);
    CHECK(stalled.result("queue.wide-fan-by-callbacks", "bad/0").status == Status::skipped);
    CHECK(stalled.finding("driver-misbehaves").fix.verified);

    box.add_faulty("bad", "doubles-are-floats");
    const Diagnosis wrong = box.run("--probe 'queue.heat-*' --probe kernel.heat-stencil");
    const Finding& finding = wrong.finding("driver-misbehaves");
    CHECK(finding.probes.size() == 3);
    CHECK(finding.call == "clEnqueueNDRangeKernel");
    CHECK(mentions(finding, "fails too"));
    CHECK_FALSE(finding.fix.verified);
}

TEST_CASE("queue probes: -v logs the ledger, after the report") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    CHECK(contains(box.run("-v --probe queue.heat-by-marker").err, "released  join finished"));
    const std::string both = box.shell("cldoctor -v --bits 64 --probe queue.heat-by-marker 2>&1").out;
    CHECK(both.starts_with("OpenCL works"));
    CHECK(contains(both, "released  join finished"));
    CHECK(both.find("queue.heat-by-marker") < both.find("-bit worker, "));
    CHECK(box.run("--probe queue.heat-by-marker").err.empty());
}

} // namespace cldoctor::testing
