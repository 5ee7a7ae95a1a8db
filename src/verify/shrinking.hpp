#pragma once

#include "verify/ruling.hpp"

namespace cldoctor::verify {

/// Cuts down a launch or a build that a driver gets wrong: its work-items, its source and its buffers. Returns the
/// ruling on the smallest one that was found in the time and that is still the driver's fault.
Ruling shrink(const Bench& bench, const Implementation& own, Ruling ruling, double seconds);

} // namespace cldoctor::verify
