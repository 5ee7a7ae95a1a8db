#include "text/pattern.hpp"

#include <regex>

namespace cldoctor {

struct Pattern::Compiled : std::regex {
    using std::regex::regex;
};

Pattern::Pattern(const char* expression, bool any_case)
    : compiled_(std::make_shared<Compiled>(expression, any_case ? std::regex::icase : std::regex::ECMAScript)) {}

Strings Pattern::match(const std::string& text) const {
    std::smatch groups;
    return std::regex_match(text, groups, *compiled_) ? Strings(groups.begin(), groups.end()) : Strings();
}

Strings Pattern::search(const std::string& text) const {
    std::smatch groups;
    return std::regex_search(text, groups, *compiled_) ? Strings(groups.begin(), groups.end()) : Strings();
}

std::string Pattern::replace_all(const std::string& text, const char* replacement) const {
    return std::regex_replace(text, *compiled_, replacement);
}

} // namespace cldoctor
