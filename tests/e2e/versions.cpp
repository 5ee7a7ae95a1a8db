// Old, new and odd versions, and the marker that crashes.

#include "support/sandbox.hpp"

namespace cldoctor::testing {

TEST_CASE("founding case 1: a driver that crashes on the marker is blamed by library and call") {
    const Sandbox box;
    const std::string library = box.add_faulty("vendor", "crash-on-mixed-marker");
    const Diagnosis run = box.run("--probe 'marker.*' --probe 'kernel.*'");
    const Finding& finding = run.finding("driver-crash");
    CHECK(run.status == 1);
    CHECK(finding.blame == Blame::driver);
    CHECK(finding.library == library);
    CHECK(finding.call == "clEnqueueMarkerWithWaitList");
    CHECK(finding.probe == "marker.mixed-wait-list");
    CHECK(mentions(finding, "num_events=2, wait_list=[event"));
    CHECK(run.result("kernel.heat-stencil", "vendor/0").status == Status::pass);
    CHECK(run.result("marker.waits-for-user-event", "vendor/0").status == Status::pass);
}

TEST_CASE("founding case 1: a driver with no newer slots is too old, and does not crash") {
    const auto [version, slots, missing] = GENERATE(table<std::string, int, std::string>(
        {{"1.1", 93, "clEnqueueMarkerWithWaitList"}, {"1.0", 81, "clCreateUserEvent"}}));
    const Sandbox box;
    box.add_faulty("old", "version OpenCL " + version + " CUDA 4.2\nslots " + std::to_string(slots));
    // The driver underneath dies in these, whatever its version.
    const Diagnosis run =
        box.run("--skip barrier.legacy-wait-for-events --skip callback.releases-its-user-event --skip 'sub-buffer.*'");
    CHECK(run.status == 0);
    const Finding& finding = run.finding("old-platform");
    CHECK(finding.severity == Severity::warning);
    CHECK(finding.blame != Blame::driver);
    CHECK(contains(finding.summary, missing));
    CHECK(run.result("marker.mixed-wait-list", "old/0").status == Status::unsupported);
    CHECK(run.result("kernel.known-answer", "old/0").status == Status::pass);
    CHECK(std::ranges::none_of(run.report.results, [](const Result& result) { return result.incident.has_value(); }));
    CHECK_FALSE(find_property(run.driver("old").devices.at(0).properties, "CL_DEVICE_LINKER_AVAILABLE") != nullptr);
}

TEST_CASE("versions: an empty slot within the claimed version is the driver's fault") {
    const Sandbox box;
    box.add_faulty("liar", "version OpenCL 1.2\nslots 93");
    const Diagnosis run = box.run("--probe marker.completes");
    CHECK(mentions(run.finding("driver-crash"), "dispatch table has no function"));
    CHECK(run.result("marker.completes", "liar/0").incident.value().threads.at(0).frames.size() > 3);
    CHECK(run.finding("old-platform").severity == Severity::note);
}

TEST_CASE("versions: one newer than any known is examined as usual") {
    const Sandbox box;
    box.add_faulty("future", "version OpenCL 12.10 of the future");
    const Diagnosis run = box.run_basics("--probe marker.completes");
    CHECK(run.problems() == Strings{});
    CHECK(run.result("marker.completes", "future/0").status == Status::pass);
    CHECK(find_property(run.driver("future").devices.at(0).properties, "CL_DEVICE_SPIRV_EXTENSIONS") != nullptr);
}

TEST_CASE("versions: one that cannot be parsed is reported, and taken for 1.0") {
    const Sandbox box;
    box.add_faulty("odd", "version the best one");
    const Diagnosis run = box.run_basics("--probe marker.completes");
    CHECK(run.problems() == Strings{"malformed-version"});
    CHECK(run.result("marker.completes", "odd/0").status == Status::unsupported);
}

} // namespace cldoctor::testing
