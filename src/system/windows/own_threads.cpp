#include "system/own_threads.hpp"

namespace cldoctor::system {

// Win32 has no call that tells whether a thread is ready to run.
OtherThreads other_threads() { return {}; }

} // namespace cldoctor::system
