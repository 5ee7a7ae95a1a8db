// A driver that does nothing, so that a benchmark on it shows only the cost of what lies above it. It has the calls
// that the benchmarks make. Every command is complete at once, and no data move.

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct Object {
    const cl_icd_dispatch* table;
    atomic_int references;
};

static cl_icd_dispatch table;
static struct Object platform = {&table, 1};
static struct Object device = {&table, 1};

static void* new_object(cl_int* status) {
    struct Object* object = malloc(sizeof(*object));
    *object = (struct Object){&table, 1};
    if (status != NULL) {
        *status = CL_SUCCESS;
    }
    return object;
}

static cl_int succeed(void) { return CL_SUCCESS; }

static cl_int retain(struct Object* object) {
    ++object->references;
    return CL_SUCCESS;
}

static cl_int release(struct Object* object) {
    if (--object->references == 0) {
        free(object);
    }
    return CL_SUCCESS;
}

static cl_int answer(const void* value, size_t size, size_t room, void* place, size_t* size_place) {
    if (place != NULL) {
        memset(place, 0, room);
        memcpy(place, value, size < room ? size : room);
    }
    if (size_place != NULL) {
        *size_place = size;
    }
    return CL_SUCCESS;
}

/// The names of all kinds of object differ, so one function serves. Whatever it does not know is zero.
static cl_int get_info(struct Object* object, cl_uint name, size_t room, void* place, size_t* size_place) {
    const char* text = "OpenCL 1.2 idle";
    uintptr_t number = 0;
    switch (name) {
    case CL_PLATFORM_EXTENSIONS:
        text = "cl_khr_icd";
        // fall through
    case CL_PLATFORM_ICD_SUFFIX_KHR:
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VERSION:
    case CL_DEVICE_NAME:
    case CL_DEVICE_VERSION:
    case CL_KERNEL_FUNCTION_NAME:
        return answer(text, strlen(text) + 1, room, place, size_place);
    case CL_DEVICE_PLATFORM:
        number = (uintptr_t)&platform;
        break;
    case CL_CONTEXT_DEVICES:
    case CL_QUEUE_DEVICE:
    case CL_PROGRAM_DEVICES:
        number = (uintptr_t)&device;
        break;
    case CL_KERNEL_NUM_ARGS:
        number = 2;
        break;
    case CL_EVENT_REFERENCE_COUNT:
        number = (uintptr_t)object->references;
        break;
    default:
        break;
    }
    return answer(&number, sizeof(number), room, place, size_place);
}

static cl_int list_one(void* handle, void** list, cl_uint* count) {
    if (list != NULL) {
        *list = handle;
    }
    if (count != NULL) {
        *count = 1;
    }
    return CL_SUCCESS;
}

static cl_int give_event(cl_event* event) {
    if (event != NULL) {
        *event = new_object(NULL);
    }
    return CL_SUCCESS;
}

// Only the last parameters matter, and each of the others fits a word.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
typedef uintptr_t Word;
static void* make_4(Word a, Word b, Word c, cl_int* status) { return new_object(status); }
static void* make_5(Word a, Word b, Word c, Word d, cl_int* status) { return new_object(status); }
static void* make_6(Word a, Word b, Word c, Word d, Word e, cl_int* status) { return new_object(status); }
static void* make_kernel(Word program, Word name, cl_int* status) { return new_object(status); }
static cl_int enqueue(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, cl_event* event) {
    return give_event(event);
}
static cl_int list_devices(Word owner, cl_device_type type, cl_uint room, void** list, cl_uint* count) {
    return list_one(&device, list, count);
}
static cl_int list_platforms(cl_uint room, void** list, cl_uint* count) { return list_one(&platform, list, count); }
// NOLINTEND(misc-unused-parameters)

#define SET(call, function) table.call = (__typeof__(table.call))(void (*)(void))(function)
#define COUNTED(type)                                                                                                  \
    SET(clRetain##type, retain);                                                                                       \
    SET(clRelease##type, release);                                                                                     \
    SET(clGet##type##Info, get_info)

void* clGetExtensionFunctionAddress(const char* name) {
    COUNTED(Context);
    COUNTED(CommandQueue);
    COUNTED(MemObject);
    COUNTED(Program);
    COUNTED(Kernel);
    COUNTED(Event);
    SET(clGetPlatformInfo, get_info);
    SET(clGetDeviceInfo, get_info);
    SET(clGetDeviceIDs, list_devices);
    SET(clCreateContext, make_6);
    SET(clCreateCommandQueue, make_4);
    SET(clCreateBuffer, make_5);
    SET(clCreateProgramWithSource, make_5);
    SET(clCreateKernel, make_kernel);
    SET(clEnqueueNDRangeKernel, enqueue);
    SET(clEnqueueReadBuffer, enqueue);
    SET(clEnqueueFillBuffer, enqueue);
    SET(clRetainDevice, succeed);
    SET(clReleaseDevice, succeed);
    SET(clBuildProgram, succeed);
    SET(clGetKernelArgInfo, succeed);
    SET(clSetKernelArg, succeed);
    SET(clWaitForEvents, succeed);
    SET(clFlush, succeed);
    SET(clFinish, succeed);
    const uintptr_t function = strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (uintptr_t)list_platforms
                               : strcmp(name, "clGetPlatformInfo") == 0    ? (uintptr_t)get_info
                                                                           : 0;
    return (void*)function;
}
