#pragma once

#include <cstdio>

namespace cldoctor::system {

/// The width of the terminal behind a stream; 0 if it is a file or a pipe.
int terminal_width(std::FILE* stream);

/// From now on Ctrl-C and requests to terminate are noted, not fatal.
void catch_interrupts();

/// The number of the signal that was noted, or 0.
int interruption();
int interruption_count();

} // namespace cldoctor::system
