#pragma once

#include "opencl/entry_table.hpp"

namespace cldoctor::trace {

using Functions = std::array<void*, call_count>;

/// For each Entry, a function that carries the call through the tracer and on to `next`.
const Functions& traced_functions();

/// How calls reach the tracer. Only one way is used at a time, or a loader under the stand-in would have each call
/// traced twice.
enum class Route { none, layer, stand_in };
extern Route route;

} // namespace cldoctor::trace
