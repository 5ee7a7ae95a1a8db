#include "layer/recorder.hpp"

#include <algorithm>

#include "layer/script_line.hpp"
#include "system/library.hpp"

namespace cldoctor::trace {
namespace {

constexpr std::size_t longest_details = 4096;
constexpr std::size_t most_recent_stacks = 4096;
constexpr std::size_t most_stacks_of_one_depth = 64;
/// Asking Python for its line takes about as long as ten launches.
constexpr std::uint32_t script_lookups_of_a_site = 256;
constexpr std::uint32_t most_extra_script_lookups = 4096;

/// It puts a dozen frames between a program and OpenCL.
bool is_sycl_runtime(const std::string& library) {
    const std::string name = file_name(library).substr(file_name(library).starts_with("lib") ? 3 : 0);
    return name.starts_with("sycl") || name.starts_with("ur_") || name.starts_with("pi_opencl");
}

auto key_of(const Note& note, const std::string& subject) {
    const bool is_of_two = note.kind >= NoteKind::unordered;
    return std::tuple(note.kind, note.site, is_of_two ? note.other_site : 0, note.status, note.parameter, subject,
                      note.kernel, note.other_kernel, note.argument);
}

} // namespace

Recorder::Recorder(Record& memory)
    : record(memory), ledger(memory.ledger), labels_(memory.sites.size()), runs_python_(runs_python()),
      script_lookups_(runs_python_ ? memory.sites.size() : 0),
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
    const SiteId native = native_site_of(call);
    // Python releases objects wherever it happens to collect them.
    if (runs_python_ && call.info.action != Action::retain && call.info.action != Action::release) {
        std::unique_lock lock(mutex_);
        if (script_lookups_[native] < script_lookups_of_a_site) {
            ++script_lookups_[native];
            lock.unlock();
            call.site = script_site(native);
        }
    }
    return *call.site;
}

void Recorder::place_in_script(TracedCall& call) {
    const SiteId site = site_of(call);
    std::unique_lock lock(mutex_);
    if (runs_python_ && record.sites[site].script == 0 && extra_script_lookups_ < most_extra_script_lookups) {
        ++extra_script_lookups_;
        lock.unlock();
        call.site = script_site(site);
    }
}

SiteId Recorder::script_site(SiteId native) {
    const std::string line = python_line();
    const std::lock_guard lock(mutex_);
    // Half of the sites are kept for C stacks.
    if (line.empty() || (record.site_count > record.sites.size() / 2 && !script_sites_.contains({native, line}))) {
        return native;
    }
    const auto [known, fresh] = script_sites_.try_emplace({native, line}, record.site_count);
    if (fresh) {
        record.sites[known->second] = {
            .frames = record.sites[native].frames, .entry = record.sites[native].entry, .script = stored(line)};
        labels_[known->second] = ledger.text("#" + std::to_string(known->second));
        ++record.site_count;
    }
    return known->second;
}

SiteId Recorder::native_site_of(TracedCall& call) {
    const std::uint64_t key = std::uint64_t{reinterpret_cast<std::uintptr_t>(&call)} * call_count +
                              static_cast<std::uint64_t>(call.own_entry());
    std::unique_lock lock(mutex_);
    for (const auto& [stack, site] : recent_stacks_[key]) {
        if (stack.is_current()) {
            return *(call.site = site);
        }
    }
    lock.unlock();
    const system::CallStack stack = system::capture_call_stack(&call, stack_depth_);
    call.site = add_site(call.own_entry(), stack);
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
    std::vector<system::CodePlace> within_runtime;
    for (const std::uintptr_t address : std::span(stack.returns).first(stack.depth)) {
        // One byte back is inside the call, and so on its line.
        system::CodePlace place = system::locate_code(address - 1);
        if (is_sycl_runtime(place.library) && places.empty()) {
            stack_depth_ = system::CallStack::capacity;
            within_runtime.push_back(std::move(place));
        } else if (!places.empty() || (place.library != own_library_ && !system::is_loader_file(place.library))) {
            places.push_back(std::move(place));
        }
    }
    places = places.empty() ? within_runtime : places;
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

/// Needs the lock. Null if there is no room.
Note* Recorder::add_note(Note note, const std::string& subject, const std::string& details) {
    const auto key = key_of(note, subject);
    // Queries may fail by the thousand, and must leave room for what matters.
    const bool is_minor = (note.kind == NoteKind::failed_query && note.validity != Validity::invalid) ||
                          note.kind == NoteKind::perhaps_unordered;
    if (!notes_.contains(key) && record.note_count < record.notes.size() / (is_minor ? 2 : 1)) {
        note.subject = stored(subject);
        note.details = stored(details.substr(0, longest_details));
        notes_[key] = &(record.notes[record.note_count] = note);
        ++record.note_count;
    }
    const auto found = notes_.find(key);
    if (found == notes_.end()) {
        return nullptr;
    }
    ++found->second->count;
    return found->second;
}

void Recorder::note(TracedCall& call, Note note, const std::string& subject, const std::string& details) {
    note.site = note.site != 0 || note.kind >= NoteKind::unordered ? note.site : site_of(call);
    const std::lock_guard lock(mutex_);
    if (Note* const added = add_note(note, subject, details)) {
        added->last_call = call.number;
    }
}

void Recorder::note(Note note, const std::string& subject, const std::string& details) {
    const std::lock_guard lock(mutex_);
    add_note(note, subject, details);
}

bool Recorder::has_note(const Note& note, const std::string& subject) {
    const std::lock_guard lock(mutex_);
    return notes_.contains(key_of(note, subject)) || record.note_count == record.notes.size();
}

} // namespace cldoctor::trace
