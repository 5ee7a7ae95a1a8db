// What the specification's "Relative Error as ULPs" and "Edge Case Behavior in Flush to Zero Mode" allow.

#include <cmath>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

/// For the reference's own error. A long double has 11 bits more than a double.
constexpr double spare_ulps = 0.01;

} // namespace

Allowed within(const DeviceClaims& claims, Scalar type, Real exact, Real tolerance) {
    const bool is_single = type == Scalar::f32;
    const Real beyond = highest(type) + ulp_at(type, highest(type));
    if (is_single && !claims.infinities && !(std::fabs(exact) + tolerance <= highest(type))) {
        return {};
    }
    if (!std::isfinite(exact)) {
        return exactly(Value::of(type, exact));
    }
    // Infinity counts as the number that would come after the largest.
    const auto end = [&](Real number, Rounding inwards, Real zero) {
        const Value value = Value::of(type, std::fabs(number) >= beyond ? number * HUGE_VALL : number, inwards);
        return value.real() == 0 ? Value::of(type, zero) : value;
    };
    const Real size =
        is_single && !claims.rounds_to_nearest ? std::min(std::fabs(exact), highest(type)) : std::fabs(exact);
    const Real inner = std::copysign(size, exact);
    const Allowed near = between(end(std::min(exact, inner) - tolerance, Rounding::up, -0.0L),
                                 end(std::max(exact, inner) + tolerance, Rounding::down, 0));
    const bool may_flush = claims.flushes(type) && exact != 0 && std::fabs(exact) - tolerance < smallest_normal(type);
    return may_flush ? either(near, between(Value::of(type, -0.0L), Value::of(type, 0))) : near;
}

Allowed within_ulps(const DeviceClaims& claims, Scalar type, Real exact, double ulps) {
    if (ulps == 0 && exact == 0) {
        return exactly(Value::of(type, exact));
    }
    const bool truncates = type == Scalar::f32 && !claims.rounds_to_nearest;
    const double allowed = ulps == 0 ? 0 : std::max(ulps, truncates ? 1.0 : 0.5) + spare_ulps;
    return within(claims, type, exact, std::isfinite(exact) ? allowed * ulp_at(type, exact) : 0);
}

} // namespace cldoctor::compiler
