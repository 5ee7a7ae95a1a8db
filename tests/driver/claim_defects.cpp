// Devices whose claims contradict each other, the required minimums, or what they do.

#include "interception.hpp"

namespace faulty {

namespace {

template <cl_device_info name, auto value> void claim_instead() {
    edit_answer<&Calls::clGetDeviceInfo, name, decltype(value)>([](cl_device_id, auto& claimed) { claimed = value; });
}

} // namespace

// Without pipes, the pipe limits are zero.
DEFECT("pipe-limit-without-pipes") { claim_instead<CL_DEVICE_PIPE_MAX_PACKET_SIZE, cl_uint{1024}>(); }

// Without device-side enqueue, the limits of device queues are zero.
DEFECT("device-events-without-enqueue") { claim_instead<CL_DEVICE_MAX_ON_DEVICE_EVENTS, cl_uint{1024}>(); }

// A replaceable default queue implies support for device queues.
DEFECT("replaceable-default-without-enqueue") {
    claim_instead<CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, cl_bitfield{CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT}>();
}

// Without pipes, clCreatePipe gives CL_INVALID_OPERATION.
DEFECT("pipe-refused-with-wrong-error") {
    table.clCreatePipe = [](cl_context, cl_mem_flags, cl_uint, cl_uint, const cl_pipe_properties*, cl_int* status) {
        if (status != nullptr) {
            *status = CL_INVALID_VALUE;
        }
        return cl_mem{};
    };
}

// With a host timer resolution of zero, clGetHostTimer gives CL_INVALID_OPERATION.
DEFECT("host-timer-without-resolution") {
    table.clGetHostTimer = [](cl_device_id, cl_ulong* time) {
        if (time == nullptr) {
            return CL_INVALID_VALUE;
        }
        *time = 0;
        return CL_SUCCESS;
    };
}

// A platform that has devices has a default one.
DEFECT("no-default-device") {
    table.clGetDeviceIDs = [](cl_platform_id platform, cl_device_type type, auto... rest) {
        return type == CL_DEVICE_TYPE_DEFAULT ? CL_DEVICE_NOT_FOUND : real.clGetDeviceIDs(platform, type, rest...);
    };
}

// A device with device-side enqueue allows at least 1024 events.
DEFECT("too-few-device-events") { claim_instead<CL_DEVICE_MAX_ON_DEVICE_EVENTS, cl_uint{1023}>(); }

// Device queues support both out-of-order execution and profiling.
DEFECT("device-queues-lack-profiling") {
    claim_instead<CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, cl_bitfield{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}>();
}

// Creating the default device queue again returns the same queue.
DEFECT("second-default-queue-is-new") {
    table.clCreateCommandQueueWithProperties = [](cl_context context, cl_device_id device,
                                                  const cl_queue_properties* properties, cl_int* status) {
        cl_command_queue queue = real.clCreateCommandQueueWithProperties(context, device, properties, status);
        if (queue == nullptr || !has_property(queue, CL_QUEUE_ON_DEVICE_DEFAULT) ||
            ask<cl_uint>(real.clGetCommandQueueInfo, queue, CL_QUEUE_REFERENCE_COUNT) < 2) {
            return queue;
        }
        real.clReleaseCommandQueue(queue);
        const cl_queue_properties plain[] = {CL_QUEUE_PROPERTIES,
                                             CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
        return real.clCreateCommandQueueWithProperties(context, device, plain, status);
    };
}

// A host enqueue on a device queue gives CL_INVALID_COMMAND_QUEUE.
DEFECT("device-queue-accepts-host-marker") {
    table.clEnqueueMarkerWithWaitList = [](cl_command_queue queue, auto... rest) {
        if (!has_property(queue, CL_QUEUE_ON_DEVICE)) {
            return real.clEnqueueMarkerWithWaitList(queue, rest...);
        }
        cl_device_id device = ask<cl_device_id>(real.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
        cl_command_queue host = real.clCreateCommandQueueWithProperties(context_of(queue), device, nullptr, nullptr);
        const cl_int status = real.clEnqueueMarkerWithWaitList(host, rest...);
        real.clReleaseCommandQueue(host);
        return status;
    };
}

// A child that enqueue_kernel has accepted runs before its parent completes.
DEFECT("children-never-run") {
    table.clCreateProgramWithSource = [](cl_context context, cl_uint count, const char** strings, const size_t* lengths,
                                         cl_int* status) {
        std::string source;
        for (cl_uint index = 0; strings != nullptr && index < count && strings[index] != nullptr; ++index) {
            const bool counted = lengths != nullptr && lengths[index] != 0;
            source += counted ? std::string(strings[index], lengths[index]) : std::string(strings[index]);
        }
        if (source.find("enqueue_kernel") == std::string::npos) {
            return real.clCreateProgramWithSource(context, count, strings, lengths, status);
        }
        source.insert(0, "#define enqueue_kernel(...) 0\n#line 1\n");
        const char* text = source.c_str();
        return real.clCreateProgramWithSource(context, 1, &text, nullptr, status);
    };
}

} // namespace faulty
