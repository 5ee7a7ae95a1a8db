#pragma once

#include <cstdio>

namespace cldoctor::system {

/// The width of the terminal behind a stream; 0 if it is a file or a pipe.
int terminal_width(std::FILE* stream);

/// Holds the place of each standard stream that is closed, so that no file or pipe gets its number.
void occupy_standard_streams();

/// From now on Ctrl-C and requests to terminate are noted, not fatal.
void catch_interrupts();

/// The number of the signal that was noted, or 0.
int interruption();
int interruption_count();

} // namespace cldoctor::system
