// A loop of tiny launches: launches ROUNDS prints the seconds that they take. Each round makes four calls.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
    const char* source = "__kernel void add(__global int* data, int value) { data[0] += value; }";
    const long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    const size_t size = 1;
    int sum = 0;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        return 2;
    }
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(sum), &sum, NULL);
    double start = 0;
    // Round 0 has the driver compile. With no more, this is the least program that builds, launches and reads.
    for (long round = 0; round <= rounds; ++round) {
        cl_event event;
        clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
        clSetKernelArg(kernel, 1, sizeof(int), &(int){1});
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, &event);
        clReleaseEvent(event);
        if (round % 1000 == 0) {
            clFinish(queue);
            start = round == 0 ? now() : start;
        }
    }
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(sum), &sum, 0, NULL, NULL);
    printf("%.6f\n", now() - start);
    return sum == rounds + 1 ? 0 : 1;
}
