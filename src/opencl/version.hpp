#pragma once

#include <optional>
#include <string>

namespace cldoctor {

/// OpenCL versions are held as major * 10 + minor. A minor above 9 counts as 9, which keeps the order.
constexpr int version_of(int major, int minor) { return major * 10 + (minor > 9 ? 9 : minor); }

/// Reads "OpenCL 3.0 anything", the form of platform and device versions.
std::optional<int> parse_version(const std::string& text);

std::string version_text(int version);

} // namespace cldoctor
