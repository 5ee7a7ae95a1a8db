// Markers and barriers that let something past.

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "interception.hpp"

namespace faulty {

namespace {

std::mutex side_queue_mutex;
std::map<cl_command_queue, cl_command_queue> side_queues;

/// PoCL's markers wait for their whole queue, so one that waits for nothing needs an idle queue beside it.
cl_command_queue side_queue_of(cl_command_queue queue) {
    const std::lock_guard lock(side_queue_mutex);
    cl_command_queue& side = side_queues[queue];
    if (side == nullptr) {
        side = real.clCreateCommandQueue(
            context_of(queue), device_of(queue),
            ask<cl_command_queue_properties>(real.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES), nullptr);
    }
    return side;
}

void hide_side_queues() {
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_QUEUE, cl_command_queue>([](cl_event, auto& reported) {
        const std::lock_guard lock(side_queue_mutex);
        for (const auto& [queue, side] : side_queues) {
            if (reported == side) {
                reported = queue;
            }
        }
    });
    edit_arguments<&Calls::clReleaseCommandQueue>([](cl_command_queue queue) {
        const std::lock_guard lock(side_queue_mutex);
        if (const auto entry = side_queues.extract(queue)) {
            real.clReleaseCommandQueue(entry.mapped());
        }
    });
}

} // namespace

// A marker waits for every event in its list.
DEFECT("marker-drops-last-of-many") {
    edit_wait_list<&Calls::clEnqueueMarkerWithWaitList>([](cl_command_queue, WaitList& events) {
        if (events.size() >= 3) {
            events.pop_back();
        }
    });
}

// A marker's list may hold events of other queues.
DEFECT("marker-ignores-other-queue") {
    edit_wait_list<&Calls::clEnqueueMarkerWithWaitList>(
        [](cl_command_queue queue, WaitList& events) { drop_other_queues(queue, events); });
}

// A marker with an empty list waits for all earlier commands, in any kind of queue.
DEFECT("empty-marker-overtakes") {
    hide_side_queues();
    edit_arguments<&Calls::clEnqueueMarkerWithWaitList>([](cl_command_queue& queue, cl_uint& count, auto&...) {
        if (count == 0 && is_out_of_order(queue)) {
            queue = side_queue_of(queue);
        }
    });
}

// A list with a count of zero gives CL_INVALID_EVENT_WAIT_LIST.
DEFECT("marker-accepts-uncounted-list") {
    edit_arguments<&Calls::clEnqueueMarkerWithWaitList>([](auto&, cl_uint& count, const cl_event*& list, auto&) {
        if (count == 0) {
            list = nullptr;
        }
    });
}

// A barrier waits for every event in its list.
DEFECT("barrier-drops-first-of-several") {
    edit_wait_list<&Calls::clEnqueueBarrierWithWaitList>([](cl_command_queue, WaitList& events) {
        if (events.size() >= 2) {
            events.erase(events.begin());
        }
    });
}

// A barrier holds back later commands, with a list as well as without.
DEFECT("listed-barrier-holds-nothing") {
    static std::mutex mutex;
    static std::set<cl_event> disguised;
    table.clEnqueueBarrierWithWaitList = [](cl_command_queue queue, cl_uint count, const cl_event* list,
                                            cl_event* event) {
        if (count == 0) {
            return real.clEnqueueBarrierWithWaitList(queue, count, list, event);
        }
        const cl_int status = real.clEnqueueMarkerWithWaitList(queue, count, list, event);
        if (status == CL_SUCCESS && event != nullptr) {
            const std::lock_guard lock(mutex);
            disguised.insert(*event);
        }
        return status;
    };
    table.clReleaseEvent = [](cl_event event) {
        {
            const std::lock_guard lock(mutex);
            disguised.erase(event);
        }
        return real.clReleaseEvent(event);
    };
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_TYPE, cl_command_type>([](cl_event event, auto& type) {
        const std::lock_guard lock(mutex);
        if (disguised.contains(event)) {
            type = CL_COMMAND_BARRIER;
        }
    });
}

// A barrier's event has the type CL_COMMAND_BARRIER, even where a marker would do the same.
DEFECT("in-order-barrier-is-marker") {
    table.clEnqueueBarrierWithWaitList = [](cl_command_queue queue, auto... rest) {
        return is_out_of_order(queue) ? real.clEnqueueBarrierWithWaitList(queue, rest...)
                                      : real.clEnqueueMarkerWithWaitList(queue, rest...);
    };
}

// An event of another context gives CL_INVALID_CONTEXT.
DEFECT("barrier-accepts-other-context") {
    edit_wait_list<&Calls::clEnqueueBarrierWithWaitList>([](cl_command_queue queue, WaitList& events) {
        std::erase_if(events, [queue](cl_event event) {
            return event != nullptr &&
                   ask<cl_context>(real.clGetEventInfo, event, CL_EVENT_CONTEXT) != context_of(queue);
        });
    });
}

// The 1.1 barrier makes later commands wait for earlier ones.
DEFECT("old-barrier-only-flushes") {
    table.clEnqueueBarrier = [](cl_command_queue queue) { return real.clFlush(queue); };
}

// clEnqueueWaitForEvents makes later commands wait for its events.
DEFECT("old-wait-only-flushes") {
    table.clEnqueueWaitForEvents = [](cl_command_queue queue, auto...) { return real.clFlush(queue); };
}

// The 1.1 marker waits for all earlier commands, in any kind of queue.
DEFECT("old-marker-overtakes") {
    hide_side_queues();
    edit_arguments<&Calls::clEnqueueMarker>([](cl_command_queue& queue, auto&) {
        if (is_out_of_order(queue)) {
            queue = side_queue_of(queue);
        }
    });
}

// In an in-order queue, or with an empty list, a marker or a barrier follows the commands before it.
DEFECT("overtakes-queue") {
    hide_side_queues();
    static constexpr auto step_aside = [](cl_command_queue& queue, auto&...) { queue = side_queue_of(queue); };
    const ByCall calls{
        {"clEnqueueMarkerWithWaitList", [] { edit_arguments<&Calls::clEnqueueMarkerWithWaitList>(step_aside); }},
        {"clEnqueueBarrierWithWaitList", [] { edit_arguments<&Calls::clEnqueueBarrierWithWaitList>(step_aside); }}};
    calls.at(argument)();
}

// A marker needs no wait list.
DEFECT("marker-needs-list") {
    table.clEnqueueMarkerWithWaitList = [](cl_command_queue queue, cl_uint count, auto... rest) {
        return count == 0 ? CL_INVALID_EVENT_WAIT_LIST : real.clEnqueueMarkerWithWaitList(queue, count, rest...);
    };
}

// A wait list may hold a user event that is already set.
DEFECT("marker-refuses-set-user-event") {
    table.clEnqueueMarkerWithWaitList = [](cl_command_queue queue, cl_uint count, const cl_event* list,
                                           cl_event* event) {
        const bool refused = list != nullptr && std::any_of(list, list + count, [](cl_event each) {
                                 return type_of(each) == CL_COMMAND_USER && status_of(each) == CL_COMPLETE;
                             });
        return refused ? CL_INVALID_EVENT_WAIT_LIST : real.clEnqueueMarkerWithWaitList(queue, count, list, event);
    };
}

// A queue runs in order unless it is asked not to.
DEFECT("every-queue-out-of-order") {
    edit_arguments<&Calls::clCreateCommandQueue>([](auto&, auto&, cl_command_queue_properties& properties, auto&) {
        properties |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    });
}

} // namespace faulty
