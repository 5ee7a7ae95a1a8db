#include "layer/timings.hpp"

#include "layer/launches.hpp"

namespace cldoctor::trace {
namespace {

/// The properties that this thread's call of clCreateCommandQueueWithProperties is really given.
thread_local std::array<cl_queue_properties, 33> amended_properties;
thread_local bool profiling_added = false;

void add_profiling(TracedCall& call) {
    if (auto create = call.as<api::clCreateCommandQueue>()) {
        profiling_added = (create->properties & CL_QUEUE_PROFILING_ENABLE) == 0;
        create->properties |= CL_QUEUE_PROFILING_ENABLE;
        call.replace(*create);
        return;
    }
    auto create = call.as<api::clCreateCommandQueueWithProperties>().value();
    amended_properties = {CL_QUEUE_PROPERTIES, 0};
    std::size_t used = 2;
    for (const auto* given = create.properties;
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
        create.properties = amended_properties.data();
        call.replace(create);
    }
}

} // namespace

void Timings::add(const Span& span) {
    if (const std::uint32_t place = recorder_.record.span_count++; place < recorder_.record.spans.size()) {
        recorder_.record.spans[place] = span;
    }
}

void Timings::before(TracedCall& call) {
    if (call.info.makes == ObjectType::queue) {
        add_profiling(call);
    } else if (call.info.event_out != no_parameter && call.entry != Entry::clEnqueueMarker &&
               recorder_.record.span_count < recorder_.record.spans.size()) {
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
        if (status_of(event) > CL_COMPLETE) {
            const std::lock_guard again(mutex_);
            if (!all) {
                pending_.push_front({event, span});
                return;
            }
            pending_.push_back({event, span});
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

std::uint64_t Timings::bytes_moved_by(const Call& call) {
    std::array<const MemoryState*, 2> memory{};
    std::size_t count = 0;
    std::uint64_t bytes = 0;
    for (ParameterIndex index = 0; index < call.info.parameter_count; ++index) {
        const Parameter& parameter = call.info.all_parameters[index];
        if (parameter.kind == Kind::svm && parameter.access != Access::none) {
            bytes = call.length_of(index);
        } else if (parameter.kind == Kind::handle && parameter.object == ObjectType::memory) {
            const Object* const object = objects_.find_live(call.get<void*>(index));
            memory.at(count++) = object != nullptr ? object->memory.get() : nullptr;
        }
    }
    const TransferPart part = parts_of_transfer(call, memory).front();
    return part.memory != nullptr ? part.extent.width * part.extent.rows * part.extent.slices : bytes;
}

void Timings::after(TracedCall& call) {
    Span span{call.started, nanoseconds_now(), call.thread, 0, static_cast<std::uint32_t>(call.own_entry())};
    constexpr std::uint64_t brief_nanoseconds = 200'000;
    const bool is_timed = call.blocks() || call.info.action == Action::build;
    span.site = is_timed || call.info.enqueues() ? recorder_.site_of(call) : 0;
    span.blocks = call.blocks() ? 1 : 0;
    std::unique_lock lock(objects_.mutex);
    span.bytes = call.info.action == Action::command && call.status == CL_SUCCESS ? bytes_moved_by(call) : 0;
    QueueState* const queue = objects_.queue_of(call);
    if (const KernelState* const kernel = call.info.action == Action::launch ? objects_.kernel_of(call) : nullptr) {
        span.kernel = kernel->name_id;
        span.global = sides_of_span(work_sizes_of(call).global);
        span.local = sides_of_span(work_sizes_of(call).local);
    }
    if (const Object* const made = call.info.makes == ObjectType::queue ? objects_.find_live(call.result) : nullptr) {
        made->queue->profiled_for_tracer = profiling_added;
    }
    if (auto* const properties = call.answer<cl_command_queue_properties>();
        properties != nullptr && call.query_name() == CL_QUEUE_PROPERTIES && queue != nullptr &&
        queue->profiled_for_tracer) {
        *properties &= ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
    }
    const std::uint32_t queue_id = queue != nullptr ? queue->id : 0;
    lock.unlock();
    if (keeps_every_call_ || is_timed || span.end - span.start > brief_nanoseconds) {
        add(span);
    }
    if (cl_event event = call.event(); event != nullptr && queue_id != 0) {
        next.clRetainEvent(event);
        span.queue = queue_id;
        const std::lock_guard pending_lock(mutex_);
        pending_.push_back({event, span});
    }
    if (!in_callback() && (call.info.enqueues() || call.blocks() || call.entry == Entry::clReleaseCommandQueue)) {
        collect(!call.info.enqueues() || call.blocks());
    }
}

} // namespace cldoctor::trace
