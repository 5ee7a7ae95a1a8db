// The common and the geometric functions. Where the specification leaves their accuracy to the driver, they are left
// out.

#include <algorithm>
#include <cmath>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

void make_finite(Values& arguments) {
    for (Value& value : arguments) {
        value = std::isfinite(value.real()) ? value : Value::of(value.type, -7);
    }
}

/// Makes each argument a multiple of 1/1024 from 0 to 1.
void make_unit(Values& arguments) {
    for (Value& value : arguments) {
        value = Value::of(value.type, static_cast<Real>(value.bits % 1025) / 1024);
    }
}

Real smoothstep(Real low, Real high, Real x) {
    const Real share = std::clamp((x - low) / (high - low), 0.0L, 1.0L);
    return share * share * (3 - 2 * share);
}

void add_common(const DeviceClaims& claims, Uses& uses, Scalar type, std::size_t width) {
    const Operand all{type, width};
    const auto add = [&](const char* name, std::vector<Operand> parameters, Real (*compute)(Real, Real, Real),
                         double ulps, std::function<void(Values&)> tame, Real absolute = 0) {
        const std::string code = call_of(name, parameters.size());
        uses.push_back(lanewise(
            name, code, std::move(parameters), all,
            [=](const Values& in) {
                const Real exact = compute(in[0].real(), in[1 % in.size()].real(), in.back().real());
                return ulps > 0 ? within_ulps(claims, type, exact, ulps) : within(claims, type, exact, absolute);
            },
            std::move(tame)));
    };
    const auto order_bounds = [](Values& in) {
        make_finite(in);
        if (in[1].real() > in[2].real()) {
            std::swap(in[1], in[2]);
        }
    };
    for (const Operand& other : width == 1 ? std::vector{all} : std::vector{all, {type}}) {
        add("clamp", {all, other, other}, OF_REALS(std::clamp(x, y, z)), 0, order_bounds);
        add("max", {all, other}, OF_REALS(std::max(x, y)), 0, make_finite);
        add("min", {all, other}, OF_REALS(std::min(x, y)), 0, make_finite);
        add("step", {other, all}, OF_REALS(y < x ? 0.0L : 1.0L), 0, make_finite);
    }
    add("degrees", {all}, OF_REALS(x * 180 / pi), 2, {});
    add("radians", {all}, OF_REALS(x * pi / 180), 2, {});
    add("sign", {all}, OF_REALS(x > 0 ? 1.0L : x < 0 ? -1.0L : 0.0L), 0, {});
    if (type == Scalar::f32 && !claims.embedded) {
        add("mix", {all, all, all}, OF_REALS(x + (y - x) * z), 0, make_unit, 1e-3L);
        const auto part_edges = [](Values& in) {
            make_unit(in);
            in = {Value::of(in[0].type, in[0].real() / 4), Value::of(in[1].type, in[1].real() / 2 + 0.5L), in[2]};
        };
        add("smoothstep", {all, all, all}, smoothstep, 0, part_edges, 1e-5L);
    }
}

Real length_of(const Values& vector, const Values& origin = {}) {
    Real squares = 0;
    for (std::size_t lane = 0; lane < vector.size(); ++lane) {
        const Real side = vector[lane].real() - (origin.empty() ? 0 : origin[lane].real());
        squares += side * side;
    }
    return std::sqrt(squares);
}

/// The error allowed for each operation of a dot or cross product.
Real product_error(const std::vector<Values>& in) {
    Real largest = 0;
    for (const Values& vector : in) {
        for (const Value& value : vector) {
            largest = std::max(largest, std::fabs(value.real()));
        }
    }
    return largest * largest * ulp_at(Scalar::f32, 1);
}

