#pragma once

#include "front/judging/gathering.hpp"

namespace cldoctor::verify {

/// Puts a verdict on a launch into words, with who gave what and all that a bundle needs.
Conclusion describe(const ReplayResults& results, const GatheredEvidence& found, const Verdict& verdict);

} // namespace cldoctor::verify
