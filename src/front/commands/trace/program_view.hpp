#pragma once

#include "front/commands/check/examination.hpp"
#include "front/facts/traced.hpp"

namespace cldoctor {

/// If the program used no device, or a registered driver gave it none, diagnoses the machine with the program's own
/// variables and loader. Also reads the settings of known applications. The program is not run again.
void take_the_programs_view(Harness& harness, Facts& facts, const trace::Facts& traced);

} // namespace cldoctor
