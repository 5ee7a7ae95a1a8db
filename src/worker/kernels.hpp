#pragma once

#include <string_view>

namespace cldoctor {

/// The text of kernels/NAME.cl, embedded at build time.
std::string_view kernel_source(std::string_view name);

} // namespace cldoctor
