#include "layer/bounds.hpp"

#include <utility>

#include <fmt/core.h>

#include "opencl/version.hpp"

namespace cldoctor::trace {
namespace {

using namespace std::chrono_literals;

/// The thread that waits its turn may be a driver's, in a callback that the tracer does not know of.
constexpr auto longest_wait_for_turn = 5s;
/// Limits on launches that cannot be waited for, whose copies all exist at once.
constexpr std::size_t most_unfinished_launches = 256;
constexpr std::size_t most_unfinished_bytes = std::size_t{512} << 20;

/// Memory that has an address outside the kernel's arguments must stay where it is.
bool can_be_copied(cl_mem buffer, int version) {
    return (memory_info<cl_mem_flags>(buffer, CL_MEM_FLAGS) & CL_MEM_USE_HOST_PTR) == 0 &&
           (version < version_of(3, 0) ||
            ask_list<cl_mem_properties>(next.clGetMemObjectInfo, buffer, cl_uint{CL_MEM_PROPERTIES}).size() <= 1);
}

/// The arguments that are buffers, by the whole buffer that each is part of. One that an image among the arguments is
/// made from has none.
std::map<cl_mem, std::vector<BufferArgument>> buffers_of(const KernelState& kernel) {
    std::map<cl_mem, std::vector<BufferArgument>> buffers;
    std::vector<cl_mem> under_images;
    for (cl_uint index = 0; index < kernel.arguments.size(); ++index) {
        cl_mem memory = kernel.arguments[index].memory();
        const auto type = memory != nullptr ? memory_info<cl_mem_object_type>(memory, CL_MEM_TYPE) : 0;
        if (type == CL_MEM_OBJECT_BUFFER) {
            buffers[whole_memory_of(memory)].push_back({index, memory, memory_info<std::size_t>(memory, CL_MEM_OFFSET),
                                                        memory_info<std::size_t>(memory, CL_MEM_SIZE)});
        } else if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER || type == CL_MEM_OBJECT_IMAGE2D) {
            under_images.push_back(whole_memory_of(memory));
        }
    }
    for (cl_mem buffer : under_images) {
        if (const auto found = buffers.find(buffer); found != buffers.end()) {
            found->second.clear();
        }
    }
    return buffers;
}

bool writes_memory_object(const Call& call) {
    return std::ranges::any_of(call.info.parameters(), [](const Parameter& parameter) {
        return parameter.object == ObjectType::memory && parameter.access == Access::write;
    });
}

} // namespace

std::size_t Bounds::bytes_in(const std::list<GuardedLaunch>& launches) {
    std::size_t bytes = 0;
    for (const GuardedLaunch& guarded : launches) {
        for (const GuardedCopy& copy : guarded.copies) {
            bytes += copy.size();
        }
    }
    return bytes;
}

void Bounds::pass_on(TracedCall& call) {
    // A copy holds its context, and the program could tell.
    if ((call.entry == Entry::clReleaseContext || call.entry == Entry::clReleaseCommandQueue ||
         asks_for_reference_count(call.query_name())) &&
        !in_callback()) {
        check_finished(call, true);
    }
    if (call.info.action == Action::launch) {
        launch(call);
    } else if (writes_memory_object(call)) {
        write(call, [&] { call.pass_on(); });
    } else if (call.entry == Entry::clCloneKernel) {
        // The kernel must have its own arguments at that moment.
        const std::lock_guard together(enqueueing_);
        call.pass_on();
    } else {
        ask_about_kernel_instead(call);
        if (!call.answered) {
            call.pass_on();
        }
    }
    const bool may_end_work = call.info.enqueues() || call.blocks() || call.info.action == Action::release;
    if (may_end_work && !in_callback()) {
        check_finished(call, false);
    }
}

void Bounds::write(const TracedCall& call, const std::function<void()>& enqueue) {
    std::shared_lock turn(turn_, std::defer_lock);
    if (!in_callback()) {
        (void)turn.try_lock_for(longest_wait_for_turn);
    }
    std::unique_lock together(enqueueing_, std::defer_lock);
    if (!call.blocks()) {
        together.lock();
    }
    enqueue();
}

