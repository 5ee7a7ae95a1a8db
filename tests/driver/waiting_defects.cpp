// Commands that start too soon, and calls that return too soon.

#include <algorithm>
#include <mutex>
#include <utility>

#include "interception.hpp"

namespace faulty {

namespace {

std::mutex unsubmitted_mutex;
WaitList unsubmitted_gates;

void submit_held_commands() {
    std::unique_lock lock(unsubmitted_mutex);
    const WaitList gates = std::exchange(unsubmitted_gates, {});
    lock.unlock();
    for (cl_event gate : gates) {
        real.clSetUserEventStatus(gate, CL_COMPLETE);
        real.clReleaseEvent(gate);
    }
}

template <auto... slots> void submit_held_commands_in() {
    (edit_arguments<slots>([](auto&...) { submit_held_commands(); }), ...);
}

} // namespace

// A kernel waits for its whole list, however long.
DEFECT("kernel-list-truncated") {
    edit_wait_list<&Calls::clEnqueueNDRangeKernel>(
        [](cl_command_queue, WaitList& events) { events.resize(std::min<std::size_t>(events.size(), 8)); });
}

// A command does not run until the user events in its list are set.
DEFECT("copy-ignores-user-events") {
    edit_wait_list<&Calls::clEnqueueCopyBuffer>([](cl_command_queue, WaitList& events) {
        std::erase_if(events, [](cl_event event) { return type_of(event) == CL_COMMAND_USER; });
    });
}

// A wait list may hold events of other queues.
DEFECT("fill-ignores-other-queue") {
    edit_wait_list<&Calls::clEnqueueFillBuffer>(
        [](cl_command_queue queue, WaitList& events) { drop_other_queues(queue, events); });
}

// An unmap waits for its list like any other command.
DEFECT("unmap-ignores-list") {
    edit_wait_list<&Calls::clEnqueueUnmapMemObject>([](cl_command_queue, WaitList& events) { events.clear(); });
}

// In an out-of-order queue, events of the same queue are dependencies too.
DEFECT("write-assumes-queue-order") {
    edit_wait_list<&Calls::clEnqueueWriteBuffer>([](cl_command_queue queue, WaitList& events) {
        std::erase_if(events, [queue](cl_event event) { return queue_of(event) == queue; });
    });
}

// A blocking read returns only when the data is there.
DEFECT("listed-read-does-not-block") {
    edit_arguments<&Calls::clEnqueueReadBuffer>(
        [](auto&, auto&, cl_bool& blocking, auto&, auto&, auto&, cl_uint& count, auto&...) {
            if (count > 0) {
                blocking = CL_FALSE;
            }
        });
}

// A blocking map returns only when the region is mapped, whatever it is mapped for.
DEFECT("write-map-does-not-block") {
    edit_arguments<&Calls::clEnqueueMapBuffer>([](auto&, auto&, cl_bool& blocking, cl_map_flags& flags, auto&...) {
        if ((flags & CL_MAP_READ) == 0) {
            blocking = CL_FALSE;
        }
    });
}

// clWaitForEvents waits for every event, whichever queue it is from.
DEFECT("wait-covers-one-queue") {
    table.clWaitForEvents = [](cl_uint count, const cl_event* list) {
        if (count == 0 || list == nullptr || queue_of(list[0]) == nullptr) {
            return real.clWaitForEvents(count, list);
        }
        WaitList events(list, list + count);
        drop_other_queues(queue_of(list[0]), events);
        return real.clWaitForEvents(static_cast<cl_uint>(events.size()), events.data());
    };
}

// clFinish returns only when the queue's commands are complete, in any kind of queue.
DEFECT("out-of-order-finish-only-flushes") {
    table.clFinish = [](cl_command_queue queue) {
        return is_out_of_order(queue) ? real.clFlush(queue) : real.clFinish(queue);
    };
}

// Flushed commands are submitted without any further call.
DEFECT("flush-leaves-fills") {
    edit_wait_list<&Calls::clEnqueueFillBuffer>([](cl_command_queue queue, WaitList& events) {
        if (cl_event gate = real.clCreateUserEvent(context_of(queue), nullptr)) {
            events.push_back(gate);
            const std::lock_guard lock(unsubmitted_mutex);
            unsubmitted_gates.push_back(gate);
        }
    });
    submit_held_commands_in<&Calls::clFinish, &Calls::clWaitForEvents, &Calls::clReleaseCommandQueue,
                            &Calls::clEnqueueReadBuffer, &Calls::clEnqueueWriteBuffer, &Calls::clEnqueueReadBufferRect,
                            &Calls::clEnqueueWriteBufferRect, &Calls::clEnqueueMapBuffer, &Calls::clEnqueueReadImage,
                            &Calls::clEnqueueWriteImage, &Calls::clEnqueueMapImage, &Calls::clEnqueueSVMMap,
                            &Calls::clEnqueueSVMMemcpy>();
}

} // namespace faulty
