#pragma once

#include <chrono>
#include <list>

#include "layer/objects.hpp"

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

/// A buffer of the tracer's own with a guard zone at each end, and a sub-buffer between them for each argument.
struct GuardedBuffer {
    struct Shape {
        cl_context context = nullptr;
        cl_device_id device = nullptr;
        std::size_t size = 0;                                     ///< Between the zones.
        std::vector<std::pair<std::size_t, std::size_t>> regions; ///< Origin and size.

        bool operator==(const Shape&) const = default;
    };

    explicit GuardedBuffer(Shape its_shape) : shape(std::move(its_shape)) {}
    ~GuardedBuffer();
    GuardedBuffer(const GuardedBuffer&) = delete;
    GuardedBuffer& operator=(const GuardedBuffer&) = delete;

    Shape shape;
    std::size_t zone = 0;
    cl_mem whole = nullptr;
    std::vector<cl_mem> views;
    bool has_pattern = false; ///< Both zones are known to hold it.
    std::vector<std::uint8_t> zone_before;
    std::vector<std::uint8_t> zone_after;
    std::chrono::steady_clock::time_point idle_since;
};

/// Guarded buffers whose launches have finished. A loop uses the same few again and again.
class SpareBuffers {
public:
    /// Null if there is none of this shape.
    std::unique_ptr<GuardedBuffer> take(const GuardedBuffer::Shape& shape);
    void add(std::unique_ptr<GuardedBuffer> buffer);
    /// Releases the oldest that are beyond the limits, or all.
    void trim(bool leave_none);
    std::size_t bytes();

private:
    std::mutex mutex_;
    std::list<std::unique_ptr<GuardedBuffer>> buffers_; ///< The newest first.
    std::size_t bytes_ = 0;
};

/// A copy of what one launch uses of one buffer, with a guard zone on each side. Arguments that share a buffer share
/// the copy, so that they still overlap.
class GuardedCopy {
public:
    GuardedCopy(cl_mem buffer, std::vector<BufferArgument> arguments);

    /// Makes the copy, and returns whether the driver had room for it.
    bool fill(CommandChain& chain, cl_command_queue queue, SpareBuffers& spares);
    /// Gives the kernel the copy in place of the buffer, and returns whether the driver took it.
    bool lend_to(cl_kernel kernel) const;
    void take_back_from(cl_kernel kernel) const;
    /// Copies the results to the buffer, and reads the guard zones.
    void empty(CommandChain& chain);

    /// Only once the chain has finished.
    [[nodiscard]] std::vector<Overrun> overruns() const;
    /// Ends the copy, once the chain has ended. Only after one that completed is the buffer fit for another launch.
    void retire(SpareBuffers& spares, bool completed);
    [[nodiscard]] std::size_t size() const { return end_ - start_; }

private:
    std::vector<BufferArgument> arguments_;
    std::size_t start_ = SIZE_MAX;
    std::size_t end_ = 0;
    cl_mem buffer_ = nullptr; ///< What is copied, from `offset_` on.
    std::size_t offset_ = 0;
    std::unique_ptr<GuardedBuffer> copy_;
};

} // namespace cldoctor::trace
