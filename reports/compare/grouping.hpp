#pragma once

#include <functional>

#include "model/report.hpp"

namespace cldoctor {

/// Two files give what changed from the first to the second. More are sorted into groups of like machines,
/// and only a few reports are in memory at a time.
Comparison compare_reports(const Strings& files, const std::function<Report(const std::string&)>& read);

} // namespace cldoctor
