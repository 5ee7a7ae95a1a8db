#pragma once

#include <string>

namespace cldoctor::trace {

/// Whether this process is a Python interpreter that can safely say where a thread is.
bool runs_python();

/// "FILE\nLINE\nFUNCTION" of this thread's innermost Python frame outside installed packages, or nothing.
std::string python_line();

} // namespace cldoctor::trace
