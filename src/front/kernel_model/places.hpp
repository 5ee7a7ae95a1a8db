#pragma once

// From a place in preprocessed text back to the text that the program gave.

#include "front/kernel_model/model.hpp"

namespace cldoctor::kernel_model {

struct GivenPlace {
    std::string header; ///< Its name, unless the place is in a unit's own text.
    int line = 0;
    int column = 0; ///< Where a macro makes the code, that of the macro.
    std::size_t width = 1;
    std::string text; ///< Of the line.
};

GivenPlace given_place(const Launch& given, const Program& program, std::size_t unit, Span span);

} // namespace cldoctor::kernel_model
