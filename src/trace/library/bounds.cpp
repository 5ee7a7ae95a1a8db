#include "trace/library/bounds.hpp"

#include <bit>

#include <fmt/format.h>

#include "cl/version.hpp"

namespace cldoctor::trace {
namespace {

constexpr std::size_t least_zone = 4096;
constexpr cl_mem_flags kept_by_the_whole = CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// No two neighbours are alike, so that even moving a guard's values about shows.
std::vector<std::uint8_t> guard_pattern(std::size_t size) {
    std::vector<std::uint8_t> bytes(size);
    for (std::size_t index = 0; index < size; ++index) {
        bytes[index] = static_cast<std::uint8_t>(0x83 + (index * 37 + index / 113) % 113);
    }
    return bytes;
}

cl_mem buffer_in(const Argument& argument) {
    return argument.buffer != 0 ? reinterpret_cast<cl_mem>(static_cast<std::uintptr_t>(argument.bits)) : nullptr;
}

} // namespace

std::optional<Bounds::Guarded> Bounds::guarded(cl_mem buffer) {
    const std::lock_guard lock(mutex_);
    const auto found = buffers_.find(buffer);
    return found == buffers_.end() ? std::nullopt : std::optional(found->second);
}

cl_command_queue Bounds::own_queue(cl_context context, std::size_t& zone) {
    std::unique_lock lock(mutex_);
    if (!queues_.contains(context)) {
        lock.unlock();
        std::vector<cl_device_id> devices(ask<cl_uint>(next.clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES) + 1);
        next.clGetContextInfo(context, CL_CONTEXT_DEVICES, devices.size() * sizeof(cl_device_id), devices.data(),
                              nullptr);
        zone = least_zone;
        for (cl_device_id device : std::span(devices).first(devices.size() - 1)) {
            zone = std::max<std::size_t>(zone,
                                         ask<cl_uint>(next.clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
        }
        cl_command_queue queue = next.clCreateCommandQueue(context, devices[0], 0, nullptr);
        lock.lock();
        queues_[context] = {queue, zone};
    }
    zone = queues_[context].second;
    return queues_[context].first;
}

void Bounds::create_buffer(Call& call) {
    const std::size_t shift = call.entry == Entry::clCreateBufferWithProperties ? 1 : 0;
    Guarded made{.size = call.as<std::size_t>(2 + shift), .flags = call.as<cl_mem_flags>(1 + shift)};
    const void* const contents = call.as<const void*>(3 + shift);
    const bool is_plain = (made.flags & CL_MEM_USE_HOST_PTR) == 0 &&
                          ((made.flags & CL_MEM_COPY_HOST_PTR) != 0) == (contents != nullptr) &&
                          (shift == 0 || call.words[1] == 0) && made.size > 0 && made.size < SIZE_MAX / 2;
    if (is_plain && Objects::in_callback_of == nullptr && objects_.version_behind(call) >= version_of(1, 1)) {
        made.queue = own_queue(call.as<cl_context>(0), made.zone);
        made.whole = next.clCreateBuffer(call.as<cl_context>(0), made.flags & CL_MEM_ALLOC_HOST_PTR,
                                         made.size + 2 * made.zone, nullptr, nullptr);
    }
    const auto write = [&](std::size_t offset, std::size_t size, const void* data) {
        return next.clEnqueueWriteBuffer(made.queue, made.whole, CL_TRUE, offset, size, data, 0, nullptr, nullptr) ==
               CL_SUCCESS;
    };
    const auto pattern = guard_pattern(made.zone);
    const cl_buffer_region middle{made.zone, made.size};
    if (made.whole != nullptr && write(0, made.zone, pattern.data()) &&
        write(made.zone + made.size, made.zone, pattern.data()) &&
        (contents == nullptr || write(made.zone, made.size, contents)) && next.clFinish(made.queue) == CL_SUCCESS) {
        call.result = next.clCreateSubBuffer(made.whole, made.flags & ~kept_by_the_whole, CL_BUFFER_CREATE_TYPE_REGION,
                                             &middle, nullptr);
    }
    call.answered = call.result != nullptr;
    if (!call.answered && made.whole != nullptr) {
        next.clReleaseMemObject(made.whole);
    }
    const std::lock_guard lock(mutex_);
    call.answered ? void(buffers_[static_cast<cl_mem>(call.result)] = made) : void(++journal_.record.buffers_unguarded);
}

void Bounds::create_part(Call& call) {
    const auto parent = guarded(call.as<cl_mem>(0));
    if (!parent || call.words[3] == 0) {
        return;
    }
    const cl_buffer_region wanted = *call.as<const cl_buffer_region*>(3);
    const cl_buffer_region shifted{wanted.origin + parent->zone, wanted.size};
    call.answered = true;
    call.status = CL_INVALID_VALUE;
    if (wanted.origin <= parent->size && wanted.size <= parent->size - wanted.origin) {
        const cl_mem_flags flags = call.words[1] != 0 ? call.words[1] : parent->flags & ~kept_by_the_whole;
        call.result =
            next.clCreateSubBuffer(parent->whole, flags, call.as<cl_buffer_create_type>(2), &shifted, &call.status);
    }
    if (call.result != nullptr) {
        // A true sub-buffer keeps its parent alive.
        next.clRetainMemObject(call.as<cl_mem>(0));
        const std::lock_guard lock(mutex_);
        parts_[static_cast<cl_mem>(call.result)] = {call.as<cl_mem>(0), wanted.origin};
    }
}

void Bounds::correct_answer(const Call& call) {
    const std::lock_guard lock(mutex_);
    const auto buffer = buffers_.find(call.as<cl_mem>(0));
    const auto part = parts_.find(call.as<cl_mem>(0));
    if ((buffer == buffers_.end() && part == parts_.end()) || call.words[3] == 0) {
        return;
    }
    if (call.words[1] == CL_MEM_ASSOCIATED_MEMOBJECT) {
        *call.as<cl_mem*>(3) = part != parts_.end() ? part->second.parent : nullptr;
    } else if (call.words[1] == CL_MEM_OFFSET) {
        *call.as<std::size_t*>(3) = part != parts_.end() ? part->second.origin : 0;
    } else if (call.words[1] == CL_MEM_FLAGS && buffer != buffers_.end()) {
        *call.as<cl_mem_flags*>(3) = buffer->second.flags;
    }
}

void Bounds::release(Call& call) {
    auto* const handle = call.as<cl_mem>(0);
    if (const std::lock_guard lock(objects_.mutex); objects_.find_live(handle) != nullptr) {
        return;
    }
    if (!waits_.has_unset_gates() && Objects::in_callback_of == nullptr) {
        check_guards(call, handle);
    }
    std::unique_lock lock(mutex_);
    const auto buffer = buffers_.extract(handle);
    const auto part = parts_.extract(handle);
    const auto queue = queues_.extract(call.as<cl_context>(0));
    lock.unlock();
    if (buffer || part) {
        next.clReleaseMemObject(buffer ? buffer.mapped().whole : part.mapped().parent);
    }
    if (buffer) {
        next.clReleaseCommandQueue(buffer.mapped().queue);
    }
    if (queue) {
        next.clReleaseCommandQueue(queue.mapped().first);
    }
}

void Bounds::check_guards(Call& call, cl_mem buffer) {
    const auto state = guarded(buffer);
    if (!state || state->last_use.empty()) {
        return;
    }
    const auto pattern = guard_pattern(state->zone);
    for (const bool after : {true, false}) {
        std::vector<std::uint8_t> zone = pattern;
        const std::size_t start = after ? state->zone + state->size : 0;
        next.clEnqueueReadBuffer(state->queue, state->whole, CL_TRUE, start, zone.size(), zone.data(), 0, nullptr,
                                 nullptr);
        if (zone != pattern) {
            const auto first = std::ranges::mismatch(zone, pattern).in1 - zone.begin();
            const auto last = zone.rend() - std::mismatch(zone.rbegin(), zone.rend(), pattern.rbegin()).first - 1;
            const auto base = static_cast<std::int64_t>(start) - static_cast<std::int64_t>(state->zone);
            journal_.note(call, {NoteKind::guard_overwritten, state->last_site},
                          (after ? "past the end of " : "before the start of ") + state->last_use,
                          fmt::format("at offset {} of a buffer of {} bytes\nThe bytes that changed lie from offset {} "
                                      "to {}.\nLaunch: {}",
                                      base + first, state->size, base + first, base + last, state->last_launch));
            next.clEnqueueWriteBuffer(state->queue, state->whole, CL_TRUE, start, zone.size(), pattern.data(), 0,
                                      nullptr, nullptr);
            next.clFinish(state->queue);
        }
    }
    const std::lock_guard lock(mutex_);
    if (const auto found = buffers_.find(buffer); found != buffers_.end()) {
        found->second.last_use.clear();
    }
}

std::string Bounds::describe_arguments(const KernelState& kernel) {
    std::string text;
    for (std::size_t index = 0; const Argument& argument : kernel.arguments) {
        const auto low = static_cast<std::uint32_t>(argument.bits);
        text += fmt::format("\n  argument {}: ", index++);
        cl_mem buffer = buffer_in(argument);
        if (const auto state = guarded(buffer)) {
            text += fmt::format("a buffer of {} bytes", state->size);
        } else if (buffer != nullptr || argument.is_local || argument.size == 0 ||
                   argument.size > sizeof(argument.bits)) {
            text += buffer != nullptr ? "a memory object with no guards"
                    : argument.size == 0
                        ? "a pointer"
                        : fmt::format("{} bytes{}", argument.size, argument.is_local ? " of local memory" : "");
        } else {
            const bool might_be_float = argument.size == 4 && std::abs(std::bit_cast<float>(low)) > 1e-12F &&
                                        std::abs(std::bit_cast<float>(low)) < 1e12F;
            text +=
                (argument.size == 4 ? std::to_string(static_cast<std::int32_t>(low)) : std::to_string(argument.bits)) +
                (might_be_float ? fmt::format(" (as a float, {})", std::bit_cast<float>(low)) : "");
        }
    }
    return text;
}

void Bounds::begin_launch(Call& call) {
    const KernelState kernel = launches_.kernel_of(call);
    const std::string launch = describe_launch(call, kernel) + describe_arguments(kernel);
    const bool waits = waits_.may_wait_for(call);
    for (std::size_t index = 0; index < kernel.arguments.size(); ++index) {
        cl_mem buffer = buffer_in(kernel.arguments[index]);
        if (waits && guarded(buffer).value_or(Guarded{}).last_site != call.site) {
            check_guards(call, buffer);
        }
        const std::lock_guard lock(mutex_);
        if (const auto found = buffers_.find(buffer); found != buffers_.end()) {
            found->second.last_use = fmt::format("argument {} of kernel \"{}\"", index, kernel.name);
            found->second.last_launch = launch;
            found->second.last_site = call.site.value_or(0);
        }
    }
    const std::lock_guard lock(mutex_);
    if (waits) {
        call.demand_event();
        auto& watched = journal_.record.watched_launch;
        watched[launch.copy(watched.data(), watched.size() - 1)] = '\0';
    } else {
        ++journal_.record.launches_unchecked;
    }
}

void Bounds::end_launch(Call& call) {
    const KernelState kernel = launches_.kernel_of(call);
    if (cl_event event = call.event(); event != nullptr && waits_.may_wait_for(call)) {
        std::unique_lock lock(objects_.mutex);
        const auto queues = objects_.queues();
        lock.unlock();
        for (const auto& [queue, state] :
             call.list_at(call.shape.wait_list).empty() && queues.size() == 1 ? decltype(queues)() : queues) {
            state->is_default_on_device ? void() : void(next.clFlush(queue));
        }
        const cl_int waited = next.clWaitForEvents(1, &event);
        const auto status = ask<cl_int>(next.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
        if (waited != CL_SUCCESS || status < 0) {
            journal_.note(call, {.kind = NoteKind::launch_failed, .status = status < 0 ? status : waited}, kernel.name,
                          describe_launch(call, kernel) + describe_arguments(kernel));
        }
        for (const Argument& argument : kernel.arguments) {
            check_guards(call, buffer_in(argument));
        }
    }
    journal_.record.watched_launch[0] = '\0';
}

void Bounds::before(Call& call) {
    if (call.entry == Entry::clCreateBuffer || call.entry == Entry::clCreateBufferWithProperties) {
        create_buffer(call);
        if (call.answered) {
            next.clRetainCommandQueue(guarded(static_cast<cl_mem>(call.result))->queue);
        }
    } else if (call.entry == Entry::clCreateSubBuffer) {
        create_part(call);
    } else if (call.entry == Entry::clReleaseMemObject || call.entry == Entry::clReleaseContext) {
        release(call);
    } else if (is_launch(call)) {
        begin_launch(call);
    }
}

void Bounds::after(Call& call) {
    if (is_launch(call)) {
        end_launch(call);
    } else if (call.entry == Entry::clGetMemObjectInfo && call.status == CL_SUCCESS) {
        correct_answer(call);
    }
}

} // namespace cldoctor::trace
