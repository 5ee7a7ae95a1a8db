#include <cmath>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

constexpr double correctly_rounded = 0.5;
constexpr double half_precision = 8192;
/// Exact, except that a zero may have either sign.
constexpr double exact_value = 1e-9;

struct MathsFunction {
    const char* name;
    const char* parameters; ///< `f` for the floating-point type, and `n` for int.
    Real (*compute)(Real, Real, Real);
    double ulps; ///< For float in the full profile.
    double embedded_ulps = ulps;
    double double_ulps = ulps;
    const char* code = nullptr; ///< If it is more than a call. `part` and `count` take further results.
};

// OpenCL's functions that the C library lacks, with the specification's edge cases.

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

Real fraction_of(Real x) {
    int exponent = 0;
    return std::frexp(x, &exponent);
}

const std::vector<MathsFunction> maths_functions{
    {"x / y", "ff", OF_REALS(x / y), 2.5, 3, correctly_rounded, "x / y"},
    {"acos", "f", OF_REALS(std::acos(x)), 4},
    {"acosh", "f", OF_REALS(std::acosh(x)), 4},
    {"acospi", "f", OF_REALS(std::acos(x) / pi), 5},
    {"asin", "f", OF_REALS(std::asin(x)), 4},
    {"asinh", "f", OF_REALS(std::asinh(x)), 4},
    {"asinpi", "f", OF_REALS(std::asin(x) / pi), 5},
    {"atan", "f", OF_REALS(std::atan(x)), 5},
    {"atan2", "ff", OF_REALS(std::atan2(x, y)), 6},
    {"atan2pi", "ff", OF_REALS(std::atan2(x, y) / pi), 6},
    {"atanh", "f", OF_REALS(std::atanh(x)), 5},
    {"atanpi", "f", OF_REALS(std::atan(x) / pi), 5},
    {"cbrt", "f", OF_REALS(std::cbrt(x)), 2, 4},
    {"ceil", "f", OF_REALS(std::ceil(x)), 0},
    {"copysign", "ff", OF_REALS(std::copysign(x, y)), 0},
    {"cos", "f", OF_REALS(std::cos(x)), 4},
    {"cosh", "f", OF_REALS(std::cosh(x)), 4},
    {"cospi", "f", OF_REALS(cospi(x)), 4},
    {"erf", "f", OF_REALS(std::erf(x)), 16},
    {"erfc", "f", OF_REALS(std::erfc(x)), 16},
    {"exp", "f", OF_REALS(std::exp(x)), 3, 4},
    {"exp10", "f", OF_REALS(std::pow(10.0L, x)), 3, 4},
    {"exp2", "f", OF_REALS(std::exp2(x)), 3, 4},
    {"expm1", "f", OF_REALS(std::expm1(x)), 3, 4},
    {"fabs", "f", OF_REALS(std::fabs(x)), 0},
    {"fdim", "ff", OF_REALS(std::fdim(x, y)), correctly_rounded},
    {"floor", "f", OF_REALS(std::floor(x)), 0},
    {"fma", "fff", OF_REALS(std::fma(x, y, z)), correctly_rounded},
    {"fmax", "ff", OF_REALS(std::fmax(x, y)), exact_value},
    {"fmin", "ff", OF_REALS(std::fmin(x, y)), exact_value},
    {"fmod", "ff", OF_REALS(std::fmod(x, y)), exact_value},
    // Just below a whole number the result is held below 1, which is one more half ulp off.
    {"fract", "f", OF_REALS(std::isinf(x) ? 0 : x - std::floor(x)), 1, 1, 1, "fract(x, &part)"},
    {"fract", "f", OF_REALS(std::floor(x)), 0, 0, 0, "(fract(x, &part), part)"},
    {"frexp", "f", OF_REALS(fraction_of(x)), 0, 0, 0, "frexp(x, &count)"},
    {"hypot", "ff", OF_REALS(std::hypot(x, y)), 4},
    {"ldexp", "fn", OF_REALS(std::ldexp(x, static_cast<int>(y))), correctly_rounded},
    {"log", "f", OF_REALS(std::log(x)), 3, 4},
    {"log10", "f", OF_REALS(std::log10(x)), 3, 4},
    {"log1p", "f", OF_REALS(std::log1p(x)), 2, 4},
    {"log2", "f", OF_REALS(std::log2(x)), 3, 4},
    {"logb", "f", OF_REALS(std::logb(x)), exact_value},
    {"maxmag", "ff", OF_REALS(maxmag(x, y)), exact_value},
    {"minmag", "ff", OF_REALS(minmag(x, y)), exact_value},
    {"modf", "f", OF_REALS(std::isinf(x) ? 0 : x - std::trunc(x)), exact_value, exact_value, exact_value,
     "modf(x, &part)"},
    {"modf", "f", OF_REALS(std::trunc(x)), 0, 0, 0, "(modf(x, &part), part)"},
    {"pow", "ff", OF_REALS(std::pow(x, y)), 16},
    {"pown", "fn", OF_REALS(std::pow(x, y)), 16},
    {"powr", "ff", OF_REALS(powr(x, y)), 16},
    {"remainder", "ff", OF_REALS(std::remainder(x, y)), exact_value},
    {"remquo", "ff", OF_REALS(std::remainder(x, y)), exact_value, exact_value, exact_value, "remquo(x, y, &count)"},
    {"rint", "f", OF_REALS(std::rint(x)), 0},
    // The reference rounds 1/n, which costs up to half an ulp of a double.
    {"rootn", "fn", OF_REALS(rootn(x, y)), 16, 16, 16.5},
    {"round", "f", OF_REALS(std::round(x)), 0},
    {"rsqrt", "f", OF_REALS(1 / std::sqrt(x)), 2, 4},
    {"sin", "f", OF_REALS(std::sin(x)), 4},
    {"sincos", "f", OF_REALS(std::sin(x)), 4, 4, 4, "sincos(x, &part)"},
    {"sincos", "f", OF_REALS(std::cos(x)), 4, 4, 4, "(sincos(x, &part), part)"},
    {"sinh", "f", OF_REALS(std::sinh(x)), 4},
    {"sinpi", "f", OF_REALS(sinpi(x)), 4},
    {"sqrt", "f", OF_REALS(std::sqrt(x)), 3, 4, correctly_rounded},
    {"tan", "f", OF_REALS(std::tan(x)), 5},
    {"tanh", "f", OF_REALS(std::tanh(x)), 5},
    {"tanpi", "f", OF_REALS(tanpi(x)), 6},
    {"tgamma", "f", OF_REALS(std::tgamma(x)), 16},
    {"trunc", "f", OF_REALS(std::trunc(x)), 0},
};

