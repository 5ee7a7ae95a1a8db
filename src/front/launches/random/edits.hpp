#pragma once

#include "front/launches/random/syntax.hpp"

namespace cldoctor::compiler::random {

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

    auto operator<=>(const Edit&) const = default;
};

/// Every way to make the kernel a step simpler, those of outer statements first. Many give a kernel that has no answer.
std::vector<Edit> edits_of(const Kernel& kernel);

/// Nothing changes if the node is gone.
Kernel edited(Kernel kernel, const Edit& edit);

} // namespace cldoctor::compiler::random
