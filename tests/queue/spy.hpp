#pragma once

// These tests define some cl* functions themselves, in front of the loader's. That gives a count of
// references that does not rest on the library's own ledger, and a way to make the driver fail.

#include <atomic>

#include "cldoctor/queue.hpp"

namespace spy {

/// References to events that were made or retained, less those released.
extern std::atomic<int> event_references;
extern std::atomic<int> markers;
extern std::atomic<int> callbacks;
extern std::atomic<int> memory_objects;

/// Markers and callbacks are refused while this is set.
extern std::atomic<bool> joins_refused;
/// Callbacks are accepted and never made while this is set.
extern std::atomic<bool> callbacks_lost;
/// The number of platforms is reported as 0 while this is set.
extern std::atomic<bool> no_platforms;

/// Whether this thread is in an event's callback.
bool in_callback();

/// A command that really completes, but is reported to have ended with CL_OUT_OF_RESOURCES.
cldoctor::queue::Queue<> failing_command();

/// A command that is reported as queued for ever, as some drivers leave those behind a failed one.
cldoctor::queue::Queue<> stuck_command();

} // namespace spy