/// Only for float. They need not handle denormals, nor large angles.
const std::vector<MathsFunction> half_precision_functions{
    {"half_cos", "f", OF_REALS(std::cos(x)), half_precision},
    {"half_divide", "ff", OF_REALS(x / y), half_precision},
    {"half_exp", "f", OF_REALS(std::exp(x)), half_precision},
    {"half_exp10", "f", OF_REALS(std::pow(10.0L, x)), half_precision},
    {"half_exp2", "f", OF_REALS(std::exp2(x)), half_precision},
    {"half_log", "f", OF_REALS(std::log(x)), half_precision},
    {"half_log10", "f", OF_REALS(std::log10(x)), half_precision},
    {"half_log2", "f", OF_REALS(std::log2(x)), half_precision},
    {"half_powr", "ff", OF_REALS(powr(x, y)), half_precision},
    {"half_recip", "f", OF_REALS(1 / x), half_precision},
    {"half_rsqrt", "f", OF_REALS(1 / std::sqrt(x)), half_precision},
    {"half_sin", "f", OF_REALS(std::sin(x)), half_precision},
    {"half_sqrt", "f", OF_REALS(std::sqrt(x)), half_precision},
    {"half_tan", "f", OF_REALS(std::tan(x)), half_precision},
};

/// MinGW's library leaves angles to the x87, which reduces them with too short a pi to judge a driver by.
bool host_is_accurate([[maybe_unused]] std::string_view name, [[maybe_unused]] Real x, [[maybe_unused]] Real exact) {
#ifdef _WIN32
    const bool takes_angle = name == "sin" || name == "cos" || name == "tan" || name == "sincos";
    return !takes_angle || std::fabs(x) < 0.7L ||
           (std::fabs(x) < 10 && std::fabs(exact) > 0.1L && std::fabs(exact) < 10);
#else
    return true;
#endif
}

Use maths_use(const DeviceClaims& claims, const MathsFunction& function, Scalar type, std::size_t width) {
    std::vector<Operand> parameters;
    for (const char kind : std::string_view(function.parameters)) {
        parameters.push_back({kind == 'f' ? type : Scalar::i32, width});
    }
    const double ulps = type == Scalar::f64 ? function.double_ulps
                        : claims.embedded   ? function.embedded_ulps
                                            : function.ulps;
    const std::string code = function.code != nullptr ? function.code : call_of(function.name, parameters.size());
    Use use = lanewise(function.name, code, parameters, {type, width}, [=](const Values& in) {
        const Real exact = function.compute(in[0].real(), in[1 % in.size()].real(), in.back().real());
        return !host_is_accurate(function.name, in[0].real(), exact) ? Allowed{}
               : ulps == exact_value                                 ? within(claims, type, exact, 0)
                                                                     : within_ulps(claims, type, exact, ulps);
    });
    use.declarations = further_results(code, type, width);
    if (parameters.back().type == Scalar::i32) {
        use.tame = [](Values& in) { in[1] = Value::of(Scalar::i32, std::fmod(in[1].real(), 300)); };
    }
    return use;
}

