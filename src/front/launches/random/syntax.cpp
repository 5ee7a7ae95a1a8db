#include "front/launches/random/syntax.hpp"

#include <map>

#include "front/launches/random/vocabulary.hpp"

namespace cldoctor::compiler::random {

std::vector<bool> functions_in_use(const Kernel& kernel) {
    std::vector<bool> used(kernel.functions.size());
    used.back() = true;
    for (std::size_t index = used.size(); index-- > 0;) {
        for_each_statement(kernel.functions[index].body, [&](const Statement& statement) {
            if (used[index] && statement.action == Action::call) {
                used[statement.value] = true;
            }
        });
    }
    return used;
}

bool has_barrier(const Kernel& kernel, const Block& block) {
    bool found = false;
    for_each_statement(block, [&](const Statement& statement) {
        found = found || statement.action == Action::barrier ||
                (statement.action == Action::call && has_barrier(kernel, kernel.functions[statement.value].body));
    });
    return found;
}

std::string construct_of(const Kernel& kernel) {
    enum Priority { barrier_in_flow, barrier, operation, jump, storage, flow, nothing };
    std::map<Priority, std::string> found{{nothing, "plain arithmetic"}};
    const auto note = [&](Priority priority, const std::string& construct) {
        if (!construct.empty()) {
            found.try_emplace(priority, construct);
        }
    };
    const std::map<Action, std::pair<Priority, const char*>> of_action{
        {Action::barrier, {barrier, "a barrier"}}, {Action::atomic_add, {operation, "atomic_add"}},
        {Action::leave_loops, {jump, "goto"}},     {Action::selection, {jump, "switch"}},
        {Action::call, {flow, "a call"}},          {Action::loop, {flow, "a loop"}},
        {Action::branch, {flow, "a branch"}}};
    const std::vector<bool> used = functions_in_use(kernel);
    for (std::size_t index = 0; index < used.size(); ++index) {
        if (!used[index]) {
            continue;
        }
        for_each_statement(kernel.functions[index].body, [&](const Statement& statement) {
            if (const auto entry = of_action.find(statement.action); entry != of_action.end()) {
                note(entry->second.first, entry->second.second);
            }
            if (statement.action == Action::move) {
                note(storage, moves()[statement.value].construct);
            }
            if (!statement.blocks.empty() && has_barrier(kernel, kernel.functions.back().body)) {
                note(barrier_in_flow, "barriers among branches and loops");
            }
        });
        const auto note_expression = [&](const Expression& expression) {
            if (expression.term == Term::operation) {
                note(operation, operations()[expression.value].construct);
            } else if (expression.term == Term::place) {
                note(storage, places()[expression.value].construct);
            }
        };
        for_each_expression(kernel.functions[index].result, note_expression);
        for_each_expression_in(kernel.functions[index].body, note_expression);
    }
    return found.begin()->second;
}

} // namespace cldoctor::compiler::random
