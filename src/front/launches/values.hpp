#pragma once

// The scalar types of OpenCL C, their values, and the sets of values that count as right.

#include <array>
#include <cstdint>
#include <string>

namespace cldoctor::compiler {

enum class Scalar : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 };

/// "uchar", or with a width "uchar4".
std::string type_name(Scalar type, std::size_t width = 1);
/// Empty for 1, as in the names of types and functions.
std::string width_suffix(std::size_t width);
std::size_t size_of(Scalar type);
inline unsigned bits_of(Scalar type) { return static_cast<unsigned>(8 * size_of(type)); }
inline bool is_real(Scalar type) { return type >= Scalar::f16; }
bool is_signed(Scalar type);
Scalar integer_type(std::size_t size, bool with_sign);

/// Holds every value of every type exactly, where it has 64 bits of precision or more.
using Real = long double;

Real lowest(Scalar type);
Real highest(Scalar type);
Real smallest_normal(Scalar type);
/// The distance between neighbouring values of a floating-point type, at this magnitude.
Real ulp_at(Scalar type, Real number);

enum class Rounding { to_nearest, to_zero, up, down };

struct Value {
    Scalar type = Scalar::u32;
    std::uint64_t bits = 0;

    /// Keeps the low bits.
    static Value of_bits(Scalar type, std::uint64_t bits);
    /// An integer type saturates, and takes NaN for 0.
    static Value of(Scalar type, Real number, Rounding rounding = Rounding::to_nearest);
    static Value read(Scalar type, const std::string& bytes, std::size_t offset);

    void write(std::string& bytes, std::size_t offset) const;
    /// Of an integer: its bits, with the sign extended if it has one.
    [[nodiscard]] std::uint64_t extended() const;
    [[nodiscard]] Real real() const;
    [[nodiscard]] bool top_bit() const { return (bits >> (bits_of(type) - 1)) != 0; }
    /// Grows with the value. -0 comes just before +0, and every NaN comes last.
    [[nodiscard]] std::uint64_t rank() const;
    [[nodiscard]] std::string text() const;
};

/// Up to two ranges of values of one type. With no range, anything is right.
struct Allowed {
    struct Range {
        std::uint64_t least = 0; ///< As bits.
        std::uint64_t most = 0;
    };

    std::array<Range, 2> ranges;
    std::uint8_t count = 0;

    [[nodiscard]] bool holds(Value value) const;
    [[nodiscard]] std::string text(Scalar type) const;
};

Allowed between(Value least, Value most);
inline Allowed exactly(Value value) { return between(value, value); }
/// Of two single ranges.
Allowed either(const Allowed& one, const Allowed& other);

} // namespace cldoctor::compiler
