#include "layer/capture.hpp"

#include <fmt/core.h>

#include "protocol/packing.hpp"
#include "system/library.hpp"
#include "system/supervision.hpp"

namespace cldoctor::trace {
namespace {

constexpr std::size_t most_failed_builds = 16;

bool is_refused_build(cl_int status) {
    constexpr std::array refusals{CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE,  CL_LINK_PROGRAM_FAILURE,
                                  CL_INVALID_BUILD_OPTIONS, CL_INVALID_COMPILER_OPTIONS, CL_INVALID_LINKER_OPTIONS};
    return std::ranges::count(refusals, status) > 0;
}

/// The first that it builds for, or null if the call is given nothing that the program holds.
cl_device_id device_of_build(const Call& call, Objects& objects) {
    std::unique_lock lock(objects.mutex);
    if (objects.find_live(call.target()) == nullptr) {
        return nullptr;
    }
    lock.unlock();
    std::vector<cl_device_id> devices;
    call.for_each_handle([&](const Parameter& parameter, void* handle) {
        if (parameter.object == ObjectType::device) {
            devices.push_back(static_cast<cl_device_id>(handle));
        }
    });
    const auto all =
        call.entry == Entry::clLinkProgram
            ? ask_list<cl_device_id>(next.clGetContextInfo, call.handle<cl_context>(), cl_uint{CL_CONTEXT_DEVICES})
            : ask_list<cl_device_id>(next.clGetProgramInfo, call.handle<cl_program>(), cl_uint{CL_PROGRAM_DEVICES});
    const auto found = devices.empty() ? all.begin() : std::ranges::find(all, devices.front());
    return found != all.end() ? *found : nullptr;
}

std::size_t position_in(cl_platform_id platform, cl_device_id device) {
    while (auto* const parent = ask<cl_device_id>(next.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE)) {
        device = parent;
    }
    std::array<cl_device_id, 256> all{};
    next.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, static_cast<cl_uint>(all.size()), all.data(), nullptr);
    return static_cast<std::size_t>(std::ranges::find(all, device) - all.begin());
}

void set_sizes(const Call& call, cl_device_id device, Launch& launch) {
    const WorkSizes sizes = work_sizes_of(call);
    launch.global_size.assign(sizes.global.begin(), sizes.global.end());
    launch.local_size.assign(sizes.local.begin(), sizes.local.end());
    launch.offset.assign(sizes.offset.begin(), sizes.offset.end());
    if (call.entry == Entry::clEnqueueTask) {
        launch.global_size = launch.local_size = {1};
    }
    const auto required = ask_list<std::size_t>(next.clGetKernelWorkGroupInfo, call.handle<cl_kernel>(), device,
                                                cl_uint{CL_KERNEL_COMPILE_WORK_GROUP_SIZE});
    if (launch.local_size.empty() && required.size() >= 3 && required.front() != 0) {
        launch.local_size = required;
        launch.local_size.resize(launch.global_size.size());
    }
}

void remove_capture(const std::string& file) {
    std::error_code ignored;
    std::filesystem::remove(Path(file), ignored);
    std::filesystem::remove(Path(file + launch_suffix), ignored);
}

} // namespace

Capture::Capture(Recorder& recorder, Objects& objects, Waits& waits, Launches& launches, Directory& directory,
                 std::string folder)
    : recorder_(recorder), objects_(objects), waits_(waits), launches_(launches), directory_(directory),
      folder_(std::move(folder)),
      request_(read_packed<CaptureRequest>(folder_ + "/" + capture_request_file).value_or(CaptureRequest())) {}

void Capture::around(TracedCall& call, const std::function<void()>& pass_on) {
    programs_.before(call);
    unwritten_.before(call);
    const SharedRecipe recipe = call.info.action == Action::build ? programs_.recipe_for(call) : nullptr;
    if (recipe != nullptr) {
        build(call, recipe, pass_on);
    } else if (call.info.action == Action::launch) {
        launch(call, pass_on);
    } else {
        pass_on();
    }
    programs_.after(call, recipe);
    unwritten_.after(call);
}

