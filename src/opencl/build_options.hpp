#pragma once

#include "text/text.hpp"

namespace cldoctor {

/// The words of build options. Quotes keep a word together, and stay in it.
Strings option_words(std::string_view options);

/// The -D and -I options, each as one word, and the other options.
struct SortedOptions {
    Strings macros;
    Strings folders;
    Strings others;
};

SortedOptions sorted_options(const std::string& options);

} // namespace cldoctor
