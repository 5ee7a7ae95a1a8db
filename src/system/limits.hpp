#pragma once

// What the system lets this process and its children use.

#include "model/installation.hpp"

namespace cldoctor::system {

/// The process's finite limits, and those of the control groups in `cgroups`, which is the text of a
/// /proc/PID/cgroup file. `times_reached` counts from the group's start. Windows has none.
std::vector<Limit> read_limits(const std::string& root = "/", const std::string& cgroups = "");

/// Raises a limit as far as this process may. It is safe between fork and exec.
void lift_limit(const std::string& name);

std::uint64_t physical_memory();

/// The most memory to share with one worker.
std::size_t room_for_sharing();

/// Keeps the front itself within tight limits, and makes a file that grows past one an error that it can report.
void live_within_limits();

} // namespace cldoctor::system
