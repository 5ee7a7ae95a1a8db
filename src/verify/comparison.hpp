#pragma once

#include "compiler/values.hpp"
#include "verify/replay.hpp"

namespace cldoctor::verify {

using Parameters = std::vector<KernelParameter>;

/// What a buffer or an image holds.
struct Elements {
    compiler::Scalar type = compiler::Scalar::u32;
    bool in_threes = false; ///< Every fourth is padding.
    bool is_known = true;   ///< Otherwise it is a struct or a typedef, and is taken as words.
};

Elements elements_of(const Launch& launch, const Parameters& parameters, std::size_t argument);

/// "argument 1, `float* in`".
std::string argument_phrase(const Parameters& parameters, std::size_t argument);

/// How two answers differ, in the first argument where they do so most.
struct Mismatch {
    std::size_t argument = 0;
    std::size_t output = 0;
    std::size_t index = 0; ///< Of the first element that differs.
    std::size_t count = 0;
    std::size_t total = 0;
    double largest = 0;     ///< As a share of the largest value that the kernel wrote there.
    bool is_slight = false; ///< Rounding could account for it.
};

/// Zeros of either sign are equal, and so are NaNs. Of a partial answer, only what it changed is compared.
std::optional<Mismatch> mismatch_between(const Launch& launch, const Parameters& parameters, const Answer& one,
                                         const Answer& other);

/// The answer's value at the first place of a mismatch.
std::string value_text(const Launch& launch, const Parameters& parameters, const Mismatch& mismatch,
                       const Answer& answer);

} // namespace cldoctor::verify
