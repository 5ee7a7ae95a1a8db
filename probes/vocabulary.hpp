#pragma once

// All that a probe file needs, and small pieces of work that many probes use.

#include <fmt/format.h>

#include "worker/expect.hpp"
#include "worker/probe.hpp"

namespace cldoctor {

/// A buffer, and what it holds if the steps enqueued on it run in the order in which they were added.
/// Steps do not commute, so a missed dependency changes the data.
class Tape {
public:
    static constexpr std::size_t length = 64;
    static constexpr std::size_t bytes = length * sizeof(cl_uint);

    /// A kernel is run once beforehand, so that a step that is wrongly let go finishes at once.
    explicit Tape(Session& session, cl_uint seed = 1);

    /// Enqueues a kernel that changes every element.
    cl::Event step(const cl::CommandQueue& queue, const Events& wait_list = {});

    /// Reads the buffer, whose steps must have been waited for, and expects the steps' result.
    void expect_in_order(const std::string& what);

    [[nodiscard]] const cl::Buffer& buffer() const { return buffer_; }
    [[nodiscard]] const Words& expected() const { return expected_; }

private:
    Session& session_;
    Words expected_;
    cl::Buffer buffer_;
    cl_uint steps_ = 0;
};

/// A small command that needs no compiler: a write to a buffer of its own.
cl::Event enqueue_something(Session& session, const cl::CommandQueue& queue, const Events& wait_list = {});

/// The event of a small command that has finished.
cl::Event finished_event(Session& session, const cl::CommandQueue& queue);

/// For probes of mistakes and rare cases, which ordinary programs never meet.
Trait only_affects(std::string programs, std::string avoid);

} // namespace cldoctor
