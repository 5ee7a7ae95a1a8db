#include <fstream>

#include <malloc.h>
#include <unistd.h>

#include "system/supervision.hpp"

namespace cldoctor::system {

std::uint32_t this_thread_id() {
    thread_local const auto id = static_cast<std::uint32_t>(gettid());
    return id;
}

MemoryUse memory_use() {
    const struct mallinfo2 heap = mallinfo2();
    std::int64_t size = 0;
    std::int64_t resident = 0;
    std::int64_t of_files = 0;
    std::ifstream("/proc/self/statm") >> size >> resident >> of_files;
    return {static_cast<std::int64_t>(heap.uordblks + heap.hblkhd), (resident - of_files) * sysconf(_SC_PAGESIZE)};
}

void exit_at_once(int status) { _exit(status); }

} // namespace cldoctor::system
