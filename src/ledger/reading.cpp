// Reads histories out of a ledger's memory, trusting none of it.

#include <algorithm>
#include <unordered_map>

#include "layout.hpp"

namespace cldoctor {
namespace {

std::string stored_text(const layout::Regions& regions, Ledger::Text text) {
    constexpr std::size_t longest = 1024;
    const std::string_view rest = std::string_view(regions.text.data(), regions.text.size())
                                      .substr(std::min(static_cast<std::size_t>(text), regions.text.size()), longest);
    return std::string(rest.substr(0, rest.find('\0')));
}

LedgerEntry entry_from(const layout::Regions& regions, const layout::Entry& stored) {
    LedgerEntry entry;
    entry.change = std::min(stored.change, LedgerChange::used);
    entry.milliseconds = static_cast<double>(stored.nanoseconds) / 1e6;
    entry.thread = stored.thread;
    entry.count = stored.count;
    if (stored.driver_count != layout::unknown_count) {
        entry.driver_count = stored.driver_count;
    }
    if (entry.change == LedgerChange::status) {
        entry.status = stored.status;
    }
    entry.reason = stored_text(regions, stored.reason);
    return entry;
}

Misuse misuse_in(const layout::Object& object, bool over) {
    if (object.misuse != Misuse::none) {
        return std::min(object.misuse, Misuse::use_after_release);
    }
    if (object.must_be_set != 0 && object.finished == 0 && (over || object.count <= 0)) {
        return Misuse::never_set;
    }
    return over && object.count > 0 ? Misuse::leak : Misuse::none;
}

History history_from(const layout::Regions& regions, const layout::Object& object, Misuse misuse) {
    History history;
    history.id = object.creation.object;
    history.kind = stored_text(regions, object.kind);
    history.subject = stored_text(regions, object.subject);
    history.within = stored_text(regions, object.within);
    const auto kept = std::min(object.wait_count, static_cast<std::uint32_t>(object.waits_on.size()));
    history.waits_on.assign(object.waits_on.begin(), object.waits_on.begin() + kept);
    history.waits_omitted = object.wait_count - kept;
    history.entries = {entry_from(regions, object.creation)};
    history.entries_omitted = object.later_entries;
    history.count = object.count;
    history.finished = object.finished != 0;
    history.misuse = misuse;
    return history;
}

layout::Regions regions_to_read(std::span<const std::byte> memory) {
    return layout::Regions({const_cast<std::byte*>(memory.data()), memory.size()});
}

} // namespace

std::vector<History> layout::histories_in(const Regions& regions, bool over) {
    std::vector<History> histories;
    for (const Object& object :
         regions.objects.first(std::min<std::size_t>(regions.header.objects_used, regions.objects.size()))) {
        if (const Misuse misuse = misuse_in(object, over); !over || misuse != Misuse::none) {
            histories.push_back(history_from(regions, object, misuse));
        }
    }
    std::ranges::sort(histories, {}, &History::id);
    std::unordered_map<std::uint32_t, History*> by_id;
    for (History& history : histories) {
        by_id[history.id] = &history;
    }
    const std::uint64_t written = regions.header.entries_written;
    for (auto back = std::min<std::uint64_t>(written, regions.entries.size()); back > 0; --back) {
        const Entry& stored = regions.entries[static_cast<std::size_t>((written - back) % regions.entries.size())];
        if (const auto found = by_id.find(stored.object); found != by_id.end()) {
            found->second->entries.push_back(entry_from(regions, stored));
            found->second->entries_omitted -= found->second->entries_omitted > 0 ? 1 : 0;
        }
    }
    return histories;
}

std::vector<History> Ledger::read(std::span<const std::byte> memory) {
    return memory.size() < least_bytes ? std::vector<History>{} : layout::histories_in(regions_to_read(memory), false);
}

std::uint32_t Ledger::untracked(std::span<const std::byte> memory) {
    return memory.size() < least_bytes ? 0 : regions_to_read(memory).header.untracked;
}

} // namespace cldoctor