std::unique_lock<std::shared_timed_mutex> Bounds::take_turn() {
    std::unique_lock turn(turn_, std::defer_lock);
    // A write that has the turn may be blocked on a user event, which this thread is yet to set.
    const auto deadline = std::chrono::steady_clock::now() + longest_wait_for_turn;
    while (!turn.try_lock_for(in_callback() ? 0ms : 20ms) && !in_callback() && !waits_.has_unset_gates() &&
           std::chrono::steady_clock::now() < deadline) {
    }
    return turn;
}

void Bounds::launch(TracedCall& call) {
    const auto turn = take_turn();
    std::unique_lock lock(objects_.mutex);
    const QueueState* const queue = objects_.queue_of(call);
    const bool is_known = queue != nullptr && std::ranges::all_of(call.wait_list(), [&](const void* event) {
                              return objects_.find(event) == nullptr || objects_.find_live(event) != nullptr;
                          });
    const bool in_order = is_known && queue->in_order;
    lock.unlock();
    std::unique_lock together(enqueueing_, std::defer_lock);
    if (!is_known || follows_failed_command(call)) {
        together.lock();
        call.pass_on();
        return;
    }

    const KernelState kernel = launches_.kernel_of(call);
    std::list<GuardedLaunch> own;
    GuardedLaunch& guarded = own.emplace_back(call);
    guarded.site = recorder_.site_of(call);
    guarded.kernel = kernel.name;
    guarded.description = describe_launch(call, kernel);
    const bool waits = waits_.may_wait_for(call);
    const bool is_alone = waits && waits_.finish_other_work(call, in_order);

    together.lock();
    if (turn && (in_order || is_alone)) {
        make_copies(call, kernel, guarded);
    } else {
        const std::lock_guard counting(mutex_);
        ++recorder_.record.launches_unguarded;
    }
    if (waits) {
        auto& watched = recorder_.record.watched_launch;
        watched[guarded.description.copy(watched.data(), watched.size() - 1)] = '\0';
    }
    enqueue_on_copies(call, guarded, in_order);
    together.unlock();

    if (call.status == CL_SUCCESS && waits && waits_.may_wait_for(call)) {
        await(call, guarded);
    } else if (call.status == CL_SUCCESS) {
        hand_out_last_event(call, guarded);
    }
    recorder_.record.watched_launch[0] = '\0';
    const std::lock_guard keeping(mutex_);
    kept_.splice(kept_.end(), own);
}

void Bounds::make_copies(const Call& call, const KernelState& kernel, GuardedLaunch& guarded) {
    const int version = objects_.version_behind(call);
    std::unique_lock lock(mutex_);
    if (version < version_of(1, 1) || kept_.size() >= most_unfinished_launches ||
        bytes_in(kept_) + spares_.bytes() > most_unfinished_bytes) {
        ++recorder_.record.launches_unguarded;
        return;
    }
    lock.unlock();
    for (const auto& [buffer, arguments] : buffers_of(kernel)) {
        if (!arguments.empty() && can_be_copied(buffer, version)) {
            GuardedCopy& copy = guarded.copies.emplace_back(buffer, arguments);
            if (copy.fill(guarded.chain, call.handle<cl_command_queue>(), spares_) &&
                copy.lend_to(call.handle<cl_kernel>())) {
                continue;
            }
            guarded.copies.pop_back();
        }
        const std::lock_guard counting(mutex_);
        unguarded_.insert(buffer);
        recorder_.record.buffers_unguarded = static_cast<std::uint32_t>(unguarded_.size());
    }
}

void Bounds::enqueue_on_copies(TracedCall& call, GuardedLaunch& guarded, bool in_order) {
    call.demand_event();
    const ArgumentWords programs = call.words;
    if (!in_order && guarded.chain.last() != nullptr) {
        call.set_wait_list({&guarded.chain.last(), 1});
    }
    call.pass_on();
    call.words = programs;
    for (const GuardedCopy& copy : guarded.copies) {
        copy.take_back_from(call.handle<cl_kernel>());
    }
    if (cl_event event = call.event()) {
        next.clRetainEvent(event);
        guarded.chain.go_on_from(event);
        for (GuardedCopy& copy : guarded.copies) {
            copy.empty(guarded.chain);
        }
    }
}

