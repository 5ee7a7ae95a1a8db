// spread QUEUES BUFFERS prints the seconds that it takes to fill each buffer 20 times, in one queue after another. Each
// fill waits for the one before it, and the host waits only at the end.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char** argv) {
    enum { most = 100000, rounds = 20 };
    static cl_command_queue queues[most];
    static cl_mem buffers[most];
    const long queue_count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    const long buffer_count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    cl_platform_id platform;
    cl_device_id device;
    if (queue_count < 1 || queue_count > most || buffer_count < 1 || buffer_count > most ||
        clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        return 2;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long index = 0; index < queue_count; ++index) {
        queues[index] = clCreateCommandQueue(context, device, 0, NULL);
    }
    for (long index = 0; index < buffer_count; ++index) {
        buffers[index] = clCreateBuffer(context, 0, 64, NULL, NULL);
    }
    cl_event last = NULL;
    for (long step = 0; step < rounds * buffer_count; ++step) {
        cl_event earlier = last;
        clEnqueueFillBuffer(queues[step % queue_count], buffers[step % buffer_count], &step, 4, 0, 64, earlier != NULL,
                            earlier != NULL ? &earlier : NULL, &last);
        clFlush(queues[step % queue_count]);
        if (earlier != NULL) {
            clReleaseEvent(earlier);
        }
    }
    const cl_int status = clWaitForEvents(1, &last);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.6f\n", (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9);
    return status == CL_SUCCESS ? 0 : 1;
}
