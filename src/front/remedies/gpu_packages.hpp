#pragma once

#include "front/knowledge/gpu_support.hpp"
#include "front/remedies/remedy.hpp"

namespace cldoctor {

/// What to install for this GPU on this distribution.
Remedy driver_for(const Facts& facts, const Gpu& gpu, const GpuSupport& support);

} // namespace cldoctor
