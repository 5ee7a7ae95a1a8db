#include "trace/library/objects.hpp"

#include "cl/version.hpp"
#include "trace/kernel_text.hpp"

namespace cldoctor::trace {
namespace {

constexpr std::size_t most_released_remembered = 16384;
constexpr std::size_t quarantine_length = 64;
/// Holding events back slows a hot loop, whose mistakes show in its first rounds anyway.
constexpr std::uint64_t quarantined_of_each_site = 1000;

/// Queries whose answer is an object, which a program may use even if it has released its own references.
bool answers_with_handle(const Call& call) {
    switch (call.shape.asks && call.shape.info->parameters.size() == 5 ? call.words[1] : 0) {
    case CL_QUEUE_CONTEXT:
    case CL_QUEUE_DEVICE_DEFAULT:
    case CL_MEM_CONTEXT:
    case CL_MEM_ASSOCIATED_MEMOBJECT:
    case CL_IMAGE_BUFFER:
    case CL_SAMPLER_CONTEXT:
    case CL_PROGRAM_CONTEXT:
    case CL_KERNEL_CONTEXT:
    case CL_KERNEL_PROGRAM:
    case CL_EVENT_COMMAND_QUEUE:
    case CL_EVENT_CONTEXT:
        return call.words[3] != 0;
    default:
        return false;
    }
}

std::string source_of(const Call& call) {
    std::string source;
    for (cl_uint piece = 0; piece < call.as<cl_uint>(1); ++piece) {
        const std::size_t length = call.words[3] != 0 ? call.as<const std::size_t*>(3)[piece] : 0;
        const char* const text = call.as<const char* const*>(2)[piece];
        source += length != 0 ? std::string_view(text, length) : std::string_view(text);
    }
    return source;
}

} // namespace

thread_local cl_event Objects::in_callback_of = nullptr;

void Objects::check(Call& call) {
    const Shape& shape = call.shape;
    const SiteId site = shape.retains || shape.releases ? journal_.site_of(call) : 0;
    const void* misused = nullptr;
    Note note{shape.releases ? NoteKind::over_release : NoteKind::use_after_release};
    std::string_view kind;
    std::unique_lock lock(mutex);
    work_ += shape.enqueues || call.blocks() ? 1 : 0;
    for (const std::uint8_t index : shape.handles) {
        void* const single = call.as<void*>(index);
        for (const void* handle : shape.info->parameters[index].kind == Kind::handles
                                      ? call.list_at(index)
                                      : std::span<void* const>(&single, 1)) {
            Object* const object = find(handle);
            if (object != nullptr && object->count <= 0 && handle == in_callback_of) {
                // A reference taken in its callback is a true one, of which no count is kept.
                shape.retains ? forget(handle) : void();
            } else if (object != nullptr && object->count <= 0) {
                misused = handle;
                kind = object->kind;
                note.object = object->id;
                note.other_site = object->site;
            } else if (object != nullptr && shape.retains) {
                ++object->count;
                journal_.ledger.retained(handle, {journal_.label_of(site)});
            } else if (object != nullptr && shape.releases) {
                release(call, handle, *object);
            }
        }
    }
    // Passing it on would free an event that the quarantine is yet to.
    if (misused != nullptr && shape.releases && std::ranges::find(quarantine_, misused) != quarantine_.end()) {
        call.answered = true;
    }
    const std::size_t waiting = quarantine_.size();
    lock.unlock();
    if (misused != nullptr) {
        const Ledger::Remark remark{journal_.label_of(journal_.site_of(call))};
        shape.releases ? journal_.ledger.released(misused, remark) : journal_.ledger.used(misused, remark);
        journal_.note(call, note, std::string(kind));
    }
    // An event can keep other objects alive, whose end the program may be waiting for.
    if (const std::size_t room = call.entry == Entry::clReleaseEvent ? quarantine_length : 0;
        shape.releases && waiting > room) {
        empty_quarantine(room);
    }
}

void Objects::empty_quarantine(std::size_t down_to) {
    for (std::unique_lock lock(mutex); quarantine_.size() > down_to; lock.lock()) {
        cl_event event = quarantine_.front();
        quarantine_.pop_front();
        const bool last = quarantine_.size() == down_to;
        lock.unlock();
        next.clReleaseEvent(event);
        if (last) {
            return;
        }
    }
}

void Objects::release(Call& call, const void* handle, Object& object) {
    journal_.ledger.released(handle, {journal_.label_of(*call.site)});
    if (--object.count > 0) {
        return;
    }
    Site& site = journal_.record.sites[object.site];
    site.oldest = site.oldest == object.id ? 0 : site.oldest;
    --site.alive;
    if (call.entry == Entry::clReleaseEvent && site.made <= quarantined_of_each_site) {
        quarantine_.push_back(call.as<cl_event>(0));
        call.answered = true;
    } else if (call.entry == Entry::clReleaseCommandQueue) {
        queues_.erase(call.as<cl_command_queue>(0));
    }
    object.queue = nullptr;
    object.kernel = nullptr;
    if (!std::exchange(object.is_listed_as_released, true)) {
        released_.push_back(handle);
    }
    // An object that is made out of sight may get the address of one that was released.
    while (released_.size() > (journal_.record.bypassed != 0 ? 0 : most_released_remembered)) {
        if (Object* const oldest = find(released_.front()); oldest != nullptr && oldest->count > 0) {
            oldest->is_listed_as_released = false;
        } else {
            forget(released_.front());
        }
        released_.pop_front();
    }
}

Object& Objects::add(const void* handle, std::string_view kind, SiteId site_id, int version, bool must_be_set) {
    Object* const known = find(handle);
    Object& object = known != nullptr ? *known : objects_[handle];
    if (object.count > 0 && object.kind == kind && kind == "queue") {
        // Making the default device queue again retains it.
        ++object.count;
        journal_.ledger.retained(handle, {journal_.label_of(site_id)});
        return object;
    }
    journal_.record.sites[object.site].alive -= object.count > 0 ? 1 : 0;
    object = {kind, ++made_, 1, site_id, version, object.is_listed_as_released};
    const Ledger::Text kind_text = kind == "event" ? event_text_ : journal_.ledger.text(kind);
    journal_.ledger.created(handle, {.kind = kind_text, .must_be_set = must_be_set}, {journal_.label_of(site_id)});
    Site& site = journal_.record.sites[site_id];
    ++site.made;
    site.oldest = site.oldest == 0 ? object.id : site.oldest;
    if (++site.alive > site.peak) {
        site.peak = site.alive;
        site.rounds += std::exchange(work_at_peak_[site_id], work_) != work_ ? 1 : 0;
    }
    return object;
}

int Objects::version_behind(const Call& call) {
    const std::string_view first = call.shape.info->parameters[0].object;
    cl_platform_id platform = first == "platform" ? call.as<cl_platform_id>(0) : nullptr;
    if (call.shape.info->makes == "context") {
        const std::size_t size =
            ask<cl_uint>(next.clGetContextInfo, static_cast<cl_context>(call.result), CL_CONTEXT_NUM_DEVICES) *
            sizeof(cl_device_id);
        std::vector<cl_device_id> devices(size / sizeof(cl_device_id) + 1);
        next.clGetContextInfo(static_cast<cl_context>(call.result), CL_CONTEXT_DEVICES, size, devices.data(), nullptr);
        platform = ask<cl_platform_id>(next.clGetDeviceInfo, devices[0], CL_DEVICE_PLATFORM);
    } else if (first == "device") {
        platform = ask<cl_platform_id>(next.clGetDeviceInfo, call.as<cl_device_id>(0), CL_DEVICE_PLATFORM);
    }
    std::unique_lock lock(mutex);
    if (platform == nullptr) {
        const Object* const object = find(call.as<void*>(0));
        return object != nullptr ? object->version : 0;
    }
    if (!versions_.contains(platform)) {
        lock.unlock();
        const int version =
            parse_version(ask_text(next.clGetPlatformInfo, platform, cl_uint{CL_PLATFORM_VERSION})).value_or(0);
        lock.lock();
        versions_[platform] = version;
    }
    return versions_[platform];
}

void Objects::describe_queue(Call& call) {
    auto* const queue = static_cast<cl_command_queue>(call.result);
    const auto properties = ask<cl_command_queue_properties>(next.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
    const std::lock_guard lock(mutex);
    if (Object* const object = find_live(queue); object != nullptr && !object->queue) {
        queues_[queue] = object->queue = std::make_shared<QueueState>(
            QueueState{object->id, call.as<cl_context>(0), (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
                       (properties & CL_QUEUE_ON_DEVICE_DEFAULT) != 0});
    }
}

void Objects::describe_kernel(cl_kernel kernel, const void* parent) {
    const auto state = std::make_shared<KernelState>(
        KernelState{ask_text(next.clGetKernelInfo, kernel, cl_uint{CL_KERNEL_FUNCTION_NAME})});
    state->name_id = journal_.text(state->name);
    const std::lock_guard lock(mutex);
    if (const Object* const origin = find(parent); origin != nullptr && origin->kernel) {
        *state = *origin->kernel;
    } else if (origin != nullptr && origin->parent_kernels) {
        state->enqueues_children = origin->parent_kernels->contains(state->name);
    }
    objects_[kernel].kernel = state;
}

void Objects::forget_if_released(const Call& call) {
    const std::lock_guard lock(mutex);
    if (const void* const handle = *call.as<void**>(3); find(handle) != nullptr && find_live(handle) == nullptr) {
        forget(handle);
    }
}

void Objects::learn(Call& call) {
    const std::string_view makes = call.shape.info->makes;
    std::span<void* const> made(&call.result, !makes.empty() && call.result != nullptr ? 1 : 0);
    std::string_view kind = call.entry == Entry::clCreateUserEvent ? "user event"
                            : makes == "memory"                    ? "memory object"
                                                                   : makes;
    void* const event = call.own_event == nullptr ? call.event() : nullptr;
    if (event != nullptr) {
        made = {&event, 1};
        kind = "event";
    } else if (call.entry == Entry::clCreateKernelsInProgram && call.status == CL_SUCCESS && call.words[2] != 0) {
        cl_uint count = 0;
        next.clCreateKernelsInProgram(call.as<cl_program>(0), 0, nullptr, &count);
        made = {call.as<void* const*>(2), count};
        kind = "kernel";
    } else if (call.status == CL_SUCCESS && answers_with_handle(call)) {
        forget_if_released(call);
    }
    for (void* const handle : made) {
        const SiteId site = journal_.site_of(call);
        const int version = event != nullptr ? 0 : version_behind(call);
        const auto parents =
            call.entry == Entry::clCreateProgramWithSource
                ? std::make_shared<const std::set<std::string>>(functions_that_enqueue(source_of(call)))
                : nullptr;
        {
            const std::lock_guard lock(mutex);
            const Object* const queue = event != nullptr ? find(call.as<void*>(0)) : nullptr;
            add(handle, kind, site, queue != nullptr ? queue->version : version, call.entry == Entry::clCreateUserEvent)
                .parent_kernels = parents;
        }
        if (kind == "queue") {
            describe_queue(call);
        } else if (kind == "kernel") {
            describe_kernel(static_cast<cl_kernel>(handle), call.as<void*>(0));
        }
    }
}

} // namespace cldoctor::trace
