#include "worker/stress/call_log.hpp"

#include <utility>

#include <fmt/core.h>

#include "system/supervision.hpp"
#include "worker/expect.hpp"

namespace cldoctor::composed {
namespace {

cl_int status_now(cl_event event) { return execution_status(cl::Event(event, true)); }

[[noreturn]] void blame_driver(Entry call, Fault fault, const std::string& expected, const std::string& actual) {
    ProbeMonitor::current().blame(std::string(info_of(call).name));
    ProbeMonitor::current().fail(fault, expected, actual);
}

} // namespace

CallLog& CallLog::instance() {
    static auto& log = *new CallLog;
    return log;
}

void CallLog::open(std::map<cl_mem, Spot> cells) {
    const std::lock_guard lock(mutex_);
    own_thread_ = system::this_thread_id();
    cells_ = std::move(cells);
    seam::observe_with(this);
}

RecordedOrder CallLog::close() {
    seam::observe_with(&ProbeMonitor::current());
    for (const auto& [id, event] : events()) {
        clReleaseEvent(event.handle);
    }
    const std::lock_guard lock(mutex_);
    events_.clear();
    ids_.clear();
    last_of_queue_.clear();
    callbacks_.clear();
    return std::exchange(order_, {});
}

void CallLog::note_host_code(Spot spot) {
    const std::lock_guard lock(mutex_);
    order_.add_host_code(spot);
}

std::size_t CallLog::size() {
    const std::lock_guard lock(mutex_);
    return order_.size();
}

/// A driver may call back from any call, so none is made with the lock held.
std::map<RecordedOrder::Id, CallLog::Event> CallLog::events() {
    const std::lock_guard lock(mutex_);
    return events_;
}

bool CallLog::is_held(RecordedOrder::Id id) const {
    std::set<RecordedOrder::Id> held;
    for (auto each = events_.begin(); each != events_.upper_bound(id); ++each) {
        if (each->second.unset ||
            std::ranges::any_of(order_.waits_of(each->first), [&](auto awaited) { return held.contains(awaited); })) {
            held.insert(each->first);
        }
    }
    return held.contains(id);
}

void CallLog::expect_held() {
    const std::string expected = "a command to wait for the unset user event that the recorded calls put before it";
    // The oldest is the one whose own call is at fault.
    for (const auto& [id, event] : events()) {
        std::unique_lock lock(mutex_);
        const bool was_held = is_held(id);
        lock.unlock();
        const bool complete = was_held && status_now(event.handle) == CL_COMPLETE;
        lock.lock();
        if (complete && is_held(id)) {
            lock.unlock();
            blame_driver(event.maker, Fault::wrong_result, expected, "CL_COMPLETE before that was set");
        }
    }
    std::unique_lock lock(mutex_);
    const std::optional<Entry> call = told_too_early_;
    lock.unlock();
    if (call) {
        blame_driver(*call, Fault::wrong_result, expected, "word of its completion before that was set");
    }
}

void CallLog::fail_as_stalled(double seconds) {
    const std::string actual = fmt::format("no progress for {} s", seconds);
    for (const auto& [id, event] : events()) {
        const bool complete = status_now(event.handle) <= CL_COMPLETE;
        if (complete && event.callbacks_owed > 0) {
            blame_driver(Entry::clSetEventCallback, Fault::never_happened, "a callback for an event that is complete",
                         actual);
        }
        std::unique_lock lock(mutex_);
        if (!complete && !is_held(id)) {
            lock.unlock();
            blame_driver(event.maker == Entry::clCreateUserEvent ? Entry::clSetUserEventStatus : event.maker,
                         Fault::never_happened, "an event that waits for nothing more to complete", actual);
        }
    }
    ProbeMonitor::current().fail(Fault::queue_library, "the queue to finish",
                                 actual + ", though the driver has done all that the recorded calls ask");
}

void CallLog::learn(const void* handle, Entry told_by) {
    const auto id = ids_.find(handle);
    if (id != ids_.end() && !std::exchange(events_.at(id->second).known, true)) {
        order_.learn(id->second);
        if (!told_too_early_ && is_held(id->second)) {
            told_too_early_ = told_by;
        }
    }
}

void CL_CALLBACK CallLog::relay(cl_event event, cl_int status, void* number) {
    CallLog& log = instance();
    std::unique_lock lock(log.mutex_);
    const auto callback = log.callbacks_.extract(reinterpret_cast<std::uintptr_t>(number));
    if (!callback) {
        return;
    }
    if (const auto id = log.ids_.find(callback.mapped().event); id != log.ids_.end()) {
        --log.events_.at(id->second).callbacks_owed;
    }
    log.learn(callback.mapped().event, Entry::clSetEventCallback);
    lock.unlock();
    callback.mapped().function(event, status, callback.mapped().data);
}

/// A read is known by the element that it reads, and any other command by the buffer that it writes.
Spot CallLog::spot_of(const Call& call) const {
    if (const auto read = call.as<api::clEnqueueReadBuffer>()) {
        return static_cast<Spot>(read->offset / sizeof(cl_uint));
    }
    const auto copy = call.as<api::clEnqueueCopyBuffer>();
    const auto cell = cells_.find(call.info.action == Action::launch ? kernel_output_
                                  : copy                             ? copy->dst_buffer
                                                                     : call.handle<cl_mem>());
    return cell != cells_.end() ? cell->second : no_spot;
}

void CallLog::add_event(const Call& call, cl_event handle) {
    std::vector<RecordedOrder::Id> waits;
    for (const void* awaited : call.wait_list()) {
        waits.push_back(ids_.at(awaited));
    }
    auto* const queue = call.handle<cl_command_queue>();
    if (const auto last = last_of_queue_.find(queue); queue != nullptr && last != last_of_queue_.end()) {
        waits.push_back(last->second);
    }
    const RecordedOrder::Id id = order_.add(spot_of(call), std::move(waits));
    ids_[handle] = last_of_queue_[queue] = id;
    events_[id] = {handle, call.entry, queue == nullptr};
}

void CallLog::entering(Call& call) {
    ProbeMonitor::current().entering(call);
    const std::lock_guard lock(mutex_);
    if (auto registration = call.as<api::clSetEventCallback>()) {
        callbacks_[++callbacks_made_] = {registration->event, registration->pfn_notify, registration->user_data};
        ++events_.at(ids_.at(registration->event)).callbacks_owed;
        registration->pfn_notify = relay;
        registration->user_data = reinterpret_cast<void*>(callbacks_made_);
        call.replace(*registration);
    } else if (const auto set = call.as<api::clSetUserEventStatus>()) {
        order_.set(ids_.at(set->event));
        events_.at(ids_.at(set->event)).unset = false;
    } else if (const auto argument = call.as<api::clSetKernelArg>(); argument && argument->arg_index == 0) {
        kernel_output_ = *static_cast<const cl_mem*>(argument->arg_value);
    }
}

void CallLog::returned(const Call& call) {
    ProbeMonitor::current().returned(call);
    auto* const made = call.entry == Entry::clCreateUserEvent ? static_cast<cl_event>(call.result) : call.event();
    if (made != nullptr) {
        clRetainEvent(made);
    }
    const std::lock_guard lock(mutex_);
    if (made != nullptr) {
        add_event(call, made);
    } else if (call.entry == Entry::clWaitForEvents) {
        std::ranges::for_each(call.wait_list(), [&](const void* event) { learn(event, call.entry); });
    } else if (call.entry == Entry::clGetEventInfo && call.query_name() == CL_EVENT_COMMAND_EXECUTION_STATUS &&
               *call.answer<cl_int>() == CL_COMPLETE && system::this_thread_id() != own_thread_) {
        learn(call.target(), call.entry);
    }
}

void CallLog::noted(Entry step, std::span<const std::uint64_t> operands) {
    ProbeMonitor::current().noted(step, operands);
}

} // namespace cldoctor::composed
