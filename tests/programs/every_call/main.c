#define _GNU_SOURCE
#include "every_call.h"

#include <stdlib.h>
#include <unistd.h>

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_program program;
int version;
cl_int status;
cl_uint pattern[words];
unsigned char answer[1 << 16];

const char* const source =
    "kernel void blend(global uint* target, global const uint* other) {\n"
    "    target[get_global_id(0)] = target[get_global_id(0)] * 3 + other[get_global_id(0)];\n"
    "}\n"
    "kernel void relate(global uint* one, global uint* other, constant uint* fixed, local uint* scratch, ulong by) {\n"
    "    scratch[0] = fixed[1];\n"
    "    one[0] = other == 0 ? 1 : (uint)(other - one) + scratch[0] + (uint)by;\n"
    "}\n"
    "#ifdef __IMAGE_SUPPORT__\n"
    "kernel void sample(global uint* out, read_only image2d_t image, sampler_t sampler) {\n"
    "    out[get_global_id(0)] = read_imageui(image, sampler, (int2)(get_global_id(0), 1)).y;\n"
    "}\n"
    "#endif\n";

static char** avoided;

int may_call(const char* name) {
    char** each = avoided;
    while (*each != NULL && strcmp(*each, name) != 0) {
        ++each;
    }
    return *each == NULL;
}

void show_status(const char* call, cl_int result) {
    if (may_call(call)) {
        printf("%s: %d\n", call, result);
    }
}

void* made(const char* call, void* object) {
    printf("%s: %d, %s\n", call, status, object != NULL ? "made" : "NULL");
    return object;
}

void show_bytes(const char* what, const void* data, size_t size) {
    unsigned digest = 0;
    for (size_t index = 0; index < size; ++index) {
        digest = digest * 31 + ((const unsigned char*)data)[index];
    }
    printf("%s: %zu bytes, %08x\n", what, size, digest);
}

void show_buffer(const char* what, cl_mem buffer) {
    static cl_uint contents[words];
    size_t size = 0;
    clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(size), &size, NULL);
    CALL(clEnqueueReadBuffer, queue, buffer, CL_TRUE, 0, size, contents, 0, NULL, NULL);
    show_bytes(what, contents, size);
}

void show_count(const char* what, atomic_int* count, int expected) {
    for (int waited = 0; waited < 1000 && atomic_load(count) < expected; ++waited) {
        usleep(1000);
    }
    printf("%s: %d calls\n", what, atomic_load(count));
}

int device_has(cl_device_info name) {
    cl_ulong value = 0;
    return clGetDeviceInfo(device, name, sizeof(value), &value, NULL) == CL_SUCCESS && value != 0;
}

cl_mem new_buffer(void) { return MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, bytes, pattern); }

cl_kernel new_blend(cl_mem target, cl_mem other) {
    cl_kernel kernel = MAKE(clCreateKernel, program, "blend");
    CALL(clSetKernelArg, kernel, 0, sizeof(cl_mem), &target);
    CALL(clSetKernelArg, kernel, 1, sizeof(cl_mem), &other);
    return kernel;
}

void launch(cl_command_queue on, cl_kernel kernel, size_t size, const cl_event* after, cl_event* event) {
    CALL(clEnqueueNDRangeKernel, on, kernel, 1, NULL, &size, &(size_t){1}, after != NULL, after, event);
}

/// It is registered before the first call, so it runs after the exit handlers of all that the calls have loaded.
static void release_context(void) {
    if (context != NULL) {
        CALL(clReleaseContext, context);
    }
}

static int version_in(const char* text) { return (text[7] - '0') * 10 + (text[9] - '0'); }

/// The arguments are calls and steps to leave out.
int main(int argc, char** argv) {
    avoided = argv + (argc > 0);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    if (may_call("atexit")) {
        (void)atexit(release_context);
    }
    for (cl_uint index = 0; index < words; ++index) {
        pattern[index] = index * 2654435761U;
    }
    CALL(clGetPlatformIDs, 1, &platform, NULL);
    CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    if (device == NULL) {
        return 1;
    }
    ASK(clGetDeviceInfo, device, CL_DEVICE_VERSION);
    version = version_in((const char*)answer);
    context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
    queue = MAKE(clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
    program = MAKE(clCreateProgramWithSource, context, 1, (const char*[]){source}, NULL);
    CALL(clBuildProgram, program, 1, &device, "-cl-kernel-arg-info", NULL, NULL);

    use_devices();
    use_buffers();
    use_images();
    use_shared_memory();
    use_unified_memory();
    use_programs();
    use_kernels();
    use_events();
    use_several_queues();

    CALL(clReleaseProgram, program);
    CALL(clReleaseCommandQueue, queue);
    CALL(clUnloadPlatformCompiler, platform);
    if (!may_call("atexit")) {
        release_context();
    }
    return 0;
}
