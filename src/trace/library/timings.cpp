#include "trace/library/timings.hpp"

#include "system/supervision.hpp"
#include "trace/library/launches.hpp"

namespace cldoctor::trace {
namespace {

/// The properties that this thread's call of clCreateCommandQueueWithProperties is really given.
thread_local std::array<cl_queue_properties, 33> amended_properties;
thread_local bool profiling_added = false;

void add_profiling(Call& call) {
    if (call.entry == Entry::clCreateCommandQueue) {
        profiling_added = (call.words[2] & CL_QUEUE_PROFILING_ENABLE) == 0;
        call.words[2] |= CL_QUEUE_PROFILING_ENABLE;
        return;
    }
    amended_properties = {CL_QUEUE_PROPERTIES, 0};
    std::size_t used = 2;
    for (const auto* given = call.as<const cl_queue_properties*>(2);
         given != nullptr && given[0] != 0 && used + 2 < amended_properties.size(); given += 2) {
        if (given[0] == CL_QUEUE_PROPERTIES) {
            amended_properties[1] = given[1];
        } else {
            amended_properties.at(used++) = given[0];
            amended_properties.at(used++) = given[1];
        }
    }
    profiling_added = (amended_properties[1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0;
    if (profiling_added) {
        amended_properties[1] |= CL_QUEUE_PROFILING_ENABLE;
        call.words[2] = reinterpret_cast<std::uintptr_t>(amended_properties.data());
    }
}

} // namespace

void Timings::add(const Span& span) {
    if (const std::uint32_t place = journal_.record.span_count++; place < journal_.record.spans.size()) {
        journal_.record.spans[place] = span;
    }
}

void Timings::before(Call& call) {
    if (call.shape.info->makes == "queue") {
        add_profiling(call);
    } else if (call.shape.event_out != Shape::absent && call.entry != Entry::clEnqueueMarker &&
               journal_.record.span_count < journal_.record.spans.size()) {
        call.demand_event();
    }
    call.started = nanoseconds_now();
}

void Timings::collect(bool all) {
    std::unique_lock lock(mutex_);
    for (std::size_t left = pending_.size(); left > 0 && !pending_.empty(); --left, lock.lock()) {
        auto [event, span] = pending_.front();
        pending_.pop_front();
        lock.unlock();
        if (ask<cl_int>(next.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS) > CL_COMPLETE) {
            const std::lock_guard again(mutex_);
            all ? pending_.push_back({event, span}) : pending_.push_front({event, span});
            left = all ? left : 1;
            continue;
        }
        // The device has a clock of its own, which is set by the moment of the enqueue.
        const auto time = [&, of = event](cl_profiling_info name) {
            return ask<cl_ulong>(next.clGetEventProfilingInfo, of, name);
        };
        const cl_ulong queued = time(CL_PROFILING_COMMAND_QUEUED);
        const cl_ulong started = time(CL_PROFILING_COMMAND_START);
        if (const cl_ulong ended = time(CL_PROFILING_COMMAND_END);
            queued != 0 && queued <= started && started <= ended) {
            span.end = span.start + (ended - queued);
            span.start += started - queued;
            add(span);
        }
        next.clReleaseEvent(event);
    }
}

void Timings::after(Call& call) {
    Span span{call.started, nanoseconds_now(), system::this_thread_id(), 0, static_cast<std::uint32_t>(call.entry)};
    std::unique_lock lock(objects_.mutex);
    const Object* const first = objects_.find_live(call.shape.info->makes == "queue" ? call.result : call.as<void*>(0));
    QueueState* const queue = first != nullptr && first->kind == "queue" ? first->queue.get() : nullptr;
    if (const Object* const kernel = is_launch(call) ? objects_.find_live(call.as<void*>(1)) : nullptr;
        kernel != nullptr && kernel->kernel) {
        span.kernel = kernel->kernel->name_id;
    }
    if (queue != nullptr && call.shape.info->makes == "queue") {
        queue->profiled_for_tracer = profiling_added;
    } else if (queue != nullptr && queue->profiled_for_tracer && call.entry == Entry::clGetCommandQueueInfo &&
               call.words[1] == CL_QUEUE_PROPERTIES && call.words[3] != 0 && call.status == CL_SUCCESS) {
        *call.as<cl_command_queue_properties*>(3) &= ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
    }
    const std::uint32_t queue_id = queue != nullptr ? queue->id : 0;
    lock.unlock();
    add(span);
    if (cl_event event = call.event(); event != nullptr && queue_id != 0) {
        next.clRetainEvent(event);
        span.queue = queue_id;
        const std::lock_guard pending_lock(mutex_);
        pending_.push_back({event, span});
    }
    if (Objects::in_callback_of == nullptr &&
        (call.shape.enqueues || call.blocks() || call.entry == Entry::clReleaseCommandQueue)) {
        collect(!call.shape.enqueues || call.blocks());
    }
}

} // namespace cldoctor::trace
