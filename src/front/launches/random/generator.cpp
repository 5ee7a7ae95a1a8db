// Random kernels that have no undefined behaviour by construction:
// - Every operation is defined for all operands, every index is reduced to its array, and every variable starts set.
// - A barrier stands only where all work-items of a group take the same path.
// - A work-item uses only its own element of local memory, except between two barriers. There all only read, or all
// only
//   add atomically, and no jump leaves.

#include <algorithm>
#include <random>

#include "front/launches/random/vocabulary.hpp"

namespace cldoctor::compiler::random {
namespace {

enum class LocalUse { none, own_element, reading, adding };

/// What is allowed at one point of a function.
struct Context {
    bool uniform = true; ///< All work-items of the group get here, or none.
    LocalUse local = LocalUse::none;
    bool may_break = false;
    bool may_continue = false;
    bool may_leave_loops = false;
    bool may_finish = true;
    std::vector<bool> uniform_counters; ///< One for each loop around this point.
    Word depth = 0;

    [[nodiscard]] bool may_wait() const { return uniform && local == LocalUse::own_element; }

    void forbid_jumps() { may_break = may_continue = may_leave_loops = may_finish = false; }
};

class Generator {
public:
    Generator(std::uint32_t seed, const Dialect& dialect) : engine_(seed), about_barriers_(chance(50)) {
        // Each kernel uses a part of the vocabulary, so that what it does use meets itself often.
        for (Word index = 0; index < operations().size(); ++index) {
            if (chance(operations()[index].construct[0] == '\0' ? 70
                       : about_barriers_                        ? 0
                                                                : 25) &&
                operations()[index].is_in(dialect)) {
                operations_.push_back(index);
            }
        }
        for (const Declaration& declaration : declarations()) {
            const bool used = chance(about_barriers_ ? 5 : 35);
            for (Word index = input_array + 1; used && index < places().size(); ++index) {
                if (std::string_view(places()[index].variable) == declaration.variable) {
                    places_.push_back(index);
                }
            }
        }
    }

    Kernel make() {
        const bool cooperates = about_barriers_ || chance(35);
        for (Word count = below(about_barriers_ ? 2 : 3); count > 0; --count) {
            add_function(cooperates && chance(50), 3 + below(4), false);
        }
        add_function(cooperates, 8 + below(12), true);
        return std::move(kernel_);
    }

private:
    // The standard's distributions differ between libraries.
    Word below(std::size_t limit) { return static_cast<Word>(engine_() % limit); }
    bool chance(Word percent) { return below(100) < percent; }

    Expression node(Term term, Word value = 0, std::vector<Expression> operands = {}) {
        return {term, value, std::move(operands), ++last_id_};
    }

    Statement statement(Action action, Word value = 0, std::vector<Expression> expressions = {},
                        std::vector<Block> blocks = {}) {
        return {action, value, std::move(expressions), std::move(blocks), ++last_id_};
    }

    Expression number() {
        constexpr std::array<Word, 6> edges{31, 255, 0x7fffffff, 0x80000000, 0xffffffff, 65536};
        const Word kind = below(10);
        return node(Term::number, kind < 7 ? below(9) : kind < 9 ? edges.at(below(edges.size())) : below(0xffffffff));
    }

    Expression own_element() { return node(Term::place, local_array, {node(Term::local_id)}); }

    Expression place(Word index, const Context& context, Word depth) {
        return places()[index].elements == 1 ? node(Term::place, index)
                                             : node(Term::place, index, {expression(context, false, depth / 2)});
    }

    Expression private_place(const Context& context, Word depth) {
        return place(!in_kernel_ && chance(15) ? Word{pointee} : places_[below(places_.size())], context, depth);
    }

    Expression leaf(const Context& context, bool uniform, Word depth) {
        const Word kind = below(uniform ? 5 : 14);
        if (const std::size_t loops = context.uniform_counters.size(); kind == 0 && loops > 0) {
            if (const Word loop = below(loops); !uniform || context.uniform_counters[loop]) {
                return node(Term::counter, loop);
            }
        }
        if (kind <= 1) {
            return number();
        }
        if (kind == 2) {
            return node(Term::group_id);
        }
        if (kind <= 4) {
            return node(Term::place, chance(80) ? input_array : constant_array,
                        {depth > 0 ? leaf(context, uniform, depth - 1) : number()});
        }
        if (kind <= 6) {
            return node(Term::local_id);
        }
        if (kind <= 8 && context.local == LocalUse::own_element) {
            return own_element();
        }
        if (depth == 0) {
            return node(Term::place, below(3));
        }
        return kind <= 9 && context.local == LocalUse::reading ? place(local_array, context, depth)
                                                               : private_place(context, depth);
    }

