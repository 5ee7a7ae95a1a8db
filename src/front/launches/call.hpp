#pragma once

// One call of a built-in function, as data.

#include <vector>

#include "front/launches/values.hpp"

namespace cldoctor::compiler {

using Values = std::vector<Value>;

/// A scalar or a vector type.
struct Number {
    Scalar type = Scalar::u32;
    std::size_t width = 1;

    auto operator<=>(const Number&) const = default;
};

struct Signature {
    std::string name; ///< "/" for the division of floating-point values.
    std::vector<Number> parameters;
    Number result;
    bool is_second_result = false; ///< It is the one that the function writes through a pointer.

    auto operator<=>(const Signature&) const = default;
};

struct CallValues {
    std::vector<Values> arguments;
    Values result;
};

} // namespace cldoctor::compiler
