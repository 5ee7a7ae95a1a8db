#pragma once

// Text that is not valid UTF-8 is written with U+FFFD in its place.

#include "model/report.hpp"
#include "model/topic.hpp"

namespace cldoctor {

std::string json_text(const Report& report);
std::string json_text(const Comparison& comparison);
std::string json_text(const std::vector<ProbeInfo>& probes);
std::string json_text(const std::vector<Topic>& topics);

/// A string literal of JSON, in ASCII.
std::string json_string(const std::string& text);

} // namespace cldoctor
