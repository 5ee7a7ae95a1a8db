#include "support/drivers.hpp"

namespace cldoctor::testing {

TEST_CASE("word sizes: with only 64-bit drivers, 32 bits is a note, unless it was asked for") {
    Sandbox box;
    const RealDriver pocl32 = real_driver("32-bit PoCL");
    if (!available(pocl32.library)) {
        return;
    }
    box.add("pocl", system_library("libpocl.so.2"));
    box.variables.insert(pocl32.variables.begin(), pocl32.variables.end());
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{});
    CHECK(mentions(run.finding("no-32-bit-opencl"), "-1001"));
    CHECK(box.run_basics("--bits 32").problems() == Strings{"no-driver"});
}

TEST_CASE("word sizes: one bare name registers both, and the report shows them side by side") {
    Sandbox box;
    const RealDriver pocl32 = real_driver("32-bit PoCL");
    if (!available(pocl32.library)) {
        return;
    }
    box.add("pocl", "libpocl.so.2");
    box.variables.insert(pocl32.variables.begin(), pocl32.variables.end());
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{});
    CHECK(property_value(run.driver("pocl", 32).devices.at(0).properties, "CL_DEVICE_ADDRESS_BITS").text() == "32");
    CHECK(contains(run.out, "64-bit: 3 passed  32-bit: 3 passed"));
    CHECK(std::ranges::count(run.report.findings, "no-32-bit-opencl", &Finding::id) == 0);
    CHECK(box.run_basics("--bits 64").report.drivers.size() == 1);
}

TEST_CASE("word sizes: a 32-bit driver alone leaves 64-bit programs with nothing") {
    Sandbox box;
    if (real_driver("32-bit PoCL").add_to(box)) {
        CHECK(box.run_basics().problems() == Strings{"wrong-architecture"});
        CHECK(box.run_basics("--bits 32").problems() == Strings{});
    }
}

TEST_CASE("founding case 2: a driver that dies only in 32 bits is named, with the module that it lacks") {
    Sandbox box;
    if (!real_driver("32-bit PoCL").add_to(box)) {
        return;
    }
    box.add("pocl", system_library("libpocl.so.2"));
    const std::string library = box.add_faulty("emulator", "at platforms need libemulator_core.so", 32);
    const Diagnosis run = box.run_basics();
    CHECK(run.status == 1);
    CHECK(run.problems() == Strings{"missing-dependency"});
    const Finding& finding = run.finding("missing-dependency");
    CHECK(finding.bits == 32);
    CHECK(finding.library == library);
    CHECK(finding.registration == box.path("vendors/emulator32.icd"));
    CHECK(contains(finding.summary, "libemulator_core.so"));
    CHECK(run.result("memory.round-trip", "pocl/0", 64).status == Status::pass);
    CHECK(run.result("memory.round-trip", "pocl/0", 32).status == Status::pass);
    box.follow(finding);
}

TEST_CASE("word sizes: a probe that crashes only in 32 bits says so") {
    Sandbox box;
    if (!real_driver("32-bit PoCL").add_to(box)) {
        return;
    }
    box.add_faulty("vendor", "");
    const std::string library = box.add_faulty("vendor", "at clEnqueueMarkerWithWaitList segv", 32);
    const Diagnosis run = box.run("--probe marker.completes");
    CHECK(mentions(run.finding("driver-crash"), "Only in 32 bits"));
    CHECK(run.result("marker.completes", "vendor/0", 32).incident.value().fault.value().library == library);
}

TEST_CASE("word sizes: without a 32-bit worker the run says so and goes on") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.copy(built("bin/cldoctor-worker-64"), "bin/cldoctor-worker-64");
    box.variables["PATH"] = folder_of(box.copy(built("bin/cldoctor"), "bin/cldoctor")) + ":/usr/bin:/bin";
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{});
    CHECK(run.finding("word-size-not-examined").severity == Severity::note);
    CHECK(box.run_basics("--bits 32").problems() == Strings{"word-size-not-examined"});

    REQUIRE(box.shell("sed s/ld-linux.so.2/ld-absent.so./ " + shell_word(built("bin/cldoctor-worker-32")) +
                      " >bin/cldoctor-worker-32 && chmod +x bin/cldoctor-worker-32")
                .status == 0);
    CHECK(box.run_basics().finding("word-size-not-examined").fix.text.starts_with("Install the 32-bit C library."));
}

} // namespace cldoctor::testing
