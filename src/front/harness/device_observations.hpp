#pragma once

#include <mutex>

#include "front/harness/harness.hpp"

namespace cldoctor {

/// What all workers on one device have shown: which calls work, and how fast the driver is. For any thread.
class DeviceObservations {
public:
    /// Runs the probe with this id in a worker of its own.
    using RunAlone = std::function<Result(const std::string& probe)>;

    void note_calls(const Strings& calls_that_worked);
    bool has_worked(const std::string& call);

    /// Takes note of a result, if its probe times the driver.
    void note_delay(const Result& result);
    DriverDelays pace();
    /// Runs a probe that times the driver, unless it has run.
    void measure_pace(const std::string& control, const RunAlone& run_alone);
    /// Whether a driver that is only slow could fail in this way. If so, its pace is known from now on.
    bool may_be_slowness(const ProbeInfo& probe, const Result& result, const RunAlone& run_alone);

private:
    std::mutex mutex_;
    Strings calls_that_worked_;
    std::map<std::string, double> delays_; ///< By the probe that measured them.
    std::mutex measuring_mutex_;
};

} // namespace cldoctor
