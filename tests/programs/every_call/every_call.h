// A correct program that makes every core call that its device has, and prints all that it can observe and that does
// not change from run to run. Its output must be the same traced as untraced.

#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { words = 1024, bytes = words * sizeof(cl_uint) };

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern cl_program program;
extern const char* const source;
extern int version; ///< Major * 10 + minor.
extern cl_int status;
extern cl_uint pattern[words];

/// False for a call or a step that the command line names, because this driver fails it even untraced.
int may_call(const char* name);

void show_status(const char* call, cl_int result);
void show_bytes(const char* what, const void* data, size_t size);
void show_buffer(const char* what, cl_mem buffer);
/// Waits a while for a callback to have counted.
void show_count(const char* what, atomic_int* count, int expected);

/// Makes a call that returns a status.
#define CALL(function, ...) show_status(#function, may_call(#function) ? function(__VA_ARGS__) : CL_SUCCESS)
/// Makes a call that returns a pointer, with its status as the last argument.
#define MAKE(function, ...) made(#function, function(__VA_ARGS__, &status))
void* made(const char* call, void* object);

/// Shows the answer to a query, and its size.
#define ASK(function, ...)                                                                                             \
    do {                                                                                                               \
        size_t size = 0;                                                                                               \
        CALL(function, __VA_ARGS__, sizeof(answer), memset(answer, 0, sizeof(answer)), &size);                         \
        show_bytes(#__VA_ARGS__, answer, size < sizeof(answer) ? size : 0);                                            \
    } while (0)
/// Shows whether a query gives this handle.
#define ASK_HANDLE(expected, function, ...)                                                                            \
    do {                                                                                                               \
        void* handle = &handle;                                                                                        \
        CALL(function, __VA_ARGS__, sizeof(handle), &handle, NULL);                                                    \
        printf("%s is %s: %d\n", #__VA_ARGS__, #expected, handle == (void*)(expected));                                \
    } while (0)
extern unsigned char answer[1 << 16];

int device_has(cl_device_info name);
cl_mem new_buffer(void);
/// The kernel `blend`: target[i] = target[i] * 3 + other[i].
cl_kernel new_blend(cl_mem target, cl_mem other);
void launch(cl_command_queue on, cl_kernel kernel, size_t size, const cl_event* after, cl_event* event);

void use_devices(void);
void use_buffers(void);
void use_images(void);
void use_shared_memory(void);
void use_unified_memory(void);
void use_programs(void);
void use_kernels(void);
void use_events(void);
void use_several_queues(void);
