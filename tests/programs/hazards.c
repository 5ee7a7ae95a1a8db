// hazards WAY makes each kind of hazard between commands once, and orders it in that way. The ways "none", "flush",
// "out-of-order" and "early-user-event" order nothing. hazards WAY KIND... makes those kinds instead.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { size = 4096 };

static const char* way;
static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_command_queue first, second;
static cl_event done, gate, awaited;
static char source[size], target[size];
static _Atomic int called;

static int is(const char* name) { return strcmp(way, name) == 0; }
static cl_bool blocks(void) { return is("blocking") ? CL_TRUE : CL_FALSE; }
static cl_mem new_buffer(cl_mem_flags flags) {
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, size, target, NULL);
}

#define WAITS awaited != NULL, awaited != NULL ? &awaited : NULL, NULL

static void CL_CALLBACK note_call(cl_event event, cl_int status, void* data) {
    (void)event, (void)status, (void)data;
    called = 1;
}

/// Between the first command, whose event is `done`, and the second, which waits for `awaited`.
static void order(void) {
    cl_int status = CL_QUEUED;
    clFlush(first);
    if (is("wait-list")) {
        clRetainEvent(awaited = done);
    } else if (is("marker")) {
        clEnqueueMarkerWithWaitList(first, 0, NULL, &awaited);
    } else if (is("barrier")) {
        clEnqueueBarrierWithWaitList(first, 0, NULL, NULL);
    } else if (is("barrier-list")) {
        clEnqueueBarrierWithWaitList(second, 1, &done, NULL);
    } else if (is("finish")) {
        clFinish(first);
    } else if (is("wait")) {
        clWaitForEvents(1, &done);
    } else if (is("later-blocking")) {
        cl_mem other = new_buffer(0);
        clEnqueueReadBuffer(first, other, CL_TRUE, 0, 4, &status, 0, NULL, NULL);
        clReleaseMemObject(other);
    } else if (is("callback")) {
        called = 0;
        for (clSetEventCallback(done, CL_COMPLETE, note_call, NULL); !called; usleep(100)) {
        }
    } else if (is("user-event") || is("early-user-event")) {
        clRetainEvent(awaited = gate = clCreateUserEvent(context, NULL));
    } else if (is("flush")) {
        usleep(20000);
    }
    while (is("poll") && status > CL_COMPLETE) {
        clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, NULL);
    }
    clFlush(first);
}

static void end(void) {
    if (gate != NULL) {
        if (is("user-event")) {
            clWaitForEvents(1, &done);
        }
        clSetUserEventStatus(gate, CL_COMPLETE);
        clReleaseEvent(gate);
    }
    clFinish(second);
    clFinish(first);
    clReleaseEvent(done);
    if (awaited != NULL) {
        clReleaseEvent(awaited);
    }
    gate = awaited = NULL;
}

static cl_kernel kernel_on(cl_mem buffer) {
    cl_kernel kernel = clCreateKernel(program, "count", NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
    return kernel;
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_event* event) {
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){size / 4}, NULL, awaited != NULL,
                           awaited != NULL ? &awaited : NULL, event);
}

static void buffers(void) {
    cl_mem buffer = new_buffer(0);
    clEnqueueWriteBuffer(first, buffer, blocks(), 0, 100, source, 0, NULL, &done);
    order();
    clEnqueueReadBuffer(second, buffer, CL_FALSE, 99, 100, target, WAITS);
    clEnqueueReadBuffer(second, buffer, CL_FALSE, 100, 100, target + 100, 0, NULL, NULL);
    end();
}

static void sub_buffers(void) {
    cl_mem whole = new_buffer(0);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){2048, 1024}, NULL);
    clEnqueueReadBuffer(first, whole, blocks(), 2050, 10, target, 0, NULL, &done);
    order();
    clEnqueueFillBuffer(second, part, source, 4, 0, 16, WAITS);
    clEnqueueFillBuffer(second, part, source, 4, 16, 16, 0, NULL, NULL);
    end();
}

static void images(void) {
    cl_mem image = clCreateImage2D(context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, 16, 16, 0, NULL, NULL);
    const size_t region[3] = {4, 4, 1};
    clEnqueueWriteImage(first, image, blocks(), (size_t[]){0, 0, 0}, region, 0, 0, source, 0, NULL, &done);
    order();
    clEnqueueReadImage(second, image, CL_FALSE, (size_t[]){3, 3, 0}, region, 0, 0, target, WAITS);
    clEnqueueReadImage(second, image, CL_FALSE, (size_t[]){4, 0, 0}, region, 0, 0, target + 100, 0, NULL, NULL);
    end();
}

