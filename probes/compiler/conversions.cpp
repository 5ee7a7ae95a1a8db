#include <cmath>

#include <fmt/core.h>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

struct RoundingSuffix {
    const char* text;
    std::optional<Rounding> rounding;
};

constexpr std::array<RoundingSuffix, 5> rounding_suffixes{{{"", std::nullopt},
                                                           {"_rte", Rounding::to_nearest},
                                                           {"_rtz", Rounding::to_zero},
                                                           {"_rtp", Rounding::up},
                                                           {"_rtn", Rounding::down}}};

Allowed converted_to_real(const DeviceClaims& claims, Scalar to, Real number, std::optional<Rounding> rounding) {
    // The default rounding of a device that has no other may be towards zero.
    const Rounding usual = claims.rounds_to_nearest || to == Scalar::f64 ? Rounding::to_nearest : Rounding::to_zero;
    const Value value = Value::of(to, number, rounding.value_or(usual));
    if (!claims.infinities && !std::isfinite(value.real())) {
        return {};
    }
    return claims.flushes(to) && number != 0 && std::fabs(number) < smallest_normal(to)
               ? either(exactly(value), between(Value::of(to, -0.0L), Value::of(to, 0)))
               : exactly(value);
}

Use conversion(const DeviceClaims& claims, Scalar from, Scalar to, bool saturates, const RoundingSuffix& suffix,
               std::size_t width) {
    const std::string modes = std::string(saturates ? "_sat" : "") + suffix.text;
    Use use = lanewise("convert_" + type_name(to) + modes, fmt::format("convert_{}{}(x)", type_name(to, width), modes),
                       {{from, width}}, {to, width}, [=](const Values& in) {
                           if (is_real(to)) {
                               return converted_to_real(claims, to, in[0].real(), suffix.rounding);
                           }
                           // OpenCL C 1.2 says only that NaN "should" become 0.
                           if (std::isnan(in[0].real())) {
                               return Allowed{};
                           }
                           return exactly(saturates || is_real(from)
                                              ? Value::of(to, in[0].real(), suffix.rounding.value_or(Rounding::to_zero))
                                              : Value::of_bits(to, in[0].extended()));
                       });
    // Without saturation, only an unsigned type has a rule for an integer that it cannot hold.
    if (!saturates && !is_real(to) && (is_real(from) || is_signed(to))) {
        use.tame = [=](Values& in) {
            if (const Real number = in[0].real(); !(number >= lowest(to) && number <= highest(to))) {
                in[0] = Value::of(from, static_cast<Real>(in[0].bits % 400) / 4);
            }
        };
    }
    return use;
}

void add_half_loads(Uses& uses, std::size_t width, bool aligned) {
    const std::string name = aligned ? "vloada_half" : "vload_half";
    const std::size_t start = aligned && width == 3 ? 4 : width;
    uses.push_back({name,
                    fmt::format("{}{}(1, x)", name, width_suffix(width)),
                    {{Scalar::f16, 2 * start, true}},
                    {Scalar::f32, width},
                    [=](const std::vector<Values>& in) {
                        std::vector<Allowed> allowed(width);
                        for (std::size_t lane = 0; lane < width; ++lane) {
                            allowed[lane] = exactly(Value::of(Scalar::f32, in[0][start + lane].real()));
                        }
                        return allowed;
                    }});
}

Use half_store(const DeviceClaims& claims, Scalar from, std::size_t width, bool aligned, const RoundingSuffix& suffix) {
    const std::string name = aligned ? "vstorea_half" : "vstore_half";
    const std::size_t start = aligned && width == 3 ? 4 : width;
    return {name + suffix.text,
            fmt::format("{}{}{}(x, 1, result)", name, width_suffix(width), suffix.text),
            {{from, width}},
            {Scalar::f16, 2 * start + 1, true},
            [=](const std::vector<Values>& in) {
                std::vector<Allowed> allowed(2 * start + 1, exactly(Value::of_bits(Scalar::f16, unwritten_word)));
                for (std::size_t lane = 0; lane < start; ++lane) {
                    allowed[start + lane] =
                        lane < width ? converted_to_real(claims, Scalar::f16, in[0][lane].real(), suffix.rounding)
                                     : Allowed{};
                }
                return allowed;
            }};
}

} // namespace

Uses conversion_uses(const DeviceClaims& claims) {
    Uses uses;
    std::size_t turn = 0;
    for (const Scalar from : all_types(claims)) {
        for (const Scalar to : all_types(claims)) {
            for (const bool saturates : {false, true}) {
                const std::size_t chosen = ++turn / 2 % rounding_suffixes.size();
                for (std::size_t mode = 0; mode < rounding_suffixes.size() && !(saturates && is_real(to)); ++mode) {
                    uses.push_back(conversion(claims, from, to, saturates, rounding_suffixes.at(mode), 1));
                    // Between integers the rounding changes nothing, so vectors get only some of them.
                    if (is_real(from) || is_real(to) || mode == 0 || mode == chosen) {
                        uses.push_back(conversion(claims, from, to, saturates, rounding_suffixes.at(mode),
                                                  vector_width(turn / 10 + turn + mode)));
                    }
                }
            }
        }
    }
    return uses;
}

COMPILER_PROBE("builtin.conversion", Tier::full,
               "convert_* is exact between all types, with every saturation and rounding", "Explicit Conversions",
               "kernels that convert in this way") {
    return tests_of(claims, conversion_uses(claims), 150);
}

COMPILER_PROBE("builtin.half-storage", Tier::full, "vload_half and vstore_half convert exactly, with every rounding",
               "Vector Data Load and Store Functions", "kernels that keep their data as half") {
    Uses uses;
    std::size_t turn = 0;
    for (const std::size_t width : {1U, 2U, 3U, 4U, 8U, 16U}) {
        add_half_loads(uses, width, false);
        if (width > 1) {
            add_half_loads(uses, width, true);
        }
    }
    for (const RoundingSuffix& suffix : rounding_suffixes) {
        for (const std::size_t width : {2U, 3U, 4U, 8U, 16U}) {
            uses.push_back(half_store(claims, Scalar::f32, width, false, suffix));
        }
        for (const Scalar from : real_types(claims)) {
            uses.push_back(half_store(claims, from, 1, false, suffix));
            uses.push_back(half_store(claims, from, vector_width(++turn), true, suffix));
        }
    }
    return tests_of(claims, uses, 36);
}

} // namespace cldoctor::compiler
