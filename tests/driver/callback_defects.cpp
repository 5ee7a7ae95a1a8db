// Callbacks that come early, twice, never, or with the wrong arguments.

#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "interception.hpp"

namespace faulty {

namespace {

using EventCallback = void (*)(cl_event, cl_int, void*);

/// Registers `Deliver` in place of the program's callback, which it is given to call as it likes.
template <class Deliver>
cl_int relay_callback(cl_event event, cl_int trigger, EventCallback callback, void* data, Deliver) {
    if (callback == nullptr) {
        return real.clSetEventCallback(event, trigger, callback, data);
    }
    using Registration = std::pair<EventCallback, void*>;
    auto* registration = new Registration(callback, data);
    const EventCallback relay = [](cl_event source, cl_int status, void* stored) {
        const Registration original = *static_cast<Registration*>(stored);
        delete static_cast<Registration*>(stored);
        Deliver{}(original.first, source, status, original.second);
    };
    const cl_int result = real.clSetEventCallback(event, trigger, relay, registration);
    if (result != CL_SUCCESS) {
        delete registration;
    }
    return result;
}

thread_local cl_event event_in_callback = nullptr;

void track_callbacks() {
    table.clSetEventCallback = [](auto... arguments) {
        return relay_callback(arguments..., [](EventCallback callback, cl_event event, cl_int status, void* data) {
            cl_event outer = std::exchange(event_in_callback, event);
            callback(event, status, data);
            event_in_callback = outer;
        });
    };
}

} // namespace

// A CL_COMPLETE callback waits until the command is complete.
DEFECT("marker-callback-early") {
    table.clSetEventCallback = [](cl_event event, cl_int trigger, EventCallback callback, void* data) {
        if (callback != nullptr && trigger == CL_COMPLETE && type_of(event) == CL_COMMAND_MARKER) {
            callback(event, CL_COMPLETE, data);
            return CL_SUCCESS;
        }
        return real.clSetEventCallback(event, trigger, callback, data);
    };
}

// A callback runs even if the event has already passed its status.
DEFECT("passed-status-callback-lost") {
    table.clSetEventCallback = [](cl_event event, cl_int trigger, EventCallback callback, void* data) {
        const bool passed = (trigger == CL_SUBMITTED || trigger == CL_RUNNING) && status_of(event) < trigger;
        return callback != nullptr && passed ? CL_SUCCESS : real.clSetEventCallback(event, trigger, callback, data);
    };
}

// A callback runs once for each registration.
DEFECT("user-event-callback-twice") {
    table.clSetEventCallback = [](cl_event event, cl_int trigger, EventCallback callback, void* data) {
        if (type_of(event) == CL_COMMAND_USER) {
            real.clSetEventCallback(event, trigger, callback, data);
        }
        return real.clSetEventCallback(event, trigger, callback, data);
    };
}

// A callback is given the status that it was registered for.
DEFECT("running-callback-told-complete") {
    table.clSetEventCallback = [](auto... arguments) {
        return relay_callback(arguments..., [](EventCallback callback, cl_event event, cl_int status, void* data) {
            callback(event, status == CL_RUNNING ? CL_COMPLETE : status, data);
        });
    };
}

// Every registered callback runs, however many an event has.
DEFECT("fifth-callback-lost") {
    static std::mutex mutex;
    static std::map<cl_event, int> registered;
    table.clSetEventCallback = [](cl_event event, cl_int trigger, EventCallback callback, void* data) {
        std::unique_lock lock(mutex);
        const bool full = ++registered[event] > 4;
        lock.unlock();
        return full ? CL_SUCCESS : real.clSetEventCallback(event, trigger, callback, data);
    };
    edit_arguments<&Calls::clReleaseEvent>([](cl_event event) {
        const std::lock_guard lock(mutex);
        registered.erase(event);
    });
}

// Any status but CL_SUBMITTED, CL_RUNNING and CL_COMPLETE gives CL_INVALID_VALUE.
DEFECT("callback-accepts-queued") {
    edit_arguments<&Calls::clSetEventCallback>([](auto&, cl_int& trigger, auto&...) {
        if (trigger == CL_QUEUED) {
            trigger = CL_SUBMITTED;
        }
    });
}

// A build's callback runs whether the build succeeds or fails.
DEFECT("failed-build-callback-lost") {
    table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                              void (*notify)(cl_program, void*), void* data) {
        const cl_int status =
            real.clBuildProgram(program, count, devices, options, nullptr, notify != nullptr ? nullptr : data);
        if (status == CL_SUCCESS && notify != nullptr) {
            notify(program, data);
        }
        return status;
    };
}

// A build's callback runs once.
DEFECT("build-callback-twice") {
    table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                              void (*notify)(cl_program, void*), void* data) {
        const cl_int status = real.clBuildProgram(program, count, devices, options, notify, data);
        if (notify != nullptr) {
            notify(program, data);
        }
        return status;
    };
}

// A callback is given the event that it was registered on.
DEFECT("callback-given-no-event") {
    table.clSetEventCallback = [](auto... arguments) {
        return relay_callback(arguments..., [](EventCallback callback, cl_event, cl_int status, void* data) {
            callback(nullptr, status, data);
        });
    };
}

// An event has reached a status by the time that its callback runs.
DEFECT("status-lags-callback") {
    track_callbacks();
    edit_answer<&Calls::clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS, cl_int>([](cl_event event, cl_int& status) {
        if (event == event_in_callback && status == CL_COMPLETE) {
            status = CL_RUNNING;
        }
    });
}

// A callback may make calls that do not block, such as setting a user event.
DEFECT("callback-cannot-set-user-event") {
    track_callbacks();
    table.clSetUserEventStatus = [](cl_event event, cl_int status) {
        return event_in_callback != nullptr ? CL_SUCCESS : real.clSetUserEventStatus(event, status);
    };
}

// A callback runs even if the program releases the event first.
DEFECT("release-cancels-callbacks") {
    static std::mutex mutex;
    static std::set<cl_event> cancelled;
    edit_arguments<&Calls::clReleaseEvent>([](cl_event event) {
        if (status_of(event) > CL_COMPLETE) {
            const std::lock_guard lock(mutex);
            cancelled.insert(event);
        }
    });
    table.clSetEventCallback = [](auto... arguments) {
        return relay_callback(arguments..., [](EventCallback callback, cl_event event, cl_int status, void* data) {
            std::unique_lock lock(mutex);
            const bool wanted = cancelled.erase(event) == 0;
            lock.unlock();
            if (wanted) {
                callback(event, status, data);
            }
        });
    };
}

} // namespace faulty
