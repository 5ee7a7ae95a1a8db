#pragma once

#include "front/rules/rule.hpp"

namespace cldoctor {

/// Under `verify`, puts the findings about launches first and in the program's order. One that may merely follow from
/// an earlier error goes under that. `launches` has an entry for each finding.
void order_by_launch(std::vector<Finding>& findings, const std::vector<std::optional<FaultyLaunch>>& launches);

} // namespace cldoctor
