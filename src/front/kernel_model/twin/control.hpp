#pragma once

// Which branches of a function can split a work-group, and which barriers that would matter to.

#include <map>
#include <set>

#include "front/kernel_model/syntax_tree.hpp"

namespace cldoctor::kernel_model::twin {

/// The bodies of the program's functions, by name.
using Bodies = std::multimap<std::string, const SyntaxNode*>;

/// A barrier, or a function of the work-group that waits like one.
bool is_barrier(const std::string& function);

/// Of an if, a loop or a switch. Null for any other node, and for a loop that has none.
const SyntaxNode* condition_of(const SyntaxNode& statement);
/// Null unless it is a loop.
const SyntaxNode* body_of_loop(const SyntaxNode& statement);

struct Branch {
    std::vector<const SyntaxNode*> barriers; ///< The calls that it controls, in other functions too.
    bool is_decisive = false;                ///< If the group splits here, one part is sure to reach one of them.
    bool is_in_loop = false;
};

class Control {
public:
    Control(const Bodies& bodies, const SyntaxNode& function, bool is_kernel);

    /// Whether it is known to be the same for the whole work-group. No value from memory is.
    [[nodiscard]] bool is_uniform(const SyntaxNode& expression) const;
    [[nodiscard]] bool is_address_taken(const std::string& variable) const { return addressed_.contains(variable); }
    /// Null unless the statement's condition may differ in a group, and controls a barrier.
    [[nodiscard]] const Branch* branch_at(const SyntaxNode& statement) const;

private:
    /// What is sure of a statement that has begun.
    enum class Course { reaches_barrier, goes_on, may_jump };

    void find_variables(const SyntaxNode& node);
    bool drop_varying(const SyntaxNode& node, bool varies);
    void find_barriers(const SyntaxNode& node, Span within, std::set<std::string>& visited, Branch& branch) const;
    [[nodiscard]] Course course_of(const SyntaxNode& node, int depth = 0) const;
    [[nodiscard]] Course course_from(const SyntaxNode* first, const SyntaxNode* end, int depth) const;
    [[nodiscard]] Span controlled_by(const SyntaxNode& statement) const;
    [[nodiscard]] bool is_decisive(const SyntaxNode& statement) const;
    void find_branches(const SyntaxNode& node);

    const Bodies& bodies_;
    const SyntaxNode& function_;
    std::set<std::string> uniform_;
    std::set<std::string> addressed_;
    std::vector<const SyntaxNode*> path_; ///< From the function down to the statement in hand, without it.
    std::map<const SyntaxNode*, Branch> branches_;
};

} // namespace cldoctor::kernel_model::twin
