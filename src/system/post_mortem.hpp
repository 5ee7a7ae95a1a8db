#pragma once

// The front's side: turning a worker's crash record into stacks.

#include <map>

#include "model/incident.hpp"
#include "system/crash_record.hpp"

namespace cldoctor::system {

/// Adds the address, the faulting library and the stack to the incident of a dead worker.
void examine_death(const CrashRecord& crash_record, Incident& incident);

/// Adds the stack of each thread of a live worker that answers in time. `stuck_thread` goes first.
void examine_hang(CrashRecord& crash_record, std::uint32_t stuck_thread, Incident& incident);

/// The name of the signal that left the dump; empty if none did.
std::string signal_in(const FaultDump& dump);

/// Whether a signal is that of a fault, and not a request to stop.
bool is_crash(const std::string& signal);

bool is_system_runtime(const std::string& library);

std::string why_no_dump(const Incident& incident);

std::map<std::string, std::vector<Frame*>> by_library(const std::vector<Frame*>& frames);

/// Names the functions of all stacks, and picks the faulting frame from the first.
void name_frames(Incident& incident);

/// Fills in each frame's function from its library's symbols.
void name_functions(const std::vector<Frame*>& frames);
/// Also its file and line, where there is debug information and a tool to read it.
void name_source_lines(const std::vector<Frame*>& frames);

} // namespace cldoctor::system