static void svm(void) {
    char* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    clEnqueueSVMMemcpy(first, blocks(), shared + 64, source, 64, 0, NULL, &done);
    order();
    clEnqueueSVMMemcpy(second, CL_FALSE, target, shared + 100, 64, WAITS);
    end();
}

static void kernels(void) {
    cl_mem buffer = new_buffer(0);
    cl_kernel kernel = kernel_on(buffer);
    clEnqueueWriteBuffer(first, buffer, blocks(), 0, size, source, 0, NULL, &done);
    order();
    launch(second, kernel, NULL);
    end();
}

static void* read_on_thread(void* buffer) {
    clEnqueueReadBuffer(second, buffer, CL_FALSE, 0, size, target, WAITS);
    return NULL;
}

static void threads(void) {
    pthread_t thread;
    cl_mem buffer = new_buffer(0);
    clEnqueueWriteBuffer(first, buffer, blocks(), 0, size, source, 0, NULL, &done);
    order();
    pthread_create(&thread, NULL, read_on_thread, buffer);
    pthread_join(thread, NULL);
    end();
}

static void changed_source(void) {
    clEnqueueWriteBuffer(first, new_buffer(0), blocks(), 0, size, source, 0, NULL, &done);
    order();
    ++source[size - 1];
    end();
}

static void early_unmap(void) {
    cl_mem buffer = new_buffer(0);
    void* mapped = clEnqueueMapBuffer(first, buffer, blocks(), CL_MAP_READ, 0, size, 0, NULL, &done, NULL);
    order();
    clEnqueueUnmapMemObject(first, buffer, mapped, 0, NULL, NULL);
    end();
}

