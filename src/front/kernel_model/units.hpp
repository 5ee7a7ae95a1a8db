#pragma once

// Having Clang parse the units of a preprocessed program.

#include "front/kernel_model/model.hpp"

namespace cldoctor::kernel_model {

/// What Clang is given in place of a unit. Every token keeps its offset.
struct ClangInput {
    std::string text;
    std::string declarations;
    Strings reinterpretations; ///< The true name of each $N.
};

struct ClangWarning {
    std::size_t offset = 0;
    std::string text;
    bool is_about_unset_variable = false; ///< Otherwise it is about the format of a printf.
};

struct ParsedUnit {
    ClangInput input;
    SyntaxNode tree;
    std::vector<ClangWarning> warnings;
};

/// Throws NoModel.
std::vector<ParsedUnit> parse_units(const Launch& launch, const compiler::DeviceClaims& claims, Features features);

std::vector<Function> read_functions(const std::vector<ParsedUnit>& units, const compiler::DeviceClaims& claims);

} // namespace cldoctor::kernel_model
