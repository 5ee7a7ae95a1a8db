#include <algorithm>
#include <bit>
#include <cmath>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

using Bits = std::uint64_t;

Bits saturated(Scalar type, Real number) { return Value::of(type, number).bits; }

/// Shifts in copies of the sign, if the type has one.
Bits shifted_right(Value value, Bits count) {
    return is_signed(value.type) ? static_cast<Bits>(static_cast<std::int64_t>(value.extended()) >> count)
                                 : value.bits >> count;
}

Bits high_half(Value x, Value y) {
    if (bits_of(x.type) < 64) {
        return x.extended() * y.extended() >> bits_of(x.type);
    }
    const Bits low = 0xffffffff;
    const Bits one = (x.bits >> 32) * (y.bits & low) + ((x.bits & low) * (y.bits & low) >> 32);
    const Bits other = (x.bits & low) * (y.bits >> 32) + (one & low);
    const Bits high = (x.bits >> 32) * (y.bits >> 32) + (one >> 32) + (other >> 32);
    return is_signed(x.type) ? high - (x.top_bit() ? y.bits : 0) - (y.top_bit() ? x.bits : 0) : high;
}

Bits rotated(Value x, Value y) {
    const Bits count = y.bits % bits_of(x.type);
    return count == 0 ? x.bits : x.bits << count | x.bits >> (bits_of(x.type) - count);
}

Value smaller(Value x, Value y) { return y.rank() < x.rank() ? y : x; }
Value larger(Value x, Value y) { return x.rank() < y.rank() ? y : x; }

void order_bounds(Values& arguments) {
    const Value least = smaller(arguments[1], arguments[2]);
    arguments[2] = larger(arguments[1], arguments[2]);
    arguments[1] = least;
}

/// Leaves each argument this many bits, its sign included.
void narrow_to(Values& arguments, unsigned bits) {
    for (Value& value : arguments) {
        const unsigned spare = bits_of(value.type) - bits;
        value = Value::of_bits(value.type, shifted_right(Value::of_bits(value.type, value.bits << spare), spare));
    }
}

/// Signed overflow is undefined, and a ushort is promoted to int.
void avoid_overflow(Values& arguments) {
    if (is_signed(arguments[0].type) || arguments[0].type == Scalar::u16) {
        narrow_to(arguments, bits_of(arguments[0].type) / 2);
    }
}

void avoid_bad_division(Values& arguments) {
    const bool overflows = is_signed(arguments[0].type) && arguments[0].rank() == 0 && arguments[1].real() == -1;
    arguments[1].bits = arguments[1].bits == 0 || overflows ? 3 : arguments[1].bits;
}

Bits quotient(Value x, Value y) {
    return is_signed(x.type)
               ? static_cast<Bits>(static_cast<std::int64_t>(x.extended()) / static_cast<std::int64_t>(y.extended()))
               : x.bits / y.bits;
}

enum class ResultType { same, without_sign };

struct IntegerFunction {
    const char* name;
    std::size_t arity;
    Bits (*compute)(Value, Value, Value);
    void (*tame)(Values&) = nullptr;
    ResultType gives = ResultType::same;
};

#define OF_XYZ(result)                                                                                                 \
    [](Value x, [[maybe_unused]] Value y, [[maybe_unused]] Value z) { return static_cast<Bits>(result); }

