#pragma once

#include "front/commands/check/examination.hpp"
#include "front/commands/trace/running.hpp"
#include "front/judging/verifier.hpp"

namespace cldoctor {

/// A driver that --against names and that has no device.
class UnusableWitness : public std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct VerifyFacts {
    Report report;
    verify::Files files; ///< For the bundle. They hold the user's source and data, and the report does not.
};

// `against` are libraries, which need not be registered. These throw UnusableWitness before anything is run.

/// Traces the program, captures its launches and judges them.
VerifyFacts verify_program(Harness& harness, const Scope& scope, trace::Request request, verify::Settings settings,
                           const Strings& against);

/// Judges each launch on each device here.
VerifyFacts verify_bundle(Harness& harness, const Scope& scope, const std::vector<SavedLaunch>& launches,
                          verify::Settings settings, const Strings& against);

} // namespace cldoctor
