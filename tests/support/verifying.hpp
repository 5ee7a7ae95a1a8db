#pragma once

#include "support/drivers.hpp"

namespace cldoctor::testing {

/// A file of tests/kernels/, such as "butterfly".
std::string sample_kernel(const std::string& name);

/// Writes a source with this body for run-kernel, and returns its path. The body starts at line 3, and has `me`, the
/// global id, and `mine`, the local id. `before` goes on the first line.
std::string write_kernel(const Sandbox& box, const std::string& body, const std::string& before = "");

/// A source that starts with this gets no twin, since twins keep such names for themselves.
inline const std::string without_twin = "typedef int cldr_t; ";

/// Runs tests/programs/run_kernel.c under `cldoctor verify`.
Diagnosis verify_kernel(const Sandbox& box, const std::string& options, const std::string& arguments);

/// "--against LIBRARY".
std::string against(const std::string& driver);

/// Keeps cldoctor from finding Oclgrind.
void hide_oclgrind(Sandbox& box);

bool blames(const Diagnosis& run, Blame blame);

} // namespace cldoctor::testing
