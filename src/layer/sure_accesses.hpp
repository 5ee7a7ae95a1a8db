#pragma once

// Which of its arguments a kernel cannot help touching. A kernel need not touch an argument, so only these are known
// uses of memory. The first work-item is followed from the start of the body, up to the first thing that is not plain.

#include <map>
#include <set>
#include <string>

namespace cldoctor::trace {

/// What a launch must be like for its first work-item to get past tests such as `if (index < count)`.
struct AccessGuards {
    bool needs_zero_offset = false;
    std::set<std::size_t> positive_parameters;

    bool operator==(const AccessGuards&) const = default;
};

struct SureAccesses {
    std::size_t parameter_count = 0;
    std::map<std::size_t, AccessGuards> by_parameter;
};

/// By the name of each kernel in this OpenCL C.
std::map<std::string, SureAccesses> sure_accesses(std::string_view source);

} // namespace cldoctor::trace
