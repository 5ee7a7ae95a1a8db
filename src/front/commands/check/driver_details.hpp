#pragma once

// Gathering the further facts that rules need about drivers, most of all about those that fail.

#include "front/facts/facts.hpp"

namespace cldoctor {

/// What can be learnt without a worker: the state of the files that drivers and variables name.
void inspect_files(Facts& facts);

/// Loads each driver as other programs would, traces each failure, and bisects the environment.
void gather_driver_details(Harness& harness, Facts& facts);

} // namespace cldoctor
