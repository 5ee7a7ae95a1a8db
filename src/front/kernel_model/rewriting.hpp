#pragma once

// Changed copies of a kernel's source, in which generated functions take the place of some operations.

#include "front/kernel_model/log.hpp"

namespace cldoctor::kernel_model {

/// The file in which the generated functions seem to stand.
constexpr const char* generated_file = "cldoctor-generated.cl";

/// What becomes of a stand-in's result, to see which outputs depend on it. One that is `unused` is compiled, and the
/// true function is called.
enum class Distortion { none, unused, mirrored, stretched };

/// A call that is to give this result, whatever the driver says.
struct Correction {
    compiler::Signature signature;
    compiler::CallValues values;
};

struct Rewrite {
    bool stand_ins = false; ///< Exact operations take the place of inexact functions and of float division.
    Distortion distortion = Distortion::none;
    bool single_sub_groups = false; ///< Each work-item is a sub-group of its own.
    bool zeroes_variables = false;  ///< Those that have no initialiser.
    /// Built-in functions get scalars only, and to a checker of unset values each result is as unset as its arguments.
    bool lane_by_lane = false;
    /// For each operation, the hazards at which it gives one fixed result.
    std::map<std::size_t, Hazards> tamed;
    std::vector<Correction> corrections;
    /// If there is one, the kernel gets it as a last argument, and notes there what it tames and what it calls.
    std::optional<Log> log;
};

/// The launch, with the model's preprocessed source rewritten. Lines keep their numbers.
Launch rewritten(Launch launch, const Model& model, const Rewrite& rewrite);

} // namespace cldoctor::kernel_model
