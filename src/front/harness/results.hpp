#pragma once

// What a worker's run says of its probes.

#include "front/harness/harness.hpp"

namespace cldoctor {

// A first try waits only briefly for what has no deadline. If that is not enough, the patient
// second try decides.
constexpr double brief_patience = 0.2;
constexpr double long_patience = 1.5;

/// The results of one worker, its death included. A probe that it never reached has none.
std::vector<Result> results_from(const WorkerRun& run, const Strings& probes);

Result skipped(const std::string& probe, const std::string& reason);

/// Of a result that failed, in a few words.
std::string what_happened(const Result& result);

} // namespace cldoctor
