#pragma once

// The worker's side of being supervised.

#include <string>

#include "system/vitals.hpp"

namespace cldoctor::system {

/// Returns in a process that is certain to be ended, along with everything that it starts, once
/// its parent closes standard input or dies. The scratch folder is then removed.
void submit_to_keeper(Vitals& vitals, const std::string& scratch);

/// From now on a fatal signal or exit() leaves a dump, and the front can ask for thread stacks.
void capture_faults(Vitals& vitals);

/// Gets in front of signal handlers that a driver has installed. They still run.
void reclaim_fault_handlers();

/// Lets a stack overflow on the calling thread be captured.
void guard_this_thread();

std::uint32_t this_thread_id();

std::uint64_t resident_bytes();

/// Ends the process without running anyone's exit handlers.
[[noreturn]] void exit_at_once(int status);

} // namespace cldoctor::system
