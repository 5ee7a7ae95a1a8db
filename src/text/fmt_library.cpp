// The code behind fmt::format. Every other file includes only <fmt/core.h>, which compiles far more quickly.

#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace cldoctor {

/// Taking the function's address makes the compiler emit it.
extern std::string (*const compiled_vformat)(fmt::string_view, fmt::format_args);
std::string (*const compiled_vformat)(fmt::string_view, fmt::format_args) = &fmt::vformat;

} // namespace cldoctor
