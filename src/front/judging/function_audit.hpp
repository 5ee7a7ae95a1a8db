#pragma once

// Holding the built-in functions that a kernel calls against the specification, at the kernel's real arguments.

#include "front/judging/replay_results.hpp"

namespace cldoctor::verify {

/// A function that gave a wrong value in the kernel, and did so again in a probe of that call alone.
struct WrongFunction {
    std::size_t operation = 0;
    compiler::KernelTest probe;
    KernelFailure failure;
    std::vector<kernel_model::Correction> as_given; ///< None if it is wrong whenever it is called.
    std::vector<kernel_model::Correction> made_right;
};

struct FunctionAudit {
    std::vector<WrongFunction> wrong;
    compiler::Uses unfinished; ///< Inexact functions of which some calls were not judged.
    std::size_t judged_calls = 0;
    bool ran = true;
    bool has_unconfirmed_call = false; ///< It was wrong in the kernel, and right in the probe.

    /// "sin and rotate".
    [[nodiscard]] std::string wrong_names() const;
};

/// Runs a variant that logs its calls, where and how `earlier` was run. The kernel must have a model.
FunctionAudit audit_functions(const ReplayResults& results, const Answer& earlier, Variant variant);

/// The uses of all functions that the kernel calls and that the host can judge.
compiler::Uses uses_in(const ReplayResults& results, const Implementation& implementation);

/// The constructs that these tests show to be wrong, where and how `earlier` was run.
Strings failing_constructs(const ReplayResults& results, const Answer& earlier, const compiler::Tests& tests);

} // namespace cldoctor::verify
