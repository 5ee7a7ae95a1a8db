#include "layer/activity.hpp"

#include <utility>

namespace cldoctor::trace {
namespace {

constexpr std::size_t most_builds_remembered = 4096;

bool is_timed(const Call& call) {
    return call.info.action == Action::build || call.info.always_blocks || call.info.makes == ObjectType::context ||
           (call.info.makes == ObjectType::memory && call.entry != Entry::clCreateSubBuffer);
}

} // namespace

void ActivityCount::before(TracedCall& call) const {
    if (is_timed(call)) {
        call.timed_from = nanoseconds_now();
    }
}

void ActivityCount::note_device(cl_command_queue queue) {
    auto* const device = ask<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    const std::string name = device != nullptr ? ask_text(next.clGetDeviceInfo, device, cl_uint{CL_DEVICE_NAME}) : "";
    const std::lock_guard lock(objects_.mutex);
    if (!includes(devices_, name)) {
        devices_.push_back(name);
        recorder_.record.activity.devices = recorder_.text(join(devices_, "\n"));
    }
}

/// Needs the lock.
void ActivityCount::note_build(const TracedCall& call, Site& site, std::uint64_t nanoseconds) {
    Activity& activity = recorder_.record.activity;
    ++activity.builds;
    activity.failed_builds += call.status != CL_SUCCESS ? 1 : 0;
    activity.build_nanoseconds += nanoseconds;
    const Object* const program = objects_.find_live(call.handle<cl_program>());
    if (program == nullptr || program->source_hash == 0) {
        return;
    }
    const std::size_t build = program->source_hash ^ std::hash<std::string_view>{}(options_of(call));
    if (builds_.contains(build)) {
        ++site.repeats;
        site.nanoseconds += nanoseconds;
    } else if (builds_.size() < most_builds_remembered) {
        builds_.insert(build);
    }
}

void ActivityCount::note_choice(TracedCall& call) {
    DeviceChoice& choice = recorder_.record.choice;
    if (call.entry == Entry::clGetDeviceInfo) {
        const std::lock_guard lock(objects_.mutex);
        if (choice.properties[(choice.property_count - 1) % choice.properties.size()] != call.query_name()) {
            choice.properties[choice.property_count++ % choice.properties.size()] = call.query_name();
        }
        return;
    }
    DeviceRequest request{.site = recorder_.site_of(call), .status = call.status};
    if (const auto list = call.as<api::clGetDeviceIDs>()) {
        const bool is_sound = call.status == CL_SUCCESS || call.status == CL_DEVICE_NOT_FOUND;
        request.type = list->device_type;
        request.found = call.status != CL_SUCCESS ? 0 : list->num_devices != nullptr ? *list->num_devices : 1;
        request.platform =
            recorder_.text(is_sound && list->platform != nullptr
                               ? ask_text(next.clGetPlatformInfo, list->platform, cl_uint{CL_PLATFORM_NAME})
                               : "");
    } else if (const auto create = call.as<api::clCreateContextFromType>()) {
        request.type = create->device_type;
        request.found = call.status == CL_SUCCESS ? 1 : 0;
    }
    const std::lock_guard lock(objects_.mutex);
    const auto earlier = std::span(choice.requests).first(choice.request_count);
    const bool is_new = std::ranges::none_of(earlier, [&](const DeviceRequest& other) {
        return other.type == request.type && other.platform == request.platform;
    });
    if (is_new && choice.request_count < choice.requests.size()) {
        choice.requests[choice.request_count++] = request;
    }
}

void ActivityCount::after(TracedCall& call) {
    // The choice is made once there is a queue.
    if ((call.entry == Entry::clGetDeviceIDs || call.entry == Entry::clGetDeviceInfo ||
         call.entry == Entry::clCreateContextFromType) &&
        recorder_.record.activity.devices == 0) {
        note_choice(call);
    }
    if (call.info.makes == ObjectType::context && call.result != nullptr) {
        recorder_.record.choice.made_context = 1;
    }
    if (call.info.makes == ObjectType::queue && call.result != nullptr) {
        note_device(static_cast<cl_command_queue>(call.result));
    } else if (call.info.enqueues() && call.status == CL_SUCCESS) {
        const std::lock_guard lock(objects_.mutex);
        last_was_launch_ = call.info.action == Action::launch;
        recorder_.record.activity.launches += last_was_launch_ ? 1 : 0;
        if (const auto [site, nanoseconds] = std::exchange(wait_, {}); site != nullptr && last_was_launch_) {
            ++site->repeats;
            site->nanoseconds += nanoseconds;
        }
        ++commands_since_wait_;
    } else if (call.timed_from != 0) {
        const std::uint64_t nanoseconds = nanoseconds_now() - call.timed_from;
        Site& site = recorder_.record.sites[recorder_.site_of(call)];
        const std::lock_guard lock(objects_.mutex);
        if (call.info.action == Action::build) {
            note_build(call, site, nanoseconds);
        } else if (!call.info.always_blocks) {
            ++site.repeats;
            site.nanoseconds += nanoseconds;
        } else if (std::exchange(commands_since_wait_, 0) == 1 && last_was_launch_) {
            wait_ = {&site, nanoseconds};
        }
    }
}

} // namespace cldoctor::trace
