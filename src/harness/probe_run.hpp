#pragma once

#include "harness/harness.hpp"

namespace cldoctor {

/// The launch that reaches one device of a driver, with no probes in it yet.
Launch launch_for(const Driver& driver, const Device& device);

/// Runs probes on one device and returns a result for each, in the order given. Probes share a
/// worker until one fails; each failure is repeated alone, and the next worker goes on from there.
std::vector<Result> run_probes(Harness& harness, const Launch& target, const std::string& device,
                               const std::vector<ProbeInfo>& probes);

/// One probe, once, in a worker of its own.
Result run_probe_alone(Harness& harness, Launch launch, const std::string& probe);

} // namespace cldoctor
