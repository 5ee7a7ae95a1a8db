#pragma once

#include "front/facts/facts.hpp"
#include "front/harness/harness.hpp"

namespace cldoctor {

/// Probes go straight to a driver, and so miss what a layer does to programs. This runs the basic ones through the
/// loader, and if they pass only without layers, finds which.
void find_broken_layers(Harness& harness, Facts& facts);

} // namespace cldoctor
