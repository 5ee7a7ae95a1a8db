// Objects that outlive their last reference, or do not live up to it.

#include <map>
#include <mutex>
#include <utility>

#include "interception.hpp"

namespace faulty {

namespace {

/// Loses memory that has been written to, so that it counts as resident.
void lose_memory(std::size_t size) {
    static std::mutex mutex;
    static auto& lost = *new std::vector<std::vector<char>>;
    const std::lock_guard lock(mutex);
    lost.emplace_back(size, 'x');
}

} // namespace

// An event is deleted once it is complete and released.
DEFECT("marker-event-leaks") {
    table.clReleaseEvent = [](cl_event event) {
        return type_of(event) == CL_COMMAND_MARKER ? CL_SUCCESS : real.clReleaseEvent(event);
    };
}

// A user event is deleted with its last reference.
DEFECT("user-event-leaks") {
    edit_arguments<&Calls::clReleaseEvent>([](cl_event event) {
        if (type_of(event) == CL_COMMAND_USER) {
            lose_memory(1024);
        }
    });
}

// A buffer's storage is freed with its last reference.
DEFECT("initialised-buffer-leaks") {
    edit_arguments<&Calls::clReleaseMemObject>([](cl_mem memory) {
        if ((ask<cl_mem_flags>(real.clGetMemObjectInfo, memory, CL_MEM_FLAGS) & CL_MEM_COPY_HOST_PTR) != 0) {
            lose_memory(ask<size_t>(real.clGetMemObjectInfo, memory, CL_MEM_SIZE));
        }
    });
}

// A kernel is deleted with its last reference.
DEFECT("kernel-leaks") {
    edit_arguments<&Calls::clReleaseKernel>([](cl_kernel) { lose_memory(2048); });
}

// A queue is deleted once it is idle and released.
DEFECT("queue-leaks") {
    edit_arguments<&Calls::clReleaseCommandQueue>([](cl_command_queue) { lose_memory(16384); });
}

// A retain adds one reference, so that one release undoes it.
DEFECT("buffer-retained-twice") {
    edit_arguments<&Calls::clRetainMemObject>([](cl_mem memory) { real.clRetainMemObject(memory); });
}

// Destructor callbacks run in the reverse of the order of registration.
DEFECT("destructors-in-registration-order") {
    using Destructor = void (*)(cl_mem, void*);
    static std::mutex mutex;
    static std::map<cl_mem, std::vector<std::pair<Destructor, void*>>> destructors;
    static const Destructor run_all = [](cl_mem memory, void*) {
        std::unique_lock lock(mutex);
        const auto entry = destructors.extract(memory);
        lock.unlock();
        if (!entry.empty()) {
            for (const auto& [destructor, data] : entry.mapped()) {
                destructor(memory, data);
            }
        }
    };
    table.clSetMemObjectDestructorCallback = [](cl_mem memory, Destructor destructor, void* data) {
        const cl_int status =
            real.clSetMemObjectDestructorCallback(memory, destructor != nullptr ? run_all : nullptr, nullptr);
        if (status == CL_SUCCESS) {
            const std::lock_guard lock(mutex);
            destructors[memory].emplace_back(destructor, data);
        }
        return status;
    };
}

} // namespace faulty
