#pragma once

#include "front/launches/confirming.hpp"

namespace cldoctor::compiler {

struct CureCandidate {
    std::string name; ///< Of those with one name, only the first that works is kept.
    KernelCure cure;
    std::string options;
};

/// Those that cost least come first.
std::vector<CureCandidate> cure_candidates(const Platform& platform, const DeviceClaims& claims, const Launch& launch,
                                           Symptom symptom);

/// Tries each change that might cure each failure, and notes in the failure those that do.
void try_cures(KernelTester& tester, std::vector<FailedTest>& failed);

/// Notes a cure without trying it. `name` is a variable or the start of an option; no cure has an empty name.
void recall_cure(const KernelTester& tester, FailedTest& failed, const std::string& name);

system::VariableChanges changes_of(const KernelCure& cure);

} // namespace cldoctor::compiler
