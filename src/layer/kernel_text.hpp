#pragma once

// What the tracer reads from a kernel's source. It lives in the user's program, which must not run Clang.

#include <cstdint>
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

struct PointerMove {
    std::size_t parameter = 0;
    std::uint64_t bytes = 0;
    std::uint64_t element_size = 0;
    bool is_constant = false;
};

/// The source with statements at the start of the kernel that move some of its `count` parameters on. Every line keeps
/// its number. Empty if the kernel's heading cannot be read.
std::string with_moved_pointers(std::string_view source, std::string_view kernel, std::size_t count,
                                const std::vector<PointerMove>& moves);

} // namespace cldoctor::trace
