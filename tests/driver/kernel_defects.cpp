// Kernels that run with the wrong sizes or arguments, and programs that are built wrongly.

#include <algorithm>
#include <cstring>

#include "interception.hpp"

namespace faulty {

// The global offset applies in every dimension.
DEFECT("offset-only-in-first-dimension") {
    table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                      const size_t* offset, auto... rest) {
        const size_t first[3] = {offset != nullptr ? offset[0] : 0};
        return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, first, rest...);
    };
}

// Every work-item runs, whatever work-group size the driver picks.
DEFECT("chosen-groups-lose-remainder") {
    table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                      const size_t* offset, const size_t* global, const size_t* local, auto... rest) {
        const bool rounds = dimensions == 1 && local == nullptr && global != nullptr && global[0] > 16;
        const size_t rounded = rounds ? global[0] - global[0] % 2 : 0;
        return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, rounds ? &rounded : global, local,
                                           rest...);
    };
}

// A work-group has the size that the program gives.
DEFECT("third-local-size-ignored") {
    table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                      const size_t* offset, const size_t* global, const size_t* local, auto... rest) {
        if (dimensions != 3 || local == nullptr) {
            return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, rest...);
        }
        const size_t flat[] = {local[0], local[1], 1};
        return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, flat, rest...);
    };
}

// An argument's whole value is copied, however large its type.
DEFECT("wide-argument-truncated") {
    table.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t size, const void* value) {
        if (value == nullptr || size <= 16) {
            return real.clSetKernelArg(kernel, index, size, value);
        }
        std::vector<char> truncated(size);
        std::memcpy(truncated.data(), value, 16);
        return real.clSetKernelArg(kernel, index, size, truncated.data());
    };
}

// A local argument has the size that the program gives, so that two never overlap.
DEFECT("local-argument-capped") {
    edit_arguments<&Calls::clSetKernelArg>([](auto&, auto&, size_t& size, const void*& value) {
        if (value == nullptr) {
            size = std::min<size_t>(size, 128);
        }
    });
}

// Every -D option defines its macro.
DEFECT("second-definition-dropped") {
    table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                              auto... rest) {
        std::string text = options != nullptr ? options : "";
        const std::size_t last = text.rfind("-D");
        if (last != text.find("-D")) {
            text.erase(last, text.find(' ', text.find_first_not_of(' ', last + 2)) - last);
        }
        return real.clBuildProgram(program, count, devices, options != nullptr ? text.c_str() : nullptr, rest...);
    };
}

// The size of a build log counts its terminating null.
DEFECT("log-size-one-short") {
    table.clGetProgramBuildInfo = [](cl_program program, cl_device_id device, cl_program_build_info name,
                                     size_t capacity, void* out, size_t* size) {
        const cl_int status = real.clGetProgramBuildInfo(program, device, name, capacity, out, size);
        if (status == CL_SUCCESS && name == CL_PROGRAM_BUILD_LOG && size != nullptr && *size > 1) {
            --*size;
        }
        return status;
    };
}

// A program whose build failed has the status CL_BUILD_ERROR.
DEFECT("failed-build-reports-none") {
    table.clGetProgramBuildInfo = [](cl_program program, cl_device_id device, cl_program_build_info name,
                                     size_t capacity, void* out, size_t* size) {
        const cl_int status = real.clGetProgramBuildInfo(program, device, name, capacity, out, size);
        auto* state = static_cast<cl_build_status*>(out);
        if (status == CL_SUCCESS && name == CL_PROGRAM_BUILD_STATUS && state != nullptr && *state == CL_BUILD_ERROR) {
            *state = CL_BUILD_NONE;
        }
        return status;
    };
}

// A link takes in every input program.
DEFECT("link-drops-third-input") {
    edit_arguments<&Calls::clLinkProgram>(
        [](auto&, auto&, auto&, auto&, cl_uint& inputs, auto&...) { inputs = std::min<cl_uint>(inputs, 2); });
}

// Loading a binary reports a status for each device.
DEFECT("binary-status-unset") {
    edit_arguments<&Calls::clCreateProgramWithBinary>(
        [](auto&, auto&, auto&, auto&, auto&, cl_int*& statuses, auto&) { statuses = nullptr; });
}

} // namespace faulty
