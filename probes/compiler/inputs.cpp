// The arguments that built-in functions are tried on.

#include <algorithm>
#include <cmath>
#include <random>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

/// So many edge values come first that matter most. A function of two parameters gets every pair of them.
constexpr std::size_t chief_edges = 16;

Values integer_edges(Scalar type) {
    const std::uint64_t top = std::uint64_t{1} << (bits_of(type) - 1);
    const std::uint64_t all = ~std::uint64_t{0};
    std::vector<std::uint64_t> patterns{0,       1,       all,     top,     top - 1,
                                        2,       3,       all - 1, top + 1, top - 2,
                                        top / 2, all / 3, 7,       all - 6, top >> bits_of(type) / 2};
    patterns.insert(patterns.end(), {bits_of(type), bits_of(type) - 1, bits_of(type) + 1});
    // The limits of narrower types, and numbers that a float or a double must round.
    for (const unsigned power : {7U, 8U, 15U, 16U, 24U, 25U, 31U, 32U, 53U, 54U}) {
        for (const std::uint64_t step : {all, std::uint64_t{0}, std::uint64_t{1}, std::uint64_t{3}}) {
            if (const std::uint64_t near = (std::uint64_t{1} << power) + step; power < bits_of(type)) {
                patterns.insert(patterns.end(), {near, 0 - near});
            }
        }
    }
    Values edges;
    std::ranges::transform(patterns, std::back_inserter(edges),
                           [&](std::uint64_t bits) { return Value::of_bits(type, bits); });
    return edges;
}

Values real_edges(Scalar type) {
    const Real tiny = ulp_at(type, 0);
    const Real epsilon = ulp_at(type, 1);
    std::vector<Real> numbers{0,     -0.0L,      1,     -1, HUGE_VALL, -HUGE_VALL,    std::nanl(""),
                              0.5L,  2,          -2.5L, 3,  -3,        highest(type), smallest_normal(type),
                              -tiny, 1 + epsilon};
    // Halfway cases, the limits of the integer types and of half, and multiples of pi.
    for (const Real size : {0.5L,
                            1.5L,
                            2.5L,
                            0.5L - epsilon / 4,
                            1 - epsilon / 2,
                            0.25L,
                            0.75L,
                            10.0L,
                            127.5L,
                            128.5L,
                            255.5L,
                            256.0L,
                            32767.5L,
                            32768.5L,
                            65504.0L,
                            65519.0L,
                            65520.0L,
                            65535.5L,
                            0x1p31L - 128,
                            0x1p31L,
                            0x1p32L - 256,
                            0x1p32L,
                            0x1p63L,
                            0x1p64L,
                            1 / epsilon - 0.5L,
                            1 / epsilon + 1,
                            0x1p-14L,
                            0x1p-24L,
                            0x1p-25L,
                            0x1.8p-24L,
                            1 + 0x1p-11L,
                            1 + 0x1.8p-10L,
                            1 + 0x1p-24L,
                            1 + 0x1.8p-23L,
                            1.5707963267948966L,
                            3.141592653589793L,
                            88.0L,
                            709.0L,
                            1e4L,
                            1e22L,
                            1e-20L,
                            highest(type),
                            smallest_normal(type) - tiny}) {
        numbers.insert(numbers.end(), {size, -size});
    }
    Values edges;
    std::ranges::transform(numbers, std::back_inserter(edges), [&](Real number) { return Value::of(type, number); });
    return edges;
}

Value random_value(Scalar type, std::mt19937_64& engine) {
    const std::uint64_t bits = engine();
    const std::uint64_t choice = engine();
    if (!is_real(type)) {
        const std::uint64_t small = Value::of_bits(type, bits).bits >> choice / 4 % bits_of(type);
        return Value::of_bits(type, choice % 4 < 2 ? bits : choice % 4 == 2 ? small : 0 - small);
    }
    const Real unit = std::ldexp(static_cast<Real>(bits >> 8), -55) - 1;
    if (const Value any = Value::of_bits(type, bits); choice % 4 == 0 && std::isfinite(any.real())) {
        return any;
    }
    return Value::of(type, choice % 4 == 1 ? unit : std::ldexp(unit, static_cast<int>(choice / 4 % 16) - 5));
}

/// What a device does with a denormal or an infinity that it does not claim is open.
Value supported(const DeviceClaims& claims, Value value) {
    if (!is_real(value.type) || (!claims.flushes(value.type) && claims.infinities)) {
        return value;
    }
    const Real number = value.real();
    if (number != 0 && std::fabs(number) < smallest_normal(value.type) && claims.flushes(value.type)) {
        return Value::of(value.type, std::copysign(smallest_normal(value.type), number));
    }
    return std::isfinite(number) || claims.infinities ? value : Value::of(value.type, 1);
}

void tame_lanes(const Use& use, std::vector<Values>& arguments) {
    for (std::size_t lane = 0; lane < std::ranges::max(use.parameters, {}, &Operand::width).width; ++lane) {
        Values of_lane;
        for (const Values& elements : arguments) {
            of_lane.push_back(elements[lane % elements.size()]);
        }
        use.tame(of_lane);
        for (std::size_t index = 0; index < arguments.size(); ++index) {
            arguments[index][lane % arguments[index].size()] = of_lane[index];
        }
    }
}

} // namespace

void moderate(Values& arguments) {
    for (Value& value : arguments) {
        if (is_real(value.type)) {
            int exponent = 0;
            const Real number = value.real();
            const Real fraction = std::frexp(std::isfinite(number) && number != 0 ? number : 0.7L, &exponent);
            value = Value::of(value.type, std::ldexp(fraction, exponent % 6));
        }
    }
}

std::vector<std::vector<Values>> inputs_for(const DeviceClaims& claims, const Use& use, std::size_t items) {
    const std::string signature = use.code + type_name(use.parameters.front().type, use.parameters.front().width);
    std::seed_seq seed(signature.begin(), signature.end());
    std::mt19937_64 engine(seed);
    std::vector<std::vector<Values>> inputs(items, std::vector<Values>(use.parameters.size()));
    for (std::size_t index = 0; index < use.parameters.size(); ++index) {
        const auto [type, width, is_array] = use.parameters[index];
        const Values edges = is_real(type) ? real_edges(type) : integer_edges(type);
        const std::size_t in_order = use.parameters.size() == 1 ? edges.size() : chief_edges * chief_edges;
        const bool enumerates = in_order <= items * width * 2 / 3;
        for (std::size_t position = 0; position < items * width; ++position) {
            const std::size_t edge = use.parameters.size() == 1 ? position
                                     : index == 0               ? position % chief_edges
                                     : index == 1               ? position / chief_edges
                                                                : engine() % chief_edges;
            const Value value = enumerates && position < in_order ? edges[edge]
                                : engine() % 4 == 0               ? edges[engine() % edges.size()]
                                                                  : random_value(type, engine);
            inputs[position / width][index].push_back(supported(claims, value));
        }
    }
    for (std::size_t item = 0; use.tame && item < items; ++item) {
        tame_lanes(use, inputs[item]);
    }
    return inputs;
}

} // namespace cldoctor::compiler