/// Commands fill a map's memory and take it, and the host never looks at it.
static void relay_through_map(cl_command_queue between) {
    cl_mem from = new_buffer(0);
    cl_mem to = new_buffer(0);
    char* mapped = clEnqueueMapBuffer(first, to, CL_FALSE, CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
    clEnqueueReadBuffer(between, from, CL_FALSE, 0, size / 2, mapped + size / 2, 0, NULL, NULL);
    clEnqueueUnmapMemObject(first, to, mapped, 0, NULL, NULL);
    mapped = clEnqueueMapBuffer(first, to, CL_FALSE, CL_MAP_READ, 0, size, 0, NULL, NULL, NULL);
    clEnqueueWriteBuffer(between, from, CL_FALSE, 0, size, mapped, 0, NULL, NULL);
    clEnqueueUnmapMemObject(first, to, mapped, 0, NULL, NULL);
    mapped = clEnqueueMapBuffer(first, to, CL_FALSE, CL_MAP_READ, 0, size, 0, NULL, NULL, NULL);
    clEnqueueSVMMemcpy(between, CL_FALSE, target, mapped, size, 0, NULL, NULL);
    clEnqueueUnmapMemObject(first, to, mapped, 0, NULL, &done);
    end();
}

static void map_for_commands(void) { relay_through_map(first); }

static void map_for_other_queue(void) { relay_through_map(second); }

static void last_read(void) {
    clEnqueueReadBuffer(first, new_buffer(0), blocks(), 0, size, target, 0, NULL, &done);
    order();
}

// These are sound if they are given the way "finish".

static void still_mapped(void) {
    cl_mem buffer = new_buffer(0);
    cl_kernel kernel = kernel_on(buffer);
    void* mapped = clEnqueueMapBuffer(first, buffer, CL_TRUE, CL_MAP_READ, 0, size, 0, NULL, NULL, NULL);
    clEnqueueReadBuffer(first, buffer, CL_TRUE, 0, size, target, 0, NULL, NULL);
    clEnqueueUnmapMemObject(first, buffer, mapped, 0, NULL, NULL);
    mapped = clEnqueueMapBuffer(first, buffer, CL_TRUE, CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
    if (is("finish")) {
        clEnqueueUnmapMemObject(first, buffer, mapped, 0, NULL, NULL);
    }
    launch(first, kernel, &done);
    end();
}

static void launch_on_mapped(const char* name, cl_int count) {
    cl_mem buffer = new_buffer(0);
    cl_mem out = new_buffer(0);
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &out);
    clSetKernelArg(kernel, 1, sizeof(cl_mem), &buffer);
    clSetKernelArg(kernel, 2, sizeof(count), &count);
    void* mapped = clEnqueueMapBuffer(first, buffer, CL_TRUE, CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
    launch(first, kernel, NULL);
    clEnqueueUnmapMemObject(first, buffer, mapped, 0, NULL, NULL);
    clFinish(first);
    // The same, with a write in place of the map.
    clEnqueueWriteBuffer(first, buffer, CL_FALSE, 0, size, source, 0, NULL, &done);
    launch(second, kernel, NULL);
    end();
}

static void unused_argument(void) { launch_on_mapped("ignore", 1); }

static void unreached_argument(void) { launch_on_mapped("copy", 0); }

static void reached_argument(void) { launch_on_mapped("copy", 1); }

static void read_of_result(void) {
    cl_mem buffer = new_buffer(0);
    launch(first, kernel_on(buffer), &done);
    order();
    clEnqueueReadBuffer(second, buffer, CL_TRUE, 0, size, target, 0, NULL, NULL);
    end();
}

static void* set_and_launch(void* kernel) {
    cl_mem buffer = new_buffer(0);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
    launch(first, kernel, NULL);
    return NULL;
}

static void shared_kernel(void) {
    pthread_t thread;
    cl_kernel kernel = kernel_on(new_buffer(0));
    if (is("finish")) {
        launch(first, kernel, NULL);
    }
    pthread_create(&thread, NULL, set_and_launch, kernel);
    pthread_join(thread, NULL);
    launch(first, kernel, &done);
    end();
}

static void CL_CALLBACK do_nothing(void* arguments) { (void)arguments; }

static void hidden_order(void) {
    clEnqueueNativeKernel(first, do_nothing, NULL, 0, 0, NULL, NULL, 0, NULL, NULL);
    buffers();
}

static void build(void) {
    const char* text = "kernel void count(global int *out) { out[get_global_id(0)] += 1; }"
                       "kernel void ignore(global int *out, global int *in, int n) { out[get_global_id(0)] = n; }"
                       "kernel void copy(global int *out, global int *in, int n) {"
                       "    int i = get_global_id(0); if (i < n) { out[i] = in[i]; } }";
    program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    clBuildProgram(program, 1, &device, NULL, NULL, NULL);
}

static void waste(void) {
    cl_kernel kernel = kernel_on(new_buffer(0));
    for (int round = 0; round < 120; ++round) {
        if (round < 3 && !is("finish")) {
            clReleaseProgram(program);
            build();
        }
        cl_mem buffer = is("finish") ? NULL : new_buffer(0);
        launch(first, kernel, NULL);
        if (buffer != NULL) {
            clFinish(first);
            clReleaseMemObject(buffer);
        }
    }
    clFinish(first);
}

int main(int argc, char** argv) {
    // clang-format off
#define KIND(function) {#function, function}
    // clang-format on
    const struct {
        const char* name;
        void (*run)(void);
    } kinds[] = {KIND(buffers),          KIND(sub_buffers),
                 KIND(images),           KIND(svm),
                 KIND(kernels),          KIND(threads),
                 KIND(changed_source),   KIND(early_unmap),
                 KIND(last_read),        KIND(still_mapped),
                 KIND(read_of_result),   KIND(shared_kernel),
                 KIND(hidden_order),     KIND(waste),
                 KIND(map_for_commands), KIND(map_for_other_queue),
                 KIND(unused_argument),  KIND(unreached_argument),
                 KIND(reached_argument)};
    enum { between_commands = 6 };
    cl_platform_id platform = NULL;
    way = argc > 1 ? argv[1] : "none";
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    const int unordered = is("barrier") || is("marker") || is("out-of-order");
    first = clCreateCommandQueue(context, device, unordered ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, NULL);
    second = unordered || is("in-order") ? first : clCreateCommandQueue(context, device, 0, NULL);
    build();
    for (size_t index = 0; index < sizeof(kinds) / sizeof(kinds[0]); ++index) {
        int wanted = argc == 2 && index < between_commands;
        for (int word = 2; word < argc; ++word) {
            wanted = wanted || strcmp(argv[word], kinds[index].name) == 0;
        }
        if (wanted) {
            kinds[index].run();
        }
    }
    // The last read may still be running, and must not meet the driver's exit handlers.
    usleep(50000);
    return 0;
}
