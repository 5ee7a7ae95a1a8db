#pragma once

// Gathering the further facts that rules need about drivers, most of all about those that ail.

#include "diagnose/case.hpp"

namespace cldoctor {

/// What can be learnt without a worker: the state of the files that drivers and variables name.
void inspect_files(Case& facts);

/// Loads each driver as other programs would, traces each failure, and bisects the environment.
void inquire(Harness& harness, Case& facts);

/// The file or name that a dynamic linker's message starts with.
std::string subject_of_error(const std::string& error);

} // namespace cldoctor
