#pragma once

// All that a probe file needs, and small pieces of work that many probes use.

#include <fmt/core.h>

#include "worker/expect.hpp"
#include "worker/probe.hpp"

namespace cldoctor {

/// How long a probe of something that the specification leaves open polls for it.
constexpr double observation_seconds = 0.15;

/// A buffer, and what it holds if the steps enqueued on it run in the order in which they were added.
/// Steps do not commute, so a missed dependency changes the data.
class StepBuffer {
public:
    static constexpr std::size_t length = 64;
    static constexpr std::size_t bytes = length * sizeof(cl_uint);

    /// A kernel is run once beforehand, so that a step that is wrongly let go finishes at once.
    explicit StepBuffer(Session& session, cl_uint seed = 1);

    /// Enqueues a kernel that changes every element.
    cl::Event step(const cl::CommandQueue& queue, const Events& wait_list = {});

    /// Reads the buffer, whose steps must have been waited for, and expects the steps' result.
    void expect_in_order(const std::string& what);

    [[nodiscard]] const cl::Buffer& buffer() const { return buffer_; }
    [[nodiscard]] const Words& expected() const { return expected_; }

private:
    Session& session_;
    Words expected_;
    const cl::Buffer& buffer_;
    cl_uint steps_ = 0;
};

/// A small command that needs no compiler: a write to a buffer of its own.
cl::Event enqueue_something(Session& session, const cl::CommandQueue& queue, const Events& wait_list = {});

/// The event of a small command that has finished.
cl::Event finished_event(Session& session, const cl::CommandQueue& queue);

/// A user event that is complete. Unlike a gate, it needs no driver that can hold commands back.
cl::UserEvent finished_user_event(Session& session);

/// How a command is enqueued: the last arguments of every clEnqueue call.
struct EnqueueArguments {
    cl_command_queue queue;
    cl_uint count = 0;
    const cl_event* list = nullptr;
    cl_event* event = nullptr;
    cl_bool blocking = CL_FALSE;
};

/// Enqueues through a slot with this wait list, and returns the event.
cl::Event enqueue(const std::function<void(const EnqueueArguments&)>& command, const cl::CommandQueue& queue,
                  const Events& wait_list = {}, bool blocking = false);

/// Gives the time that a step takes as the driver's delay. A slow one is timed again, and the less counts.
void time_the_driver(const std::function<double()>& seconds_for_step);
double seconds_for(const std::function<void()>& step);

bool claims_compiler(Session& session);
bool claims_longs(Session& session);
bool claims_images(Session& session);
bool claims_svm(Session& session);
bool claims_device_enqueue(Session& session);

/// Coarse-grained shared virtual memory that is freed once the probe's queues have finished.
cl_uchar* svm_with(Session& session, const Bytes& contents);
void expect_svm_contents(Session& session, const cl_uchar* svm, const Bytes& expected, const std::string& what);

/// A 2D image with four bytes to a pixel, in a format that every device with images has.
const cl::Image2D& image_with(Session& session, const Bytes& pixels, std::size_t width);
void expect_image_contents(Session& session, const cl::Image2D& image, const Bytes& expected, std::size_t width,
                           const std::string& what);

/// For probes of mistakes and rare cases, which ordinary programs never meet.
Trait only_affects(std::string_view programs, std::string_view avoid);

} // namespace cldoctor
