// Runs a random kernel on the host. The work-items of a group take each statement together, under a mask, and every
// access to local memory is checked against the others since the last barrier.

#include <algorithm>
#include <utility>

#include "front/launches/kernel_test.hpp"
#include "front/launches/random/vocabulary.hpp"

namespace cldoctor::compiler::random {
namespace {

/// A bit for each work-item of a group.
using Mask = std::uint64_t;
constexpr Mask whole_group = ~Mask{0} >> (64 - group_size);

Mask bit_of(Word item) { return Mask{1} << item; }

template <class T> using PerItem = std::array<T, group_size>;

template <class Visit> void for_each_item(Mask mask, const Visit& visit) {
    for (Word item = 0; item < group_size; ++item) {
        if ((mask >> item & 1) != 0) {
            visit(item);
        }
    }
}

struct UndefinedBehaviour {};

void require_defined(bool defined) {
    if (!defined) {
        throw UndefinedBehaviour{};
    }
}

struct LocalElement {
    std::optional<Word> value;
    Mask readers = 0;
    Mask writers = 0;
    Mask adders = 0;
};

/// One call of a function.
struct CallFrame {
    PerItem<Frame> frames{};
    CallFrame* caller = nullptr;
    std::vector<Word> counters;
    PerItem<Word> results{};
    // The work-items that are on their way to the target of a jump.
    Mask broke = 0;
    Mask continued = 0;
    Mask left_loops = 0;
};

class GroupInterpreter {
public:
    GroupInterpreter(const Kernel& kernel, Word group) : kernel_(kernel), group_(group) {}

    PerItem<Word> run() {
        CallFrame activation;
        for_each_item(whole_group, [&](Word item) {
            activation.frames[item] = first_frame(input_word(group_ * group_size + item));
        });
        run(kernel_.functions.back(), activation, whole_group);
        return activation.results;
    }

private:
    void run(const Function& function, CallFrame& activation, Mask mask) {
        for_each_item(run(function.body, activation, mask),
                      [&](Word item) { activation.results[item] = evaluate(function.result, activation, item); });
    }

    Word index_of(const Expression& place, CallFrame& activation, Word item) {
        return place.operands.empty() ? 0
                                      : evaluate(place.operands[0], activation, item) % places()[place.value].elements;
    }

    /// Reads a private place, after writing it if there is a value.
    static Word access(const Place& place, Word index, CallFrame& activation, Word item, std::optional<Word> value) {
        Word& word = place.memory == Memory::through_pointer
                         ? activation.caller->frames[item][variable_b]
                         : activation.frames[item].at(place.word + index * place.bits / 32);
        const Word shift = index * place.bits % 32;
        const Word bits = ~Word{0} >> (32 - place.bits);
        if (value) {
            word = (word & ~(bits << shift)) | (*value & bits) << shift;
        }
        return word >> shift & bits;
    }

    Word read(const Place& place, Word index, CallFrame& activation, Word item) {
        if (place.memory == Memory::local) {
            LocalElement& element = tile_.at(index);
            require_defined(element.value && ((element.writers | element.adders) & ~bit_of(item)) == 0);
            element.readers |= bit_of(item);
            return *element.value;
        }
        return place.memory == Memory::constant ? constant_table.at(index)
               : place.memory == Memory::input  ? input_word(index)
                                                : access(place, index, activation, item, std::nullopt);
    }

    void write(const Place& place, Word index, CallFrame& activation, Word item, Word value) {
        if (place.memory == Memory::local) {
            LocalElement& element = tile_.at(index);
            require_defined(((element.readers | element.writers | element.adders) & ~bit_of(item)) == 0);
            element.writers |= bit_of(item);
            element.value = value;
        } else {
            access(place, index, activation, item, value);
        }
    }

    Word evaluate(const Expression& expression, CallFrame& activation, Word item) {
        std::array<Word, 3> operands{};
        switch (expression.term) {
        case Term::local_id:
            return item;
        case Term::group_id:
            return group_;
        case Term::counter:
            return activation.counters.at(expression.value);
        case Term::place:
            return read(places()[expression.value], index_of(expression, activation, item), activation, item);
        case Term::operation:
            for (std::size_t index = 0; index < expression.operands.size(); ++index) {
                operands.at(index) = evaluate(expression.operands[index], activation, item);
            }
            return operations()[expression.value].evaluate(operands[0], operands[1], operands[2]);
        default:
            return expression.value;
        }
    }

    /// The work-items for which the statement's first expression gives a value that passes.
    template <class Passes>
    Mask those(const Statement& statement, CallFrame& activation, Mask mask, const Passes& passes) {
        Mask chosen = 0;
        for_each_item(mask, [&](Word item) {
            chosen |= passes(evaluate(statement.expressions[0], activation, item)) ? bit_of(item) : 0;
        });
        return chosen;
    }

    void assign(const Statement& statement, CallFrame& activation, Word item) {
        const Place& place = places()[statement.expressions[0].value];
        const Word index = index_of(statement.expressions[0], activation, item);
        const Word value = evaluate(statement.expressions[1], activation, item);
        if (statement.action == Action::atomic_add) {
            LocalElement& element = tile_.at(index);
            require_defined(element.value && ((element.readers | element.writers) & ~bit_of(item)) == 0);
            element.adders |= bit_of(item);
            *element.value += value;
            return;
        }
        const Word old = statement.value == 0 ? 0 : read(place, index, activation, item);
        write(place, index, activation, item, statement.value == 1 ? old + value : old ^ value);
    }

