#pragma once

#include "front/commands/check/examination.hpp"
#include "front/commands/trace/running.hpp"

namespace cldoctor {

/// Runs the program with twins in place of its kernels. Throws system::ProgramUnavailable.
Report sanitize_program(Harness& harness, const Scope& scope, trace::Request request,
                        const trace::SanitizeRequest& wanted);

} // namespace cldoctor
