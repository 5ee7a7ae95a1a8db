#pragma once

// What a worker leaves in shared memory about its own life and death. The layout is the same in
// 32 and 64 bits.

#include <array>
#include <atomic>
#include <cstdint>

namespace cldoctor::system {

struct alignas(8) StackDump {
    std::atomic<std::uint32_t> thread;
    std::atomic<std::uint32_t> depth;
    std::array<std::uint64_t, 64> frames;
};

struct alignas(8) FaultDump {
    std::atomic<std::uint32_t> taken;
    std::uint32_t signal; ///< 0 where exit() was called.
    std::uint32_t has_address;
    std::uint32_t modules_size;
    std::int32_t last_error;              ///< errno.
    std::array<char, 1020> abort_message; ///< What the C library printed for a failed assertion or a damaged heap.
    std::uint64_t address;
    std::uint64_t instruction;
    std::uint64_t stack_pointer;
    StackDump stack;
    std::array<char, std::size_t{512} * 1024> modules;
};

struct alignas(8) CrashRecord {
    std::atomic<std::uint32_t> process;
    std::atomic<std::uint32_t> unkillable;
    FaultDump fault;
    std::array<StackDump, 512> threads;
};

} // namespace cldoctor::system
