#pragma once

// The worker's side of being supervised.

#include <string>

#include "system/crash_record.hpp"

namespace cldoctor::system {

/// Returns in a process that is certain to be ended, along with everything that it starts, once
/// its parent closes standard input or dies. The scratch folder is then removed.
void start_reaper(CrashRecord& crash_record, const std::string& scratch);

/// From now on a fatal signal or exit() leaves a dump, and the front can ask for thread stacks.
void capture_faults(CrashRecord& crash_record);

/// Gets in front of signal handlers that a driver has installed. They still run.
void reclaim_fault_handlers();

/// Lets a stack overflow on the calling thread be captured.
void guard_this_thread();

std::uint32_t this_thread_id();

/// The C heap's figure is exact. The resident size also covers drivers that have allocators of their own.
struct MemoryUse {
    std::int64_t heap = 0;
    std::int64_t resident = 0;
};

MemoryUse memory_use();

/// Ends the process without running anyone's exit handlers.
[[noreturn]] void exit_at_once(int status);

} // namespace cldoctor::system
