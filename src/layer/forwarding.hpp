#pragma once

#include "opencl/entry_table.hpp"

namespace cldoctor::trace {

using Functions = std::array<void*, slot_call_count>;

/// For each Entry with a slot, a function that carries the call through the tracer and on to `next`.
const Functions& traced_functions();

/// The same for a function that a program has fetched by name. Null if too many drivers have given theirs.
void* traced_in_place_of(void* fetched, Entry entry);

/// How calls reach the tracer. Only one way is used at a time, or a loader under the stand-in would have each call
/// traced twice.
enum class Route { none, layer, stand_in };
extern Route route;

} // namespace cldoctor::trace
