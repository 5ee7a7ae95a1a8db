#pragma once

#include "front/commands/check/examination.hpp"
#include "front/commands/trace/running.hpp"

namespace cldoctor {

/// Times the program, and then tries cures on the kernels that took longest. No kernel's trials are begun after
/// `seconds`. Throws system::ProgramUnavailable.
Report profile_program(Harness& harness, const Scope& scope, trace::Request request, double seconds);

} // namespace cldoctor
