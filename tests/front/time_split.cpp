// Splitting a run's time, and the cost of what it repeats, on made-up spans.

#include <cmath>

#include "front/facts/profiled.hpp"
#include "front/rules/verdict.hpp"
#include "opencl/entry_table.hpp"
#include "support/sandbox.hpp"

namespace cldoctor::testing {
namespace {

trace::Span span_of(Entry call, std::uint64_t start_ms, std::uint64_t end_ms, bool on_device, trace::SiteId site) {
    return {.start = start_ms * 1'000'000,
            .end = end_ms * 1'000'000,
            .queue = on_device ? 1U : 0U,
            .entry = static_cast<std::uint32_t>(call),
            .site = site,
            .blocks = call == Entry::clFinish ? 1U : 0U};
}

/// A build of 100 ms, and then 100 launches of 4 ms with a wait after each.
trace::Process waiting_process(std::uint64_t idle_ms) {
    trace::Process process{.summary = {.id = 7}};
    process.places = {{1, {"clBuildProgram"}}, {2, {"clFinish"}}, {3, {"clCreateBuffer"}}};
    process.kernel_names[0] = "step";
    process.activity.launches = 100;
    process.spans = {span_of(Entry::clBuildProgram, 0, 100, false, 1)};
    for (std::uint64_t start = 100; process.spans.size() < 201; start += 4 + idle_ms) {
        process.spans.push_back(span_of(Entry::clEnqueueNDRangeKernel, start, start + 4, true, 0));
        process.spans.push_back(span_of(Entry::clFinish, start, start + 4 + idle_ms, false, 2));
    }
    return process;
}

Diagnosis causes_of(const trace::Process& process) {
    Facts facts;
    facts.report.loaders = {{.bits = 64, .in_use = true}};
    trace::Facts traced{.run = {.exit_status = 0}, .processes = {process}};
    traced.processes[0].platform_libraries = {"libvendor.so"};
    facts.profiled = std::make_shared<trace::Profiled>(trace::split_time(traced.processes));
    facts.trace = std::make_shared<trace::Facts>(traced);
    Diagnosis diagnosis;
    diagnosis.report.findings = find_faults(facts, {});
    return diagnosis;
}

} // namespace

TEST_CASE("time: each moment counts once, and cldoctor's own work not at all") {
    trace::Process process = waiting_process(1);
    process.spans.push_back(span_of(Entry::clEnqueueReadBuffer, 598, 700, true, 0));
    process.spans.push_back(span_of(Entry::clReleaseContext, 990, 1000, false, 0));
    process.own_nanoseconds = 200'000'000;
    const Profile profile = trace::split_time({process}).summary;
    std::vector<long> milliseconds;
    std::ranges::transform(profile.split, std::back_inserter(milliseconds),
                           [](const TimeShare& share) { return std::lround(share.seconds * 1000); });
    CHECK(milliseconds == std::vector<long>{400, 101, 100, 99, 100});
    CHECK(std::lround(profile.seconds * 1000) == 800);
    CHECK(profile.items.at(0).name == "step");
}

TEST_CASE("time: causes are ranked by their cost, and one of over a fifth of the run is a warning") {
    trace::Process process = waiting_process(5);
    process.repetitions = {{1, 2, 0.05}, {2, 99, 0.9}, {3, 100, 0.3}};
    CHECK(causes_of(process).problems() == Strings{"wait-after-each-launch", "made-for-each-launch"});
    CHECK(mentions(causes_of(process).finding("wait-after-each-launch"), "That costs 495 ms"));
    CHECK(causes_of(process).finding("build-repeated").seconds_lost == 0.05);

    // The waits are as long, but the device is busy meanwhile.
    process = waiting_process(0);
    process.repetitions = {{1, 2, 0.2}, {2, 99, 0.4}, {3, 100, 0.01}};
    CHECK(causes_of(process).problems() == Strings{"build-repeated"});
}

} // namespace cldoctor::testing
