#pragma once

#include <memory>

#include "layer/traced_call.hpp"

namespace cldoctor::trace {

struct HandleRelease {
    void operator()(cl_mem memory) const { next.clReleaseMemObject(memory); }
    void operator()(cl_program program) const { next.clReleaseProgram(program); }
    void operator()(cl_kernel kernel) const { next.clReleaseKernel(kernel); }
    void operator()(cl_event event) const { next.clReleaseEvent(event); }
    void operator()(cl_command_queue queue) const { next.clReleaseCommandQueue(queue); }
};

/// A reference of the layer's own to an OpenCL object.
template <class Handle> using Held = std::unique_ptr<std::remove_pointer_t<Handle>, HandleRelease>;

/// Null if the driver has no room for it.
inline Held<cl_mem> buffer_holding(cl_context context, std::string bytes) {
    return Held<cl_mem>(next.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data(), nullptr));
}

/// From the one with this index on.
template <class... Values> bool set_arguments(cl_kernel kernel, cl_uint index, const Values&... values) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed by its own size
    return ((next.clSetKernelArg(kernel, index++, sizeof(values), &values) == CL_SUCCESS) && ...);
}

} // namespace cldoctor::trace
