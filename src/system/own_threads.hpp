#pragma once

namespace cldoctor::system {

/// The threads of this process, apart from the one that asks.
struct OtherThreads {
    bool have_work = false; ///< One is running, or waits only for a processor or a disk.
    double processor_seconds = 0;
};

/// Where the system does not tell, none has work.
OtherThreads other_threads();

} // namespace cldoctor::system
