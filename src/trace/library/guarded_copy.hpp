#pragma once

#include "trace/library/objects.hpp"

namespace cldoctor::trace {

/// Commands of the tracer's own in a program's queue, each of which waits for the one before it.
class CommandChain {
public:
    CommandChain(cl_command_queue queue, std::span<void* const> first_wait_list)
        : queue_(queue), first_wait_list_(first_wait_list) {}
    ~CommandChain();
    CommandChain(const CommandChain&) = delete;
    CommandChain& operator=(const CommandChain&) = delete;

    /// Calls an enqueue function with these arguments between the queue and the wait list. Returns whether it
    /// succeeded.
    template <class Enqueue, class... Arguments> bool add(Enqueue enqueue, Arguments... arguments) {
        const auto count = static_cast<cl_uint>(last_ != nullptr ? 1 : first_wait_list_.size());
        const auto* const list = last_ != nullptr ? &last_ : reinterpret_cast<const cl_event*>(first_wait_list_.data());
        cl_event event = nullptr;
        if (enqueue(queue_, arguments..., count, count > 0 ? list : nullptr, &event) != CL_SUCCESS) {
            return false;
        }
        go_on_from(event);
        return true;
    }

    /// Takes over a reference to the event.
    void go_on_from(cl_event event);

    /// Null until a command has been added.
    [[nodiscard]] const cl_event& last() const { return last_; }

private:
    cl_command_queue queue_;
    std::span<void* const> first_wait_list_;
    cl_event last_ = nullptr;
};

/// A kernel's argument that is a buffer or a sub-buffer.
struct BufferArgument {
    cl_uint index = 0;
    cl_mem buffer = nullptr;
    std::size_t origin = 0; ///< In its parent, if it has one.
    std::size_t size = 0;
};

/// A write that landed in a guard zone. The offsets are from the start of the argument's buffer.
struct Overrun {
    BufferArgument argument;
    bool past_end = false;
    std::int64_t first = 0;
    std::int64_t last = 0;
};

/// A copy of what one launch uses of one buffer, with a guard zone on each side. Arguments that share a buffer share
/// the copy, so that they still overlap.
class GuardedCopy {
public:
    GuardedCopy(cl_mem buffer, std::vector<BufferArgument> arguments);
    ~GuardedCopy();
    GuardedCopy(const GuardedCopy&) = delete;
    GuardedCopy& operator=(const GuardedCopy&) = delete;

    /// Makes the copy, and returns whether the driver had room for it.
    bool fill(CommandChain& chain, cl_command_queue queue);
    /// Gives the kernel the copy in place of the buffer, and returns whether the driver took it.
    bool lend_to(cl_kernel kernel) const;
    void take_back_from(cl_kernel kernel) const;
    /// Copies the results to the buffer, and reads the guard zones.
    void empty(CommandChain& chain);

    /// Only once the chain has finished.
    [[nodiscard]] std::vector<Overrun> overruns() const;
    [[nodiscard]] std::size_t size() const { return end_ - start_; }

private:
    std::vector<BufferArgument> arguments_;
    std::size_t start_ = SIZE_MAX;
    std::size_t end_ = 0;
    cl_mem buffer_ = nullptr; ///< What is copied, from `offset_` on.
    std::size_t offset_ = 0;
    std::size_t zone_ = 0;
    cl_mem copy_ = nullptr;
    std::vector<cl_mem> views_; ///< For each argument, its part of the copy.
    std::vector<std::uint8_t> zone_before_;
    std::vector<std::uint8_t> zone_after_;
};

} // namespace cldoctor::trace
