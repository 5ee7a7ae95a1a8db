#pragma once

#include "harness/harness.hpp"

namespace cldoctor {

/// Runs random graphs on one device, for the job's seconds or until one fails. That one is shrunk in
/// fresh workers, and then tried in several more to see how often it fails.
Result run_stress(Harness& harness, const WorkerSetup& target, const std::string& device);

} // namespace cldoctor
