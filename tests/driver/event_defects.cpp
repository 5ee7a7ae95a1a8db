// Events that misreport their state or their times, and user events that are set wrongly.

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "interception.hpp"

namespace faulty {

// A user event starts as CL_SUBMITTED.
DEFECT("user-event-starts-queued") {
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int>([](cl_event event, cl_int& status) {
        if (status == CL_SUBMITTED && type_of(event) == CL_COMMAND_USER) {
            status = CL_QUEUED;
        }
    });
}

// CL_COMPLETE means that the command has finished.
DEFECT("pending-read-reports-complete") {
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int>([](cl_event event, cl_int& status) {
        if (status > CL_COMPLETE && type_of(event) == CL_COMMAND_READ_BUFFER) {
            status = CL_COMPLETE;
        }
    });
}

// Each enqueue call has its own command type.
DEFECT("rect-copy-has-plain-type") {
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_TYPE, cl_command_type>([](cl_event, cl_command_type& type) {
        if (type == CL_COMMAND_COPY_BUFFER_RECT) {
            type = CL_COMMAND_COPY_BUFFER;
        }
    });
}

// An event names its queue for as long as it exists.
DEFECT("finished-event-forgets-queue") {
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_QUEUE, cl_command_queue>(
        [](cl_event event, cl_command_queue& queue) {
            if (status_of(event) == CL_COMPLETE) {
                queue = nullptr;
            }
        });
}

// Setting a user event a second time gives CL_INVALID_OPERATION.
DEFECT("user-event-set-twice") {
    table.clSetUserEventStatus = [](cl_event event, cl_int status) {
        const cl_int result = real.clSetUserEventStatus(event, status);
        return result == CL_INVALID_OPERATION && status == CL_COMPLETE ? CL_SUCCESS : result;
    };
}

// A positive status gives CL_INVALID_VALUE.
DEFECT("user-event-accepts-running") {
    table.clSetUserEventStatus = [](cl_event event, cl_int status) {
        return status == CL_RUNNING ? CL_SUCCESS : real.clSetUserEventStatus(event, status);
    };
}

// A negative status terminates the commands that wait for the event.
DEFECT("user-event-failure-completes") {
    edit_arguments<&Calls::clSetUserEventStatus>([](auto&, cl_int& status) {
        if (status < 0) {
            status = CL_COMPLETE;
        }
    });
}

// A command is submitted no earlier than it is queued.
DEFECT("transfer-submitted-before-queued") {
    edit_answer<&Calls::clGetEventProfilingInfo, CL_PROFILING_COMMAND_SUBMIT, cl_ulong>(
        [](cl_event event, cl_ulong& time) {
            if (type_of(event) == CL_COMMAND_WRITE_BUFFER) {
                time = ask<cl_ulong>(real.clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_QUEUED) - 1;
            }
        });
}

// On a 3.0 device without device-side enqueue, COMPLETE equals END.
DEFECT("complete-time-after-end") {
    edit_answer<&Calls::clGetEventProfilingInfo, CL_PROFILING_COMMAND_COMPLETE, cl_ulong>(
        [](cl_event, cl_ulong& time) { time += 40; });
}

// An unfinished command gives CL_PROFILING_INFO_NOT_AVAILABLE.
DEFECT("pending-event-has-times") {
    table.clGetEventProfilingInfo = [](cl_event event, cl_profiling_info name, size_t capacity, void* out,
                                       size_t* size) {
        const cl_int status = real.clGetEventProfilingInfo(event, name, capacity, out, size);
        const cl_ulong unset = 0;
        return status == CL_PROFILING_INFO_NOT_AVAILABLE && queue_of(event) != nullptr &&
                       has_property(queue_of(event), CL_QUEUE_PROFILING_ENABLE)
                   ? answer(&unset, sizeof(unset), capacity, out, size)
                   : status;
    };
}

// A command that succeeded has the status CL_COMPLETE.
DEFECT("finished-write-reports-error") {
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int>([](cl_event event, cl_int& status) {
        if (status == CL_COMPLETE && type_of(event) == CL_COMMAND_WRITE_BUFFER) {
            status = CL_INVALID_OPERATION;
        }
    });
}

// A status never goes back, whatever is done to the queue.
DEFECT("flush-requeues-events") {
    static std::atomic<bool> flushed = false;
    edit_arguments<&Calls::clFlush>([](auto&) { flushed = true; });
    edit_arguments<&Calls::clFinish>([](auto&) { flushed = false; });
    edit_arguments<&Calls::clWaitForEvents>([](auto&...) { flushed = false; });
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int>([](cl_event event, cl_int& status) {
        if (queue_of(event) != nullptr) {
            status = flushed ? CL_QUEUED : std::min(status, CL_SUBMITTED);
        }
    });
}

// Too little room for an answer gives CL_INVALID_VALUE.
DEFECT("event-query-overruns") {
    edit_arguments<&Calls::clGetEventInfo>(
        [](auto&, auto&, size_t& capacity, auto&...) { capacity = std::max(capacity, sizeof(void*)); });
}

// Setting a user event takes effect.
DEFECT("user-event-never-completes") {
    table.clSetUserEventStatus = [](cl_event event, cl_int status) {
        return status == CL_COMPLETE ? CL_SUCCESS : real.clSetUserEventStatus(event, status);
    };
}

// Setting one user event leaves the others alone.
DEFECT("user-events-share-status") {
    static std::mutex mutex;
    static WaitList unset;
    table.clCreateUserEvent = [](cl_context context, cl_int* status) {
        cl_event event = real.clCreateUserEvent(context, status);
        if (event != nullptr) {
            real.clRetainEvent(event);
            const std::lock_guard lock(mutex);
            unset.push_back(event);
        }
        return event;
    };
    table.clSetUserEventStatus = [](cl_event event, cl_int status) {
        const cl_int result = real.clSetUserEventStatus(event, status);
        std::unique_lock lock(mutex);
        const WaitList others = std::exchange(unset, {});
        lock.unlock();
        for (cl_event other : others) {
            real.clSetUserEventStatus(other, status);
            real.clReleaseEvent(other);
        }
        return result;
    };
}

} // namespace faulty
