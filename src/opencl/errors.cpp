#include "opencl/errors.hpp"

#include <algorithm>
#include <vector>

#include <CL/cl_ext.h>
#include <CL/cl_gl.h>
#include <fmt/core.h>

namespace cldoctor {

std::span<const ErrorCode> error_codes() {
    static const std::vector<ErrorCode> codes{
#define CL_STATUS(name, meaning) {name, #name, meaning},
#include "queue/error_codes.def"
#undef CL_STATUS
    };
    return codes;
}

bool is_lack_of_resources(std::int32_t code) {
    return code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
           code == CL_DEVICE_NOT_AVAILABLE;
}

std::string error_name(std::int32_t code) {
    const auto codes = error_codes();
    const auto found = std::ranges::find(codes, code, &ErrorCode::code);
    return found != codes.end() ? fmt::format("{} ({})", found->name, code) : fmt::format("error {}", code);
}

} // namespace cldoctor
