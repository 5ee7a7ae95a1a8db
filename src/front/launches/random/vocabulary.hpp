#pragma once

// What random kernels are made of, each with its text and its meaning. In a text, $0 to $2 stand for operands, and @
// for the suffix of names at file scope.

#include <span>

#include "front/launches/random/syntax.hpp"

namespace cldoctor::compiler::random {

/// Defined for all operands.
struct Operation {
    const char* text;
    Word (*evaluate)(Word, Word, Word);
    const char* construct = ""; ///< Empty for plain arithmetic.

    [[nodiscard]] std::size_t arity() const { return contains(text, "$2") ? 3 : contains(text, "$1") ? 2 : 1; }
    [[nodiscard]] bool is_in(const Dialect& dialect) const;
};

std::span<const Operation> operations();
/// These come first in operations().
enum KnownOperation : Word { addition, exclusive_or, comparison, multiplication };

/// The variables of one call of a function, as words. Members of a struct that are narrower have a word each.
using Frame = std::array<Word, 24>;

enum class Memory : std::uint8_t { frame, through_pointer, local, constant, input };

struct Place {
    const char* text;
    Memory memory;
    const char* variable; ///< Its entry in declarations().
    Word word = 0;        ///< In the frame.
    Word bits = 32;
    Word elements = 1;
    const char* construct = "";
};

std::span<const Place> places();
/// These come first in places().
enum KnownPlace : Word { variable_a, variable_b, variable_c, pointee, local_array, constant_array, input_array };

constexpr std::array<Word, 4> constant_table{7, 0x80000000, 250, 0xfffffffe};

/// A statement that moves several words at once.
struct Move {
    const char* text;
    const char* variables;
    void (*apply)(Frame&);
    const char* construct;
};

std::span<const Move> moves();

struct Declaration {
    const char* variable;
    const char* text;
    const char* at_file_scope = "";
};

std::span<const Declaration> declarations();

/// As the declarations leave it.
Frame first_frame(Word argument);

} // namespace cldoctor::compiler::random
