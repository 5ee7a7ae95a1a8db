#pragma once

#include "front/harness/harness.hpp"

namespace cldoctor {

/// Runs the random graphs of the job's probe on one device, for its seconds or until one fails. That one is shrunk in
/// fresh workers, and then tried in several more to see how often it fails.
Result run_stress(Harness& harness, const WorkerSetup& target, const std::string& device);

} // namespace cldoctor
