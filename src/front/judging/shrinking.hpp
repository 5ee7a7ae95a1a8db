#pragma once

#include "front/judging/conclusion.hpp"

namespace cldoctor::verify {

/// Cuts down a launch or a build that a driver gets wrong: its work-items, its source and its buffers. Of a large
/// launch with a fault of its own, the source is kept. Returns the conclusion on the smallest one that was found in the
/// time and that has the same verdict.
Conclusion shrink(const ReplayDevices& devices, const Implementation& own, Conclusion conclusion, double seconds);

} // namespace cldoctor::verify
