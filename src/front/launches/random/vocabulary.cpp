#include "front/launches/random/vocabulary.hpp"

#include <algorithm>
#include <bit>

namespace cldoctor::compiler::random {
namespace {

std::int32_t as_int(Word word) { return static_cast<std::int32_t>(word); }

template <class Number> Word low_word(Number number) { return static_cast<Word>(number); }

// Where the variables lie in a frame.
constexpr Word at_array = 3;
constexpr Word at_first_record = 7;
constexpr Word record_words = 5;
constexpr Word at_second_record = at_first_record + record_words;
constexpr Word at_union = at_second_record + record_words;
constexpr Word at_vector = at_union + 1;

} // namespace

bool Operation::is_in(const Dialect& dialect) const {
    return (dialect.longs || !contains(text, "long")) && (dialect.version_1_2 || !contains(text, "popcount"));
}

#define OPERATION(text, result, ...)                                                                                   \
    Operation {                                                                                                        \
        text, [](Word x, [[maybe_unused]] Word y, [[maybe_unused]] Word z) { return low_word(result); }, __VA_ARGS__   \
    }

std::span<const Operation> operations() {
    using Long = std::uint64_t;
    static const std::array table{
        OPERATION("($0 + $1)", x + y, ""),
        OPERATION("($0 ^ $1)", x ^ y, ""),
        OPERATION("(uint)($0 < $1)", x < y, ""),
        OPERATION("($0 * $1)", x * y, ""),
        OPERATION("($0 - $1)", x - y, ""),
        OPERATION("($0 & $1)", x & y, ""),
        OPERATION("($0 | $1)", x | y, ""),
        OPERATION("(~$0)", ~x, ""),
        OPERATION("($0 << $1)", x << (y & 31), ""),
        OPERATION("($0 >> $1)", x >> (y & 31), ""),
        OPERATION("($0 / ($1 | 1u))", x / (y | 1), ""),
        OPERATION("($0 % ($1 | 1u))", x % (y | 1), ""),
        OPERATION("($0 % 2u)", x % 2, ""),
        OPERATION("(uint)($0 == $1)", x == y, ""),
        OPERATION("(uint)($0 != 0u && $1 != 0u)", x != 0 && y != 0, ""),
        OPERATION("($0 != 0u ? $1 : $2)", x != 0 ? y : z, ""),
        OPERATION("(uint)(as_int($0) < as_int($1))", as_int(x) < as_int(y), "signed integers"),
        OPERATION("(uint)(as_int($0) >> $1)", as_int(x) >> (y & 31), "signed integers"),
        OPERATION("(uint)(as_int($0) / as_int($1 % 9u + 1u))", as_int(x) / as_int(y % 9 + 1), "signed integers"),
        OPERATION("(uint)as_char((uchar)$0)", std::int32_t{static_cast<std::int8_t>(x)}, "narrow integers"),
        OPERATION("(uint)(ushort)$0", x & 0xffff, "narrow integers"),
        OPERATION("(uint)((ulong)$0 * $1 >> 13)", Long{x} * y >> 13, "64-bit integers"),
        OPERATION("(uint)(((ulong)$0 << 32 | $1) / ($2 | 1u))", (Long{x} << 32 | y) / (z | 1), "64-bit integers"),
        OPERATION("(uint)((float)($0 % 512u) * (float)($1 % 512u) + 3.0f)", x % 512 * (y % 512) + 3,
                  "floating-point arithmetic"),
        OPERATION("((uint4)($0, 5u, $1, 9u) * (uint4)($2)).zx.y", x * z, "vectors"),
        OPERATION("as_uint(as_uchar4($0).wzyx)", x << 24 | (x & 0xff00) << 8 | (x >> 8 & 0xff00) | x >> 24, "vectors"),
        OPERATION("rotate($0, $1)", std::rotl(x, static_cast<int>(y & 31)), "rotate"),
        OPERATION("mul_hi($0, $1)", Long{x} * y >> 32, "mul_hi"),
        OPERATION("clz($0)", std::countl_zero(x), "clz"),
        OPERATION("popcount($0)", std::popcount(x), "popcount"),
        OPERATION("min($0, $1)", std::min(x, y), "min"),
        OPERATION("max($0, $1)", std::max(x, y), "max"),
        OPERATION("add_sat($0, $1)", std::min<Long>(Long{x} + y, 0xffffffff), "add_sat"),
        OPERATION("sub_sat($0, $1)", x < y ? 0 : x - y, "sub_sat"),
        OPERATION("abs_diff($0, $1)", x < y ? y - x : x - y, "abs_diff"),
        OPERATION("hadd($0, $1)", (Long{x} + y) / 2, "hadd"),
        OPERATION("bitselect($0, $1, $2)", (x & ~z) | (y & z), "bitselect"),
        OPERATION("(uint)convert_uchar_sat(as_int($0))", std::clamp(as_int(x), 0, 255), "convert_uchar_sat"),
    };
    return table;
}

#undef OPERATION

std::span<const Place> places() {
    using enum Memory;
    static constexpr std::array table{
        Place{"a", frame, "a", 0},
        Place{"b", frame, "b", 1},
        Place{"c", frame, "c", 2},
        Place{"(*p)", through_pointer, "p", 0, 32, 1, "a pointer to private memory"},
        Place{"tile[$0]", local, "tile", 0, 32, group_size, "local memory"},
        Place{"table@[$0]", constant, "table", 0, 32, constant_table.size(), "constant memory"},
        Place{"in[$0]", input, "in", 0, 32, work_items},
        Place{"array[$0]", frame, "array", at_array, 32, 4, "a private array"},
        Place{"r.small", frame, "r", at_first_record, 8, 1, "a struct"},
        Place{"r.word", frame, "r", at_first_record + 1, 32, 1, "a struct"},
        Place{"r.middle", frame, "r", at_first_record + 2, 16, 1, "a struct"},
        Place{"r.pair[$0]", frame, "r", at_first_record + 3, 32, 2, "a struct"},
        Place{"s.small", frame, "s", at_second_record, 8, 1, "a struct"},
        Place{"s.pair[$0]", frame, "s", at_second_record + 3, 32, 2, "a struct"},
        Place{"u.word", frame, "u", at_union, 32, 1, "a union"},
        Place{"u.bytes[$0]", frame, "u", at_union, 8, 4, "a union"},
        Place{"u.halves[$0]", frame, "u", at_union, 16, 2, "a union"},
        Place{"v.x", frame, "v", at_vector, 32, 1, "vectors"},
        Place{"v.z", frame, "v", at_vector + 2, 32, 1, "vectors"},
    };
    return table;
}

std::span<const Move> moves() {
    static const std::array table{
        Move{"s = r;", "r s",
             [](Frame& frame) { std::copy_n(&frame[at_first_record], record_words, &frame[at_second_record]); },
             "a struct"},
        Move{"r = s;", "r s",
             [](Frame& frame) { std::copy_n(&frame[at_second_record], record_words, &frame[at_first_record]); },
             "a struct"},
        Move{"v = v.yzwx;", "v",
             [](Frame& frame) { std::rotate(&frame[at_vector], &frame[at_vector + 1], &frame[at_vector + 4]); },
             "vectors"},
    };
    return table;
}

std::span<const Declaration> declarations() {
    constexpr const char* record = "struct record@ { uchar small; uint word; ushort middle; uint pair[2]; };";
    static constexpr std::array table{
        Declaration{"b", "uint b = 1;"},
        Declaration{"c", "uint c = 2;"},
        Declaration{"array", "uint array[4] = {3, 4, 5, 6};"},
        Declaration{"r", "struct record@ r = {7, 8, 9, {10, 11}};", record},
        Declaration{"s", "struct record@ s = {12, 13, 14, {15, 16}};", record},
        Declaration{"u", "union { uint word; uchar bytes[4]; ushort halves[2]; } u = {17};"},
        Declaration{"v", "uint4 v = (uint4)(18, 19, 20, 21);"},
        Declaration{"table", "", "constant uint table@[4] = {7u, 0x80000000u, 250u, 0xfffffffeu};"},
    };
    return table;
}

Frame first_frame(Word argument) {
    Frame frame{argument};
    for (Word word = 1; word < frame.size(); ++word) {
        frame[word] = word;
    }
    return frame;
}

} // namespace cldoctor::compiler::random
