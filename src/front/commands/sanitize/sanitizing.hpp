#pragma once

#include "front/commands/check/examination.hpp"
#include "front/commands/trace/running.hpp"

namespace cldoctor {

// These throw system::ProgramUnavailable.

/// Runs the program with twins, and adds what they found to the facts.
void trace_with_twins(Harness& harness, Facts& facts, trace::Request request, const trace::SanitizeRequest& wanted);

Report sanitize_program(Harness& harness, const Scope& scope, const trace::Request& request,
                        const trace::SanitizeRequest& wanted);

} // namespace cldoctor
