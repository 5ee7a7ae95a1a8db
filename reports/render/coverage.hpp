#pragma once

// What a run did not examine. Whatever leads a report asks here, so that it gives no all-clear for any of it.

#include "model/report.hpp"

namespace cldoctor {

/// Phrases such as "231 kernels" and "races in 1 kernel". An interruption is not among them.
Strings unexamined_in(const Report& report);

/// Whether the run was interrupted or left anything unexamined.
bool is_partial(const Report& report);

/// Whether any probe ran on it.
bool was_probed(const Report& report, const Driver& driver, const Device& device);

/// Puts what was seen between the outcome against the baseline, and what was left out and found.
void complete_verdict(Report& report);

/// The verdict to show. That of an older report lacks what was left out, which then goes before it.
std::string verdict_to_show(const Report& report);

} // namespace cldoctor
