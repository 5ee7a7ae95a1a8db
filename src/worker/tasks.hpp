#pragma once

#include "harness/channel.hpp"

namespace cldoctor {

/// Whether a worker leaves through exit(), which runs the driver's own clean-up.
enum class Departure { at_once, through_exit };

Departure identify_loader_task(const Job& job, Channel& channel);
Departure survey_task(const Job& job, Channel& channel);
Departure probe_task(const Job& job, Channel& channel);

} // namespace cldoctor
