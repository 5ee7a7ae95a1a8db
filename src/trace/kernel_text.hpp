#pragma once

#include <set>
#include <string>

namespace cldoctor::trace {

/// The functions and macros of this OpenCL C that contain enqueue_kernel, or use one that does. Comments, strings
/// and what stands under `#if 0` or `if (0)` do not count; other conditions are taken to hold.
std::set<std::string> functions_that_enqueue(std::string_view source);

/// Every name that a bracket follows.
std::set<std::string> functions_named_in(std::string_view source);

} // namespace cldoctor::trace
