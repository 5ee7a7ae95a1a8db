#pragma once

#include <memory>

#include "text/text.hpp"

namespace cldoctor {

/// A regular expression. It keeps Boost.Regex, which takes seconds to compile, in one file. Unlike std::regex, that
/// needs no more stack for a longer text.
class Pattern {
public:
    explicit Pattern(const char* expression, bool any_case = false);

    /// If all of the text matches: the text, followed by each group. Otherwise nothing.
    [[nodiscard]] Strings match(const std::string& text) const;
    /// The same for the first part of the text that matches.
    [[nodiscard]] Strings search(const std::string& text) const;
    [[nodiscard]] bool matches(const std::string& text) const { return !match(text).empty(); }
    [[nodiscard]] std::string replace_all(const std::string& text, const char* replacement) const;

private:
    struct Compiled;
    std::shared_ptr<const Compiled> compiled_;
};

} // namespace cldoctor