void Bounds::await(TracedCall& call, const GuardedLaunch& guarded) {
    cl_event event = call.event();
    const cl_int waited = next.clWaitForEvents(1, &event);
    const cl_int status = status_of(event);
    if (waited != CL_SUCCESS || status < 0) {
        recorder_.note(call, {.kind = NoteKind::launch_failed, .status = status < 0 ? status : waited}, guarded.kernel,
                       guarded.description);
    } else {
        next.clWaitForEvents(1, &guarded.chain.last());
    }
}

/// The program must not learn that the kernel has finished before its results are back in the buffers.
void Bounds::hand_out_last_event(const TracedCall& call, const GuardedLaunch& guarded) {
    const std::lock_guard lock(mutex_);
    ++recorder_.record.launches_unchecked;
    if (cl_event last = guarded.chain.last(); call.programs_event() != nullptr && last != call.event()) {
        // Once for the program, and once for the map.
        next.clRetainEvent(last);
        next.clRetainEvent(last);
        kernel_events_[last] = std::exchange(*call.get<cl_event*>(call.info.event_out), last);
    }
}

void Bounds::ask_about_kernel_instead(TracedCall& call) {
    auto* const event = call.handle<cl_event>();
    if (event == nullptr) {
        return;
    }
    const std::lock_guard lock(mutex_);
    const auto found = kernel_events_.find(event);
    if (found == kernel_events_.end()) {
        return;
    }
    if (call.entry == Entry::clGetEventProfilingInfo || call.query_name() == CL_EVENT_COMMAND_TYPE) {
        call.set_handle(found->second);
    } else if (call.info.action == Action::release && recorder_.ledger.references(event) == 0) {
        released_events_.push_back(event);
    }
}

void Bounds::note_overruns(TracedCall& call, const GuardedLaunch& guarded) {
    for (const GuardedCopy& copy : guarded.copies) {
        for (const Overrun& overrun : copy.overruns()) {
            recorder_.note(call,
                           {.kind = NoteKind::guard_overwritten,
                            .site = guarded.site,
                            .kernel = recorder_.text(guarded.kernel),
                            .argument = static_cast<std::uint32_t>(overrun.argument.index)},
                           fmt::format("{} argument {} of kernel \"{}\"",
                                       overrun.past_end ? "past the end of" : "before the start of",
                                       overrun.argument.index, guarded.kernel),
                           fmt::format("at offset {0} of a buffer of {1} bytes\nThe bytes that changed lie from offset "
                                       "{0} to {2}.\nLaunch: {3}",
                                       overrun.first, overrun.argument.size, overrun.last, guarded.description));
        }
    }
}

void Bounds::check_finished(TracedCall& call, bool leave_no_copies) {
    // A driver may call back from any call, so none is made with the lock held.
    std::list<GuardedLaunch> launches;
    std::unique_lock lock(mutex_);
    launches.swap(kept_);
    lock.unlock();
    launches.remove_if([&](GuardedLaunch& guarded) {
        if (guarded.copies.empty()) {
            return true;
        }
        const cl_int status = status_of(guarded.chain.last());
        if (status > CL_COMPLETE) {
            return false;
        }
        if (status == CL_COMPLETE) {
            note_overruns(call, guarded);
        }
        for (GuardedCopy& copy : guarded.copies) {
            copy.retire(spares_, status == CL_COMPLETE);
        }
        return true;
    });
    // Releasing a buffer while a command waits on an unset user event is undefined.
    if (!waits_.holds_commands_back()) {
        spares_.trim(leave_no_copies);
    }
    std::vector<cl_event> unneeded;
    lock.lock();
    kept_.splice(kept_.begin(), launches);
    // Until its launch has finished, a callback may ask about an event that the program has released.
    for (; kept_.empty() && !released_events_.empty(); released_events_.pop_back()) {
        if (const auto entry = kernel_events_.extract(released_events_.back())) {
            unneeded.insert(unneeded.end(), {entry.key(), entry.mapped()});
        }
    }
    lock.unlock();
    for (cl_event event : unneeded) {
        next.clReleaseEvent(event);
    }
}

} // namespace cldoctor::trace
