#pragma once

#include "model/report.hpp"

namespace cldoctor {

/// Says of each failed result whether that driver version is known to fail that probe, and which
/// version is known not to. It changes no status.
void note_known_defects(const Platform& platform, const Device& device, std::vector<Result>& results);

/// Where this driver version is known to fail a probe of the compiler: the variable or option that cures it, or an
/// empty name if nothing does.
std::optional<std::string> known_cure(const Platform& platform, const Device& device, const std::string& probe);

} // namespace cldoctor
