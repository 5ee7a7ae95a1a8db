#pragma once

// What the first screen of a diagnosis says: whether OpenCL works, on which hardware, and what to do.

#include "render/summary.hpp"

namespace cldoctor {

/// Empty for a report that is no diagnosis of the machine.
std::string headline_of(const Report& report);

/// Whether a finding is a narrow departure from the specification that its driver is known for. Wrong results and
/// errors never are.
bool is_known_departure(const Report& report, const Finding& finding);

/// "5 known, narrow departures from the specification"; empty if there is none.
std::string departures_phrase(std::size_t count);

/// Empty if there is a finding to act on.
std::string all_clear_of(const Report& report);

/// The system, the date and each driver's version.
std::string identity_of(const Report& report);

} // namespace cldoctor
