#include "cl/version.hpp"

#include <cstdio>

#include <fmt/format.h>

namespace cldoctor {

std::optional<int> parse_version(const std::string& text) {
    int major = 0;
    int minor = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): three digits cannot overflow
    if (std::sscanf(text.c_str(), " OpenCL %3d.%3d", &major, &minor) != 2 || major < 1 || minor < 0) {
        return std::nullopt;
    }
    return version_of(major, minor);
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 10, version % 10); }

} // namespace cldoctor
