#include "layer/host_memory.hpp"

#include <fmt/core.h>

namespace cldoctor::trace {
namespace {

constexpr std::size_t most_open_transfers = 256;
constexpr std::size_t most_watched_bytes = std::size_t{16} << 20;

/// Nothing if the memory is gone.
std::optional<std::size_t> hash_of_memory(const Extent& memory) {
    std::string copy(std::min<std::size_t>(static_cast<std::size_t>(memory.width), most_watched_bytes), '\0');
    return system::copy_own_memory(from_word<const void*>(memory.start), copy)
               ? std::optional(std::hash<std::string>{}(copy))
               : std::nullopt;
}

} // namespace

void HostMemory::add_read(CommandNumber command, SiteId site, const Extent& memory) {
    const std::lock_guard lock(mutex_);
    has_any_ = true;
    const auto same = std::ranges::find_if(
        reads_, [&](const Transfer& read) { return read.site == site && read.command.lane == command.lane; });
    if (same != reads_.end()) {
        const std::uint64_t start = std::min(same->memory.start, memory.start);
        *same = {{command.lane, std::max(command.number, same->command.number)},
                 site,
                 {start, std::max(same->memory.end(), memory.end()) - start}};
    } else if (reads_.size() < most_open_transfers) {
        reads_.push_back({command, site, memory});
        ++recorder_.record.sites[site].unawaited;
    } else {
        lost_reads_ = true;
    }
}

void HostMemory::add_write(CommandNumber command, SiteId site, const Extent& memory) {
    const std::lock_guard lock(mutex_);
    const bool is_being_filled =
        lost_reads_ || std::ranges::any_of(reads_, [&](const Transfer& read) { return read.memory.overlaps(memory); });
    if (!is_being_filled && writes_.size() < most_open_transfers) {
        if (const auto hash = hash_of_memory(memory)) {
            writes_.push_back({command, site, memory, hash});
            has_any_ = true;
        }
    }
}

void HostMemory::check(const Transfer& write) {
    if (const auto hash = hash_of_memory(write.memory); hash != write.hash) {
        recorder_.note({.kind = NoteKind::host_memory_changed, .site = write.site}, hash ? "changed" : "freed",
                       counted(static_cast<std::size_t>(write.memory.width), "byte"));
    }
}

void HostMemory::release_to_device(const Extent& memory) {
    if (watches_ && has_any_) {
        const std::lock_guard lock(mutex_);
        std::erase_if(writes_, [&](const Transfer& write) { return write.memory.overlaps(memory); });
    }
}

void HostMemory::settle() {
    if (!has_any_) {
        return;
    }
    // Held while hashing, so that no other thread is let go to change the memory meanwhile.
    const std::lock_guard lock(mutex_);
    std::vector<Transfer> finished;
    std::unique_lock ordering(objects_.mutex);
    std::erase_if(reads_, [&](const Transfer& read) {
        recorder_.record.sites[read.site].unawaited -= order_.is_known(read.command) ? 1 : 0;
        return order_.is_known(read.command);
    });
    const auto is_finished = [&](const Transfer& write) { return order_.is_known(write.command); };
    std::ranges::copy_if(writes_, std::back_inserter(finished), is_finished);
    std::erase_if(writes_, is_finished);
    ordering.unlock();
    std::ranges::for_each(finished, [&](const Transfer& write) { check(write); });
    has_any_ = !reads_.empty() || !writes_.empty();
}

} // namespace cldoctor::trace
