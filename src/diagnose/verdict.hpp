#pragma once

#include "diagnose/rule.hpp"

namespace cldoctor {

/// Tries a remedy and says whether the fault went away.
using Experimenter = std::function<bool(const Trial&)>;

/// Applies every rule, keeps one finding for each cause, and gives each its best remedy. Worst first.
std::vector<Finding> find_faults(const Facts& facts, const Experimenter& experimenter);

/// The sentences that a report leads with.
std::string verdict_of(const Facts& facts);

} // namespace cldoctor
