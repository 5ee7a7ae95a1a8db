#pragma once

#include <csignal>

namespace cldoctor::system {

/// Asks a worker's thread for its stack. Drivers take SIGUSR1, and libraries the lowest real-time signals.
inline int stack_signal() { return SIGRTMIN + 11; }

} // namespace cldoctor::system
