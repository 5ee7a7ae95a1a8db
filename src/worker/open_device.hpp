#pragma once

#include <CL/opencl.hpp>

#include "protocol/channel.hpp"

namespace cldoctor {

/// What the probes of one worker share, since contexts and builds are slow.
struct OpenDevice {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    int version = 0; ///< The lower of the platform's and the device's.
    cl::Context context;
    std::map<std::string, cl::Program> programs;
};

/// Finds the job's device, or says why it is no longer there.
std::string open_device(const Job& job, Channel& channel, OpenDevice& opened);

std::string build_log_of(const cl::Program& program, cl_device_id device);

} // namespace cldoctor
