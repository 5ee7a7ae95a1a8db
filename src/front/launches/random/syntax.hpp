#pragma once

// The syntax tree of a random kernel. Every expression is a uint; other types live inside operations and places.

#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "text/text.hpp"

namespace cldoctor::compiler::random {

using Word = std::uint32_t;

constexpr Word group_size = 64;
constexpr Word work_items = 2 * group_size;

enum class Term : std::uint8_t {
    number,
    local_id,
    group_id,
    counter,   ///< Of the loop at depth `value`.
    place,     ///< `value` indexes places(). An array's index is the operand.
    operation, ///< `value` indexes operations().
};

struct Expression {
    Term term = Term::number;
    Word value = 0;
    std::vector<Expression> operands;
    Word id = 0; ///< Unique in the kernel, and kept through edits.
};

enum class Action : std::uint8_t {
    assign,     ///< A place and a value. `value` indexes assignment_operators.
    move,       ///< `value` indexes moves().
    atomic_add, ///< A place in local memory and a value.
    barrier,
    branch,     ///< A condition, with one block or two.
    loop,       ///< A limit, read at each turn and reduced to `most_turns`. `value` is a LoopForm.
    selection,  ///< A switch on a value, with a block for each case. Bit N of `value` makes case N fall through.
    break_loop, ///< Never directly inside a switch.
    next_turn,
    leave_loops, ///< A goto to just after the outermost loop.
    finish,      ///< A return, with its value.
    call,        ///< The place for the result, and the argument. `value` is the function's index.
};

enum LoopForm : Word { for_loop, while_loop, do_loop, loop_forms };
/// With fewer, a compiler unrolls every loop.
constexpr Word most_turns = 7;
constexpr Word deepest_loop = 3;
inline constexpr std::array assignment_operators{"=", "+=", "^="};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
    Action action = Action::barrier;
    Word value = 0;
    std::vector<Expression> expressions;
    std::vector<Block> blocks;
    Word id = 0;
};

/// A function starts with its argument in `a`, and `p` pointing at its caller's `b`. The kernel starts with its input
/// in `a`, and writes its result to its own element of the output.
struct Function {
    Block body;
    Expression result;
};

/// The last function is the kernel. A function calls only those before it.
struct Kernel {
    std::vector<Function> functions;
};

// These walks visit a node before its parts. They may change a tree that is not const.

template <class Statements, class Visit> void for_each_statement(Statements& block, const Visit& visit) {
    for (auto& statement : block) {
        visit(statement);
        for (auto& inner : statement.blocks) {
            for_each_statement(inner, visit);
        }
    }
}

template <class Tree, class Visit> void for_each_expression(Tree& expression, const Visit& visit) {
    visit(expression);
    for (auto& operand : expression.operands) {
        for_each_expression(operand, visit);
    }
}

template <class Statements, class Visit> void for_each_expression_in(Statements& block, const Visit& visit) {
    for_each_statement(block, [&](auto& statement) {
        for (auto& expression : statement.expressions) {
            for_each_expression(expression, visit);
        }
    });
}

/// For each function, whether the kernel reaches it.
std::vector<bool> functions_in_use(const Kernel& kernel);

/// Whether a barrier is among these statements, or in a function that they call.
bool has_barrier(const Kernel& kernel, const Block& block);

struct Dialect {
    bool longs = true;
    bool version_1_2 = true;
};

/// The same seed and dialect give the same kernel on every system.
Kernel generate_kernel(std::uint32_t seed, const Dialect& dialect);

/// OpenCL C. `suffix` ends every name at file scope, so that several kernels can share a program.
std::string source_of(const Kernel& kernel, const std::string& suffix = "");

/// The output, or nothing if the kernel has a race, a barrier that not all work-items reach, a read of local memory
/// that nothing wrote, or a jump or a counter outside its loop.
std::optional<std::vector<Word>> answer_of(const Kernel& kernel);

/// The feature that a shrunk kernel is most likely about.
std::string construct_of(const Kernel& kernel);

} // namespace cldoctor::compiler::random
