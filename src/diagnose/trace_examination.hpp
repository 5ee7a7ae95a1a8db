#pragma once

#include "diagnose/examination.hpp"
#include "trace/running.hpp"

namespace cldoctor {

/// Takes the inventory, runs the program under trace, and tries in workers what could explain its trouble.
/// The scope's probes are those that may be called on.
Report examine_program(Harness& harness, const Scope& scope, const trace::Request& request);

} // namespace cldoctor
