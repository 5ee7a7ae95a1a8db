#pragma once

// Gathering the further facts that rules need about drivers, most of all about those that fail.

#include "diagnose/facts.hpp"

namespace cldoctor {

/// What can be learnt without a worker: the state of the files that drivers and variables name.
void inspect_files(Facts& facts);

/// Loads each driver as other programs would, traces each failure, and bisects the environment.
void gather_driver_details(Harness& harness, Facts& facts);

/// The file or name that a dynamic linker's message starts with.
std::string subject_of_error(const std::string& error);

} // namespace cldoctor