std::string Capture::save(TracedCall& call, cl_device_id device, Captured captured, const Launch& launch) {
    auto* const platform = ask<cl_platform_id>(next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    if (platform == nullptr) {
        return "";
    }
    captured.driver = system::library_of_platform(platform);
    captured.platform = ask_text(next.clGetPlatformInfo, platform, cl_uint{CL_PLATFORM_NAME});
    captured.device = position_in(platform, device);
    captured.bits = sizeof(void*) * 8;
    captured.process = system::this_process_id();
    captured.site = recorder_.site_of(call);
    recorder_.record.sites[captured.site].has_capture = 1;
    std::string file = captured_file(folder_, ++directory_.captures);
    if (write_packed(file + launch_suffix, launch) && write_packed(file, captured)) {
        return file;
    }
    // The part that was written has filled the disk, which the program may need.
    remove_capture(file);
    return "";
}

/// It is saved first, since the compiler may crash.
void Capture::build(TracedCall& call, const SharedRecipe& recipe, const std::function<void()>& pass_on) {
    std::unique_lock lock(mutex_);
    const bool is_wanted = recipe->obstacle.empty() && recipe->launch.form != ProgramForm::binary &&
                           !failed_builds_.contains(recipe->hash) && failed_builds_.size() < most_failed_builds;
    lock.unlock();
    std::string file;
    if (cl_device_id device = is_wanted ? device_of_build(call, objects_) : nullptr) {
        Launch build = recipe->launch;
        build.kernel.clear();
        file = save(call, device, {.identity = recipe->hash}, build);
    }
    pass_on();
    if (!file.empty() && is_refused_build(call.status)) {
        write_packed(file + launch_suffix + outcome_suffix,
                     LaunchOutcome{std::string(call.info.name), call.status, build_logs(call)});
        lock.lock();
        failed_builds_.insert(recipe->hash);
    } else if (!file.empty()) {
        remove_capture(file);
    }
}

void Capture::check_replayable(const TracedCall& call, const KernelState& kernel, const KernelOrigin& recipe) {
    if (recipe.program == nullptr) {
        throw Uncapturable{"its program was made by a call that is not traced"};
    }
    if (!recipe.program->obstacle.empty()) {
        throw Uncapturable{recipe.program->obstacle};
    }
    if (kernel.enqueues_children) {
        throw Uncapturable{"it enqueues other kernels"};
    }
    std::unique_lock lock(objects_.mutex);
    const bool is_sound =
        std::ranges::all_of(call.wait_list(), [&](const void* event) { return objects_.find_live(event) != nullptr; });
    lock.unlock();
    if (!is_sound || follows_failed_command(call)) {
        throw Uncapturable{"it waits for an event that is not known, was released or has failed"};
    }
    if (!waits_.may_wait_for(call)) {
        throw Uncapturable{"it was held by a user event or made in a callback; --launches can pick others"};
    }
}

void Capture::reserve_room(std::uint64_t bytes) {
    if (bytes > request_.launch_mebibytes << 20) {
        throw Uncapturable{fmt::format("it uses {} MiB of memory; --launch-memory raises the limit of {} MiB",
                                       (bytes >> 20) + 1, request_.launch_mebibytes)};
    }
    // Before and after.
    const auto kibibytes = static_cast<std::uint32_t>(2 * bytes / 1024 + 8);
    if (directory_.captured_kibibytes.fetch_add(kibibytes) + kibibytes > request_.disk_mebibytes << 10) {
        directory_.captured_kibibytes -= kibibytes;
        throw Uncapturable{fmt::format("the {} MiB for captured launches were used up; --kernel narrows them",
                                       request_.disk_mebibytes)};
    }
}

void Capture::save_outcome(TracedCall& call, const Snapshot& snapshot, const Launch& launch, const std::string& file,
                           std::uint64_t started) {
    cl_event event = call.event();
    LaunchOutcome outcome{.status = next.clWaitForEvents(1, &event)};
    outcome.kernel_seconds = static_cast<double>(nanoseconds_now() - started) / 1e9;
    if (const cl_int status = status_of(event); outcome.status != CL_SUCCESS || status < 0) {
        outcome.failed_call = "clWaitForEvents";
        outcome.status = status < 0 ? status : outcome.status;
    } else {
        try {
            outcome.outputs = snapshot.read_memory({});
            call.seen_writes = snapshot.writes_between(launch.arguments, outcome.outputs);
        } catch (const Uncapturable& uncapturable) {
            outcome.obstacle = uncapturable.reason;
        }
    }
    write_packed(file + launch_suffix + outcome_suffix, outcome);
}

void Capture::launch(TracedCall& call, const std::function<void()>& pass_on) {
    std::unique_lock lock(objects_.mutex);
    const QueueState* const queue = objects_.queue_of(call);
    const bool is_known = queue != nullptr && objects_.kernel_of(call) != nullptr;
    const bool in_order = is_known && queue->in_order;
    lock.unlock();
    if (!is_known) {
        pass_on();
        return;
    }
    const KernelState kernel = launches_.kernel_of(call);
    const KernelOrigin recipe = programs_.kernel_of(call);
    auto* const device =
        ask<cl_device_id>(next.clGetCommandQueueInfo, call.handle<cl_command_queue>(), CL_QUEUE_DEVICE);
    const auto [tally, number] = tallies_.count_launch(kernel, recipe, device);
    std::optional<Snapshot> snapshot;
    Launch launch;
    std::string file;
    if (tally != nullptr && request_.chooses(kernel.name) && number >= request_.first_launch &&
        number <= request_.last_launch) {
        try {
            check_replayable(call, kernel, recipe);
            snapshot.emplace(call, kernel, recipe, objects_, recorder_.record.bypassed != 0);
            reserve_room(snapshot->memory_size() + recipe.program->launch.source.size());
            waits_.finish_other_work(call, in_order);
            launch = recipe.program->launch;
            launch.kernel = kernel.name;
            set_sizes(call, device, launch);
            launch.arguments = snapshot->read_arguments(call.wait_list(), unwritten_);
            file = save(call, device, {.kernel = kernel.name, .identity = tally->identity, .number = number}, launch);
            if (file.empty()) {
                throw Uncapturable{"it could not be written to the temporary folder, which lacks the space"};
            }
            call.demand_event();
        } catch (const Uncapturable& uncapturable) {
            tally->obstacle = recorder_.text(uncapturable.reason);
        }
    }
    const std::uint64_t started = nanoseconds_now();
    pass_on();
    if (!file.empty() && call.status != CL_SUCCESS) {
        remove_capture(file);
        tally->obstacle = recorder_.text("the driver refused the launch");
    } else if (!file.empty()) {
        save_outcome(call, *snapshot, launch, file, started);
    }
    for (const Argument& argument : kernel.arguments) {
        if (argument.memory() != nullptr && call.status == CL_SUCCESS) {
            unwritten_.note_written(argument.memory());
        }
    }
}

} // namespace cldoctor::trace
