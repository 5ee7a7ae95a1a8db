#pragma once

#include "front/judging/conclusion.hpp"

namespace cldoctor::verify {

/// Cuts down a launch or a build that a driver gets wrong: its work-items, its source and its buffers. Returns the
/// conclusion on the smallest one that was found in the time and that is still the driver's fault.
Conclusion shrink(const ReplayDevices& devices, const Implementation& own, Conclusion conclusion, double seconds);

} // namespace cldoctor::verify
