#pragma once

// Running a launch under Oclgrind's checks.

#include "trace/oclgrind_log.hpp"
#include "verify/comparison.hpp"

namespace cldoctor::verify {

/// Options under which Oclgrind fills a variable that has no initialiser with a pattern, where it would clear it.
constexpr const char* patterned_variables = "-cl-opt-disable -ftrivial-auto-var-init=pattern";

struct Inspection {
    Answer answer;
    std::vector<trace::KernelFault> faults;
    Strings executed; ///< The kinds of instruction.
    Strings left_out; ///< Checks that could not be made.
    bool saw_races = true;

    [[nodiscard]] bool found_undefined() const {
        return std::ranges::any_of(faults, &trace::KernelFault::is_undefined);
    }
    /// It ran every work-group, and found nothing undefined.
    [[nodiscard]] bool clears() const {
        return answer.counts() && !answer.is_partial && saw_races && !found_undefined();
    }
};

class Inspector {
public:
    /// `own` is the device in question, whose version of OpenCL C applies.
    Inspector(Replayer& replayer, const Implementation& oclgrind, const Implementation& own)
        : replayer_(replayer), oclgrind_(oclgrind), own_(own) {}

    /// Runs the first and the last work-group, and all of them if that would be quick.
    Inspection inspect(const Launch& launch);
    Inspection inspect_whole(const Launch& launch);

    /// With no checks.
    Answer run(const Launch& launch, const std::string& options);

    /// A conversion to an integer that is out of range, or a division by zero.
    std::optional<trace::KernelFault> undefined_arithmetic(const Launch& launch);

private:
    Inspection attempt(const Launch& launch, system::VariableChanges changes);
    void vary_unset_variables(const Launch& launch, system::VariableChanges changes, Inspection& inspection);
    Inspection check(const Launch& launch, bool only_ends);

    Replayer& replayer_;
    const Implementation& oclgrind_;
    const Implementation& own_;
};

} // namespace cldoctor::verify
