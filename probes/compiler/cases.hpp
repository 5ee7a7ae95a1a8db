#pragma once

// Small kernels written by hand, each with its answer as a function on the host. They run on two work-groups of 64.

#include "front/launches/probe.hpp"

namespace cldoctor::compiler {

using Word = std::uint32_t;

constexpr Word case_group = 64;
constexpr Word case_items = 2 * case_group;

/// One work-item. Its fields are also variables in the kernel.
struct Item {
    Word id; ///< The global id.
    Word me; ///< The local id.
    Word x;  ///< in[id].

    /// The work-item of this group that has this local id, modulo the group's size.
    [[nodiscard]] Item other(Word local_id) const { return at(id - me + local_id % case_group); }
    static Item at(Word id) { return {id, id % case_group, input_word(id)}; }
};

struct Case {
    std::string construct;
    /// Statements that assign to RESULT. They may use `local uint tile[256]`, and `global uint *spare` with 1024 zeros.
    std::string code;
    std::function<Word(const Item&)> answer;
    std::string file_scope;
};

/// One kernel for all of them. A failure is narrowed to its own case.
KernelTest together(std::vector<Case> cases, const std::string& options = "");

/// A kernel for each, for cases whose control flow must not mix.
Tests apart(const std::vector<Case>& cases);

/// Folds `step` over the `x` of the work-items of a group from the first up to, but without, `end`.
Word fold_group(const Item& item, Word end, Word start, const std::function<Word(Word, Word)>& step);
Word sum_of_group(const Item& item, Word end = case_group);

} // namespace cldoctor::compiler
