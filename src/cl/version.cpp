#include "cl/version.hpp"

#include <regex>

#include <fmt/format.h>

namespace cldoctor {

std::optional<int> parse_version(const std::string& text) {
    static const std::regex form(R"(^\s*OpenCL\s+([1-9]\d{0,2})\.(\d{1,3}))");
    const std::string start = text.substr(0, 64);
    std::smatch match;
    if (!std::regex_search(start, match, form)) {
        return std::nullopt;
    }
    return version_of(std::stoi(match[1]), std::stoi(match[2]));
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 10, version % 10); }

} // namespace cldoctor
