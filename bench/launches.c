// A loop of tiny launches: launches ROUNDS [THREADS] prints the nanoseconds that a round of four calls takes. Threads
// share the rounds, each with a queue, a kernel and a buffer of its own.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

struct Lane {
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffer;
    long rounds;
    pthread_t thread;
};

static void* launch_all(void* argument) {
    const struct Lane* lane = argument;
    const size_t size = 1;
    for (long round = 1; round <= lane->rounds; ++round) {
        cl_event event;
        clSetKernelArg(lane->kernel, 0, sizeof(cl_mem), &lane->buffer);
        clSetKernelArg(lane->kernel, 1, sizeof(int), &(int){1});
        clEnqueueNDRangeKernel(lane->queue, lane->kernel, 1, NULL, &size, NULL, 0, NULL, &event);
        clReleaseEvent(event);
        if (round % 1000 == 0 || round == lane->rounds) {
            clFinish(lane->queue);
        }
    }
    return NULL;
}

int main(int argc, char** argv) {
    enum { most_threads = 64 };
    const char* source = "__kernel void add(__global int* data, int value) { data[0] += value; }";
    const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    const long threads = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    struct Lane lanes[most_threads];
    cl_platform_id platform;
    cl_device_id device;
    if (threads < 1 || threads > most_threads || clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        return 2;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    // One launch has the driver compile. With no rounds, this is the least program that builds, launches and reads.
    for (struct Lane* lane = lanes; lane < lanes + threads; ++lane) {
        *lane = (struct Lane){.queue = clCreateCommandQueue(context, device, 0, NULL),
                              .kernel = clCreateKernel(program, "add", NULL),
                              .buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(int), &(int){0}, NULL),
                              .rounds = 1};
        launch_all(lane);
        lane->rounds = rounds / threads;
    }
    const double start = now();
    for (long index = 1; index < threads; ++index) {
        pthread_create(&lanes[index].thread, NULL, launch_all, &lanes[index]);
    }
    launch_all(lanes);
    for (long index = 1; index < threads; ++index) {
        pthread_join(lanes[index].thread, NULL);
    }
    printf("%.1f\n", (now() - start) * 1e9 / (double)(rounds > 0 ? rounds : 1));
    // The idle driver reads nothing.
    int sum = (int)lanes->rounds + 1;
    clEnqueueReadBuffer(lanes->queue, lanes->buffer, CL_TRUE, 0, sizeof(sum), &sum, 0, NULL, NULL);
    return sum == lanes->rounds + 1 ? 0 : 1;
}
