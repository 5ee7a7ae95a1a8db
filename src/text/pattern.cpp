#include "text/pattern.hpp"

// Boost.Regex keeps its backtracking on the heap, in blocks of 4 KiB, and by itself stops at 4 MiB of them.
#define BOOST_REGEX_MAX_BLOCKS 262144
#define BOOST_REGEX_USE_CPP_LOCALE
#include <boost/regex.hpp>

namespace cldoctor {

struct Pattern::Compiled : boost::regex {
    using boost::regex::regex;
};

Pattern::Pattern(const char* expression, bool any_case)
    : compiled_(std::make_shared<Compiled>(expression, boost::regex::no_mod_m | boost::regex::no_mod_s |
                                                           (any_case ? boost::regex::icase : 0))) {}

Strings Pattern::match(const std::string& text) const {
    boost::smatch groups;
    return boost::regex_match(text, groups, *compiled_) ? Strings(groups.begin(), groups.end()) : Strings();
}

Strings Pattern::search(const std::string& text) const {
    boost::smatch groups;
    return boost::regex_search(text, groups, *compiled_) ? Strings(groups.begin(), groups.end()) : Strings();
}

std::string Pattern::replace_all(const std::string& text, const char* replacement) const {
    return boost::regex_replace(text, *compiled_, replacement);
}

} // namespace cldoctor
