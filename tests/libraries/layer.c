/* A layer that crashes as the loader takes it in or, with AT_CONTEXT, when a program makes a context. */

#include <stdlib.h>

#ifndef AT_CONTEXT

__attribute__((constructor)) static void crash_at_load(void) { abort(); }

#else

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

static cl_context make_context(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                               void (*notify)(const char*, const void*, size_t, void*), void* data,
                               cl_int* status) { // NOLINT(readability-non-const-parameter)
    (void)properties, (void)count, (void)devices, (void)notify, (void)data, (void)status;
    abort();
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void* param_value,
                      size_t* param_value_size_ret) { // NOLINT(readability-non-const-parameter)
    (void)param_value_size, (void)param_value_size_ret;
    if (param_name != CL_LAYER_API_VERSION) {
        return CL_INVALID_VALUE;
    }
    *(cl_layer_api_version*)param_value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                   const cl_icd_dispatch** layer_dispatch_ret) {
    static cl_icd_dispatch own;
    (void)target_dispatch;
    own.clCreateContext = make_context;
    *num_entries_ret = num_entries < sizeof(own) / sizeof(void*) ? num_entries : sizeof(own) / sizeof(void*);
    *layer_dispatch_ret = &own;
    return CL_SUCCESS;
}

#endif
