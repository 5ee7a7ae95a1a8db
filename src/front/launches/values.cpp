#include "front/launches/values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/core.h>

namespace cldoctor::compiler {
namespace {

struct TypeFacts {
    const char* name;
    std::size_t size;
    int precision = 0; ///< With `top_exponent`, only of a floating-point type.
    int top_exponent = 0;
};

const TypeFacts& facts_of(Scalar type) {
    static constexpr std::array<TypeFacts, 11> table{{{"char", 1},
                                                      {"uchar", 1},
                                                      {"short", 2},
                                                      {"ushort", 2},
                                                      {"int", 4},
                                                      {"uint", 4},
                                                      {"long", 8},
                                                      {"ulong", 8},
                                                      {"half", 2, 11, 15},
                                                      {"float", 4, 24, 127},
                                                      {"double", 8, 53, 1023}}};
    return table.at(static_cast<std::size_t>(type));
}

Real to_whole(Real number, Rounding rounding) {
    switch (rounding) {
    case Rounding::to_zero:
        return std::trunc(number);
    case Rounding::up:
        return std::ceil(number);
    case Rounding::down:
        return std::floor(number);
    default:
        return std::rint(number);
    }
}

Real round_to_type(Scalar type, Real number, Rounding rounding) {
    if (!std::isfinite(number)) {
        return number;
    }
    const Real step = ulp_at(type, number);
    const Real rounded = to_whole(number / step, rounding) * step;
    if (std::fabs(rounded) <= highest(type)) {
        return rounded;
    }
    const bool to_infinity =
        rounding == Rounding::to_nearest || rounding == (number > 0 ? Rounding::up : Rounding::down);
    return std::copysign(to_infinity ? HUGE_VALL : highest(type), number);
}

constexpr std::uint64_t half_infinity = 0x7c00;
constexpr std::uint64_t half_sign = 0x8000;

/// Of a number that a half holds exactly.
std::uint64_t half_bits(Real number) {
    const std::uint64_t sign = std::signbit(number) ? half_sign : 0;
    if (!std::isfinite(number)) {
        return sign | half_infinity | (std::isnan(number) ? 0x200 : 0);
    }
    const Real step = ulp_at(Scalar::f16, number);
    return sign | static_cast<std::uint64_t>((std::ilogb(step) + 24) * 1024 + std::fabs(number) / step);
}

Real half_number(std::uint64_t bits) {
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const auto fraction = static_cast<Real>(bits & 1023);
    const Real size = exponent == 31  ? (fraction == 0 ? HUGE_VALL : std::nanl(""))
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
    return (bits & half_sign) != 0 ? -size : size;
}

} // namespace

std::string width_suffix(std::size_t width) { return width == 1 ? "" : std::to_string(width); }

std::string type_name(Scalar type, std::size_t width) { return facts_of(type).name + width_suffix(width); }

std::size_t size_of(Scalar type) { return facts_of(type).size; }

bool is_signed(Scalar type) { return is_real(type) || static_cast<int>(type) % 2 == 0; }

Scalar integer_type(std::size_t size, bool with_sign) {
    return static_cast<Scalar>(2 * std::countr_zero(size) + (with_sign ? 0 : 1));
}

Real highest(Scalar type) {
    const TypeFacts& facts = facts_of(type);
    return is_real(type) ? std::ldexp(2 - std::ldexp(1.0L, 1 - facts.precision), facts.top_exponent)
                         : std::ldexp(1.0L, static_cast<int>(bits_of(type)) - (is_signed(type) ? 1 : 0)) - 1;
}

Real lowest(Scalar type) { return is_real(type) ? -highest(type) : is_signed(type) ? -highest(type) - 1 : 0; }

Real smallest_normal(Scalar type) { return std::ldexp(1.0L, 1 - facts_of(type).top_exponent); }

Real ulp_at(Scalar type, Real number) {
    return std::ldexp(1.0L,
                      std::ilogb(std::max(std::fabs(number), smallest_normal(type))) + 1 - facts_of(type).precision);
}

Value Value::of_bits(Scalar type, std::uint64_t bits) {
    return {type, bits & ~std::uint64_t{0} >> (64 - bits_of(type))};
}

Value Value::of(Scalar type, Real number, Rounding rounding) {
    if (!is_real(type)) {
        const Real whole = std::isnan(number) ? 0 : std::clamp(to_whole(number, rounding), lowest(type), highest(type));
        return of_bits(type, whole < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(whole))
                                       : static_cast<std::uint64_t>(whole));
    }
    const Real rounded = round_to_type(type, number, rounding);
    return {type, type == Scalar::f16   ? half_bits(rounded)
                  : type == Scalar::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(rounded))
                                        : std::bit_cast<std::uint64_t>(static_cast<double>(rounded))};
}

Value Value::read(Scalar type, const std::string& bytes, std::size_t offset) {
    Value value{type};
    for (std::size_t byte = size_of(type); byte-- > 0;) {
        value.bits = value.bits << 8 | static_cast<unsigned char>(bytes.at(offset + byte));
    }
    return value;
}

void Value::write(std::string& bytes, std::size_t offset) const {
    for (std::size_t byte = 0; byte < size_of(type); ++byte) {
        bytes.at(offset + byte) = static_cast<char>(bits >> 8 * byte);
    }
}

std::uint64_t Value::extended() const {
    return is_signed(type) && top_bit() ? bits | ~std::uint64_t{0} << (bits_of(type) - 1) : bits;
}

Real Value::real() const {
    switch (type) {
    case Scalar::f16:
        return half_number(bits);
    case Scalar::f32:
        return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case Scalar::f64:
        return std::bit_cast<double>(bits);
    default:
        return is_signed(type) ? static_cast<Real>(static_cast<std::int64_t>(extended())) : static_cast<Real>(bits);
    }
}

std::uint64_t Value::rank() const {
    const std::uint64_t sign = std::uint64_t{1} << (bits_of(type) - 1);
    if (!is_real(type)) {
        return is_signed(type) ? bits ^ sign : bits;
    }
    return std::isnan(real()) ? ~std::uint64_t{0} : top_bit() ? of_bits(type, ~bits).bits : bits | sign;
}

std::string Value::text() const {
    if (!is_real(type)) {
        return is_signed(type) ? std::to_string(static_cast<std::int64_t>(extended())) : std::to_string(bits);
    }
    return std::isnan(real())    ? "NaN"
           : type == Scalar::f64 ? fmt::format("{}", static_cast<double>(real()))
                                 : fmt::format("{}", static_cast<float>(real()));
}

bool Allowed::holds(Value value) const {
    return count == 0 || std::any_of(ranges.begin(), ranges.begin() + count, [&](const Range& range) {
               return range.least == value.bits || (Value{value.type, range.least}.rank() <= value.rank() &&
                                                    value.rank() <= Value{value.type, range.most}.rank());
           });
}

std::string Allowed::text(Scalar type) const {
    std::string text;
    for (std::size_t index = 0; index < count; ++index) {
        const Value least{type, ranges.at(index).least};
        const Value most{type, ranges.at(index).most};
        text += (index > 0 ? " or " : "") + (least.bits == most.bits       ? least.text()
                                             : least.real() == most.real() ? "0"
                                                                           : least.text() + " to " + most.text());
    }
    return text;
}

Allowed between(Value least, Value most) { return {{{{least.bits, most.bits}}}, 1}; }

Allowed either(const Allowed& one, const Allowed& other) {
    return one.count == 0 || other.count == 0 ? Allowed{} : Allowed{{one.ranges[0], other.ranges[0]}, 2};
}

} // namespace cldoctor::compiler
