#pragma once

#include <cstdint>

#include "text/named_enum.hpp"

namespace cldoctor {

/// From the best to the worst, once a kernel has been checked.
NAMED_ENUM(KernelOutcome, not_checked, agrees, differs_lawfully, within_rounding, undetermined, limit_reached,
           application_fault, driver_fault)

/// A check that was not made on a launch. `undefined_behaviour` is all the checks of a twin or of Oclgrind, and
/// `work_groups` those checks on some of the work-groups. `witness` is the comparison with another implementation, and
/// `built_in_functions` the check of their values, which needs a model of the kernel.
NAMED_ENUM(SkippedCheck, undefined_behaviour, races, unset_memory, work_groups, witness, built_in_functions)

/// What `verify` did with one kernel on one device. It holds none of the user's source or data.
struct KernelCheck {
    std::string name; ///< Empty for a program that did not build.
    std::string device;
    std::uint64_t launches = 0;
    std::uint64_t checked = 0; ///< In any of the three ways below.
    KernelOutcome outcome = KernelOutcome::not_checked;
    std::string how;
    std::string reason;                     ///< Why launches that were asked for were not checked.
    std::vector<SkippedCheck> skipped;      ///< On any of the launches that were checked.
    std::uint64_t screened = 0;             ///< Checked by a twin, and compared with it.
    std::optional<std::uint64_t> witnessed; ///< Compared with another implementation. Only a program's run has it.
    std::uint64_t judged = 0;               ///< Replayed in all the ways that a verdict needs.
};

struct Verification {
    std::string bundle; ///< The one that was replayed, if no program was run.
    std::string limits;
    std::vector<KernelCheck> kernels;
    std::size_t saved_launches = 0; ///< In the zip, with their source and data.
};

} // namespace cldoctor
