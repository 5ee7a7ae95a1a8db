#pragma once

#include "model/watch.hpp"

namespace cldoctor {

/// Sentences on where two watched runs part. Launches are paired by process, kernel and number.
std::string where_runs_part(const Watch& one, const Watch& other);

} // namespace cldoctor
