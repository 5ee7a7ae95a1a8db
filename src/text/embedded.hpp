#pragma once

#include <string_view>

namespace cldoctor {

/// The text of a file that was embedded in this program at build time, by its name without folders.
std::string_view embedded_file(std::string_view name);

} // namespace cldoctor
