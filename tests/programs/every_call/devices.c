// Platforms, devices, contexts and queues.

#include "every_call.h"

static void CL_CALLBACK count_context(cl_context gone, void* count) {
    (void)gone;
    atomic_fetch_add((atomic_int*)count, 1);
}

static void use_sub_devices(void) {
    cl_uint most = 0;
    cl_device_id parts[2] = {NULL, NULL};
    const cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1,
                                                     CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    clGetDeviceInfo(device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof(most), &most, NULL);
    if (most > 1) {
        CALL(clCreateSubDevices, device, one_unit, 2, parts, NULL);
    }
    if (parts[0] != NULL) {
        ASK_HANDLE(device, clGetDeviceInfo, parts[0], CL_DEVICE_PARENT_DEVICE);
        ASK(clGetDeviceInfo, parts[0], CL_DEVICE_REFERENCE_COUNT);
        CALL(clReleaseDevice, parts[0]);
    }
    CALL(clRetainDevice, device);
    CALL(clReleaseDevice, device);
}

static void use_device_queue(cl_context own) {
    const cl_queue_properties properties[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT,
        0};
    if (version >= 30 && device_has(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES)) {
        cl_command_queue on_device = MAKE(clCreateCommandQueueWithProperties, own, device, properties);
        CALL(clSetDefaultDeviceCommandQueue, own, device, on_device);
        CALL(clReleaseCommandQueue, on_device);
    }
}

void use_devices(void) {
    static atomic_int contexts_gone;
    ASK(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    ASK(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
    printf("clGetExtensionFunctionAddress: %d\n", clGetExtensionFunctionAddress("clNoSuchFunction") != NULL);
    printf("clGetExtensionFunctionAddressForPlatform: %d\n",
           clGetExtensionFunctionAddressForPlatform(platform, "clIcdGetPlatformIDsKHR") != NULL);
    use_sub_devices();
    if (version >= 21) {
        cl_ulong times[2];
        CALL(clGetDeviceAndHostTimer, device, &times[0], &times[1]);
        CALL(clGetHostTimer, device, &times[1]);
    }

    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context own = MAKE(clCreateContextFromType, properties, CL_DEVICE_TYPE_ALL, NULL, NULL);
    if (version >= 30) {
        CALL(clSetContextDestructorCallback, own, count_context, &contexts_gone);
    }
    CALL(clRetainContext, own);
    ASK(clGetContextInfo, own, CL_CONTEXT_REFERENCE_COUNT);
    ASK(clGetContextInfo, own, CL_CONTEXT_NUM_DEVICES);
    CALL(clReleaseContext, own);
    use_device_queue(own);

    cl_command_queue plain = version >= 20 ? MAKE(clCreateCommandQueueWithProperties, own, device, NULL)
                                           : MAKE(clCreateCommandQueue, own, device, 0);
    CALL(clRetainCommandQueue, plain);
    ASK(clGetCommandQueueInfo, plain, CL_QUEUE_REFERENCE_COUNT);
    ASK(clGetCommandQueueInfo, plain, CL_QUEUE_PROPERTIES);
    ASK_HANDLE(own, clGetCommandQueueInfo, plain, CL_QUEUE_CONTEXT);
    CALL(clReleaseCommandQueue, plain);

    // A buffer, and an event that was released, leave nothing behind in their context.
    CALL(clReleaseMemObject, MAKE(clCreateBuffer, own, 0, bytes, NULL));
    CALL(clReleaseCommandQueue, plain);
    cl_event gate = MAKE(clCreateUserEvent, own);
    CALL(clSetUserEventStatus, gate, CL_COMPLETE);
    CALL(clReleaseEvent, gate);
    ASK(clGetContextInfo, own, CL_CONTEXT_REFERENCE_COUNT);
    CALL(clReleaseContext, own);
    show_count("the context's destructor callback", &contexts_gone, version >= 30);
}
