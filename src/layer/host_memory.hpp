#pragma once

#include "layer/objects.hpp"

namespace cldoctor::trace {

/// The host's side of transfers that do not block: reads that nobody waits for, and memory that changes while a write
/// may still need it. Call it without the objects' lock.
class HostMemory {
public:
    /// Watching costs a hash of each write's memory, twice.
    HostMemory(Recorder& recorder, Objects& objects, const CommandOrder& order, bool watches)
        : recorder_(recorder), objects_(objects), order_(order), watches_(watches) {}

    [[nodiscard]] bool watches() const { return watches_; }

    /// A command will fill this memory.
    void add_read(CommandNumber command, SiteId site, const Extent& memory);
    /// A command will take this memory as it is now.
    void add_write(CommandNumber command, SiteId site, const Extent& memory);
    /// From now on a command may change this memory.
    void release_to_device(const Extent& memory);
    /// Before the program gets to know what the order has just learnt.
    void settle();

private:
    struct Transfer {
        CommandNumber command;
        SiteId site = 0;
        Extent memory;
        std::optional<std::size_t> hash;
    };

    void check(const Transfer& write);

    Recorder& recorder_;
    Objects& objects_;
    const CommandOrder& order_;
    bool watches_;
    std::mutex mutex_;
    std::vector<Transfer> reads_;
    std::vector<Transfer> writes_;
    bool lost_reads_ = false;
    std::atomic<bool> has_any_{false};
};

} // namespace cldoctor::trace
