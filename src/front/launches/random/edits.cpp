#include "front/launches/random/edits.hpp"

#include <algorithm>
#include <deque>

#include "front/launches/random/vocabulary.hpp"

namespace cldoctor::compiler::random {
namespace {

enum class Simplification : std::uint8_t {
    remove,        ///< A statement.
    unwrap,        ///< A statement becomes its block number `choice`, or a call its function's body.
    drop_block,    ///< An else, or a case.
    make_plain,    ///< A loop becomes a `for`, and an assignment `=`.
    take_operand,  ///< An expression becomes its operand number `choice`.
    make_number,   ///< An expression becomes the number `choice`.
    make_variable, ///< A place becomes `a`.
};

/// It names its node by id, so several can be applied one after another.
struct Edit {
    Word id = 0;
    Simplification simplification = Simplification::remove;
    Word choice = 0;

    bool operator==(const Edit&) const = default;
};

bool writes_first_expression(const Statement& statement) {
    return statement.action == Action::assign || statement.action == Action::atomic_add ||
           statement.action == Action::call;
}

void add_edits(const Statement& statement, std::vector<Edit>& edits) {
    edits.push_back({statement.id, Simplification::remove});
    for (Word block = 0; block < statement.blocks.size(); ++block) {
        edits.push_back({statement.id, Simplification::unwrap, block});
        if (statement.action == Action::branch ? block == 1 : statement.blocks.size() > 2) {
            edits.push_back({statement.id, Simplification::drop_block, block});
        }
    }
    if (statement.action == Action::call) {
        edits.push_back({statement.id, Simplification::unwrap});
    }
    if (statement.value != 0 && (statement.action == Action::loop || statement.action == Action::assign)) {
        edits.push_back({statement.id, Simplification::make_plain});
    }
}

void add_edits(const Expression& expression, bool is_target, std::vector<Edit>& edits) {
    for (Word operand = 0; !is_target && operand < expression.operands.size(); ++operand) {
        edits.push_back({expression.id, Simplification::take_operand, operand});
    }
    if (!is_target && (expression.term != Term::number || expression.value > 2)) {
        edits.push_back({expression.id, Simplification::make_number, 0});
        edits.push_back({expression.id, Simplification::make_number, 2});
    }
    if (expression.term == Term::place && expression.value != variable_a) {
        edits.push_back({expression.id, Simplification::make_variable});
    }
}

/// What takes the place of a statement that is inside this many loops.
Block replacement(const Kernel& kernel, Statement statement, Word loops, const Edit& edit) {
    if (edit.simplification == Simplification::remove) {
        return {};
    }
    if (edit.simplification == Simplification::make_plain) {
        statement.value = 0;
    } else if (statement.action == Action::call) {
        Function callee = kernel.functions[statement.value];
        callee.body.push_back({Action::assign, 0, {statement.expressions[0], callee.result}, {}, statement.id});
        for_each_expression_in(callee.body, [&](Expression& expression) {
            expression.value = expression.term == Term::counter ? expression.value + loops
                               : expression.term == Term::place && expression.value == pointee ? Word{variable_b}
                                                                                               : expression.value;
        });
        return callee.body;
    } else if (edit.choice >= statement.blocks.size()) {
        return {statement};
    } else if (edit.simplification == Simplification::drop_block) {
        if (statement.blocks.size() > (statement.action == Action::branch ? 1U : 2U)) {
            statement.blocks.erase(statement.blocks.begin() + edit.choice);
        }
    } else {
        for_each_expression_in(statement.blocks[edit.choice], [&](Expression& expression) {
            if (statement.action == Action::loop && expression.term == Term::counter && expression.value >= loops) {
                expression = expression.value == loops
                                 ? Expression{.id = expression.id}
                                 : Expression{Term::counter, expression.value - 1, {}, expression.id};
            }
        });
        return statement.blocks[edit.choice];
    }
    return {statement};
}

void edit_statements(const Kernel& kernel, Block& block, Word loops, const Edit& edit) {
    Block changed;
    for (Statement& statement : block) {
        if (statement.id == edit.id) {
            std::ranges::move(replacement(kernel, statement, loops, edit), std::back_inserter(changed));
            continue;
        }
        for (Block& inner : statement.blocks) {
            edit_statements(kernel, inner, loops + (statement.action == Action::loop ? 1 : 0), edit);
        }
        changed.push_back(std::move(statement));
    }
    block = std::move(changed);
}

void edit_expression(Expression& expression, const Edit& edit) {
    if (expression.id != edit.id) {
        return;
    }
    if (edit.simplification == Simplification::make_number) {
        expression = {Term::number, edit.choice, {}, edit.id};
    } else if (edit.simplification == Simplification::make_variable && expression.term == Term::place) {
        expression = {Term::place, variable_a, {}, edit.id};
    } else if (edit.simplification == Simplification::take_operand && edit.choice < expression.operands.size()) {
        expression = Expression(expression.operands[edit.choice]);
    }
}

/// Every way to make the kernel a step simpler, those of outer statements first. Many give a kernel that has no answer.
std::vector<Edit> edits_of(const Kernel& kernel) {
    std::vector<Edit> edits;
    std::deque<const Block*> blocks;
    std::deque<std::pair<const Expression*, bool>> expressions;
    const std::vector<bool> used = functions_in_use(kernel);
    for (std::size_t index = used.size(); index-- > 0;) {
        if (used[index]) {
            blocks.push_back(&kernel.functions[index].body);
            expressions.emplace_back(&kernel.functions[index].result, false);
        }
    }
    for (; !blocks.empty(); blocks.pop_front()) {
        for (const Statement& statement : *blocks.front()) {
            add_edits(statement, edits);
            for (const Block& inner : statement.blocks) {
                blocks.push_back(&inner);
            }
            for (const Expression& expression : statement.expressions) {
                const bool is_target =
                    writes_first_expression(statement) && &expression == statement.expressions.data();
                if (is_target && statement.action == Action::atomic_add) {
                    expressions.emplace_back(expression.operands.data(), false);
                } else {
                    expressions.emplace_back(&expression, is_target);
                }
            }
        }
    }
    for (; !expressions.empty(); expressions.pop_front()) {
        const auto [expression, is_target] = expressions.front();
        add_edits(*expression, is_target, edits);
        for (const Expression& operand : expression->operands) {
            expressions.emplace_back(&operand, false);
        }
    }
    return edits;
}

Kernel edited(Kernel kernel, const Edit& edit) {
    for (Function& function : kernel.functions) {
        if (edit.simplification < Simplification::take_operand) {
            edit_statements(kernel, function.body, 0, edit);
        } else {
            const auto change = [&](Expression& expression) { edit_expression(expression, edit); };
            for_each_expression_in(function.body, change);
            for_each_expression(function.result, change);
        }
    }
    return kernel;
}

std::vector<Cut<Kernel>> cuts_of(const Kernel& whole) {
    std::vector<Cut<Kernel>> cuts;
    for (const Edit& edit : edits_of(whole)) {
        cuts.emplace_back([edit](const Kernel& kernel) -> std::optional<Kernel> {
            if (std::ranges::count(edits_of(kernel), edit) == 0) {
                return std::nullopt;
            }
            Kernel next = edited(kernel, edit);
            return answer_of(next) ? std::optional(std::move(next)) : std::nullopt;
        });
    }
    return cuts;
}

} // namespace

Kernel shrink(Kernel kernel, std::size_t batch, std::chrono::steady_clock::time_point deadline,
              const std::function<std::vector<bool>(const std::vector<Kernel>&)>& each_fails) {
    return reduce(std::move(kernel), {.cuts_of = cuts_of,
                                      .each_fails = each_fails,
                                      .batch = batch,
                                      .text_of = [](const Kernel& each) { return source_of(each); },
                                      .deadline = deadline});
}

} // namespace cldoctor::compiler::random