    Mask loop(const Statement& statement, CallFrame& activation, Mask mask) {
        const Mask outer_broke = std::exchange(activation.broke, 0);
        const Mask outer_continued = std::exchange(activation.continued, 0);
        Mask done = 0;
        for (activation.counters.push_back(0); mask != 0; ++activation.counters.back()) {
            const Word turn = activation.counters.back();
            if (turn > 0 || statement.value != do_loop) {
                done |=
                    those(statement, activation, mask, [&](Word limit) { return turn >= limit % (most_turns + 1); });
            }
            mask = run(statement.blocks[0], activation, mask & ~done);
            mask |= std::exchange(activation.continued, 0);
        }
        activation.counters.pop_back();
        activation.continued = outer_continued;
        done |= std::exchange(activation.broke, outer_broke);
        return done | (activation.counters.empty() ? std::exchange(activation.left_loops, 0) : 0);
    }

    Mask select(const Statement& statement, CallFrame& activation, Mask mask) {
        const std::size_t cases = statement.blocks.size();
        std::vector<Mask> entering(cases);
        for (std::size_t index = 0; index < cases; ++index) {
            entering[index] = those(statement, activation, mask, [&](Word value) { return value % cases == index; });
        }
        Mask done = 0;
        Mask falling = 0;
        for (std::size_t index = 0; index < cases; ++index) {
            falling = run(statement.blocks[index], activation, entering[index] | falling);
            done |= (statement.value >> index & 1) == 0 ? std::exchange(falling, 0) : 0;
        }
        return done | falling;
    }

    void call(const Statement& statement, CallFrame& activation, Mask mask) {
        CallFrame callee{.caller = &activation};
        for_each_item(mask, [&](Word item) {
            callee.frames[item] = first_frame(evaluate(statement.expressions[1], activation, item));
        });
        run(kernel_.functions[statement.value], callee, mask);
        for_each_item(mask, [&](Word item) {
            write(places()[statement.expressions[0].value], 0, activation, item, callee.results[item]);
        });
    }

    /// Returns the work-items that go on to the next statement.
    Mask run(const Statement& statement, CallFrame& activation, Mask mask) {
        switch (statement.action) {
        case Action::assign:
        case Action::atomic_add:
            for_each_item(mask, [&](Word item) { assign(statement, activation, item); });
            return mask;
        case Action::move:
            for_each_item(mask, [&](Word item) { moves()[statement.value].apply(activation.frames[item]); });
            return mask;
        case Action::barrier:
            require_defined(mask == whole_group);
            std::ranges::for_each(tile_, [](LocalElement& element) { element = {element.value}; });
            return mask;
        case Action::branch: {
            const Mask taken = those(statement, activation, mask, [](Word value) { return value != 0; });
            const Mask after = run(statement.blocks[0], activation, taken);
            return after |
                   (statement.blocks.size() > 1 ? run(statement.blocks[1], activation, mask & ~taken) : mask & ~taken);
        }
        case Action::loop:
            return loop(statement, activation, mask);
        case Action::selection:
            return select(statement, activation, mask);
        case Action::call:
            call(statement, activation, mask);
            return mask;
        case Action::break_loop:
            activation.broke |= mask;
            break;
        case Action::next_turn:
            activation.continued |= mask;
            break;
        case Action::leave_loops:
            activation.left_loops |= mask;
            break;
        case Action::finish:
            for_each_item(mask, [&](Word item) {
                activation.results[item] = evaluate(statement.expressions[0], activation, item);
            });
            break;
        }
        return 0;
    }

    Mask run(const Block& block, CallFrame& activation, Mask mask) {
        for (auto statement = block.begin(); statement != block.end() && mask != 0; ++statement) {
            mask = run(*statement, activation, mask);
        }
        return mask;
    }

    const Kernel& kernel_;
    Word group_;
    PerItem<LocalElement> tile_{};
};

/// What a compiler would refuse, whether or not it is reached.
void check_scopes(const Expression& whole, Word loops, bool in_kernel) {
    for_each_expression(whole, [&](const Expression& expression) {
        require_defined(expression.term != Term::counter || expression.value < loops);
        require_defined(expression.term != Term::place || expression.value != pointee || !in_kernel);
    });
}

void check_scopes(const Block& block, Word loops, bool may_break, bool in_kernel) {
    for (const Statement& statement : block) {
        const Action action = statement.action;
        require_defined(action != Action::break_loop || may_break);
        require_defined((action != Action::next_turn && action != Action::leave_loops) || loops > 0);
        for (const Expression& expression : statement.expressions) {
            check_scopes(expression, loops, in_kernel);
        }
        for (const Block& inner : statement.blocks) {
            check_scopes(inner, loops + (action == Action::loop ? 1 : 0),
                         action == Action::loop || (may_break && action != Action::selection), in_kernel);
        }
    }
}

} // namespace

std::optional<std::vector<Word>> answer_of(const Kernel& kernel) {
    try {
        for (const Function& function : kernel.functions) {
            check_scopes(function.body, 0, false, &function == &kernel.functions.back());
            check_scopes(function.result, 0, &function == &kernel.functions.back());
        }
        std::vector<Word> answer;
        for (Word group = 0; group < work_items / group_size; ++group) {
            std::ranges::copy(GroupInterpreter(kernel, group).run(), std::back_inserter(answer));
        }
        return answer;
    } catch (const UndefinedBehaviour&) {
        return std::nullopt;
    }
}

} // namespace cldoctor::compiler::random
