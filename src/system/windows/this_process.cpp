#include "system/supervision.hpp"
#include "system/windows/win32.hpp"

#include <psapi.h>

namespace cldoctor::system {

std::uint32_t this_thread_id() { return GetCurrentThreadId(); }

MemoryUse memory_use() {
    PROCESS_MEMORY_COUNTERS counters{};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters));
    return {static_cast<std::int64_t>(counters.PagefileUsage), static_cast<std::int64_t>(counters.WorkingSetSize)};
}

void exit_at_once(int status) {
    TerminateProcess(GetCurrentProcess(), static_cast<UINT>(status));
    std::_Exit(status);
}

} // namespace cldoctor::system
