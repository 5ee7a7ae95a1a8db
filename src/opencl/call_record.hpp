#pragma once

// The last calls of a process, kept in shared memory so that they can be read after it is killed.
// The layout is the same in 32 and 64 bits.

#include <array>
#include <atomic>
#include <span>

#include "opencl/entry_table.hpp"
#include "text/text.hpp"

namespace cldoctor {

struct Call;

struct alignas(8) RecordedCall {
    std::array<std::uint64_t, most_arguments> arguments;
    /// The start of what each list, extent or text argument points to, in argument order.
    std::array<std::uint64_t, 24> pointees;
    std::uint64_t made; ///< The object that the call returned.
    std::uint32_t thread;
    std::uint32_t repeats; ///< Identical calls in a row, as in polling, share one place.
    std::int32_t status;
    std::uint16_t entry;
    std::uint8_t returned;
    std::uint8_t empty_slot;
    std::array<std::uint8_t, 16> pointee_counts;

    /// Does nothing if other threads have gone right round the ring while the call blocked.
    void end(Entry own_entry, std::uint32_t own_thread, std::int32_t result, std::uint64_t object) {
        if (thread == own_thread && entry == static_cast<std::uint16_t>(own_entry)) {
            status = result;
            made = object;
            returned = 1;
        }
    }
};

struct alignas(8) CallRecord {
    std::atomic<std::uint32_t> calls;
    /// Moves whenever a thread that drives the work enters or leaves a call.
    std::atomic<std::uint32_t> progress;
    std::array<RecordedCall, 256> ring;

    RecordedCall& begin(const Call& made, std::uint32_t thread);
};

/// What a record says once its process has stopped.
struct RecordReading {
    std::optional<Entry> in_progress;
    std::string in_progress_text;
    std::uint32_t thread = 0;
    bool empty_slot = false;
    Strings before;
};

/// The record may hold anything, since a driver can write over it. Where several calls are in
/// progress, one on `thread` is preferred, and then the latest.
RecordReading read_record(const CallRecord& record, std::uint32_t thread = 0);

} // namespace cldoctor
