#pragma once

#include "protocol/messages.hpp"

namespace cldoctor {

/// The transcript of a probe that failed in its last line, with steps left out, shortest first. Only what cannot make
/// the program wrong is left out: checks that passed, and the counting of references. The driver's fault may need
/// those, so each has to be tried.
std::vector<std::vector<SourceLine>> shorter_transcripts(const std::vector<SourceLine>& lines);

} // namespace cldoctor
