#pragma once

#include "compare/matching.hpp"

namespace cldoctor {

/// The faults that are new, and those that are gone. A new one is `worse` from the severity `failing` up.
std::vector<Difference> differences_in_findings(const Report& before, const Report& after,
                                                const std::vector<DevicePair>& pairs, std::optional<Severity> failing);

/// What the earlier run examined and the later did not, in phrases.
Strings not_repeated(const Report& before, const Report& after);

} // namespace cldoctor
