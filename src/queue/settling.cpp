// DeviceWork: finding out that commands have ended, and letting go of them.

#include "device_work.hpp"

namespace cldoctor::queue::detail {
namespace {

/// After a failure, some drivers leave the commands behind it queued for good. One that has not begun
/// this long after the last command ended is given up.
constexpr auto grace = std::chrono::milliseconds(250);

/// Stands for the status of a command that was given up.
constexpr cl_int given_up = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

/// With more commands than this under way, waking for each would slow the driver down.
constexpr std::size_t most_to_block_on = 8;

/// Memory that a command which was given up might still touch is never freed.
void keep_for_good(Value value) {
    static std::mutex mutex;
    static auto& kept = *new std::vector<Value>;
    const std::lock_guard lock(mutex);
    kept.push_back(std::move(value));
}

} // namespace

void DeviceWork::let_go(Id event) {
    if (event != none && --events_[event].holders == 0) {
        books_.release(events_[event].handle, "no longer needed");
    }
}

void DeviceWork::retire(Value value) {
    if (value && open_countdowns_ > 0) {
        retired_.push_back(std::move(value));
    }
}

bool DeviceWork::causes_have_ended(Event& event) {
    for (const auto causes = causes_of(event); event.causes_ended < causes.size(); ++event.causes_ended) {
        if (!has_ended(causes[event.causes_ended])) {
            return false;
        }
        event.tainted = event.tainted || has_failed(causes[event.causes_ended]);
    }
    return true;
}

std::optional<cl_int> DeviceWork::final_status(Id id) {
    Event& event = events_[id];
    if (!causes_have_ended(event)) {
        return std::nullopt;
    }
    if (event.countdown) {
        if (event.tainted) {
            event.countdown->set_now(given_up);
        }
        return event.countdown->outcome();
    }
    cl_int status = CL_QUEUED;
    const cl_int refusal =
        clGetEventInfo(event.handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, nullptr);
    if (refusal != CL_SUCCESS || status < CL_COMPLETE) {
        return refusal != CL_SUCCESS ? refusal : status;
    }
    if (status == CL_COMPLETE) {
        // Asking does not synchronise memory, and waiting does. A later event of the lane can stand in for this one.
        const bool covered = event.holders == 1 && lanes_[event.lane].pending.back() != id;
        return event.tainted || covered ? CL_COMPLETE : clWaitForEvents(1, &event.handle);
    }
    if (status < event.status_seen) {
        event.status_seen = static_cast<std::int8_t>(status);
        books_.status_seen(event.handle, status);
    }
    const bool suspect = event.tainted || id < lanes_[event.lane].suspect_below;
    if (suspect && status != CL_RUNNING && std::chrono::steady_clock::now() - last_end_ > grace) {
        keep_for_good(std::move(event.keep));
        return given_up;
    }
    return std::nullopt;
}

void DeviceWork::settle(Id id, cl_int status) {
    Event& event = events_[id];
    if (event.status_seen != CL_COMPLETE) {
        books_.status_seen(event.handle, status);
    }
    event.state = status == CL_COMPLETE && !event.tainted ? State::complete : State::failed;
    --pending_;
    std::exception_ptr error;
    if (status != CL_COMPLETE && !event.tainted) {
        error = std::make_exception_ptr(DeviceError("a command on the device", status));
        last_end_ = std::chrono::steady_clock::now();
    } else if (status == CL_COMPLETE && !spoilt_queues_.empty()) {
        last_end_ = std::chrono::steady_clock::now();
    }
    if (Lane& lane = lanes_[event.lane]; status != CL_COMPLETE && id >= lane.suspect_below) {
        flush();
        spoilt_queues_.push_back(std::exchange(lane.queue, {}));
        lane.suspect_below = static_cast<Id>(events_.size());
    }
    for (const Id cause : event.is_join ? causes_of(event) : std::span<const Id>()) {
        books_.release(events_[cause].handle, "join finished");
        let_go(cause);
    }
    if (std::exchange(event.countdown, nullptr) && --open_countdowns_ == 0) {
        retired_.clear();
    }
    retire(std::move(event.keep));
    let_go(id);
    listener_(id, event.step, error);
}

bool DeviceWork::poll() {
    const std::size_t before = pending_;
    for (std::size_t last = before + 1; last != pending_;) {
        last = pending_;
        for (Lane& lane : lanes_) {
            while (!lane.pending.empty()) {
                const Id id = lane.pending.front();
                const auto status = final_status(id);
                if (!status) {
                    break;
                }
                lane.pending.pop_front();
                settle(id, *status);
            }
        }
    }
    return pending_ != before;
}

bool DeviceWork::block() {
    if (pending_ > most_to_block_on || open_countdowns_ > 0 || !spoilt_queues_.empty()) {
        return false;
    }
    // All that the oldest waits on has completed, so no failure elsewhere can leave it stuck.
    Id oldest = none;
    for (const Lane& lane : lanes_) {
        oldest = std::min(oldest, lane.pending.empty() ? none : lane.pending.front());
    }
    return oldest != none && clWaitForEvents(1, &events_[oldest].handle) == CL_SUCCESS;
}

} // namespace cldoctor::queue::detail
