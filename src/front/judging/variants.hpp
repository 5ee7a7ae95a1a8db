#pragma once

// Changed copies of a launch, each of which answers one question about it.

#include "front/kernel_model/rewriting.hpp"
#include "front/launches/runner.hpp"

namespace cldoctor::verify {

constexpr const char* no_optimisation = "-cl-opt-disable";

/// The changes that make one copy.
struct Variant {
    bool is_preprocessed = false; ///< As the device does it. Only then does the rewrite apply.
    bool has_fixed_groups = false;
    bool is_strict = false;
    bool is_unfiltered = false;
    kernel_model::Rewrite rewrite;
};

/// The options that every driver must take. Others mean nothing to a witness, and in a bundle could make a compiler
/// write files.
std::string standard_options(const std::string& options);

bool has_option(const Launch& launch, std::string_view start);
Launch with_option(Launch launch, const std::string& option);

/// Puts lines before each source, which keeps its line numbers.
Launch with_prelude(Launch launch, const std::string& lines);

/// With standard options only, and naming the version of OpenCL C that applies on the device in question.
Launch portable(Launch launch, const Implementation& own);

/// With work-groups of at most 64, if it leaves their size to the driver.
Launch with_fixed_groups(Launch launch);

bool has_relaxed_maths(const Launch& launch);
/// Whether a pragma at its start does so, and no other pragma undoes that.
bool forbids_contraction(const Launch& launch);
/// Without contraction and relaxed maths.
Launch with_strict_maths(Launch launch);

bool has_filtering(const Launch& launch);
/// Each sampler takes the nearest pixel.
Launch without_filtering(Launch launch);

/// With this in each byte that nothing has written.
Launch filled_with(Launch launch, char byte);

/// Each work-item does the work of the one at the other end, so a driver takes them in the opposite order.
Launch in_reverse_order(Launch launch);

std::size_t group_count(const Launch& launch);

Launch without_arguments(const Launch& launch);

/// The work-items of a launch, as a Launch that has nothing else.
using Sizes = Launch;
Launch with_sizes(Launch launch, const Sizes& sizes);

/// Fewer work-items, smallest first. `fractions` are guesses at how far along the interesting ones are.
std::vector<Sizes> parts_of(const Launch& launch, bool uses_groups, const std::vector<double>& fractions);

} // namespace cldoctor::verify