    Expression expression(const Context& context, bool uniform, Word depth = 2) {
        if (depth == 0 || chance(25)) {
            return leaf(context, uniform, depth);
        }
        const Word operation = operations_[below(operations_.size())];
        std::vector<Expression> operands;
        while (operands.size() < operations()[operation].arity()) {
            operands.push_back(expression(context, uniform, depth - 1));
        }
        return node(Term::operation, operation, std::move(operands));
    }

    /// A value from 1 to 101 that the compiler cannot know, so that it cannot fold the control flow away.
    Expression unknown(const Context& context, bool uniform) {
        Expression index = node(Term::number, below(work_items));
        if (!uniform || chance(50)) {
            index = node(Term::operation, addition, {leaf(context, uniform, 0), std::move(index)});
        }
        return node(Term::place, input_array, {std::move(index)});
    }

    Expression selector(const Context& context, bool uniform) {
        if (!uniform && chance(about_barriers_ ? 70 : 30)) {
            return node(Term::place, below(3));
        }
        return chance(75) ? unknown(context, uniform) : expression(context, uniform, 1);
    }

    Expression condition(const Context& context, bool uniform) {
        if (!uniform && chance(35)) {
            return node(Term::operation, comparison, {node(Term::local_id), node(Term::number, 1 + below(group_size))});
        }
        return chance(70)
                   ? node(Term::operation, comparison, {unknown(context, uniform), node(Term::number, 40 + below(60))})
                   : node(Term::operation, comparison,
                          {expression(context, uniform, 1), expression(context, uniform, 1)});
    }

    /// Chooses whether a condition or count is the same for all work-items, and gives the context under it.
    Context nested(const Context& outer, bool& uniform) {
        Context inner = outer;
        ++inner.depth;
        uniform = chance(outer.uniform ? 50 : 70);
        if (outer.may_wait() && !uniform) {
            // A jump that only some take could pass a barrier.
            inner.forbid_jumps();
        }
        inner.uniform = outer.uniform && uniform;
        return inner;
    }

    /// `c = c * 7 + x` keeps a trace of every value and of their order.
    Statement accumulation(const Context& context) {
        const Word variable = chance(60) ? variable_c : below(3);
        const Expression scaled =
            node(Term::operation, multiplication, {node(Term::place, variable), node(Term::number, 2 + below(30))});
        const Expression added = chance(40) ? node(Term::local_id) : expression(context, false, 1);
        return statement(Action::assign, 0,
                         {node(Term::place, variable), node(Term::operation, addition, {scaled, added})});
    }

    Statement assignment(const Context& context) {
        if (chance(about_barriers_ ? 60 : 15)) {
            return accumulation(context);
        }
        const bool to_local = context.local == LocalUse::own_element && chance(25);
        return statement(Action::assign, below(assignment_operators.size()),
                         {to_local ? own_element() : private_place(context, 2), expression(context, false)});
    }

    void add_jump(Block& block, const Context& context) {
        const Word kind = below(4);
        if (kind == 0 && context.may_break) {
            block.push_back(statement(Action::break_loop));
        } else if (kind == 1 && context.may_continue) {
            block.push_back(statement(Action::next_turn));
        } else if (kind == 2 && context.may_leave_loops) {
            block.push_back(statement(Action::leave_loops));
        } else if (kind == 3 && context.may_finish) {
            block.push_back(statement(Action::finish, 0, {expression(context, false)}));
        }
    }

    Statement branch(const Context& outer) {
        bool uniform = false;
        const Context inner = nested(outer, uniform);
        Statement made = statement(Action::branch, 0, {condition(outer, uniform)}, {block(inner, 1 + below(2))});
        if (chance(50)) {
            add_jump(made.blocks.front(), inner);
        }
        if (chance(35)) {
            made.blocks.push_back(block(inner, 1 + below(2)));
        }
        return made;
    }

    Statement loop(const Context& outer) {
        bool uniform = false;
        Context inner = nested(outer, uniform);
        inner.may_break = inner.may_continue = true;
        inner.may_leave_loops = inner.may_leave_loops || outer.uniform_counters.empty();
        inner.uniform_counters.push_back(inner.uniform);
        // All work-items enter a do loop together, even if they then leave it one by one.
        const Word form = !uniform && chance(40) ? Word{do_loop} : below(loop_forms);
        Statement made = statement(Action::loop, form, {selector(outer, uniform)}, {block(inner, 1 + below(3))});
        if (!about_barriers_ && chance(60)) {
            Statement jump = statement(Action::branch, 0, {condition(inner, inner.may_wait())}, std::vector<Block>(1));
            add_jump(jump.blocks.front(), inner);
            Block& body = made.blocks.front();
            body.insert(chance(50) ? body.begin() : body.end(), std::move(jump));
        }
        return made;
    }