Allowed next_after(const DeviceClaims& claims, Value from, Value towards) {
    const Real x = from.real();
    const Real y = towards.real();
    if (std::isunordered(x, y) || x == y) {
        return within(claims, from.type, x + (std::isunordered(x, y) ? y : 0), 0);
    }
    if (claims.flushes(from.type) && std::fabs(x) <= smallest_normal(from.type)) {
        return {};
    }
    const Value next = x == 0 ? Value::of(from.type, std::copysign(ulp_at(from.type, 0), y))
                              : Value{from.type, (x < y) == (x > 0) ? from.bits + 1 : from.bits - 1};
    return within(claims, from.type, next.real(), 0);
}

/// Those whose result is not a number within some ulps of another.
void add_irregular(const DeviceClaims& claims, Uses& uses, Scalar type, std::size_t width) {
    const Operand real{type, width};
    const Operand whole{Scalar::i32, width};
    const auto is_ordinary = [](const Value& value) { return std::isfinite(value.real()) && value.real() != 0; };
    uses.push_back(lanewise("nextafter", "nextafter(x, y)", {real, real}, real,
                            [=](const Values& in) { return next_after(claims, in[0], in[1]); }));
    uses.push_back(lanewise("ilogb", "ilogb(x)", {real}, whole, [=](const Values& in) {
        return is_ordinary(in[0]) ? exactly(Value::of(Scalar::i32, std::ilogb(in[0].real()))) : Allowed{};
    }));
    uses.push_back(lanewise("frexp", "(frexp(x, &count), count)", {real}, whole, [=](const Values& in) {
        return exactly(Value::of(Scalar::i32, is_ordinary(in[0]) ? std::ilogb(in[0].real()) + 1 : 0));
    }));
    uses.back().declarations = further_results("&count", type, width);
    uses.push_back(lanewise(
        "remquo", "(remquo(x, y, &count), count % 128)", {real, real}, whole,
        [](const Values& in) {
            const Real x = in[0].real();
            const Real y = in[1].real();
            return exactly(Value::of(Scalar::i32, std::fmod(std::rint((x - std::remainder(x, y)) / y), 128)));
        },
        moderate));
    uses.back().declarations = further_results("&count", type, width);
    if (claims.infinities && claims.has(integer_type(size_of(type), false))) {
        uses.push_back(lanewise("nan", "nan(x)", {{integer_type(size_of(type), false), width}}, real,
                                [=](const Values&) { return exactly(Value::of(type, std::nanl(""))); }));
    }
    // Before OpenCL 2.0, and in the embedded profile, mad may return anything.
    if (type == Scalar::f32 && claims.newest_language > 0 && !claims.embedded) {
        uses.push_back(lanewise(
            "mad", "mad(x, y, z)", {real, real, real}, real,
            [=](const Values& in) {
                const Real product = in[0].real() * in[1].real();
                return either(
                    within_ulps(claims, type, product + in[2].real(), correctly_rounded),
                    within_ulps(claims, type, Value::of(type, product).real() + in[2].real(), correctly_rounded));
            },
            moderate));
    }
}

} // namespace

Uses maths_uses(const DeviceClaims& claims) {
    Uses uses;
    std::size_t turn = 0;
    for (const Scalar type : real_types(claims)) {
        for (const MathsFunction& function : maths_functions) {
            uses.push_back(maths_use(claims, function, type, 1));
            uses.push_back(maths_use(claims, function, type, vector_width(++turn)));
        }
        add_irregular(claims, uses, type, 1);
        add_irregular(claims, uses, type, vector_width(++turn));
    }
    DeviceClaims flushing = claims;
    flushing.denormals = false;
    for (const MathsFunction& function : half_precision_functions) {
        uses.emplace_back(maths_use(flushing, function, Scalar::f32, ++turn % 2 == 0 ? 1 : 4)).tame = moderate;
    }
    return uses;
}

COMPILER_PROBE("builtin.maths", Tier::full, "The maths functions keep within the specification's error bounds",
               "Relative Error as ULPs", "kernels that call these functions on such values") {
    return tests_of(claims, maths_uses(claims), 40);
}

} // namespace cldoctor::compiler
