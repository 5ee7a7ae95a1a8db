#include "layer/conflicts.hpp"

#include <utility>

namespace cldoctor::trace {
namespace {

constexpr std::size_t most_open_uses = 64;
constexpr std::size_t most_held_back = 256;

bool may_conflict(const MemoryUse& one, const MemoryUse& other) {
    return (one.mode != UseMode::reads || other.mode != UseMode::reads) && one.extent.overlaps(other.extent);
}

/// A kernel's range is not known, and nor is whether it writes. It may not touch the memory at all.
bool is_certain(const MemoryUse& one, const MemoryUse& other) {
    const auto surely_meets = [](const MemoryUse& exact, const MemoryUse& any) {
        const bool only_reads_what_was_written = exact.was_seen && any.was_seen && any.mode == UseMode::reads;
        return exact.is_exact && (any.is_exact || exact.extent.covers(any.extent) || only_reads_what_was_written);
    };
    return one.is_sure && other.is_sure && (one.mode == UseMode::writes || other.mode == UseMode::writes) &&
           (surely_meets(one, other) || surely_meets(other, one));
}

bool remove_gate(Ticks& gates, CommandNumber event) { return std::erase(gates, event) > 0; }

/// One pair of calls may launch many kernels. Where the conflict is certain, each is a fault of its own.
auto conflict_key(NoteKind kind, const OpenUse& earlier, const OpenUse& later) {
    const bool is_sure = kind == NoteKind::unordered || kind == NoteKind::used_while_mapped;
    return std::tuple(kind, later.site, earlier.site, is_sure ? later.kernel : 0, is_sure ? earlier.kernel : 0);
}

ConflictingUse recorded_use(const OpenUse& use) {
    return {use.extent.start,
            use.extent.end(),
            use.mode,
            use.is_exact ? 1U : 0U,
            use.extent.is_contiguous() ? 1U : 0U,
            use.queue,
            use.has_event ? 1U : 0U};
}

} // namespace

void Conflicts::add(Storage& storage, const OpenUse& use, const OrderPoint& point, std::vector<Found>& found) {
    std::vector<OpenUse>& uses = storage.uses;
    // A use that comes before an equal one shows no conflict that the later would not.
    std::erase_if(uses, [&](const OpenUse& earlier) {
        const bool is_ordered = order_.precedes(earlier.command, point);
        if (!is_ordered && may_conflict(earlier, use)) {
            const NoteKind kind = is_certain(earlier, use) ? NoteKind::unordered : NoteKind::perhaps_unordered;
            if (!reported_.contains(conflict_key(kind, earlier, use))) {
                found.push_back({kind, earlier, use, storage.kind, storage.size, storage.site});
            }
        }
        return is_ordered && (order_.is_known(earlier.command) || static_cast<const MemoryUse&>(earlier) == use);
    });
    if (uses.size() == most_open_uses) {
        uses.erase(uses.begin());
    }
    uses.push_back(use);
}

void Conflicts::check_mappings(const Storage& storage, const OpenUse& use, std::vector<Found>& found) const {
    for (const auto& [pointer, map] : storage.mappings) {
        // What a user event holds back may run before the map or after the unmap.
        const bool may_be_elsewhere = !use.gates.empty() || std::ranges::any_of(map.gates, [&](CommandNumber gate) {
            return !order_.is_known(gate);
        });
        if (!may_be_elsewhere && may_conflict(map, use)) {
            found.push_back({is_certain(map, use) ? NoteKind::used_while_mapped : NoteKind::perhaps_used_while_mapped,
                             map, use, storage.kind, storage.size, storage.site});
        }
    }
}

void Conflicts::report(TracedCall& call, Found conflict) {
    auto& [kind, earlier, later, storage_kind, storage_size, storage_site] = conflict;
    std::erase_if(earlier.gates, [&](CommandNumber gate) { return order_.is_known(gate); });
    std::erase_if(later.gates, [&](CommandNumber gate) { return order_.is_known(gate); });
    if (!earlier.gates.empty() || !later.gates.empty()) {
        if (held_back_.size() < most_held_back) {
            held_back_.push_back(std::move(conflict));
        }
    } else if (reported_.insert(conflict_key(kind, earlier, later)).second) {
        recorder_.note(call, {.kind = kind,
                              .site = later.site,
                              .other_site = earlier.site,
                              .object_site = storage_site,
                              .kernel = later.kernel,
                              .other_kernel = earlier.kernel,
                              .storage = storage_kind,
                              .storage_size = storage_size,
                              .earlier = recorded_use(earlier),
                              .later = recorded_use(later)});
    }
}

void Conflicts::user_event_set(TracedCall& call, CommandNumber event, bool failed) {
    for (Found& conflict : std::exchange(held_back_, {})) {
        const bool held_earlier = remove_gate(conflict.earlier.gates, event);
        const bool held_later = remove_gate(conflict.later.gates, event);
        const bool is_settled = (held_later && (failed || order_.is_known(conflict.earlier.command))) ||
                                (held_earlier && (failed || order_.is_known(conflict.later.command)));
        if (!is_settled) {
            report(call, std::move(conflict));
        }
    }
}

} // namespace cldoctor::trace