const std::vector<IntegerFunction> integer_functions{
    // Some versions of the specification leave a result open that the signed type cannot hold.
    {"abs", 1, OF_XYZ(x.real() < 0 ? 0 - x.bits : x.bits),
     [](Values& arguments) { arguments[0].bits += is_signed(arguments[0].type) && arguments[0].rank() == 0 ? 1 : 0; },
     ResultType::without_sign},
    {"abs_diff", 2, OF_XYZ(larger(x, y).bits - smaller(x, y).bits),
     [](Values& arguments) {
         narrow_to(arguments, bits_of(arguments[0].type) - (is_signed(arguments[0].type) ? 1 : 0));
     },
     ResultType::without_sign},
    {"add_sat", 2, OF_XYZ(saturated(x.type, x.real() + y.real()))},
    {"sub_sat", 2, OF_XYZ(saturated(x.type, x.real() - y.real()))},
    {"mad_sat", 3, OF_XYZ(saturated(x.type, x.real() * y.real() + z.real()))},
    {"hadd", 2, OF_XYZ(shifted_right(x, 1) + shifted_right(y, 1) + (x.bits & y.bits & 1))},
    {"rhadd", 2, OF_XYZ(shifted_right(x, 1) + shifted_right(y, 1) + ((x.bits | y.bits) & 1))},
    {"clamp", 3, OF_XYZ(smaller(larger(x, y), z).bits), order_bounds},
    {"clz", 1, OF_XYZ(bits_of(x.type) - std::bit_width(x.bits))},
    {"popcount", 1, OF_XYZ(std::popcount(x.bits))},
    {"max", 2, OF_XYZ(larger(x, y).bits)},
    {"min", 2, OF_XYZ(smaller(x, y).bits)},
    {"mul_hi", 2, OF_XYZ(high_half(x, y))},
    {"mad_hi", 3, OF_XYZ(high_half(x, y) + z.bits),
     [](Values& arguments) { arguments[2] = Value::of_bits(arguments[2].type, shifted_right(arguments[2], 2)); }},
    {"rotate", 2, OF_XYZ(rotated(x, y))},
};

const std::vector<IntegerFunction> integer_operators{
    {"x + y", 2, OF_XYZ(x.bits + y.bits), avoid_overflow},
    {"x - y", 2, OF_XYZ(x.bits - y.bits), avoid_overflow},
    {"x * y", 2, OF_XYZ(x.bits* y.bits), avoid_overflow},
    {"x / y", 2, OF_XYZ(quotient(x, y)), avoid_bad_division},
    {"x % y", 2, OF_XYZ(x.bits - quotient(x, y) * y.bits), avoid_bad_division},
    {"x & y", 2, OF_XYZ(x.bits& y.bits)},
    {"x | y", 2, OF_XYZ(x.bits | y.bits)},
    {"x ^ y", 2, OF_XYZ(x.bits ^ y.bits)},
    {"~x", 1, OF_XYZ(~x.bits)},
    {"x < y ? y : x", 2, OF_XYZ(larger(x, y).bits)},
};

Use use_of(const IntegerFunction& function, std::string code, Scalar type, std::size_t width) {
    const Scalar result = function.gives == ResultType::same ? type : integer_type(size_of(type), false);
    return lanewise(
        function.name, std::move(code), std::vector<Operand>(function.arity, {type, width}), {result, width},
        [=](const Values& in) {
            return exactly(Value::of_bits(result, function.compute(in[0], in[1 % in.size()], in.back())));
        },
        function.tame);
}

/// Only the low bits of the count are used: as many as the type needs, after a scalar is promoted to int.
void add_shifts(Uses& uses, Scalar type, std::size_t width) {
    const Bits counts = width == 1 ? std::max(bits_of(type), 32U) : bits_of(type);
    const std::vector<Operand> parameters(2, {type, width});
    uses.push_back(lanewise("x >> y", "x >> y", parameters, {type, width}, [=](const Values& in) {
        return exactly(Value::of_bits(type, shifted_right(in[0], in[1].bits % counts)));
    }));
    if (!is_signed(type)) {
        uses.push_back(lanewise("x << y", "x << y", parameters, {type, width}, [=](const Values& in) {
            return exactly(Value::of_bits(type, in[0].bits << in[1].bits % counts));
        }));
    }
}

