#pragma once

#include <functional>

#include "layer/traced_call.hpp"

namespace cldoctor::trace {

/// Puts a function of the tracer's in front of an event's callback, so that calls made inside it are known to be.
/// `on_completion` goes before a callback that says that the command has finished.
void relay_callback(TracedCall& call, std::function<void()> on_completion);

/// The event whose callback this thread is in, or null. The program may use it without holding it.
cl_event event_of_current_callback();

inline bool in_callback() { return event_of_current_callback() != nullptr; }

} // namespace cldoctor::trace
