#pragma once

#include "protocol/channel.hpp"

namespace cldoctor {

/// Whether a worker leaves through exit(), which runs the driver's own clean-up.
enum class ExitMode { at_once, through_exit };

ExitMode identify_loader_task(const Job& job, Channel& channel);
ExitMode survey_task(const Job& job, Channel& channel);
ExitMode probe_task(const Job& job, Channel& channel);
ExitMode launch_task(const Job& job, Channel& channel, const std::string& scratch);

[[noreturn]] void leave(Channel& channel, ExitMode exit_mode);

} // namespace cldoctor
