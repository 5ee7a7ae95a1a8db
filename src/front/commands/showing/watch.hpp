#pragma once

#include "front/commands/check/examination.hpp"
#include "front/commands/trace/running.hpp"
#include "protocol/captured.hpp"

namespace cldoctor {

/// Traces the program, and records the launches of the kernels that are asked for. `arrays` gets the files for a zip.
/// Throws system::ProgramUnavailable.
Report watch_program(Harness& harness, const Scope& scope, trace::Request request, const trace::CaptureRequest& wanted,
                     std::map<std::string, std::string>& arrays);

} // namespace cldoctor
