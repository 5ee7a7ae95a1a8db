#include "trace/library/traced_call.hpp"

#include <chrono>

namespace cldoctor::trace {

cl_icd_dispatch next{};

std::uint64_t nanoseconds_now() {
    return static_cast<std::uint64_t>(
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

} // namespace cldoctor::trace
