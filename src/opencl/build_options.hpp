#pragma once

#include "text/text.hpp"

namespace cldoctor {

/// The words of build options. Quotes keep a word together, and stay in it.
Strings option_words(std::string_view options);

} // namespace cldoctor
