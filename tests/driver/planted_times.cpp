// Drivers whose clocks say what a test wants, so that no test of `profile` depends on a real one.

#include <map>
#include <mutex>

#include "faulty_driver.hpp"

namespace faulty {
namespace {

cl_ulong usual_nanoseconds = 0;
cl_ulong cost_of_doubles = 1;
std::mutex times_mutex;
std::map<cl_event, cl_ulong> times_of_launches;

} // namespace

// "takes MILLISECONDS": so does every command, and a launch in work-groups of 1 takes ten times as long.
DEFECT("takes") {
    usual_nanoseconds = std::stoull(argument) * 1'000'000;
    table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                      const size_t* offset, const size_t* global, const size_t* local, cl_uint count,
                                      const cl_event* list, cl_event* event) {
        const cl_int status =
            real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, list, event);
        std::string name(256, '\0');
        real.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
        if (const std::lock_guard lock(times_mutex); status == CL_SUCCESS && event != nullptr) {
            times_of_launches[*event] = usual_nanoseconds * (local != nullptr && *local == 1 ? 10 : 1) *
                                        (name.find("double") != std::string::npos ? cost_of_doubles : 1);
        }
        return status;
    };
    table.clGetEventProfilingInfo = [](cl_event event, cl_profiling_info name, size_t capacity, void* out,
                                       size_t* size) {
        cl_command_type type = 0;
        real.clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof(type), &type, nullptr);
        const std::lock_guard lock(times_mutex);
        const cl_ulong length = type == CL_COMMAND_NDRANGE_KERNEL ? times_of_launches[event] : usual_nanoseconds;
        const cl_ulong time = 1 + (name == CL_PROFILING_COMMAND_END ? length : 0);
        return answer(&time, sizeof(time), capacity, out, size);
    };
}

// With "takes": a kernel whose name has "double" takes 32 times as long.
DEFECT("slow-at-doubles") { cost_of_doubles = 32; }

// "private-memory BYTES" is what every kernel is said to need.
DEFECT("private-memory") {
    static const cl_ulong bytes = std::stoull(argument);
    table.clGetKernelWorkGroupInfo = [](cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                        size_t capacity, void* out, size_t* size) {
        return name == CL_KERNEL_PRIVATE_MEM_SIZE
                   ? answer(&bytes, sizeof(bytes), capacity, out, size)
                   : real.clGetKernelWorkGroupInfo(kernel, device, name, capacity, out, size);
    };
}

} // namespace faulty
