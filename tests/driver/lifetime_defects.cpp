// Objects that outlive their last reference, or do not live up to it.

#include <cstring>
#include <map>
#include <mutex>
#include <set>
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

template <auto slot> void ignore_call() {
    table.*slot = [](auto) { return CL_SUCCESS; };
}

/// The first release ends the object. It is refused from then on and not really freed, since what the
/// driver underneath does with freed memory is down to chance.
template <auto retain, auto release, cl_int refusal> void ignore_retains() {
    static std::mutex mutex;
    static std::set<const void*> ended;
    ignore_call<retain>();
    table.*release = [](auto object) {
        const std::lock_guard lock(mutex);
        return ended.insert(object).second ? CL_SUCCESS : refusal;
    };
}

std::mutex stand_in_mutex;
std::map<cl_event, cl_event> stand_ins;

void complete_stand_in(cl_event event) {
    std::unique_lock lock(stand_in_mutex);
    const auto entry = stand_ins.extract(event);
    lock.unlock();
    if (!entry.empty()) {
        real.clSetUserEventStatus(entry.mapped(), CL_COMPLETE);
    }
}

/// A user event that completes with `event`, and that can be completed sooner.
cl_event stand_in_for(cl_event event, cl_context context) {
    std::unique_lock lock(stand_in_mutex);
    cl_event& known = stand_ins[event];
    cl_event stand_in = known = known != nullptr ? known : real.clCreateUserEvent(context, nullptr);
    lock.unlock();
    real.clSetEventCallback(
        event, CL_COMPLETE, [](cl_event source, cl_int, void*) { complete_stand_in(source); }, nullptr);
    return stand_in;
}

/// Data on its way to the host, which arrives only when the program waits for it.
using StagedReads = std::vector<std::pair<void*, std::vector<char>>>;
std::mutex staging_mutex;
std::map<cl_command_queue, StagedReads> staged_reads;

void* stage_read(cl_command_queue queue, void* target, std::size_t size) {
    const std::lock_guard lock(staging_mutex);
    return staged_reads[queue].emplace_back(target, std::vector<char>(size)).second.data();
}

StagedReads take_staged_reads(cl_command_queue queue) {
    std::unique_lock lock(staging_mutex);
    StagedReads reads = std::exchange(staged_reads[queue], {});
    lock.unlock();
    if (!reads.empty()) {
        real.clFinish(queue);
    }
    return reads;
}

void deliver_reads(cl_command_queue queue) {
    for (const auto& [target, data] : take_staged_reads(queue)) {
        std::memcpy(target, data.data(), data.size());
    }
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

// No defect: nothing says when an object is freed. This driver does it once it has been left alone for a moment.
DEFECT("frees-user-events-late") {
    edit_arguments<&Calls::clReleaseEvent>([](cl_event event) {
        static std::vector<std::string> backlog;
        static std::chrono::steady_clock::time_point latest;
        if (type_of(event) == CL_COMMAND_USER) {
            const auto now = std::chrono::steady_clock::now();
            backlog.resize(now - std::exchange(latest, now) > std::chrono::milliseconds(50) ? 0 : backlog.size());
            backlog.emplace_back(1024, 'x');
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

// An object is deleted with its last reference.
DEFECT("never-frees") {
    const ByCall calls{
        {"clReleaseEvent", ignore_call<&Calls::clReleaseEvent>},
        {"clReleaseProgram", ignore_call<&Calls::clReleaseProgram>},
        {"clReleaseContext", ignore_call<&Calls::clReleaseContext>},
    };
    calls.at(argument)();
}

// A retain adds a reference.
DEFECT("retain-ignored") {
    const ByCall calls{
        {"clRetainEvent", ignore_retains<&Calls::clRetainEvent, &Calls::clReleaseEvent, CL_INVALID_EVENT>},
        {"clRetainMemObject",
         ignore_retains<&Calls::clRetainMemObject, &Calls::clReleaseMemObject, CL_INVALID_MEM_OBJECT>},
        {"clRetainCommandQueue",
         ignore_retains<&Calls::clRetainCommandQueue, &Calls::clReleaseCommandQueue, CL_INVALID_COMMAND_QUEUE>},
        {"clRetainKernel", ignore_retains<&Calls::clRetainKernel, &Calls::clReleaseKernel, CL_INVALID_KERNEL>},
        {"clRetainProgram", ignore_retains<&Calls::clRetainProgram, &Calls::clReleaseProgram, CL_INVALID_PROGRAM>},
        {"clRetainContext", ignore_retains<&Calls::clRetainContext, &Calls::clReleaseContext, CL_INVALID_CONTEXT>},
    };
    calls.at(argument)();
}

// Commands go on waiting for an event that the program has released.
DEFECT("release-frees-dependants") {
    edit_wait_list<&Calls::clEnqueueReadBuffer>([](cl_command_queue queue, WaitList& events) {
        for (cl_event& event : events) {
            if (type_of(event) != CL_COMMAND_USER && status_of(event) > CL_COMPLETE) {
                event = stand_in_for(event, context_of(queue));
            }
        }
    });
    edit_arguments<&Calls::clReleaseEvent>([](cl_event event) { complete_stand_in(event); });
}

// A queue's commands take full effect even if it is released before they do.
DEFECT("released-queue-drops-reads") {
    table.clEnqueueReadBuffer = [](cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                                   void* target, auto... rest) {
        return real.clEnqueueReadBuffer(queue, buffer, blocking, offset, size,
                                        blocking != CL_FALSE ? target : stage_read(queue, target, size), rest...);
    };
    edit_arguments<&Calls::clFinish>([](cl_command_queue queue) { deliver_reads(queue); });
    edit_arguments<&Calls::clWaitForEvents>([](cl_uint count, const cl_event* list) {
        for (cl_uint index = 0; list != nullptr && index < count; ++index) {
            deliver_reads(queue_of(list[index]));
        }
    });
    edit_arguments<&Calls::clReleaseCommandQueue>([](cl_command_queue queue) { take_staged_reads(queue); });
}

} // namespace faulty
