// Events, and work that several queues or threads share.

#include "every_call.h"

#include <pthread.h>

static void describe_event(cl_event event) {
    cl_ulong times[2] = {0, 0};
    ASK(clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
    ASK(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    ASK_HANDLE(queue, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
    CALL(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof(cl_ulong), &times[0], NULL);
    CALL(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &times[1], NULL);
    printf("it ends after it starts: %d\n", times[0] <= times[1]);
}

static void CL_CALLBACK count_event(cl_event event, cl_int given, void* count) {
    cl_command_type type = 0;
    clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof(type), &type, NULL);
    atomic_fetch_add((atomic_int*)count, given == CL_COMPLETE && type == CL_COMMAND_NDRANGE_KERNEL ? 1 : 100);
}

/// The results are read through another queue, the moment that the kernel's event says that they are there.
static void launch_behind_gate(cl_kernel blend, cl_mem target) {
    static atomic_int calls;
    static cl_uint seen[words];
    cl_command_queue reader = MAKE(clCreateCommandQueue, context, device, 0);
    cl_event gate = MAKE(clCreateUserEvent, context);
    cl_event held = NULL;
    launch(queue, blend, words, &gate, NULL);
    launch(queue, blend, words, NULL, &held);
    CALL(clSetEventCallback, held, CL_COMPLETE, count_event, &calls);
    ASK(clGetEventInfo, held, CL_EVENT_COMMAND_TYPE);
    CALL(clSetUserEventStatus, gate, CL_COMPLETE);
    CALL(clFlush, queue);
    CALL(clEnqueueReadBuffer, reader, target, CL_TRUE, 0, bytes, seen, 1, &held, NULL);
    show_bytes("after launches that a user event held", seen, bytes);
    show_count("the event's callback", &calls, 1);
    describe_event(held);
    CALL(clReleaseEvent, held);
    CALL(clReleaseEvent, gate);
    CALL(clReleaseCommandQueue, reader);
}

void use_events(void) {
    cl_mem target = new_buffer();
    cl_kernel blend = new_blend(target, target);
    cl_event events[4] = {NULL, NULL, NULL, NULL};
    launch(queue, blend, words, NULL, &events[0]);
    CALL(clEnqueueMarkerWithWaitList, queue, 1, events, &events[1]);
    CALL(clEnqueueBarrierWithWaitList, queue, 0, NULL, &events[2]);
    CALL(clEnqueueBarrier, queue);
    CALL(clEnqueueMarker, queue, &events[3]);
    CALL(clEnqueueWaitForEvents, queue, 1, events);
    CALL(clWaitForEvents, 4, events);
    describe_event(events[0]);
    CALL(clRetainEvent, events[0]);
    CALL(clReleaseEvent, events[0]);
    for (int index = 0; index < 4; ++index) {
        CALL(clReleaseEvent, events[index]);
    }
    launch_behind_gate(blend, target);
    CALL(clReleaseKernel, blend);
    CALL(clReleaseMemObject, target);
}

enum { rounds = 16 };

static void* launch_often(void* kernel) {
    for (int round = 0; round < rounds; ++round) {
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){words / 2}, &(size_t){1}, 0, NULL, NULL);
    }
    return NULL;
}

/// No launch or write may be lost, though all use one buffer.
static void share_between_threads(cl_kernel blend, cl_mem target) {
    pthread_t others[2];
    for (int index = 0; index < 2; ++index) {
        pthread_create(&others[index], NULL, launch_often, blend);
    }
    for (size_t round = 0; round < rounds; ++round) {
        clEnqueueWriteBuffer(queue, target, round % 2 == 0, bytes / 2 + round * 4, 4, pattern + round, 0, NULL, NULL);
    }
    for (int index = 0; index < 2; ++index) {
        pthread_join(others[index], NULL);
    }
    show_buffer("after three threads", target);
}

void use_several_queues(void) {
    cl_mem target = new_buffer();
    cl_kernel blend = new_blend(target, target);
    cl_command_queue_properties offered = 0;
    clGetDeviceInfo(device, CL_DEVICE_QUEUE_PROPERTIES, sizeof(offered), &offered, NULL);
    cl_command_queue other =
        MAKE(clCreateCommandQueue, context, device, offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event steps[2];
    launch(other, blend, words, NULL, &steps[0]);
    launch(other, blend, words / 2, &steps[0], &steps[1]);
    CALL(clWaitForEvents, 1, &steps[1]);
    show_buffer("after launches out of order", target);
    CALL(clReleaseEvent, steps[0]);
    CALL(clReleaseEvent, steps[1]);
    CALL(clReleaseCommandQueue, other);
    if (may_call("threads")) {
        share_between_threads(blend, target);
    }
    CALL(clReleaseKernel, blend);
    CALL(clReleaseMemObject, target);
}
