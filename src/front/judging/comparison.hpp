#pragma once

#include "front/kernel_model/model.hpp"
#include "front/launches/runner.hpp"

namespace cldoctor::verify {

using Parameters = std::vector<KernelParameter>;

/// What a buffer or an image holds.
struct Elements {
    kernel_model::Layout layout;
    bool is_known = true;          ///< Otherwise it is taken as words.
    bool may_hide_padding = false; ///< There may be padding that the layout does not show.
};

/// The type of an image's channels.
compiler::Scalar channel_scalar(std::uint32_t channel_type);

/// "argument 1, `float* in`".
std::string argument_phrase(const Parameters& parameters, std::size_t argument);

/// How two answers differ, in the first argument where they do so most.
struct Mismatch {
    std::size_t argument = 0;
    std::size_t output = 0;
    std::size_t offset = 0; ///< In bytes, of the first value that differs by more than rounding, or else at all.
    compiler::Scalar type = compiler::Scalar::u32;
    std::size_t index = 0; ///< Of the element that holds it.
    std::size_t count = 0;
    std::size_t total = 0;
    double largest = 0;     ///< As a share of the largest value that the kernel wrote there.
    bool is_slight = false; ///< No larger than rounding for its type.
};

/// Guesses at how far along the launch the work-item is that wrote there.
std::vector<double> fractions_for(const Launch& launch, const Mismatch& mismatch);

/// For each output, a flag for each byte. It may be empty.
using ByteMask = std::vector<std::vector<bool>>;

/// Flags the bytes in which the launch's outputs differ.
void mark_changes(const Answer& one, const Answer& other, ByteMask& mask);

/// Compares answers by the types of their values. Zeros of either sign are equal, and so are NaNs. Padding is left
/// out. Of a partial answer, only what it changed is compared.
class Comparison {
public:
    Comparison() = default;
    /// `model` may be null. Integers can be off by 1 through rounding only if the kernel `has_reals`.
    Comparison(const Launch& launch, const Parameters& parameters, const kernel_model::Model* model, bool has_reals);

    /// `launch` has the same arguments as the constructor's, of any size.
    [[nodiscard]] std::optional<Mismatch> between(const Launch& launch, const Answer& one, const Answer& other) const;
    /// One that compares the padding alone, byte by byte.
    [[nodiscard]] Comparison of_padding() const;
    /// The same, without the values that have a flagged byte.
    [[nodiscard]] Comparison without(ByteMask mask) const;

    [[nodiscard]] const Elements& elements_of(std::size_t argument) const { return elements_.at(argument); }
    [[nodiscard]] bool ignores_values() const { return !ignored_.empty(); }

private:
    std::vector<Elements> elements_;
    ByteMask ignored_;
    bool has_reals_ = false;
};

/// The answer's value at the place of a mismatch.
std::string value_text(const Mismatch& mismatch, const Answer& answer);

} // namespace cldoctor::verify
