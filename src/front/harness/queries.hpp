#pragma once

// The questions that the front asks of a single worker.

#include "front/harness/harness.hpp"

namespace cldoctor {

/// How many fresh workers may try to repeat a failure before it counts as intermittent.
constexpr int most_repeats = 3;

/// Every probe, in running order. Throws WorkerUnavailable if this word size cannot run.
std::vector<ProbeInfo> list_probes(Harness& harness, int bits);

Survey survey_once(Harness& harness, const WorkerSetup& setup);

/// Repeats a survey that dies or hangs, to see whether it does so again.
Survey survey_confirmed(Harness& harness, const WorkerSetup& setup);
/// The same, after the first try.
Survey confirm_survey(Harness& harness, const WorkerSetup& setup, Survey first);

/// Fills in the loader's path, name, version and symbols, without letting it load any driver.
Loader identify_loader(Harness& harness, const std::string& name, int bits,
                       const system::VariableChanges& variables = {});

} // namespace cldoctor
