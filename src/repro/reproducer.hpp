#pragma once

#include "harness/harness.hpp"
#include "model/report.hpp"

namespace cldoctor {

/// Runs the result's probe again to write its calls as C and, if there is a compiler, tries the program.
Reproducer make_reproducer(Harness& harness, const Report& report, const ProbeInfo& probe, const Result& result);

/// One for each finding that a probe showed.
std::vector<Reproducer> reproduce_findings(Harness& harness, const Report& report,
                                           const std::vector<ProbeInfo>& probes);

} // namespace cldoctor