void add_lengths(const DeviceClaims& claims, Uses& uses, const Operand& vector, const std::string& prefix) {
    const Scalar type = vector.type;
    const auto lanes = static_cast<double>(vector.width);
    const auto bound = [&](double of_float, double of_double, double of_fast) {
        return !prefix.empty() ? of_fast : type == Scalar::f32 ? of_float : of_double;
    };
    uses.push_back({prefix + "length",
                    prefix + "length(x)",
                    {vector},
                    {type},
                    [=, ulps = bound(2.75 + lanes / 2, 5.5 + lanes, 8191.5 + lanes)](const std::vector<Values>& in) {
                        return std::vector{within_ulps(claims, type, length_of(in[0]), ulps)};
                    },
                    moderate});
    uses.push_back({prefix + "distance",
                    prefix + "distance(x, y)",
                    {vector, vector},
                    {type},
                    [=, ulps = bound(2.5, 5.5, 8191.5) + 2 * lanes](const std::vector<Values>& in) {
                        return std::vector{within_ulps(claims, type, length_of(in[0], in[1]), ulps)};
                    },
                    moderate});
    uses.push_back({prefix + "normalize",
                    prefix + "normalize(x)",
                    {vector},
                    vector,
                    [=, ulps = bound(2, 4.5, 8192) + lanes](const std::vector<Values>& in) {
                        std::vector<Allowed> allowed;
                        for (const Value& value : in[0]) {
                            allowed.push_back(within_ulps(claims, type, value.real() / length_of(in[0]), ulps));
                        }
                        return allowed;
                    },
                    moderate});
}

void add_products(const DeviceClaims& claims, Uses& uses, const Operand& vector) {
    const Scalar type = vector.type;
    const std::size_t width = vector.width;
    uses.push_back({"dot",
                    "dot(x, y)",
                    {vector, vector},
                    {type},
                    [=](const std::vector<Values>& in) {
                        Real sum = 0;
                        for (std::size_t lane = 0; lane < width; ++lane) {
                            sum += in[0][lane].real() * in[1][lane].real();
                        }
                        return std::vector{
                            within(claims, type, sum, static_cast<Real>(2 * width - 1) * product_error(in))};
                    },
                    moderate});
    if (width < 3) {
        return;
    }
    uses.push_back({"cross",
                    "cross(x, y)",
                    {vector, vector},
                    vector,
                    [=](const std::vector<Values>& in) {
                        std::vector<Allowed> allowed(width, within(claims, type, 0, 0));
                        for (std::size_t lane = 0; lane < 3; ++lane) {
                            const std::size_t next = (lane + 1) % 3;
                            const std::size_t last = (lane + 2) % 3;
                            allowed[lane] = within(claims, type,
                                                   in[0][next].real() * in[1][last].real() -
                                                       in[0][last].real() * in[1][next].real(),
                                                   3 * product_error(in));
                        }
                        return allowed;
                    },
                    moderate});
}

} // namespace

Uses common_uses(const DeviceClaims& claims) {
    Uses uses;
    std::size_t turn = 0;
    for (const Scalar type : real_types(claims)) {
        for (const std::size_t width : {std::size_t{1}, vector_width(turn), vector_width(turn + 1)}) {
            add_common(claims, uses, type, width);
        }
        turn += 2;
    }
    return uses;
}

Uses geometric_uses(const DeviceClaims& claims) {
    Uses uses;
    for (const Scalar type : claims.embedded ? std::vector<Scalar>{} : real_types(claims)) {
        for (std::size_t width = 1; width <= 4; ++width) {
            add_products(claims, uses, {type, width});
            add_lengths(claims, uses, {type, width}, "");
            if (type == Scalar::f32) {
                add_lengths(claims, uses, {type, width}, "fast_");
            }
        }
    }
    return uses;
}

COMPILER_PROBE("builtin.common", Tier::full,
               "clamp, mix, step and the other common functions keep within their error bounds", "Common Functions",
               "kernels that call these functions") {
    return tests_of(claims, common_uses(claims), 80);
}

COMPILER_PROBE("builtin.geometric", Tier::full,
               "dot, cross, length, distance and normalize keep within their error bounds", "Geometric Functions",
               "kernels that call these functions") {
    need(!claims.embedded, "the full profile, without which these functions have no error bounds");
    return tests_of(claims, geometric_uses(claims), 80);
}

} // namespace cldoctor::compiler
