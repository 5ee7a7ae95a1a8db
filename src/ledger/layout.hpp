#pragma once

// How a ledger lies in its memory. The layout is the same in 32 and 64 bits, and holds no pointer.

#include <array>

#include "cldoctor/ledger.hpp"

namespace cldoctor::layout {

struct alignas(8) Header {
    std::uint64_t entries_written;
    std::uint32_t objects_used;
    std::uint32_t text_used;
    std::uint32_t untracked;
};

constexpr std::int32_t unknown_count = -1;

struct alignas(8) Entry {
    std::uint64_t nanoseconds;
    std::uint32_t object; ///< Its id.
    std::uint32_t thread;
    std::int32_t count;
    std::int32_t driver_count;
    std::int32_t status;
    Ledger::Text reason;
    LedgerChange change;
};

struct alignas(8) Object {
    Entry creation; ///< Kept here, so that it outlasts the ring of entries.
    Ledger::Text kind;
    Ledger::Text subject;
    Ledger::Text within;
    std::int32_t count;
    std::uint32_t later_entries;
    std::uint32_t wait_count;
    std::array<std::uint32_t, 7> waits_on;
    Misuse misuse;
    std::uint8_t must_be_set;
    std::uint8_t finished;
};

/// The parts of a ledger's memory, whose sizes follow from the size of the whole.
struct Regions {
    explicit Regions(std::span<std::byte> memory) : header(*reinterpret_cast<Header*>(memory.data())) {
        const std::size_t eighth = (memory.size() - sizeof(Header)) / 64 * 8;
        std::byte* const start = memory.data() + sizeof(Header);
        text = {reinterpret_cast<char*>(start), eighth};
        objects = {reinterpret_cast<Object*>(start + eighth), 2 * eighth / sizeof(Object)};
        entries = {reinterpret_cast<Entry*>(start + 3 * eighth), 5 * eighth / sizeof(Entry)};
    }

    Header& header;
    std::span<char> text;
    std::span<Object> objects;
    std::span<Entry> entries;
};

/// With `over`, what is still held or unset counts as a misuse, and only misuses are returned.
std::vector<History> histories_in(const Regions& regions, bool over);

} // namespace cldoctor::layout
