// timed FILE.cl ITEMS prints the milliseconds that a launch of each kernel of bench/timed.cl takes, as a JSON list.
#define _POSIX_C_SOURCE 200809L
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(int argc, char** argv) {
    static char text[1 << 16];
    FILE* const file = argc == 3 ? fopen(argv[1], "r") : NULL;
    if (file == NULL || fread(text, 1, sizeof(text) - 1, file) == 0 || fclose(file) != 0) {
        return 2;
    }
    const char* source = text;
    const size_t items = strtoul(argv[2], NULL, 10), group = 256;
    const cl_int count = (cl_int)items;
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    cl_mem buffers[2];
    for (int index = 0; index < 2; ++index) {
        buffers[index] = clCreateBuffer(context, 0, items * sizeof(cl_float), NULL, NULL);
    }
    clEnqueueFillBuffer(queue, buffers[1], &(cl_float){1}, sizeof(cl_float), 0, items * sizeof(cl_float), 0, NULL,
                        NULL);
    const char* const names[] = {"stream", "stencil", "tiles"};
    for (int index = 0; index < 3; ++index) {
        cl_kernel kernel = clCreateKernel(program, names[index], NULL);
        clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[0]);
        clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[1]);
        clSetKernelArg(kernel, 2, sizeof(count), &count);
        // The first round builds the kernel, and the second takes 0.3 s or 31 launches.
        double start = 0;
        int launches = -1;
        for (; launches < 1 || (launches < 31 && milliseconds() - start < 300); ++launches) {
            start = launches == 0 ? milliseconds() : start;
            if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL) != CL_SUCCESS ||
                clFinish(queue) != CL_SUCCESS) {
                return 1;
            }
        }
        printf("%s%g", index == 0 ? "[" : ", ", (milliseconds() - start) / launches);
    }
    printf("]\n");
    return 0;
}
