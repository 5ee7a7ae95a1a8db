#pragma once

// The parts of Clang's JSON syntax tree that the model needs. Clang does not promise to keep that format.

#include <cstdint>
#include <string>
#include <vector>

namespace cldoctor::kernel_model {

/// Bytes of a unit's preprocessed text.
struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
};

struct SyntaxNode {
    std::string kind;
    std::string id;     ///< Of a declaration, or of the one that an expression refers to.
    std::string name;   ///< Likewise.
    std::string detail; ///< The operator, the kind of cast, the tag of a record, or a constant's value.
    std::string type;   ///< Without an outermost typedef.
    std::string written_type;
    std::string computed_type; ///< Of a compound assignment.
    Span span;                 ///< A macro counts as the place where it is used.
    std::size_t name_offset = 0;
    bool is_own = false;        ///< It stands in the unit, and not in a header of Clang's.
    bool is_from_macro = false; ///< Its first token does.
    bool is_enumerator = false; ///< What it refers to.
    bool is_postfix = false;
    bool is_arrow = false;
    std::vector<SyntaxNode> children;
};

bool is_cast(const SyntaxNode& node);
/// Without parentheses either.
const SyntaxNode& without_casts(const SyntaxNode& node);
bool is_literal(const SyntaxNode& node);
/// Whether it is =, += and the like, ++ or --.
bool assigns(const SyntaxNode& node);
inline const SyntaxNode& callee_of(const SyntaxNode& call) { return without_casts(call.children.at(0)); }

constexpr std::size_t deepest_syntax = 1000;

/// `file` is the unit's name. Throws NoModel.
SyntaxNode parse_syntax_tree(std::string_view json, const std::string& file);

} // namespace cldoctor::kernel_model
