#include "trace/library/waits.hpp"

#include <algorithm>

#include "system/supervision.hpp"

namespace cldoctor::trace {
namespace {

constexpr std::size_t most_gates_followed = 16;
constexpr std::uint32_t polls_that_are_a_wait = 64;

using EventCallback = void(CL_CALLBACK*)(cl_event, cl_int, void*);

struct Relays {
    std::mutex mutex;
    std::uintptr_t issued = 0;
    std::unordered_map<std::uintptr_t, std::pair<EventCallback, void*>> pending;
};

Relays& relays() {
    static auto& all = *new Relays;
    return all;
}

void CL_CALLBACK call_back(cl_event event, cl_int status, void* ticket) {
    std::unique_lock lock(relays().mutex);
    const auto entry = relays().pending.extract(reinterpret_cast<std::uintptr_t>(ticket));
    lock.unlock();
    if (entry) {
        cl_event outer = std::exchange(Objects::in_callback_of, event);
        entry.mapped().first(event, status, entry.mapped().second);
        Objects::in_callback_of = outer;
    }
}

bool is_barred_in_callbacks(const Call& call) {
    const std::string_view makes = call.shape.info->makes;
    return call.blocks() || makes == "context" || makes == "queue" ||
           (call.entry == Entry::clBuildProgram && call.words[4] == 0);
}

/// It only has to move, so a lost update does not matter.
void note_progress(Record& record) {
    record.calls.progress.store(record.calls.progress.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

bool asks_for_status(const Call& call) {
    return call.entry == Entry::clGetEventInfo && call.words[1] == CL_EVENT_COMMAND_EXECUTION_STATUS;
}

} // namespace

void relay_callback(Call& call) {
    if (call.entry == Entry::clSetEventCallback && call.words[2] != 0) {
        const std::lock_guard lock(relays().mutex);
        relays().pending[++relays().issued] = {call.as<EventCallback>(2), call.as<void*>(3)};
        call.words[2] = reinterpret_cast<std::uintptr_t>(&call_back);
        call.words[3] = relays().issued;
    }
}

void Waits::add_gates(Gates& gates, const Gates& more) const {
    std::erase_if(gates, [&](std::uint32_t gate) { return !unset_.contains(gate); });
    for (const std::uint32_t gate : more) {
        if (unset_.contains(gate) && gates.size() < most_gates_followed &&
            std::ranges::find(gates, gate) == gates.end()) {
            gates.push_back(gate);
        }
    }
}

SiteId Waits::unflushed_behind(const QueueState& queue, std::uint64_t command, int depth) const {
    for (const auto& [first, dependency] : queue.dependencies) {
        if (const auto other = dependency.queue.lock(); other && first <= command && depth < 4) {
            if (const SiteId site = other->flushed < dependency.command
                                        ? dependency.site
                                        : unflushed_behind(*other, dependency.command, depth + 1)) {
                return site;
            }
        }
    }
    return 0;
}

void Waits::add_event_needs(Needs& needs, const Object* event) const {
    if (event != nullptr) {
        add_gates(needs.gates, event->gates);
        if (event->queue && needs.unflushed == 0) {
            needs.unflushed =
                event->queue->flushed < event->command ? event->site : unflushed_behind(*event->queue, event->command);
        }
    }
}

Waits::Needs Waits::needs_of(const Call& call) {
    Needs needs;
    const Object* const queue = call.entry == Entry::clWaitForEvents ? nullptr : objects_.find_live(call.as<void*>(0));
    if (queue != nullptr && queue->queue && (queue->queue->in_order || call.entry == Entry::clFinish)) {
        add_gates(needs.gates, queue->queue->gates);
        needs.unflushed = unflushed_behind(*queue->queue, queue->queue->enqueued);
    }
    for (const void* handle : call.list_at(call.shape.wait_list)) {
        add_event_needs(needs, objects_.find_live(handle));
    }
    return needs;
}

void Waits::note_flushes(const Call& call) {
    void* const first = call.as<void*>(0);
    for (const void* handle :
         call.entry == Entry::clWaitForEvents ? call.list_at(1) : std::span<void* const>(&first, 1)) {
        if (const Object* const object = objects_.find_live(handle); object != nullptr && object->queue) {
            object->queue->flushed = object->queue->enqueued;
        }
    }
}

void Waits::note_command(const Call& call, SiteId site) {
    const Object* const owner = objects_.find_live(call.as<void*>(0));
    if (owner == nullptr || !owner->queue) {
        return;
    }
    QueueState& queue = *owner->queue;
    ++queue.enqueued;
    queue.flushed = call.blocks() ? queue.enqueued : queue.flushed;
    Gates own;
    for (const void* handle : call.list_at(call.shape.wait_list)) {
        const Object* const event = objects_.find_live(handle);
        if (event != nullptr && !event->gates.empty()) {
            add_gates(own, event->gates);
            journal_.record.sites[event->site].awaited = 1;
        }
        if (event != nullptr && event->queue && event->queue.get() != &queue) {
            std::erase_if(queue.dependencies, [&](const auto& entry) {
                const auto other = entry.second.queue.lock();
                return !other || other == event->queue ||
                       (other->flushed >= entry.second.command && other->dependencies.empty());
            });
            queue.dependencies.emplace_back(
                queue.enqueued, Dependency{event->queue, event->command, event->site != 0 ? event->site : site});
        }
    }
    if (!unset_.empty()) {
        add_gates(queue.gates, own);
    }
    if (Object* const made = call.own_event == nullptr ? objects_.find_live(call.event()) : nullptr) {
        const bool follows_all =
            queue.in_order ||
            (call.list_at(call.shape.wait_list).empty() &&
             (contains(call.shape.info->name, "Marker") || contains(call.shape.info->name, "Barrier")));
        made->queue = owner->queue;
        made->command = queue.enqueued;
        made->gates = unset_.empty() ? Gates() : follows_all ? queue.gates : own;
    }
}

bool Waits::may_wait_for(const Call& call) {
    const std::lock_guard lock(objects_.mutex);
    // A driver may run even an out-of-order queue in order.
    Needs needs = needs_of(call);
    if (const Object* const queue = objects_.find_live(call.as<void*>(0)); queue != nullptr && queue->queue) {
        add_gates(needs.gates, queue->queue->gates);
    }
    return needs.gates.empty() && Objects::in_callback_of == nullptr;
}

bool Waits::has_unset_gates() {
    const std::lock_guard lock(objects_.mutex);
    return !unset_.empty();
}

void Waits::leave_word(Call& call, Wait& wait, const Needs& needs) {
    wait.site = journal_.site_of(call);
    wait.since = nanoseconds_now();
    wait.in_callback = Objects::in_callback_of != nullptr ? 1 : 0;
    wait.unflushed = needs.unflushed;
    wait.gates = {};
    std::copy_n(needs.gates.begin(), std::min(needs.gates.size(), wait.gates.size()), wait.gates.begin());
}

void Waits::note_polling(Call& call) {
    Wait& wait = journal_.record.waits[0];
    Needs needs;
    std::unique_lock lock(objects_.mutex);
    polls_ = std::exchange(polled_, call.as<void*>(0)) == call.as<void*>(0) ? polls_ + 1 : 0;
    if (polls_ == polls_that_are_a_wait) {
        add_event_needs(needs, objects_.find_live(polled_));
        lock.unlock();
        leave_word(call, wait, needs);
        wait.thread = system::this_thread_id();
    }
}

void Waits::before(Call& call) {
    if (asks_for_status(call)) {
        return note_polling(call);
    }
    if (call.entry != Entry::clFlush) {
        note_progress(journal_.record);
        if (const std::uint32_t polling = journal_.record.waits[0].thread;
            polling != 0 && polling == system::this_thread_id()) {
            journal_.record.waits[0].thread = 0;
        }
    }
    if (Objects::in_callback_of != nullptr && is_barred_in_callbacks(call)) {
        journal_.note(call, {NoteKind::blocks_in_callback});
    }
    const bool blocks = call.blocks();
    if (!blocks && call.entry != Entry::clFlush && call.entry != Entry::clReleaseCommandQueue &&
        call.entry != Entry::clSetUserEventStatus) {
        return;
    }
    std::unique_lock lock(objects_.mutex);
    if (call.entry == Entry::clSetUserEventStatus) {
        if (const Object* const gate = objects_.find(call.as<void*>(0));
            gate != nullptr && call.as<cl_int>(1) <= 0 && unset_.erase(gate->id) > 0) {
            lock.unlock();
            journal_.ledger.status_changed(call.as<void*>(0), call.as<cl_int>(1),
                                           {journal_.label_of(journal_.site_of(call))});
        }
        return;
    }
    note_flushes(call);
    const Needs needs = blocks ? needs_of(call) : Needs();
    lock.unlock();
    for (Wait& wait : std::span(journal_.record.waits).subspan(blocks ? 1 : journal_.record.waits.size())) {
        if (std::uint32_t free = 0; wait.thread.compare_exchange_strong(free, system::this_thread_id())) {
            leave_word(call, *(call.wait = &wait), needs);
            break;
        }
    }
}

void Waits::after(Call& call) {
    if (call.wait != nullptr) {
        // Another thread may have flushed it meanwhile, which is as good.
        std::unique_lock lock(objects_.mutex);
        const SiteId unflushed = call.wait->unflushed != 0 ? needs_of(call).unflushed : 0;
        lock.unlock();
        call.wait->thread = 0;
        note_progress(journal_.record);
        if (unflushed != 0) {
            journal_.note(call, {.kind = NoteKind::not_flushed, .other_site = unflushed});
        }
    }
    if (call.status != CL_SUCCESS || !(call.shape.enqueues || call.entry == Entry::clCreateUserEvent)) {
        return;
    }
    const std::lock_guard lock(objects_.mutex);
    if (call.shape.enqueues) {
        note_command(call, call.site.value_or(0));
    } else if (Object* const gate = objects_.find_live(call.result)) {
        gate->gates = {gate->id};
        unset_.insert(gate->id);
    }
}

} // namespace cldoctor::trace
