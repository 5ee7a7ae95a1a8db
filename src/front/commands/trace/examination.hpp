#pragma once

#include "front/commands/check/examination.hpp"
#include "front/commands/trace/running.hpp"

namespace cldoctor {

/// Runs the program under trace, tries in workers what could explain its trouble, and adds all that to the facts.
void trace_program(Harness& harness, Facts& facts, trace::Request request);

/// Takes the inventory, traces the program and applies the rules. The scope's probes are those that may be called on.
Report examine_program(Harness& harness, const Scope& scope, const trace::Request& request);

} // namespace cldoctor
