#pragma once

#include "front/rules/rule.hpp"

namespace cldoctor {

/// Tries a remedy and says whether the fault went away.
using Experimenter = std::function<bool(const Trial&)>;

/// Applies every rule, keeps one finding for each cause, and gives each its best remedy. Worst first.
std::vector<Finding> find_faults(const Facts& facts, const Experimenter& experimenter);

/// What was seen, in the sentences that a report leads with. `complete_verdict` adds what was found and left out.
std::string verdict_of(const Facts& facts);

} // namespace cldoctor
