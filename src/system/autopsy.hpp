#pragma once

// The front's side: turning a worker's vitals into stacks.

#include "model/incident.hpp"
#include "system/vitals.hpp"

namespace cldoctor::system {

/// Adds the address, the faulting library and the stack to the incident of a dead worker.
void examine_death(const Vitals& vitals, Incident& incident);

/// Adds the stack of each thread of a live worker that answers in time. `stuck_thread` goes first.
void examine_hang(Vitals& vitals, std::uint32_t stuck_thread, Incident& incident);

} // namespace cldoctor::system
