#pragma once

#include "text/text.hpp"

namespace cldoctor::testing {

/// A fault to plant in a compiler, the probe that must find it, and the construct that it must name.
struct Miscompilation {
    std::string probe;
    std::string construct;
    std::string plan; ///< A line for tests/driver/compiler_defects.cpp.
};

/// At least one for each probe of the compiler. They can all be planted at once.
const std::vector<Miscompilation>& miscompilations();

} // namespace cldoctor::testing
