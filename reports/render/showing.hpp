#pragma once

// The tables of `trace --watch` and of `profile`, for every format.

#include "model/report.hpp"

namespace cldoctor {

struct ShownTable {
    std::string title;
    Strings headings;
    std::vector<Strings> rows;
};

/// `most` is for the launches of each kernel, and for the items of a profile.
std::vector<ShownTable> shown_tables(const Report& report, std::size_t most);

/// Its name or, if that is not known, "argument 2".
std::string argument_label(const WatchedArgument& argument, std::size_t index);

std::string use_label(TimeUse use);

} // namespace cldoctor
