#pragma once

#include "protocol/launch.hpp"
#include "worker/open_device.hpp"

namespace cldoctor {

/// A call that returned an error during a launch.
struct FailedCall {
    const char* call;
    cl_int status;
};

/// Throws FailedCall.
void check_call(const char* call, cl_int status);

/// The buffers and images of one launch, made in the order of its arguments.
class LaunchMemory {
public:
    /// With `guarded`, each buffer has a guard zone on either side.
    LaunchMemory(cl_context context, cl_command_queue queue, const Launch& launch, bool guarded);

    /// What the kernel gets for this argument.
    [[nodiscard]] cl_mem handle(std::size_t argument) const { return handles_[argument](); }

    /// Adds the outputs and the guard hits.
    void read_into(LaunchOutcome& outcome) const;

private:
    cl::Memory make_buffer(const LaunchArgument& argument) const;
    cl::Memory make_image(const LaunchArgument& argument);
    cl::Memory make_handle(const LaunchArgument& argument, std::size_t owner) const;
    std::string read_buffer(std::size_t argument, std::size_t start, std::size_t size) const;
    std::string read_image(std::size_t argument) const;

    cl_context context_;
    cl_command_queue queue_;
    const Launch& launch_;
    std::size_t zone_;
    std::vector<cl::Buffer> under_images_;
    std::vector<cl::Memory> wholes_;
    std::vector<cl::Memory> handles_;
};

} // namespace cldoctor
