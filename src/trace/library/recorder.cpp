#include "trace/library/recorder.hpp"

#include <algorithm>

#include "system/library.hpp"

namespace cldoctor::trace {
namespace {

constexpr std::size_t longest_details = 4096;
constexpr std::size_t most_recent_stacks = 4096;
constexpr std::size_t most_stacks_of_one_depth = 64;

} // namespace

Recorder::Recorder(Record& memory)
    : record(memory), ledger(memory.ledger), labels_(memory.sites.size()),
      own_library_(system::locate_code(reinterpret_cast<std::uintptr_t>(&nanoseconds_now)).library) {
    record.text_used = 1;
    record.site_count = 1;
}

TextId Recorder::text(const std::string& text) {
    const std::lock_guard lock(mutex_);
    return stored(text);
}

TextId Recorder::stored(const std::string& text) {
    if (text.empty() || (text.size() >= record.text.size() - record.text_used && !texts_.contains(text))) {
        return 0;
    }
    const auto [entry, fresh] = texts_.try_emplace(text, record.text_used);
    if (fresh) {
        std::ranges::copy(text, &record.text[record.text_used]);
        record.text_used += static_cast<std::uint32_t>(text.size() + 1);
    }
    return entry->second;
}

SiteId Recorder::site_of(TracedCall& call) {
    if (call.site) {
        return *call.site;
    }
    const std::uint64_t key =
        std::uint64_t{reinterpret_cast<std::uintptr_t>(&call)} * call_count + static_cast<std::uint64_t>(call.entry);
    std::unique_lock lock(mutex_);
    for (const auto& [stack, site] : recent_stacks_[key]) {
        if (stack.is_current()) {
            return *(call.site = site);
        }
    }
    lock.unlock();
    const system::CallStack stack = system::capture_call_stack(&call);
    call.site = add_site(call.entry, stack);
    lock.lock();
    if (recent_stacks_.size() > most_recent_stacks || recent_stacks_[key].size() >= most_stacks_of_one_depth) {
        recent_stacks_.clear();
    }
    if (stack.is_current()) {
        recent_stacks_[key].emplace_back(stack, *call.site);
    }
    return *call.site;
}

SiteId Recorder::add_site(Entry entry, const system::CallStack& stack) {
    std::unique_lock lock(mutex_);
    if (const auto known = sites_.find({entry, stack.returns});
        known != sites_.end() || record.site_count == record.sites.size()) {
        return known != sites_.end() ? known->second : 0;
    }
    lock.unlock();
    std::vector<system::CodePlace> places;
    for (const std::uintptr_t address : std::span(stack.returns).first(stack.depth)) {
        // One byte back is inside the call, and so on its line.
        system::CodePlace place = system::locate_code(address - 1);
        if (!places.empty() || (place.library != own_library_ && !system::is_loader_file(place.library))) {
            places.push_back(std::move(place));
        }
    }
    lock.lock();
    if (record.site_count == record.sites.size()) {
        return 0;
    }
    const auto [known, fresh] = sites_.try_emplace({entry, stack.returns}, record.site_count);
    if (fresh) {
        Site& site = record.sites[known->second];
        site.entry = static_cast<std::uint32_t>(entry);
        for (std::size_t level = 0; level < std::min(places.size(), site.frames.size()); ++level) {
            site.frames[level] = {stored(places[level].library), static_cast<std::uint32_t>(places[level].offset)};
        }
        labels_[known->second] = ledger.text("#" + std::to_string(known->second));
        ++record.site_count;
    }
    return known->second;
}

void Recorder::note(TracedCall& call, Note note, const std::string& subject, const std::string& details) {
    note.site = note.site != 0 ? note.site : site_of(call);
    const std::lock_guard lock(mutex_);
    const std::tuple key{note.kind, note.site, note.status, subject};
    // Queries may fail by the thousand, and must leave room for what matters.
    const std::size_t room = record.notes.size() / (note.kind == NoteKind::failed_query ? 2 : 1);
    if (!notes_.contains(key) && record.note_count < room) {
        note.subject = stored(subject);
        note.details = stored(details.substr(0, longest_details));
        notes_[key] = &(record.notes[record.note_count] = note);
        ++record.note_count;
    }
    if (const auto found = notes_.find(key); found != notes_.end()) {
        ++found->second->count;
        found->second->last_call = call.number;
    }
}

} // namespace cldoctor::trace
