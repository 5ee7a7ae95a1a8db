// Platforms that are old, odd, empty or unfit for a loader.

#include <cstring>

#include "faulty_driver.hpp"

namespace faulty {

DEFECT("version") {
    static const std::string version = argument;
    table.clGetPlatformInfo = [](cl_platform_id platform, cl_platform_info name, size_t capacity, void* out,
                                 size_t* size) {
        return name == CL_PLATFORM_VERSION ? answer_text(version, capacity, out, size)
                                           : real.clGetPlatformInfo(platform, name, capacity, out, size);
    };
    table.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t capacity, void* out, size_t* size) {
        return name == CL_DEVICE_VERSION ? answer_text(version, capacity, out, size)
                                         : real.clGetDeviceInfo(device, name, capacity, out, size);
    };
}

DEFECT("slots") {
    const std::size_t kept = std::stoul(argument) * sizeof(void*);
    std::memset(reinterpret_cast<char*>(&table) + kept, 0, sizeof(table) - kept);
}

DEFECT("device-name") {
    static const std::string text = argument;
    table.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t capacity, void* out, size_t* size) {
        return name == CL_DEVICE_NAME ? answer_text(text, capacity, out, size)
                                      : real.clGetDeviceInfo(device, name, capacity, out, size);
    };
}

DEFECT("crash-on-property") {
    table.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t capacity, void* out, size_t* size) {
        if (name == CL_DEVICE_MAX_SAMPLERS) {
            cause_trouble("segv", "");
        }
        return real.clGetDeviceInfo(device, name, capacity, out, size);
    };
}

DEFECT("no-device") {
    table.clGetDeviceIDs = [](cl_platform_id, cl_device_type, cl_uint, cl_device_id*, cl_uint*) {
        return CL_DEVICE_NOT_FOUND;
    };
}

DEFECT("no-icd-extension") {
    table.clGetPlatformInfo = [](cl_platform_id platform, cl_platform_info name, size_t capacity, void* out,
                                 size_t* size) {
        return name == CL_PLATFORM_EXTENSIONS ? answer_text("", capacity, out, size)
                                              : real.clGetPlatformInfo(platform, name, capacity, out, size);
    };
}

DEFECT("no-icd-suffix") {
    table.clGetPlatformInfo = [](cl_platform_id platform, cl_platform_info name, size_t capacity, void* out,
                                 size_t* size) {
        return name == CL_PLATFORM_ICD_SUFFIX_KHR ? CL_INVALID_VALUE
                                                  : real.clGetPlatformInfo(platform, name, capacity, out, size);
    };
}

DEFECT("withhold") { withhold_function(argument); }

DEFECT("context-fails") {
    static const cl_int error = std::stoi(argument);
    table.clCreateContext = [](const cl_context_properties*, cl_uint, const cl_device_id*,
                               void (*)(const char*, const void*, size_t, void*), void*, cl_int* status) {
        if (status != nullptr) {
            *status = error;
        }
        return cl_context{};
    };
}

DEFECT("build-fails") {
    static const std::string log = argument;
    table.clBuildProgram = [](cl_program, cl_uint, const cl_device_id*, const char*, void (*)(cl_program, void*),
                              void*) { return CL_BUILD_PROGRAM_FAILURE; };
    table.clGetProgramBuildInfo = [](cl_program program, cl_device_id device, cl_program_build_info name,
                                     size_t capacity, void* out, size_t* size) {
        return name == CL_PROGRAM_BUILD_LOG ? answer_text(log, capacity, out, size)
                                            : real.clGetProgramBuildInfo(program, device, name, capacity, out, size);
    };
}

// The likeliest form of a real driver's crash on a marker: only with both kinds of event in its list.
DEFECT("crash-on-mixed-marker") {
    table.clEnqueueMarkerWithWaitList = [](cl_command_queue queue, cl_uint count, const cl_event* list,
                                           cl_event* event) {
        bool user = false;
        bool kernel = false;
        for (cl_uint index = 0; list != nullptr && index < count; ++index) {
            cl_command_type type = 0;
            real.clGetEventInfo(list[index], CL_EVENT_COMMAND_TYPE, sizeof(type), &type, nullptr);
            user = user || type == CL_COMMAND_USER;
            kernel = kernel || type == CL_COMMAND_NDRANGE_KERNEL;
        }
        if (user && kernel) {
            cause_trouble("segv", "");
        }
        return real.clEnqueueMarkerWithWaitList(queue, count, list, event);
    };
}

} // namespace faulty
