#pragma once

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

/// The words and single signs of each line, without comments and literals in quotes. A continued line is one line.
std::vector<std::vector<std::string_view>> tokens_by_line(std::string_view source);

/// Every name that a bracket follows.
std::set<std::string> functions_named_in(std::string_view source);

} // namespace cldoctor::trace
