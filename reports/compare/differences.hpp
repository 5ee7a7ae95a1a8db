#pragma once

#include <functional>

#include "model/report.hpp"

namespace cldoctor {

/// Everything that differs, worst first. A new finding is `worse` from the severity `failing` up.
std::vector<Difference> differences_between(const Report& before, const Report& after, std::optional<Severity> failing);

/// What a run has to answer for, given that it examined only the devices that `in_scope` accepts.
Baseline judge_against(const Report& baseline, const Report& report, std::optional<Severity> failing,
                       const std::function<bool(const Device&)>& in_scope);

} // namespace cldoctor
