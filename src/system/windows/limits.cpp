#include "system/limits.hpp"

#include "system/windows/win32.hpp"

namespace cldoctor::system {

std::vector<Limit> read_limits(const std::string& /*root*/, const std::string& /*cgroups*/) { return {}; }

void lift_limit(const std::string& /*name*/) {}

std::uint64_t physical_memory() {
    MEMORYSTATUSEX status{sizeof(status)};
    GlobalMemoryStatusEx(&status);
    return status.ullTotalPhys;
}

std::size_t room_for_sharing() { return SIZE_MAX; }

void live_within_limits() {}

} // namespace cldoctor::system
