#include "layer/allocations.hpp"

#include <fmt/core.h>

namespace cldoctor::trace {
namespace {

constexpr std::uint64_t most_bytes_held_back = 16 << 20;
constexpr std::size_t most_allocations_held_back = 1024;
constexpr std::size_t most_freed_remembered = 4096;

/// The driver could tell the program that an allocation is still there.
bool may_reveal_allocations(const Call& call) {
    return call.entry == Entry::clReleaseContext || call.entry == Entry::clGetMemAllocInfoINTEL ||
           asks_for_reference_count(call.query_name());
}

} // namespace

std::span<void* const> pointers_freed_by(const Call& call) {
    if (const auto free = call.as<api::clEnqueueSVMFree>();
        free && free->pfn_free_func == nullptr && free->svm_pointers != nullptr) {
        return {free->svm_pointers, free->num_svm_pointers};
    }
    return {};
}

void Allocations::check_pointer(TracedCall& call, const void* pointer, std::size_t size) {
    const std::optional<Allocation> found = objects_.copy_of_allocation_at(pointer);
    if (!found) {
        return;
    }
    const std::uint64_t offset = word_of(pointer) - found->start;
    if (found->is_held_back) {
        objects_.note_misuse(call, *found, false);
    } else if (!found->is_freed && size > found->size - offset) {
        recorder_.note(
            call, {.kind = NoteKind::past_allocation, .other_site = found->site}, "",
            fmt::format("{} at offset {} of an allocation that has {}", counted(size, "byte"), offset, found->size));
    }
}

std::optional<Allocation> Allocations::check_free(TracedCall& call, const void* pointer) {
    std::optional<Allocation> found = objects_.copy_of_allocation_at(pointer);
    const std::uint64_t offset = found ? word_of(pointer) - found->start : 0;
    if (found && found->is_freed && offset == 0 && (found->is_held_back || recorder_.record.bypassed == 0)) {
        objects_.note_misuse(call, *found, true);
        // The driver would free it now, and again when it is let go.
        call.answered = found->is_held_back && !call.info.enqueues();
    } else if (found && !found->is_freed && offset != 0) {
        recorder_.note(call, {.kind = NoteKind::freed_inside, .other_site = found->site}, "",
                       fmt::format("{} into an allocation of {}", size_text(offset), found->size));
    } else if (found && !found->is_freed) {
        return found;
    }
    return std::nullopt;
}

void Allocations::forget(std::map<std::uint64_t, Allocation>::iterator allocation) {
    if (!allocation->second.is_freed) {
        recorder_.record.activity.memory -= allocation->second.size;
    }
    objects_.allocations.erase(allocation);
}

void Allocations::forget_those_of(cl_context context) {
    const std::lock_guard lock(objects_.mutex);
    for (auto each = objects_.allocations.begin(); each != objects_.allocations.end();) {
        const auto allocation = each++;
        if (allocation->second.context == context) {
            forget(allocation);
        }
    }
}

void Allocations::free(TracedCall& call, const void* pointer, bool holds_back) {
    recorder_.site_of(call);
    const std::lock_guard lock(objects_.mutex);
    Allocation* const allocation = objects_.allocation_at(pointer);
    // An enqueued free may be over already, and another thread have the address.
    if (allocation == nullptr || allocation->is_freed || allocation->start != word_of(pointer) ||
        static_cast<std::int32_t>(allocation->known_since - call.number) >= 0) {
        return;
    }
    if (Object* const object = objects_.find_live(pointer)) {
        objects_.release(call, pointer, *object);
    }
    recorder_.record.activity.memory -= allocation->size;
    allocation->is_freed = true;
    allocation->is_held_back = holds_back;
    if (holds_back) {
        held_back_.push_back(*allocation);
        bytes_held_back_ += allocation->size;
        call.answered = true;
    }
    for (freed_.emplace_back(allocation->start, allocation->id); freed_.size() > most_freed_remembered;
         freed_.pop_front()) {
        const auto oldest = objects_.allocations.find(freed_.front().first);
        if (oldest != objects_.allocations.end() && oldest->second.id == freed_.front().second) {
            forget(oldest);
        }
    }
}

void Allocations::let_go_down_to(std::uint64_t bytes, std::size_t count) {
    for (std::unique_lock lock(objects_.mutex); bytes_held_back_ > bytes || held_back_.size() > count; lock.lock()) {
        const Allocation oldest = std::move(held_back_.front());
        held_back_.pop_front();
        bytes_held_back_ -= oldest.size;
        auto* const pointer = from_word<void*>(oldest.start);
        if (Allocation* const listed = objects_.allocation_at(pointer)) {
            listed->is_held_back = false;
        }
        lock.unlock();
        if (oldest.is_usm) {
            CL_FETCH(oldest.context, clMemFreeINTEL)(oldest.context, pointer);
        } else {
            next.clSVMFree(oldest.context, pointer);
        }
    }
}

void Allocations::before(TracedCall& call, const std::function<bool()>& is_idle) {
    if (!objects_.has_allocations) {
        return;
    }
    if (const auto given = call.as<api::clSVMFree>()) {
        let_go_down_to(most_bytes_held_back, most_allocations_held_back);
        const std::optional<Allocation> found = check_free(call, given->svm_pointer);
        if (found && found->context == given->context) {
            const bool has_to_wait = call.own_entry() == Entry::clMemBlockingFreeINTEL && !is_idle();
            free(call, given->svm_pointer, !has_to_wait && found->is_usm == (call.own_entry() != Entry::clSVMFree));
        }
        return;
    }
    std::ranges::for_each(pointers_freed_by(call), [&](const void* pointer) { check_free(call, pointer); });
    for (ParameterIndex index = 0; index < call.info.parameter_count; ++index) {
        const Parameter& parameter = call.info.all_parameters[index];
        if (parameter.kind == Kind::svm || parameter.kind == Kind::host_memory) {
            const bool touches = parameter.access != Access::none || call.entry == Entry::clEnqueueSVMMap;
            check_pointer(call, call.get<void*>(index), touches ? call.length_of(index) : 0);
        }
    }
    if (may_reveal_allocations(call)) {
        let_go_down_to(0, 0);
        if (call.entry == Entry::clReleaseContext && recorder_.ledger.references(call.target()) == 0) {
            forget_those_of(call.handle<cl_context>());
        }
    } else if (bytes_held_back_ > most_bytes_held_back &&
               (call.info.enqueues() || call.info.returns_memory || call.info.makes == ObjectType::memory)) {
        let_go_down_to(most_bytes_held_back, most_allocations_held_back);
    }
}

void Allocations::take_in(TracedCall& call) {
    objects_.take_in(call, call.result, ObjectType::allocation);
    const auto svm = call.as<api::clSVMAlloc>();
    const std::uint64_t start = word_of(call.result);
    const auto size = call.get<std::size_t>(call.info.returned_size);
    const auto storage =
        std::make_shared<Storage>(Storage{svm ? StorageKind::svm : StorageKind::usm, size, recorder_.site_of(call)});
    storage->is_fine_grained = !svm || (svm->flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0;
    const bool has_atomics = svm && (svm->flags & CL_MEM_SVM_ATOMICS) != 0;
    Record& record = recorder_.record;
    const std::lock_guard lock(objects_.mutex);
    auto& all = objects_.allocations;
    for (auto after = all.lower_bound(start + size);
         after != all.begin() && std::prev(after)->first + std::prev(after)->second.size > start;) {
        forget(std::prev(after));
    }
    all[start] = {.start = start,
                  .size = size,
                  .id = objects_.find(call.result)->id,
                  .site = storage->site,
                  .known_since = record.calls.calls,
                  .context = call.handle<cl_context>(),
                  .is_usm = !svm,
                  .has_atomics = has_atomics,
                  .storage = storage};
    objects_.has_allocations = true;
    record.activity.peak_memory = std::max(record.activity.peak_memory, record.activity.memory += size);
    // Kernels and the host can tell each other how far they are through those.
    record.orders_unseen |= has_atomics ? 1 : 0;
}

void Allocations::after(TracedCall& call) {
    if (call.info.makes_allocation() && call.result != nullptr) {
        take_in(call);
    } else if (call.status == CL_SUCCESS) {
        std::ranges::for_each(pointers_freed_by(call), [&](const void* pointer) { free(call, pointer, false); });
    }
}

} // namespace cldoctor::trace
