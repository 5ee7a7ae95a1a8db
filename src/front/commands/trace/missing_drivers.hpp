#pragma once

#include "front/facts/facts.hpp"
#include "front/facts/traced.hpp"

namespace cldoctor {

/// For each working driver that a traced program did not get, finds out in workers what keeps it out.
void explain_absences(Harness& harness, const Facts& facts, trace::Facts& traced);

} // namespace cldoctor
