#include "every_call.h"

#include <CL/cl_ext.h>

// Each of these hides the declaration of the same name, so that CALL prints it.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define FETCH(name) name##_fn name = __extension__(name##_fn) clGetExtensionFunctionAddressForPlatform(platform, #name)

#pragma GCC diagnostic ignored "-Wshadow"

void use_unified_memory(void) {
    clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof(answer), answer, NULL);
    if (strstr((const char*)answer, "cl_intel_unified_shared_memory") == NULL || !may_call("unified-memory")) {
        return;
    }
    FETCH(clHostMemAllocINTEL);
    FETCH(clDeviceMemAllocINTEL);
    FETCH(clSharedMemAllocINTEL);
    FETCH(clMemFreeINTEL);
    FETCH(clMemBlockingFreeINTEL);
    FETCH(clGetMemAllocInfoINTEL);
    FETCH(clSetKernelArgMemPointerINTEL);
    FETCH(clEnqueueMemFillINTEL);
    FETCH(clEnqueueMemsetINTEL);
    FETCH(clEnqueueMemcpyINTEL);
    FETCH(clEnqueueMigrateMemINTEL);
    FETCH(clEnqueueMemAdviseINTEL);
    cl_uint* on_host = MAKE(clHostMemAllocINTEL, context, NULL, bytes, 0);
    cl_uint* on_device = MAKE(clDeviceMemAllocINTEL, context, device, NULL, bytes, 64);
    cl_uint* shared = MAKE(clSharedMemAllocINTEL, context, device, NULL, bytes, 0);
    ASK(clGetMemAllocInfoINTEL, context, on_device + 1, CL_MEM_ALLOC_SIZE_INTEL);
    ASK_HANDLE(shared, clGetMemAllocInfoINTEL, context, shared + 9, CL_MEM_ALLOC_BASE_PTR_INTEL);
    CALL(clEnqueueMemsetINTEL, queue, on_host, 1, bytes, 0, NULL, NULL);
    CALL(clEnqueueMemFillINTEL, queue, shared, &(cl_uint){5}, sizeof(cl_uint), bytes, 0, NULL, NULL);
    CALL(clEnqueueMemcpyINTEL, queue, CL_TRUE, on_device, pattern, bytes, 0, NULL, NULL);
    CALL(clEnqueueMigrateMemINTEL, queue, shared, bytes, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL, NULL);
    CALL(clEnqueueMemAdviseINTEL, queue, shared, bytes, 0, 0, NULL, NULL);
    cl_mem buffer = new_buffer();
    cl_kernel blend = new_blend(buffer, buffer);
    CALL(clSetKernelArgMemPointerINTEL, blend, 0, shared + 3);
    CALL(clSetKernelArgMemPointerINTEL, blend, 1, on_device);
    launch(queue, blend, words / 2, NULL, NULL);
    cl_event copied = NULL;
    CALL(clEnqueueMemcpyINTEL, queue, CL_FALSE, on_host, shared, bytes - 4, 0, NULL, &copied);
    CALL(clFlush, queue);
    // This waits for the copy.
    CALL(clMemBlockingFreeINTEL, context, shared);
    CALL(clWaitForEvents, 1, &copied);
    show_bytes("unified memory that a kernel wrote", on_host, bytes);
    CALL(clMemBlockingFreeINTEL, context, on_host);
    CALL(clMemFreeINTEL, context, on_device);
    ASK(clGetMemAllocInfoINTEL, context, on_device, CL_MEM_ALLOC_TYPE_INTEL);
    CALL(clReleaseEvent, copied);
    CALL(clReleaseKernel, blend);
    CALL(clReleaseMemObject, buffer);
}
