#include "layer/oclgrind_table.hpp"

#include "opencl/call.hpp"
#include "protocol/trace_record.hpp"
#include "system/library.hpp"
#include "system/process.hpp"

namespace cldoctor::trace {

void mend_oclgrind_table() {
    const auto path = system::variable(oclgrind_variable);
    if (!path) {
        return;
    }
    const system::Library driver(*path, system::Binding::lazy);
    void* const get_platforms = driver.loaded() ? driver.symbol("clIcdGetPlatformIDsKHR") : nullptr;
    cl_platform_id platform = nullptr;
    if (get_platforms == nullptr ||
        reinterpret_cast<decltype(&::clGetPlatformIDs)>(get_platforms)(1, &platform, nullptr) != CL_SUCCESS) {
        return;
    }
    // All of Oclgrind's objects share this table, and it is not constant.
    void** const table = *reinterpret_cast<void***>(platform);
    for (const EntryInfo& entry : std::span(entry_table).first(core_call_count)) {
        if (void* const own = driver.symbol(entry.name.data())) {
            table[entry.slot] = own;
        }
    }
}

} // namespace cldoctor::trace
