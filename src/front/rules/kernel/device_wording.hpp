#pragma once

// A fault that a twin found, in words.

#include "front/facts/device_faults.hpp"

namespace cldoctor {

/// "step.cl:4:28", or "line 4, column 28".
std::string place_phrase(const trace::PlacedSite& at);
/// The line with its number, and under it a mark at the place.
Strings quotation_of(const trace::PlacedSite& at);

std::string summary_of(const trace::DeviceFault& fault);
/// `call` is where the program launched it.
Strings evidence_of(const trace::DeviceFault& fault, const std::string& call);
std::string advice_for(const trace::DeviceFault& fault, bool is_missing_barrier);

} // namespace cldoctor
