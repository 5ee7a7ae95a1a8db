#pragma once

#include "model/report.hpp"

namespace cldoctor {

/// One for each fault that the finding stands for. Of a finding from an older report, they have what its text names.
std::vector<Identity> identities_of(const Finding& finding);

/// How many parts the two have in common, or nothing if they are of different faults. Where one `is_from_text`, a part
/// that either lacks may be anything.
std::optional<int> parts_in_common(const Identity& one, const Identity& other, bool is_from_text);

/// The parts that can be compared, such as "calls-failed, clFinish, in main, CL_INVALID_COMMAND_QUEUE (-36)".
std::string identity_text(const Identity& identity);

} // namespace cldoctor
