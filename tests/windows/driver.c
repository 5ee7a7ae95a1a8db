// A driver with one platform and one device that can do nothing, for tests of discovery. FAULT picks what is wrong with
// it.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <string.h>
#include <windows.h>

enum { sound, needs_module, delays_module, raises_in_main, crashes, hangs };

static const int fault = FAULT;

int helper(void);

static cl_icd_dispatch table;
static const cl_icd_dispatch* platform = &table;

static cl_int answer(const char* text, size_t size, void* value, size_t* size_out) {
    if (value != NULL) {
        lstrcpynA(value, text, (int)size);
    }
    if (size_out != NULL) {
        *size_out = strlen(text) + 1;
    }
    return CL_SUCCESS;
}

static cl_int CL_API_CALL platform_info(cl_platform_id id, cl_platform_info name, size_t size, void* value,
                                        size_t* size_out) {
    (void)id;
    return answer(name == CL_PLATFORM_VERSION      ? "OpenCL 3.0"
                  : name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                                                   : "Fixture",
                  size, value, size_out);
}

static cl_int CL_API_CALL device_info(cl_device_id id, cl_device_info name, size_t size, void* value,
                                      size_t* size_out) {
    (void)id;
    return name == CL_DEVICE_NAME || name == CL_DEVICE_VERSION
               ? answer(name == CL_DEVICE_NAME ? "Fixture" : "OpenCL 3.0", size, value, size_out)
               : CL_INVALID_VALUE;
}

static cl_int list_one(void** out, cl_uint* count) {
    if (out != NULL) {
        *out = &platform;
    }
    if (count != NULL) {
        *count = 1;
    }
    return CL_SUCCESS;
}

static cl_int CL_API_CALL devices(cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id* out,
                                  cl_uint* count) {
    (void)id, (void)type, (void)room;
    return list_one((void**)out, count);
}

static void crash(void) {
    volatile int* const volatile nowhere = NULL;
    *nowhere = 1;
}

static cl_int CL_API_CALL platforms(cl_uint room, cl_platform_id* out, cl_uint* count) {
#ifdef HAS_HELPER
    helper();
#endif
    (void)room;
    if (fault == crashes) {
        crash();
    }
    Sleep(fault == hangs ? INFINITE : 0);
    return list_one((void**)out, count);
}

// With nothing marked for export, the linker exports all that is not static.
void* CL_API_CALL clGetExtensionFunctionAddress(const char* name) {
    table.clGetPlatformInfo = platform_info;
    table.clGetDeviceIDs = devices;
    table.clGetDeviceInfo = device_info;
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? (void*)(uintptr_t)platforms : NULL;
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void* reserved) {
    (void)module, (void)reserved;
    if (fault == raises_in_main && reason == DLL_PROCESS_ATTACH) {
        crash();
    }
    return TRUE;
}
