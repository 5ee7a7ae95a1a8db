#pragma once

#include <filesystem>
#include <string>

namespace cldoctor {

/// A path that takes text as UTF-8. On Windows std::filesystem::path takes it in a code page.
struct Path : std::filesystem::path {
    Path(std::filesystem::path same) : path(std::move(same)) {}
    Path(std::string_view text) : path(std::u8string(text.begin(), text.end())) {}
    Path(const std::string& text) : Path(std::string_view(text)) {}
    Path(const char* text) : Path(std::string_view(text)) {}
};

} // namespace cldoctor
