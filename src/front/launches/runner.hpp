#pragma once

#include <atomic>
#include <shared_mutex>
#include <span>

#include "front/harness/harness.hpp"
#include "front/launches/device_claims.hpp"
#include "front/launches/kernel_test.hpp"

namespace cldoctor::compiler {

struct LaunchRun : WorkerRun {
    std::vector<LaunchOutcome> outcomes; ///< Of the launches that the worker got through.
    std::optional<Symptom> symptom;      ///< The crash or hang that ended it.
};

/// Every launch runs through this: one worker makes those of the job, or the one in the job's file.
LaunchRun run_launches(Harness& harness, const WorkerSetup& setup);

struct Conditions {
    system::VariableChanges variables;
    bool hurried = false; ///< A busy worker gets no more time than an idle one, so a hang proves nothing.
};

/// Runs tests on one device. Every worker has empty caches, so it is the compiler that answers. Any thread may call it.
class Runner {
public:
    Runner(Harness& harness, WorkerSetup target, const Platform& platform, const Device& device);

    /// Runs these in one fresh worker, and goes on in another after a test that ends it.
    std::vector<Verdict> run(std::span<const KernelTest> tests, const Conditions& conditions = {});
    Verdict run_alone(const KernelTest& test) { return run({&test, 1}).front(); }
    /// Spreads them over workers on all cores.
    std::vector<Verdict> run_spread(std::span<const KernelTest> tests, const Conditions& conditions = {});

    /// How many compilers to run at once.
    [[nodiscard]] std::size_t lanes() const;
    void show(const std::string& activity) const { harness_.report_progress(device.id + "  " + activity); }

    const Platform& platform;
    const Device& device;
    const DeviceClaims claims;

private:
    LaunchRun run_worker(const WorkerSetup& setup);

    Harness& harness_;
    WorkerSetup target_;
    std::shared_mutex device_mutex_;
    std::atomic<bool> one_at_a_time_{false}; ///< The device serves only one process.
};

} // namespace cldoctor::compiler
