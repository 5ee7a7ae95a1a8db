// Kernels that run with the wrong sizes or arguments, and programs that are built wrongly.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "interception.hpp"

namespace faulty {

namespace {

/// Lets `Limit` change the number of work-items in one-dimensional launches that give no local size.
template <class Limit> void limit_launches(Limit) {
    table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                      const size_t* offset, const size_t* global, const size_t* local, auto... rest) {
        const bool limited = dimensions == 1 && local == nullptr && global != nullptr && global[0] > 0;
        const size_t items = limited ? Limit{}(global[0]) : 0;
        return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, limited ? &items : global, local,
                                           rest...);
    };
}

std::mutex memory_object_mutex;
std::set<cl_mem> memory_objects;

cl_mem note_memory_object(cl_mem memory) {
    const std::lock_guard lock(memory_object_mutex);
    memory_objects.insert(memory);
    return memory;
}

/// Nothing in clSetKernelArg's arguments tells a handle from a number of the same size.
void track_memory_objects() {
    table.clCreateBuffer = [](auto... arguments) { return note_memory_object(real.clCreateBuffer(arguments...)); };
    table.clCreateImage = [](auto... arguments) { return note_memory_object(real.clCreateImage(arguments...)); };
}

cl_mem memory_object_in(size_t size, const void* value) {
    cl_mem memory = size == sizeof(cl_mem) && value != nullptr ? *static_cast<const cl_mem*>(value) : nullptr;
    const std::lock_guard lock(memory_object_mutex);
    return memory_objects.contains(memory) ? memory : nullptr;
}

} // namespace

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
    limit_launches([](size_t items) { return items > 16 ? items - items % 2 : items; });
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

// Every work-group runs, and not just the first.
DEFECT("only-first-group-runs") {
    limit_launches([](size_t items) { return std::min<size_t>(items, 32); });
}

// Every work-item runs, however many there are.
DEFECT("large-launch-truncated") {
    limit_launches([](size_t items) { return std::min<size_t>(items, 65536); });
}

// Every launch runs, however many are enqueued between two calls of clFinish.
DEFECT("deep-queue-loses-launches") {
    static std::atomic<int> depth = 0;
    edit_arguments<&Calls::clFinish>([](auto&) { depth = 0; });
    table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                      const size_t* offset, const size_t* global, const size_t* local, auto... rest) {
        return ++depth % 1024 == 0
                   ? real.clEnqueueMarkerWithWaitList(queue, rest...)
                   : real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, rest...);
    };
}

// A local size that does not divide the global size gives CL_INVALID_WORK_GROUP_SIZE.
DEFECT("uneven-groups-accepted") {
    edit_arguments<&Calls::clEnqueueNDRangeKernel>(
        [](auto&, auto&, auto&, auto&, const size_t*& global, const size_t*& local, auto&...) {
            if (global != nullptr && local != nullptr && local[0] != 0 && global[0] % local[0] != 0) {
                local = nullptr;
            }
        });
}

// A double has double precision.
DEFECT("doubles-are-floats") {
    edit_source([](std::string& source) { redefine(source, "double", "float"); });
}

// An atomic operation returns the old value.
DEFECT("atomic-returns-new-value") {
    edit_source([](std::string& source) { redefine(source, "atomic_inc(p)", "(atomic_add(p, 1) + 1)"); });
}

// An argument is copied when it is set, so that its memory may be reused.
DEFECT("argument-read-at-launch") {
    static std::mutex mutex;
    static std::map<cl_kernel, std::map<cl_uint, const void*>> places;
    edit_arguments<&Calls::clSetKernelArg>([](cl_kernel kernel, cl_uint index, size_t size, const void* value) {
        if (size == sizeof(cl_uint) && value != nullptr) {
            const std::lock_guard lock(mutex);
            places[kernel][index] = value;
        }
    });
    edit_arguments<&Calls::clEnqueueNDRangeKernel>([](auto&, cl_kernel kernel, auto&...) {
        const std::lock_guard lock(mutex);
        for (const auto& [index, value] : std::exchange(places[kernel], {})) {
            real.clSetKernelArg(kernel, index, sizeof(cl_uint), value);
        }
    });
}

// A 64-bit argument keeps its upper half.
DEFECT("long-argument-halved") {
    track_memory_objects();
    table.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t size, const void* value) {
        if (value == nullptr || size != sizeof(cl_ulong) || memory_object_in(size, value) != nullptr) {
            return real.clSetKernelArg(kernel, index, size, value);
        }
        cl_ulong halved = 0;
        std::memcpy(&halved, value, sizeof(cl_uint));
        return real.clSetKernelArg(kernel, index, size, &halved);
    };
}

// A kernel sees the pixels of the image that it is given.
DEFECT("image-argument-is-blank") {
    track_memory_objects();
    table.clSetKernelArg = [](cl_kernel kernel, cl_uint index, size_t size, const void* value) {
        cl_mem image = memory_object_in(size, value);
        if (image == nullptr ||
            ask<cl_mem_object_type>(real.clGetMemObjectInfo, image, CL_MEM_TYPE) != CL_MEM_OBJECT_IMAGE2D) {
            return real.clSetKernelArg(kernel, index, size, value);
        }
        const auto format = ask<cl_image_format>(real.clGetImageInfo, image, CL_IMAGE_FORMAT);
        const auto width = ask<size_t>(real.clGetImageInfo, image, CL_IMAGE_WIDTH);
        const auto height = ask<size_t>(real.clGetImageInfo, image, CL_IMAGE_HEIGHT);
        std::vector<cl_uint4> zeros(width * height);
        cl_mem blank = real.clCreateImage2D(ask<cl_context>(real.clGetMemObjectInfo, image, CL_MEM_CONTEXT),
                                            CL_MEM_COPY_HOST_PTR, &format, width, height, 0, zeros.data(), nullptr);
        return real.clSetKernelArg(kernel, index, size, &blank);
    };
}

// A size that is not the argument's gives CL_INVALID_ARG_SIZE.
DEFECT("argument-size-unchecked") {
    table.clSetKernelArg = [](auto... arguments) {
        const cl_int status = real.clSetKernelArg(arguments...);
        return status == CL_INVALID_ARG_SIZE ? CL_SUCCESS : status;
    };
}

// A clone's arguments are its own.
DEFECT("clone-is-the-original") {
    table.clCloneKernel = [](cl_kernel kernel, cl_int* status) {
        const cl_int retained = real.clRetainKernel(kernel);
        if (status != nullptr) {
            *status = retained;
        }
        return kernel;
    };
}

// A piece of source ends at its length, if it has one.
DEFECT("source-lengths-ignored") {
    edit_arguments<&Calls::clCreateProgramWithSource>(
        [](auto&, auto&, auto&, const size_t*& lengths, auto&) { lengths = nullptr; });
}

} // namespace faulty
