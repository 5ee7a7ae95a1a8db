#pragma once

// What is known of a launch or a build, and the verdict that follows from it. docs/verify.md has the same tables.

#include <set>

#include "model/result.hpp"
#include "model/verification.hpp"

namespace cldoctor::verify {

/// Something that lets two right drivers give different results. Those from `half_precision` on cannot be taken away.
enum class Freedom {
    padding,
    device_macros,
    group_size,
    contraction,
    inexact_functions,
    image_filtering,
    sub_groups,
    atomic_order,
    denormals,
    open_values,
    half_precision,
    image_conversion,
    group_sums,
    rounding_mode,
};

/// Something that keeps a driver from blame until it is ruled out. Those up to `failed_probe` could account for a
/// difference of the size of rounding.
enum class Doubt {
    no_model,
    untested_freedom,
    unknown_function,
    failed_probe, ///< The device fails the probe of a function whose freedom would excuse it.
    not_inspected,
    unchecked_arithmetic,
    atomic_order,
    aliasing,
    unset_memory,
    unset_variables,
    image_type,
    hidden_padding,
    addresses,
    stack,
};

enum class Difference { none, within_rounding, wide };

/// A reference is a witness or the device's own unoptimised build, if it ran the launch and does not abstain.
struct LaunchEvidence {
    enum class Undefined { not_found, shown, disputed };
    enum class Replay { ran, faulted, not_run };
    enum class WrongFunction { none, in_unoptimised_build, in_result };
    enum class Cause { unknown, freedom, undefined_arithmetic };

    Undefined undefined = Undefined::not_found; ///< Disputed is on Oclgrind's word alone, which could not be tested.
    Replay replay = Replay::ran;                ///< On the device in question.
    bool faulted_in_program = false;
    bool faulted_elsewhere = false;
    bool cured_by_larger_stack = false;
    /// A probe confirms a wrong value of a built-in function, at arguments that the kernel passes.
    WrongFunction wrong_function = WrongFunction::none;

    int references = 0;
    Difference difference = Difference::none; ///< From the references. A fault counts as wide.
    Cause cause = Cause::unknown;             ///< Taking this away removes the whole difference.
    std::set<Doubt> doubts;
    int witnesses_with = 0;
    int witnesses_against = 0;
    bool unoptimised_against = false;
    int agreeing_against = 0; ///< The most references that agree with each other, if a witness is among them.
    bool went_wrong_again = true;

    Difference from_program = Difference::none; ///< Between the replay and what the program itself got.
    bool order_explains_program = false;
    bool only_twin_differs = false; ///< Widely, in the program; and no witness ran the whole launch.
    bool is_unstable = false;       ///< Identical replays differ, and nothing in the kernel accounts for that.
};

struct BuildEvidence {
    enum class Result { built, not_tried, failed_once, died, refused };

    Result result = Result::built;
    bool cured_by_larger_stack = false;
    bool cured_by_naming_language = false;
    bool relies_on_bare_inline = false;
    bool needs_unclaimed_feature = false;
    int accepting = 0; ///< Other makers' compilers.
    int refusing = 0;
    bool may_be_lawful = false;
};

/// The row of the table that gave a verdict.
enum class Basis {
    undefined_behaviour,
    undefined_arithmetic,
    disputed_complaint,
    small_stack,
    fault_only_in_program,
    spared,
    fault_elsewhere,
    not_replayed,
    unstable,
    wrong_function,
    wrong_function_unoptimised,
    nothing_to_compare,
    agreement,
    freedom,
    within_rounding,
    supported,
    witness_sides,
    doubt,
    lone_reference,
    not_repeated,
    outvoted,
    other_result_in_program,
    other_result_of_twin,
    order_in_program,
    // Of builds.
    compiler_died,
    naming_cures,
    bare_inline,
    unclaimed_feature,
    all_refuse,
    all_accept,
    no_other_compiler,
    compilers_disagree,
};

struct Verdict {
    KernelOutcome outcome = KernelOutcome::not_checked;
    Basis basis = Basis::not_replayed;
    Severity severity = Severity::error;

    bool operator==(const Verdict&) const = default;
};

Verdict decide(const LaunchEvidence& evidence);
Verdict decide(const BuildEvidence& evidence);

} // namespace cldoctor::verify
