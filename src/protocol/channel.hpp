#pragma once

#include "opencl/call_record.hpp"
#include "protocol/messages.hpp"
#include "system/crash_record.hpp"

namespace cldoctor {

/// All that the front and one worker share. Nothing travels on a descriptor, where a driver could
/// print into it or close it. Pages that are never touched cost no memory.
struct alignas(8) Channel {
    system::CrashRecord crash_record;
    CallRecord record;
    std::atomic<std::uint32_t> stage;
    std::atomic<std::uint32_t> unset_gates;
    std::atomic<std::uint32_t> awaited; ///< 1 + the Entry whose command or object is in question, or 0.
    std::atomic<std::uint32_t> job_size;
    std::atomic<std::uint32_t> outbox_size;
    std::atomic<std::uint32_t> suspected;          ///< That call is to blame for a death too, not only for a hang.
    std::atomic<std::uint32_t> ledger_open;        ///< The probe that is running keeps one.
    std::atomic<std::uint32_t> extra_milliseconds; ///< What a slow device needs for the commands that it was given.
    std::uint32_t room;                            ///< How much of `bytes` there is.
    alignas(8) std::array<std::byte, std::size_t{1} << 20> ledger;
    /// The job, and after it the messages. Under a tight limit on memory or on the size of files, only the start
    /// exists.
    std::array<std::uint8_t, std::size_t{64} << 20> bytes;

    static constexpr std::size_t smallest_size = std::size_t{3} << 20;

    /// `size` is that of the memory in which the channel lies.
    void put_job(const Job& job, std::size_t size);
    [[nodiscard]] Job job() const;

    void enter(Stage next);
    void send(const Message& message);

    /// The message at `position`, which is moved past it. Nothing if there is none yet, or if the
    /// worker's memory was overwritten.
    std::optional<Message> receive(std::size_t& position, std::size_t memory_size) const;
};

} // namespace cldoctor
