#pragma once

#include "diagnose/facts.hpp"
#include "trace/facts.hpp"

namespace cldoctor {

/// Whether the driver was among the process's platforms.
bool has_driver(const trace::Process& process, const Driver& driver);

/// For each working driver that a traced program did not get, finds out in workers what keeps it out.
void explain_absences(Harness& harness, const Facts& facts, trace::Facts& traced);

/// The variables that the process would have had untraced.
Variables variables_without_tracing(const trace::Process& process);

} // namespace cldoctor
