#pragma once

#include "compiler/confirming.hpp"

namespace cldoctor::compiler {

/// Tries each change that might cure each failure, and notes in the failure those that do.
void try_cures(Runner& runner, std::vector<FailedTest>& failed);

/// Notes a cure without trying it. `name` is a variable or the start of an option; no cure has an empty name.
void recall_cure(const Runner& runner, FailedTest& failed, const std::string& name);

system::VariableChanges changes_of(const KernelCure& cure);

} // namespace cldoctor::compiler
