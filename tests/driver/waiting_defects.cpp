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

template <auto slot> void ignore_wait_list() {
    edit_wait_list<slot>([](cl_command_queue, WaitList& events) { events.clear(); });
}

template <auto slot, std::size_t flag_position> void never_block() {
    edit_arguments<slot>([](auto&... arguments) { std::get<flag_position>(std::tie(arguments...)) = CL_FALSE; });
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

// Every command waits for its list.
DEFECT("ignores-wait-list") {
    const ByCall calls{
        {"clEnqueueReadBuffer", ignore_wait_list<&Calls::clEnqueueReadBuffer>},
        {"clEnqueueWriteBuffer", ignore_wait_list<&Calls::clEnqueueWriteBuffer>},
        {"clEnqueueReadBufferRect", ignore_wait_list<&Calls::clEnqueueReadBufferRect>},
        {"clEnqueueWriteBufferRect", ignore_wait_list<&Calls::clEnqueueWriteBufferRect>},
        {"clEnqueueCopyBufferRect", ignore_wait_list<&Calls::clEnqueueCopyBufferRect>},
        {"clEnqueueMapBuffer", ignore_wait_list<&Calls::clEnqueueMapBuffer>},
        {"clEnqueueMigrateMemObjects", ignore_wait_list<&Calls::clEnqueueMigrateMemObjects>},
        {"clEnqueueNDRangeKernel", ignore_wait_list<&Calls::clEnqueueNDRangeKernel>},
        {"clEnqueueTask", ignore_wait_list<&Calls::clEnqueueTask>},
        {"clEnqueueNativeKernel", ignore_wait_list<&Calls::clEnqueueNativeKernel>},
        {"clEnqueueMarkerWithWaitList", ignore_wait_list<&Calls::clEnqueueMarkerWithWaitList>},
        {"clEnqueueBarrierWithWaitList", ignore_wait_list<&Calls::clEnqueueBarrierWithWaitList>},
        {"clEnqueueReadImage", ignore_wait_list<&Calls::clEnqueueReadImage>},
        {"clEnqueueWriteImage", ignore_wait_list<&Calls::clEnqueueWriteImage>},
        {"clEnqueueCopyImage", ignore_wait_list<&Calls::clEnqueueCopyImage>},
        {"clEnqueueFillImage", ignore_wait_list<&Calls::clEnqueueFillImage>},
        {"clEnqueueCopyImageToBuffer", ignore_wait_list<&Calls::clEnqueueCopyImageToBuffer>},
        {"clEnqueueCopyBufferToImage", ignore_wait_list<&Calls::clEnqueueCopyBufferToImage>},
        {"clEnqueueMapImage", ignore_wait_list<&Calls::clEnqueueMapImage>},
        {"clEnqueueSVMMemcpy", ignore_wait_list<&Calls::clEnqueueSVMMemcpy>},
        {"clEnqueueSVMMemFill", ignore_wait_list<&Calls::clEnqueueSVMMemFill>},
        {"clEnqueueSVMMap", ignore_wait_list<&Calls::clEnqueueSVMMap>},
        {"clEnqueueSVMUnmap", ignore_wait_list<&Calls::clEnqueueSVMUnmap>},
        {"clEnqueueSVMFree", ignore_wait_list<&Calls::clEnqueueSVMFree>},
        {"clEnqueueSVMMigrateMem", ignore_wait_list<&Calls::clEnqueueSVMMigrateMem>},
    };
    calls.at(argument)();
}

// Every blocking call returns only when it is done with host memory.
DEFECT("does-not-block") {
    const ByCall calls{
        {"clEnqueueWriteBuffer", never_block<&Calls::clEnqueueWriteBuffer, 2>},
        {"clEnqueueReadBufferRect", never_block<&Calls::clEnqueueReadBufferRect, 2>},
        {"clEnqueueWriteBufferRect", never_block<&Calls::clEnqueueWriteBufferRect, 2>},
        {"clEnqueueMapBuffer", never_block<&Calls::clEnqueueMapBuffer, 2>},
        {"clEnqueueReadImage", never_block<&Calls::clEnqueueReadImage, 2>},
        {"clEnqueueWriteImage", never_block<&Calls::clEnqueueWriteImage, 2>},
        {"clEnqueueMapImage", never_block<&Calls::clEnqueueMapImage, 2>},
        {"clEnqueueSVMMemcpy", never_block<&Calls::clEnqueueSVMMemcpy, 1>},
        {"clEnqueueSVMMap", never_block<&Calls::clEnqueueSVMMap, 1>},
    };
    calls.at(argument)();
}

// A wait list may hold events of any device in the context.
DEFECT("read-ignores-other-device") {
    edit_wait_list<&Calls::clEnqueueReadBuffer>([](cl_command_queue queue, WaitList& events) {
        std::erase_if(events, [queue](cl_event event) {
            return queue_of(event) != nullptr && device_of(queue_of(event)) != device_of(queue);
        });
    });
}

// Any thread may wait, and not just the one that made the context.
DEFECT("wait-bound-to-thread") {
    static thread_local bool made_context = false;
    edit_arguments<&Calls::clCreateContext>([](auto&...) { made_context = true; });
    table.clWaitForEvents = [](cl_uint count, const cl_event* list) {
        return made_context ? real.clWaitForEvents(count, list) : CL_INVALID_CONTEXT;
    };
}

} // namespace faulty
