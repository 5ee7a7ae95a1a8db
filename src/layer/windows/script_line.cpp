#include "layer/script_line.hpp"

namespace cldoctor::trace {

// Python writes a traceback to a descriptor of its own C library, which this library does not share.
bool runs_python() { return false; }

std::string python_line() { return ""; }

} // namespace cldoctor::trace
