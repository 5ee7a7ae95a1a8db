#pragma once

#include "protocol/launch.hpp"

namespace cldoctor::kernel_model::twin {

/// Blanks each function of a preprocessed program that no kernel can reach. All else keeps its offset. Programs include
/// whole libraries, whose syntax trees would take gigabytes.
Launch without_unreached_functions(Launch program);

} // namespace cldoctor::kernel_model::twin
