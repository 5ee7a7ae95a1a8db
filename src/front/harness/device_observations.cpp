#include "front/harness/device_observations.hpp"

#include "opencl/entry_table.hpp"

namespace cldoctor {

void DeviceObservations::note_calls(const Strings& calls_that_worked) {
    const std::lock_guard lock(mutex_);
    for (const std::string& call : calls_that_worked) {
        add_once(calls_that_worked_, call);
    }
}

bool DeviceObservations::has_worked(const std::string& call) {
    const std::lock_guard lock(mutex_);
    return includes(calls_that_worked_, call);
}

void DeviceObservations::note_delay(const Result& result) {
    const std::lock_guard lock(mutex_);
    if (result.probe == command_control || result.probe == callback_control) {
        delays_[result.probe] = result.delay_seconds.value_or(0);
    }
}

DriverDelays DeviceObservations::pace() {
    const std::lock_guard lock(mutex_);
    auto delays = delays_;
    return {delays[command_control], delays[callback_control]};
}

void DeviceObservations::measure_pace(const std::string& control, const RunAlone& run_alone) {
    const std::lock_guard measuring(measuring_mutex_);
    if (const std::lock_guard lock(mutex_); delays_.contains(control)) {
        return;
    }
    note_delay(run_alone(control));
}

bool DeviceObservations::may_be_slowness(const ProbeInfo& probe, const Result& result, const RunAlone& run_alone) {
    const auto call = entry_named(result.incident ? result.incident->call.value_or("") : "");
    const bool waited_in_vain = result.status == Status::hang && call && probe.proves > BasicStep::event &&
                                (info_of(*call).always_blocks || info_of(*call).blocking != no_parameter);
    const bool never_happened = result.failure && result.failure->fault == Fault::never_happened;
    if (waited_in_vain || never_happened) {
        measure_pace(command_control, run_alone);
    }
    if (never_happened && probe.id != callback_control && probe.since > 10) {
        measure_pace(callback_control, run_alone);
    }
    return never_happened || (waited_in_vain && pace().is_slow());
}

} // namespace cldoctor
