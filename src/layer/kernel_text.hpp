#pragma once

// What the tracer reads from a kernel's source. It lives in the user's program, which must not run Clang.

#include <set>
#include <string>
#include <vector>

namespace cldoctor::trace {

/// The functions and macros of this OpenCL C that contain enqueue_kernel, or use one that does. Comments, strings
/// and what stands under `#if 0` or `if (0)` do not count; other conditions are taken to hold.
std::set<std::string> functions_that_enqueue(std::string_view source);

struct DeclaredParameter {
    std::string type; ///< Without qualifiers.
    std::string name;
    bool is_local = false;
    bool is_written = false; ///< An image that is not read_only.
};

/// The parameters of a kernel. There are none if it is not found, is declared twice, or has a directive among them.
std::vector<DeclaredParameter> declared_parameters(std::string_view source, std::string_view kernel);

} // namespace cldoctor::trace
