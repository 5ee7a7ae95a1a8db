#pragma once

// The front's side: turning a worker's vitals into stacks.

#include "model/incident.hpp"
#include "system/vitals.hpp"

namespace cldoctor::system {

/// Adds the address, the faulting library and the stack to the incident of a dead worker.
void examine_death(const Vitals& vitals, Incident& incident);

/// Adds the stack of each thread of a live worker that answers in time. `stuck_thread` goes first.
void examine_hang(Vitals& vitals, std::uint32_t stuck_thread, Incident& incident);

/// The name of the signal that left the dump; empty if none did.
std::string signal_in(const FaultDump& dump);

/// Whether a signal is that of a fault, and not a request to stop.
bool is_crash(const std::string& signal);

bool is_system_runtime(const std::string& library);

/// Fills in each frame's function from its library's symbols.
void name_functions(const std::vector<Frame*>& frames);
/// Also its file and line, where there is debug information and a tool to read it.
void name_source_lines(const std::vector<Frame*>& frames);

} // namespace cldoctor::system
