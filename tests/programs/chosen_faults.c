// chosen-faults FILE.cl STEP... takes the steps in turn, and ignores every error. Each kernel of the file takes two
// buffers of 64 words, and has 64 work-items. Steps:
//
//   launch=KERNEL          set=KERNEL,FIRST,LAST   gives those arguments a wrong size
//   empty, clash           make() is refused for its size, or for its flags
//   again                  make() is refused for its size on another line
//   elsewhere              another function is refused for its size
//   race=KERNEL            launches it, and writes its first buffer on another queue meanwhile
//   fork                   a child takes the further steps          fail   exits with 1
//
// With MOVED, every line and address is another.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef MOVED
#line 500
void takes_room(void);
void takes_room(void) { puts("room"); }
#endif

enum { words = 64 };

static cl_context context;
static cl_command_queue queues[2];
static cl_program program;
static cl_mem buffers[2];
static cl_int zeros[words];

static void launch(const char* name, int with_write) {
    const size_t items = words;
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffers[0]);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffers[1]);
    clEnqueueNDRangeKernel(queues[0], kernel, 1, NULL, &items, &items, 0, NULL, NULL);
    if (with_write) {
        clEnqueueWriteBuffer(queues[1], buffers[0], CL_TRUE, 0, sizeof(zeros), zeros, 0, NULL, NULL);
    }
    clFinish(queues[0]);
    clReleaseKernel(kernel);
}

static void set_wrongly(char* step) {
    cl_kernel kernel = clCreateKernel(program, strtok(step, ","), NULL);
    const unsigned long first = strtoul(strtok(NULL, ","), NULL, 10), last = strtoul(strtok(NULL, ","), NULL, 10);
    for (unsigned long index = first; index <= last; ++index) {
        clSetKernelArg(kernel, (cl_uint)index, 1, zeros);
    }
    clReleaseKernel(kernel);
}

static void make(const char* step) {
    const int clashes = strcmp(step, "clash") == 0;
    if (strcmp(step, "again") == 0) {
        clCreateBuffer(context, CL_MEM_READ_ONLY, 0, NULL, NULL);
        return;
    }
    clCreateBuffer(context, clashes ? CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY : 0, clashes ? 4 : 0, NULL, NULL);
}

static void make_elsewhere(void) { clCreateBuffer(context, 0, 0, NULL, NULL); }

int main(int argc, char** argv) {
    static char source[1 << 16];
    FILE* file = argc > 1 ? fopen(argv[1], "rb") : NULL;
    if (file == NULL || fread(source, 1, sizeof(source) - 1, file) == 0 || fclose(file) != 0) {
        return 2;
    }
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &(const char*){source}, NULL, NULL);
    if (clBuildProgram(program, 1, &device, NULL, NULL, NULL) != CL_SUCCESS) {
        return 2;
    }
    for (int each = 0; each < 2; ++each) {
        queues[each] = clCreateCommandQueue(context, device, 0, NULL);
        buffers[each] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(zeros), zeros, NULL);
    }
    int is_child = 0;
    for (char** step = argv + 2; *step != NULL; ++step) {
        if (strncmp(*step, "launch=", 7) == 0 || strncmp(*step, "race=", 5) == 0) {
            launch(strchr(*step, '=') + 1, **step == 'r');
        } else if (strncmp(*step, "set=", 4) == 0) {
            set_wrongly(*step + 4);
        } else if (strcmp(*step, "elsewhere") == 0) {
            make_elsewhere();
        } else if (strcmp(*step, "fail") == 0) {
            return 1;
        } else if (strcmp(*step, "fork") != 0) {
            make(*step);
        } else if (fork() != 0) {
            return wait(NULL) < 0;
        } else {
            is_child = 1;
        }
    }
    if (is_child) {
        _exit(0);
    }
    return 0;
}
