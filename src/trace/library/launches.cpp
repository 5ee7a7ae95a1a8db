#include "trace/library/launches.hpp"

#include <algorithm>
#include <cstring>

namespace cldoctor::trace {
namespace {

constexpr cl_uint most_kernel_arguments = 1024;

std::span<const std::size_t> sizes_at(const Call& call, std::size_t index) {
    return call.entry == Entry::clEnqueueTask || call.words[index] == 0
               ? std::span<const std::size_t>()
               : std::span(call.as<const std::size_t*>(index), std::min(call.as<cl_uint>(2), 3U));
}

} // namespace

std::string describe_launch(const Call& call, const KernelState& kernel) {
    std::string text = "kernel \"" + kernel.name + "\"";
    for (const auto& [index, name] : {std::pair{4U, ", global size "}, {5U, ", local size "}, {3U, ", offset "}}) {
        for (const char* lead = name; const std::size_t size : sizes_at(call, index)) {
            text += std::exchange(lead, " x ") + std::to_string(size);
        }
    }
    return text;
}

KernelState Launches::kernel_of(const Call& call) {
    const std::lock_guard lock(objects_.mutex);
    const Object* const object = objects_.find_live(call.as<void*>(1));
    return object != nullptr && object->kernel ? *object->kernel : KernelState();
}

bool Launches::set_argument(Call& call) {
    const auto index = call.as<cl_uint>(1);
    const bool plain = call.entry == Entry::clSetKernelArg;
    Argument argument{plain ? call.as<std::size_t>(2) : 0, 0, 0, plain && call.words[3] == 0};
    if (plain && !argument.is_local) {
        std::memcpy(&argument.bits, call.as<const void*>(3), std::min(argument.size, sizeof(argument.bits)));
    }
    const void* const handle = reinterpret_cast<const void*>(static_cast<std::uintptr_t>(argument.bits));
    std::unique_lock lock(objects_.mutex);
    const Object* const memory = argument.size == sizeof(cl_mem) && handle != nullptr ? objects_.find(handle) : nullptr;
    argument.buffer = memory != nullptr && memory->kind == "memory object" ? memory->id : 0;
    const Object* const object = objects_.find_live(call.as<void*>(0));
    if (object != nullptr && object->kernel && index < most_kernel_arguments) {
        std::vector<Argument>& arguments = object->kernel->arguments;
        arguments.resize(std::max<std::size_t>(arguments.size(), index + 1));
        arguments[index] = argument;
    }
    if (argument.buffer != 0 && memory->count <= 0) {
        const Note note{NoteKind::use_after_release, 0, memory->site, memory->id};
        lock.unlock();
        journal_.ledger.used(handle, {journal_.label_of(journal_.site_of(call))});
        journal_.note(call, note, "memory object");
    }
    return object != nullptr;
}

void Launches::launch(Call& call) {
    const SiteId site = journal_.site_of(call);
    std::unique_lock lock(objects_.mutex);
    const Object* const object = objects_.find_live(call.as<void*>(1));
    const Object* const queue = objects_.find_live(call.as<void*>(0));
    if (object == nullptr || !object->kernel || queue == nullptr || !queue->queue) {
        return;
    }
    Record& record = journal_.record;
    LaunchNote& latest = record.launches[record.launch_count++ % record.launches.size()];
    latest = {site, object->kernel->name_id, static_cast<std::uint32_t>(sizes_at(call, 4).size())};
    std::ranges::copy(sizes_at(call, 4), latest.global.begin());
    std::ranges::copy(sizes_at(call, 5), latest.local.begin());
    // Setting an argument does not retain it.
    std::optional<Note> stale;
    const void* stale_handle = nullptr;
    for (const Argument& argument : object->kernel->arguments) {
        const auto* const handle = reinterpret_cast<const void*>(static_cast<std::uintptr_t>(argument.bits));
        if (const Object* const memory = argument.buffer != 0 ? objects_.find(handle) : nullptr;
            memory != nullptr && memory->id == argument.buffer && memory->count <= 0) {
            stale = Note{NoteKind::use_after_release, site, memory->site, memory->id};
            stale_handle = handle;
        }
    }
    const bool lacks_queue =
        object->kernel->enqueues_children && std::ranges::none_of(objects_.queues(), [&](const auto& entry) {
            return entry.second->is_default_on_device && entry.second->context == queue->queue->context;
        });
    const std::string name = lacks_queue ? object->kernel->name : "";
    lock.unlock();
    if (stale) {
        journal_.ledger.used(stale_handle, {journal_.label_of(site)});
        journal_.note(call, *stale, "memory object");
    }
    if (lacks_queue) {
        journal_.note(call, {NoteKind::no_device_queue}, name);
    }
}

void Launches::before(Call& call) {
    if (call.entry == Entry::clSetKernelArgSVMPointer) {
        set_argument(call);
    } else if (is_launch(call)) {
        launch(call);
    }
}

void Launches::after(Call& call) {
    if (call.status != CL_SUCCESS ||
        (call.entry != Entry::clSetDefaultDeviceCommandQueue && call.entry != Entry::clFinish)) {
        return;
    }
    const std::lock_guard lock(objects_.mutex);
    if (call.entry == Entry::clFinish && objects_.queues().size() == 1) {
        journal_.record.launches_awaited = journal_.record.launch_count;
    } else if (const Object* const queue = objects_.find_live(call.as<void*>(2));
               call.entry != Entry::clFinish && queue != nullptr && queue->queue) {
        queue->queue->is_default_on_device = true;
    }
}

} // namespace cldoctor::trace
