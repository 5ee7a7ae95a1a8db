#include "opencl/version.hpp"

#include <array>
#include <cstdio>

#include <fmt/core.h>

namespace cldoctor {

std::optional<int> parse_version(const std::string& text) {
    // Sets of digits, since %d would also take signs and spaces.
    std::array<char, 4> major{};
    std::array<char, 4> minor{};
    const int read =
        std::sscanf(text.substr(0, 64).c_str(), " OpenCL%*[ \t\n\v\f\r]%3[0-9].%3[0-9]", major.data(), minor.data());
    if (read != 2 || major[0] == '0') {
        return std::nullopt;
    }
    return version_of(std::stoi(major.data()), std::stoi(minor.data()));
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 10, version % 10); }

} // namespace cldoctor
