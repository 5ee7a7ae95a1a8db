#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cldoctor {

struct ErrorCode {
    std::int32_t code;
    std::string_view name;
    std::string_view meaning;
};

std::span<const ErrorCode> error_codes();

/// "CL_OUT_OF_RESOURCES (-5)".
std::string error_name(std::int32_t code);

/// Nearly any call may return such an error, so it proves no defect.
bool is_lack_of_resources(std::int32_t code);

} // namespace cldoctor
