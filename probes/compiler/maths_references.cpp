#include "maths_references.hpp"

#include <cmath>

namespace cldoctor::compiler::reference {

// The remainders are exact, so the angle that reaches the C library is small and has one rounding.
Real sinpi(Real x) {
    const Real turn = std::remainder(x, 2.0L);
    return std::sin(pi * (std::fabs(turn) > 0.5L ? std::copysign(1.0L, turn) - turn : turn));
}

Real cospi(Real x) { return sinpi(0.5L - std::fabs(std::remainder(x, 2.0L))); }

Real tanpi(Real x) { return sinpi(x) / cospi(x); }

Real powr(Real x, Real y) {
    const bool undefined =
        x < 0 || std::isunordered(x, y) || (y == 0 && (x == 0 || std::isinf(x))) || (x == 1 && std::isinf(y));
    return undefined ? std::nanl("") : std::pow(std::fabs(x), y);
}

Real rootn(Real x, Real n) {
    const bool odd = std::fmod(n, 2.0L) != 0;
    if (n == 0 || (x < 0 && !odd)) {
        return std::nanl("");
    }
    return std::copysign(std::pow(std::fabs(x), 1 / n), odd ? x : 1);
}

Real maxmag(Real x, Real y) {
    return std::fabs(x) > std::fabs(y) ? x : std::fabs(y) > std::fabs(x) ? y : std::fmax(x, y);
}

Real minmag(Real x, Real y) {
    return std::fabs(x) < std::fabs(y) ? x : std::fabs(y) < std::fabs(x) ? y : std::fmin(x, y);
}

} // namespace cldoctor::compiler::reference
