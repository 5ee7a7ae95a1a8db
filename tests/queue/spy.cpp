#include "spy.hpp"

#include <dlfcn.h>
#include <map>
#include <mutex>

namespace spy {

std::atomic<int> event_references;
std::atomic<int> markers;
std::atomic<int> callbacks;
std::atomic<int> memory_objects;
std::atomic<bool> joins_refused;
std::atomic<bool> callbacks_lost;
std::atomic<bool> no_platforms;

namespace {

thread_local bool inside_callback = false;

struct SubstitutedAnswer {
    cl_int status;
    int references;
};

std::mutex substitution_mutex;
std::map<cl_event, SubstitutedAnswer> substitutions;

cl_int counting(cl_int status, const cl_event* event) {
    event_references += status == CL_SUCCESS && event != nullptr ? 1 : 0;
    return status;
}

void change_references(cl_event event, int change) {
    event_references += change;
    const std::lock_guard lock(substitution_mutex);
    if (const auto found = substitutions.find(event); found != substitutions.end()) {
        found->second.references += change;
        if (found->second.references == 0) {
            substitutions.erase(found);
        }
    }
}

cldoctor::queue::Queue<> command_that_reports(cl_int status) {
    return cldoctor::queue::command("substituted", [status](const cldoctor::queue::Slot& slot) {
        static const cl_uint value = 0;
        const cl::Buffer buffer(slot.context.native(), CL_MEM_READ_WRITE, sizeof(value));
        cldoctor::queue::check(clEnqueueWriteBuffer(slot.queue, buffer(), CL_FALSE, 0, sizeof(value), &value,
                                                    slot.wait_count, slot.wait_list, slot.event),
                               "clEnqueueWriteBuffer");
        const std::lock_guard lock(substitution_mutex);
        substitutions[*slot.event] = {status, 1};
    });
}

} // namespace

bool in_callback() { return inside_callback; }

cldoctor::queue::Queue<> failing_command() { return command_that_reports(CL_OUT_OF_RESOURCES); }

cldoctor::queue::Queue<> stuck_command() { return command_that_reports(CL_QUEUED); }

} // namespace spy

#define LOADERS(function)                                                                                              \
    ([] {                                                                                                              \
        static const auto next = reinterpret_cast<decltype(&::function)>(dlsym(RTLD_NEXT, #function));                 \
        return next;                                                                                                   \
    }())
#define WAITS cl_uint count, const cl_event *list, cl_event *event
#define COUNTED(function, ...) spy::counting(LOADERS(function)(__VA_ARGS__, count, list, event), event)

using Sizes = const size_t*;

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                            const void* data, WAITS) {
    return COUNTED(clEnqueueWriteBuffer, queue, buffer, blocking, offset, size, data);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           void* data, WAITS) {
    return COUNTED(clEnqueueReadBuffer, queue, buffer, blocking, offset, size, data);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, Sizes at, Sizes host_at,
                                Sizes region, size_t row, size_t slice, size_t host_row, size_t host_slice,
                                const void* data, WAITS) {
    return COUNTED(clEnqueueWriteBufferRect, queue, buffer, blocking, at, host_at, region, row, slice, host_row,
                   host_slice, data);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, Sizes at, Sizes host_at,
                               Sizes region, size_t row, size_t slice, size_t host_row, size_t host_slice, void* data,
                               WAITS) {
    return COUNTED(clEnqueueReadBufferRect, queue, buffer, blocking, at, host_at, region, row, slice, host_row,
                   host_slice, data);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern, size_t pattern_size,
                           size_t offset, size_t size, WAITS) {
    return COUNTED(clEnqueueFillBuffer, queue, buffer, pattern, pattern_size, offset, size);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t from, size_t to, size_t size,
                           WAITS) {
    return COUNTED(clEnqueueCopyBuffer, queue, source, target, from, to, size);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem target, Sizes from, Sizes to, Sizes region,
                               size_t row, size_t slice, size_t target_row, size_t target_slice, WAITS) {
    return COUNTED(clEnqueueCopyBufferRect, queue, source, target, from, to, region, row, slice, target_row,
                   target_slice);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, Sizes offset, Sizes global,
                              Sizes local, WAITS) {
    return COUNTED(clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global, local);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITS) {
    ++spy::markers;
    return spy::joins_refused ? CL_OUT_OF_HOST_MEMORY : COUNTED(clEnqueueMarkerWithWaitList, queue);
}

cl_event clCreateUserEvent(cl_context context, cl_int* status) {
    ++spy::event_references;
    return LOADERS(clCreateUserEvent)(context, status);
}

cl_int clRetainEvent(cl_event event) {
    spy::change_references(event, 1);
    return LOADERS(clRetainEvent)(event);
}

cl_int clReleaseEvent(cl_event event) {
    spy::change_references(event, -1);
    return LOADERS(clReleaseEvent)(event);
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void* value, size_t* size_out) {
    const cl_int status = LOADERS(clGetEventInfo)(event, name, size, value, size_out);
    const std::lock_guard lock(spy::substitution_mutex);
    if (const auto found = spy::substitutions.find(event); found != spy::substitutions.end() &&
                                                           name == CL_EVENT_COMMAND_EXECUTION_STATUS &&
                                                           *static_cast<cl_int*>(value) == CL_COMPLETE) {
        *static_cast<cl_int*>(value) = found->second.status;
    }
    return status;
}

cl_int clSetEventCallback(cl_event event, cl_int status, void(CL_CALLBACK* callback)(cl_event, cl_int, void*),
                          void* data) {
    ++spy::callbacks;
    if (spy::joins_refused || spy::callbacks_lost) {
        return spy::joins_refused ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
    }
    // The library has one callback function.
    static std::atomic<decltype(callback)> original;
    original = callback;
    const auto relay = [](cl_event source, cl_int given, void* same_data) {
        const bool outer = std::exchange(spy::inside_callback, true);
        original.load()(source, given, same_data);
        spy::inside_callback = outer;
    };
    return LOADERS(clSetEventCallback)(event, status, relay, data);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* data, cl_int* status) {
    cl_mem memory = LOADERS(clCreateBuffer)(context, flags, size, data, status);
    spy::memory_objects += memory != nullptr ? 1 : 0;
    return memory;
}

cl_int clReleaseMemObject(cl_mem memory) {
    --spy::memory_objects;
    return LOADERS(clReleaseMemObject)(memory);
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
    return spy::no_platforms ? -1001 : LOADERS(clGetPlatformIDs)(room, platforms, count);
}
