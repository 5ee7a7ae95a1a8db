#pragma once

#include "model/report.hpp"

namespace cldoctor {

/// Says of each failed result whether that driver version is known to fail that probe, and which
/// version is known not to. It changes no status.
void note_known_defects(const Platform& platform, const Device& device, std::vector<Result>& results);

} // namespace cldoctor
