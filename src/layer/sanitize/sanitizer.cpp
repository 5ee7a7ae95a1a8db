#include "layer/sanitize/sanitizer.hpp"

#include <bit>

#include <fmt/core.h>

#include "opencl/version.hpp"
#include "protocol/captured.hpp"
#include "protocol/packing.hpp"

namespace cldoctor::trace {
namespace {

/// A program that never waits has its faults collected after this many launches.
constexpr std::size_t launches_between_collections = 256;

/// For a work-item's group, and its place in that. The driver may choose the size of the groups.
unsigned bits_for_items(const WorkSizes& sizes) {
    std::uint64_t groups = 1;
    std::uint64_t items = 1;
    for (std::size_t axis = 0; axis < sizes.global.size(); ++axis) {
        const std::uint64_t side = axis < sizes.local.size() ? std::max<std::size_t>(sizes.local[axis], 1) : 1;
        groups *= (sizes.global[axis] + side - 1) / side;
        items *= side;
    }
    return static_cast<unsigned>(std::bit_width(std::max<std::uint64_t>(groups, 1) - 1) + std::bit_width(items - 1)) +
           (sizes.local.empty() ? 1 : 0);
}

bool tells_of_finished_work(const Call& call) {
    const cl_int* const status =
        call.query_name() == CL_EVENT_COMMAND_EXECUTION_STATUS ? call.answer<cl_int>() : nullptr;
    return call.blocks() || (status != nullptr && *status <= CL_COMPLETE);
}

} // namespace

Sanitizer::Sanitizer(Recorder& recorder, Objects& objects, Waits& waits, Launches& launches, Bounds& bounds,
                     Directory& directory, const std::string& folder)
    : recorder_(recorder), objects_(objects), waits_(waits), launches_(launches), bounds_(bounds),
      request_(read_packed<SanitizeRequest>(folder + "/" + sanitize_request_file).value_or(SanitizeRequest())),
      twins_(recorder.record, directory, folder) {}

void Sanitizer::pass_on(TracedCall& call) {
    programs_.before(call);
    written_.before(call);
    const SharedRecipe recipe = call.info.action == Action::build ? programs_.recipe_for(call) : nullptr;
    const bool is_last_release = call.info.action == Action::release && call.entry != Entry::clReleaseEvent &&
                                 recorder_.ledger.references(call.target()) == 0;
    if (is_last_release && (call.entry == Entry::clReleaseProgram || call.entry == Entry::clReleaseKernel)) {
        twins_.forget_unused();
    }
    if (call.info.action == Action::launch && !call.answered) {
        launch(call);
    } else {
        bounds_.pass_on(call);
    }
    programs_.after(call, recipe);
    written_.after(call);
    if (call.entry == Entry::clSVMAlloc) {
        has_svm_ = true;
    }
    if ((has_pending_ && tells_of_finished_work(call)) ||
        (is_last_release && (call.entry == Entry::clReleaseCommandQueue || call.entry == Entry::clReleaseContext))) {
        collect();
    }
}

std::shared_ptr<QueueChecks> Sanitizer::checks_of_queue(const Call& call) {
    std::unique_lock objects_lock(objects_.mutex);
    const QueueState* const queue = objects_.queue_of(call);
    if (queue == nullptr || objects_.kernel_of(call) == nullptr) {
        return nullptr;
    }
    const auto [id, in_order] = std::pair(queue->id, queue->in_order);
    objects_lock.unlock();
    const std::lock_guard lock(mutex_);
    auto& [handle, checks] = queues_[id];
    handle = call.handle<cl_command_queue>();
    return checks != nullptr ? checks : checks = std::make_shared<QueueChecks>(recorder_.record, handle, in_order);
}

void Sanitizer::launch(TracedCall& call) {
    const std::shared_ptr<QueueChecks> queue = checks_of_queue(call);
    const KernelState kernel = launches_.kernel_of(call);
    const KernelOrigin origin = programs_.kernel_of(call);
    const auto [tally, number] = queue != nullptr ? tallies_.count_launch(kernel, origin, queue->device)
                                                  : std::pair<KernelTally*, std::uint64_t>();
    const bool is_wanted = is_chosen(kernel.name, request_.kernel_globs);
    // A program's variables are either those of its twins or those of its originals.
    const bool must_ask =
        tally != nullptr && origin.program != nullptr && contains(origin.program->launch.options, "-cl-std=");
    std::string obstacle;
    try {
        if (tally != nullptr &&
            (is_wanted ||
             (must_ask && twins_.twin_of(origin.program, queue->context, queue->device)->described->has_variables))) {
            launch_twin(call, kernel, origin, *queue, *tally, number);
            return;
        }
    } catch (const NoTwin& none) {
        obstacle = none.reason;
    }
    if (is_wanted) {
        bounds_.pass_on(call);
    } else {
        bounds_.write(call, [&] { call.pass_on(); });
    }
    if (call.status != CL_SUCCESS) {
        obstacle = "the driver refused the launch";
    }
    if (tally != nullptr && is_wanted) {
        tally->obstacle = recorder_.text(obstacle);
    }
    for (const Argument& argument : kernel.arguments) {
        if (argument.memory() != nullptr && call.status == CL_SUCCESS) {
            written_.note_written(argument.memory());
        }
    }
}

void Sanitizer::launch_twin(TracedCall& call, const KernelState& kernel, const KernelOrigin& origin, QueueChecks& queue,
                            KernelTally& tally, std::uint64_t number) {
    const std::shared_ptr<BuiltTwin> twin = twins_.twin_of(origin.program, queue.context, queue.device);
    const auto found = twin->kernels.find(kernel.name);
    if (found == twin->kernels.end() || !found->second.kernel) {
        const std::string reason = found != twin->kernels.end() ? found->second.described->obstacle : "";
        throw NoTwin{reason.empty() ? "it is missing from the rewritten program" : reason};
    }
    if (!queue.table) {
        throw NoTwin{"the device has no room for a table of faults"};
    }
    tally.program = twin->number;
    const Checks checks = twin->described->checks;
    const WorkSizes sizes = work_sizes_of(call);
    TwinArguments arguments(*twin->described, found->second, kernel, origin);
    Checks skipped = request_.checks & ~checks;
    // A launch that is held back may run after writes that are yet to be enqueued.
    const bool knows_writes =
        (checks & bit_of(Check::unset)) != 0 && !waits_.has_unset_gates() && recorder_.record.bypassed == 0;
    for (std::size_t index = 0; index < kernel.arguments.size() && (checks & bit_of(Check::unset)) != 0; ++index) {
        const bool is_image = found->second.described->parameters.at(index) == ParameterUse::value;
        if (cl_mem memory = kernel.arguments[index].memory(); memory != nullptr && (is_image || !knows_writes)) {
            written_.note_written(memory);
        }
    }
    skipped |= knows_writes && arguments.add_written_bits(written_, queue.device) ? 0 : checks & bit_of(Check::unset);
    skipped |= arguments.add_local_shadows(checks);

    QueueChecks::Pending pending{
        .tally = &tally, .launch = {number, recorder_.site_of(call), static_cast<std::uint32_t>(sizes.global.size())}};
    recorder_.record.sites[pending.launch.site].has_capture = 1;
    std::ranges::copy(sizes.global, pending.launch.global.begin());
    std::ranges::copy(sizes.offset, pending.launch.offset.begin());
    arguments.describe(pending.launch);
    const std::uint64_t item_bits = bits_for_items(sizes);
    const bool can_have_slots = item_bits <= most_item_bits && objects_.version_behind(call) >= version_of(1, 2);
    std::size_t pending_count = 0;
    bounds_.write(call, [&] {
        const std::lock_guard lock(launching_);
        Held<cl_event> cleared;
        if ((checks & bit_of(Check::races)) != 0 && !(can_have_slots && arguments.add_slots(queue, cleared))) {
            skipped |= bit_of(Check::races);
        }
        pending.serial = ++queue.serials;
        arguments.set(queue.table.get(),
                      static_cast<std::uint64_t>(&tally - recorder_.record.kernels.data()) << 32 | pending.serial,
                      (has_svm_ ? bit_of(TwinFlag::other_memory) : 0) |
                          std::min<std::uint64_t>(item_bits, most_item_bits) << 24);
        call.demand_event();
        const ArgumentWords programs = call.words;
        std::vector<cl_event> waits{cleared.get()};
        if (cleared) {
            std::ranges::transform(call.wait_list(), std::back_inserter(waits),
                                   [](void* event) { return static_cast<cl_event>(event); });
            call.set_wait_list(waits);
        }
        call.set_handle(found->second.kernel.get());
        call.pass_on();
        call.words = programs;
        if (call.status != CL_SUCCESS) {
            throw NoTwin{fmt::format(
                "the driver refused to launch its twin, which needs more registers and local memory, with error {}",
                std::exchange(call.status, CL_SUCCESS))};
        }
        next.clRetainEvent(call.event());
        pending.event.reset(call.event());
        tally.skipped |= skipped;
        pending_count = queue.add(std::move(pending), arguments.slots);
        has_pending_ = true;
    });
    if (pending_count % launches_between_collections == 0) {
        collect();
    }
}

void Sanitizer::collect() {
    if (in_callback()) {
        return;
    }
    const std::lock_guard collecting(collecting_);
    has_pending_ = false;
    std::unique_lock lock(mutex_);
    const auto queues = queues_;
    lock.unlock();
    for (const auto& [id, queue] : queues) {
        const bool is_done = queue.second->collect(!waits_.has_unset_gates());
        if (!is_done) {
            has_pending_ = true;
        }
        std::unique_lock objects_lock(objects_.mutex);
        const Object* const object = objects_.find_live(queue.first);
        const bool is_released = object == nullptr || object->id != id;
        objects_lock.unlock();
        if (is_done && is_released) {
            const std::lock_guard forgetting(mutex_);
            queues_.erase(id);
        }
    }
}

} // namespace cldoctor::trace
