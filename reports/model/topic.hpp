#pragma once

#include "text/text.hpp"

namespace cldoctor {

/// What `explain` says of a finding, a probe or an error.
struct Topic {
    std::string id;
    std::string kind;
    Strings paragraphs;
};

} // namespace cldoctor