void add_operators(const DeviceClaims& claims, Uses& uses, Scalar type, std::size_t width) {
    if (!is_real(type)) {
        for (const IntegerFunction& function : integer_operators) {
            uses.push_back(use_of(function, function.name, type, width));
        }
        return add_shifts(uses, type, width);
    }
    for (const char sign : {'+', '-', '*'}) {
        const std::string code = std::string("x ") + sign + " y";
        uses.push_back(lanewise(code, code, {{type, width}, {type, width}}, {type, width}, [=](const Values& in) {
            const Real x = in[0].real();
            const Real y = in[1].real();
            return within_ulps(claims, type, sign == '+' ? x + y : sign == '-' ? x - y : x * y, 0.5);
        }));
    }
}

void add_mixed_types(const DeviceClaims& claims, Uses& uses, Scalar type, std::size_t width) {
    if (size_of(type) == 4) {
        // The product must fit, and so must the factors in 24 bits.
        const auto tame = [](Values& arguments) {
            const bool first_is_large = arguments[1].bits % 2 == 0;
            for (std::size_t index = 0; index < arguments.size(); ++index) {
                Values one{arguments[index]};
                narrow_to(one, index == 2 || (index == 0) == first_is_large ? 24 : 7);
                arguments[index] = one[0];
            }
        };
        uses.push_back(use_of({"mul24", 2, OF_XYZ(x.bits * y.bits), tame}, "mul24(x, y)", type, width));
        uses.push_back(use_of({"mad24", 3, OF_XYZ(x.bits * y.bits + z.bits), tame}, "mad24(x, y, z)", type, width));
    }
    if (size_of(type) < size_of(std::ranges::max(integer_types(claims)))) {
        const Scalar wide = integer_type(2 * size_of(type), is_signed(type));
        uses.push_back(lanewise("upsample", "upsample(x, y)",
                                {{type, width}, {integer_type(size_of(type), false), width}}, {wide, width},
                                [=](const Values& in) {
                                    return exactly({wide, in[0].bits << bits_of(type) | in[1].bits});
                                }));
    }
}

#undef OF_XYZ

} // namespace

Uses integer_uses(const DeviceClaims& claims) {
    Uses uses;
    std::size_t turn = 0;
    for (const Scalar type : integer_types(claims)) {
        for (const IntegerFunction& function : integer_functions) {
            const std::string_view name = function.name;
            for (const std::size_t width : {std::size_t{1}, vector_width(++turn), vector_width(turn + 2)}) {
                if (name != "popcount" || claims.language >= 12) {
                    uses.push_back(use_of(function, call_of(function.name, function.arity), type, width));
                }
            }
            if (name == "min" || name == "max") {
                uses.emplace_back(uses.back()).parameters[1].width = 1;
            }
        }
        add_mixed_types(claims, uses, type, 1);
        add_mixed_types(claims, uses, type, vector_width(++turn));
    }
    return uses;
}

COMPILER_PROBE("builtin.integer", Tier::full, "The integer functions are exact for every integer type",
               "Integer Functions", "kernels that call these functions") {
    return tests_of(claims, integer_uses(claims), 70);
}

COMPILER_PROBE(arithmetic_probe, Tier::standard, "The operators give the right values for int, uint and float",
               "Operators", "nearly every kernel") {
    Uses uses;
    add_operators(claims, uses, Scalar::f32, 1);
    for (Use& use : uses) {
        use.tame = moderate;
    }
    add_operators(claims, uses, Scalar::i32, 1);
    add_operators(claims, uses, Scalar::u32, 1);
    return tests_of(claims, uses, uses.size());
}

COMPILER_PROBE("compiler.operators", Tier::full, "The operators give the right values for every type, and for vectors",
               "Operators", "kernels that use these operators on this type") {
    Uses uses;
    std::size_t turn = 0;
    for (const Scalar type : all_types(claims)) {
        add_operators(claims, uses, type, 1);
        add_operators(claims, uses, type, vector_width(++turn));
    }
    return tests_of(claims, uses, 60);
}

} // namespace cldoctor::compiler