    /// A loop that is the same for all work-items, inside one that is not. A compiler may take the inner one for
    /// uniform.
    Statement mixed_loops(Context context) {
        context.forbid_jumps();
        context.uniform = false;
        Statement outer =
            statement(Action::loop, chance(70) ? Word{do_loop} : below(loop_forms), {selector(context, false)});
        context.uniform_counters.push_back(false);
        Statement inner = statement(Action::loop, below(loop_forms), {unknown(context, true)});
        context.uniform_counters.push_back(false);
        context.depth += 2;
        inner.blocks = {block(context, below(2))};
        inner.blocks[0].push_back(accumulation(context));
        outer.blocks = {{std::move(inner)}};
        return outer;
    }

    Statement selection(const Context& outer) {
        bool uniform = false;
        Context inner = nested(outer, uniform);
        inner.may_break = false;
        Statement made = statement(Action::selection, below(4), {selector(outer, uniform)});
        for (Word cases = 2 + below(2); cases > 0; --cases) {
            made.blocks.push_back(block(inner, 1));
        }
        return made;
    }

    void add_exchange(Block& into, Context context) {
        context.local = chance(80) ? LocalUse::reading : LocalUse::adding;
        context.forbid_jumps();
        if (chance(70)) {
            into.push_back(statement(Action::assign, 0, {own_element(), node(Term::place, below(3))}));
        }
        into.push_back(statement(Action::barrier));
        const Expression index = node(Term::operation, addition, {node(Term::local_id), expression(context, false, 0)});
        const Expression element = node(Term::place, local_array, {index});
        into.push_back(context.local == LocalUse::reading
                           ? statement(Action::assign, below(2), {node(Term::place, below(3)), element})
                           : statement(Action::atomic_add, 0, {element, expression(context, false, 1)}));
        std::ranges::move(block(context, below(2)), std::back_inserter(into));
        into.push_back(statement(Action::barrier));
    }

    void add_call(Block& into, const Context& context) {
        const Word callee = below(kernel_.functions.size());
        if (context.uniform_counters.size() <= 1 && (!cooperating_[callee] || context.may_wait())) {
            into.push_back(
                statement(Action::call, callee,
                          {node(Term::place, chance(50) ? variable_a : variable_c), expression(context, false)}));
        }
    }

    Block block(const Context& context, Word length) {
        Block made;
        while (made.size() < length) {
            const Word kind = budget_ <= 0 || context.depth >= deepest_loop
                                  ? 70 + below(30)
                                  : below(about_barriers_ && chance(40) ? 34 : 100);
            --budget_;
            if (about_barriers_ && context.depth < 2 && chance(12)) {
                made.push_back(mixed_loops(context));
            } else if (context.may_wait() &&
                       ((about_barriers_ && chance(context.depth > 0 ? 40 : 20)) || (kind >= 55 && kind < 72))) {
                add_exchange(made, context);
            } else if (kind < 18) {
                made.push_back(branch(context));
            } else if (kind < 34) {
                made.push_back(loop(context));
            } else if (kind < 39) {
                made.push_back(selection(context));
            } else if (kind < 47 && !kernel_.functions.empty()) {
                add_call(made, context);
            } else if (kind < 49 && places_.size() > 3) {
                made.push_back(statement(Action::move, below(moves().size())));
            } else if (kind >= 72 && kind < 78 && context.may_wait()) {
                made.push_back(statement(Action::barrier));
            } else {
                made.push_back(assignment(context));
            }
        }
        return made;
    }

    void add_function(bool cooperates, Word size, bool is_kernel) {
        in_kernel_ = is_kernel;
        budget_ = static_cast<int>(size);
        Context context{.uniform = cooperates, .local = cooperates ? LocalUse::own_element : LocalUse::none};
        Function function;
        if (cooperates && is_kernel) {
            function.body.push_back(statement(Action::assign, 0, {own_element(), node(Term::place, variable_a)}));
        }
        while (budget_ > 0) {
            // After the last barrier, work-items may return early.
            context.uniform = context.uniform && (budget_ > 2 || chance(70));
            std::ranges::move(block(context, 1), std::back_inserter(function.body));
        }
        function.result = cooperates ? own_element() : node(Term::local_id);
        for (const Word index : places_) {
            const Word operation = chance(50) ? addition : exclusive_or;
            function.result = node(Term::operation, operation, {std::move(function.result), place(index, context, 0)});
        }
        kernel_.functions.push_back(std::move(function));
        cooperating_.push_back(cooperates);
    }

    std::mt19937 engine_;
    bool about_barriers_; ///< Half of all kernels have little else, since drivers for CPUs go wrong there most.
    std::vector<Word> operations_{addition};
    std::vector<Word> places_{variable_a, variable_b, variable_c};
    Kernel kernel_;
    std::vector<bool> cooperating_; ///< For each function, whether it may use local memory and barriers.
    bool in_kernel_ = false;
    int budget_ = 0;
    Word last_id_ = 0;
};

} // namespace

Kernel generate_kernel(std::uint32_t seed, const Dialect& dialect) { return Generator(seed, dialect).make(); }

} // namespace cldoctor::compiler::random
