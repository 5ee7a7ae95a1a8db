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
        cl_device_id device = device_of(queue);
        cl_command_queue host = real.clCreateCommandQueueWithProperties(context_of(queue), device, nullptr, nullptr);
        const cl_int status = real.clEnqueueMarkerWithWaitList(host, rest...);
        real.clReleaseCommandQueue(host);
        return status;
    };
}

// A child that enqueue_kernel has accepted runs before its parent completes.
DEFECT("children-never-run") {
    edit_source([](std::string& source) {
        // A child that is never made has no event to use.
        for (const char* function : {"enqueue_kernel(...)", "enqueue_marker(...)", "release_event(...)"}) {
            redefine(source, function, "0");
        }
    });
}

// The queue that the program gives becomes the default device queue.
DEFECT("default-queue-not-replaced") {
    table.clSetDefaultDeviceCommandQueue = [](cl_context context, cl_device_id device, cl_command_queue) {
        const cl_queue_properties usual[] = {
            CL_QUEUE_PROPERTIES,
            CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
        cl_int status = CL_SUCCESS;
        real.clCreateCommandQueueWithProperties(context, device, usual, &status);
        return status;
    };
}

// Only devices of the type asked for are given.
DEFECT("is-a-gpu") {
    edit_answer<&cl_icd_dispatch::clGetDeviceInfo, CL_DEVICE_TYPE, cl_device_type>(
        [](cl_device_id, cl_device_type& type) { type = CL_DEVICE_TYPE_GPU; });
}

DEFECT("device-type-ignored") {
    edit_arguments<&Calls::clGetDeviceIDs>([](auto&, cl_device_type& type, auto&...) { type = CL_DEVICE_TYPE_ALL; });
}

// From 1.1, a full-profile device has at least 32 KB of local memory.
DEFECT("too-little-local-memory") { claim_instead<CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{16384}>(); }

// The numeric version is that of the version's text.
DEFECT("stale-numeric-version") { claim_instead<CL_DEVICE_NUMERIC_VERSION, cl_version{CL_MAKE_VERSION(1, 2, 0)}>(); }

// A device that lists __opencl_c_fp64 describes its doubles.
DEFECT("doubles-without-config") { claim_instead<CL_DEVICE_DOUBLE_FP_CONFIG, cl_bitfield{0}>(); }

// The address bits are those of a kernel's pointers.
DEFECT("wrong-address-bits") { claim_instead<CL_DEVICE_ADDRESS_BITS, cl_uint{sizeof(void*) == 8 ? 32 : 64}>(); }

// The largest work-group size is a size_t.
DEFECT("narrow-group-size") {
    table.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t capacity, void* out, size_t* size) {
        if (name != CL_DEVICE_MAX_WORK_GROUP_SIZE) {
            return real.clGetDeviceInfo(device, name, capacity, out, size);
        }
        const auto narrow = static_cast<cl_uint>(ask<size_t>(real.clGetDeviceInfo, device, name));
        return answer(&narrow, sizeof(narrow), capacity, out, size);
    };
}

// A queue has the properties that it was made with.
DEFECT("queue-drops-profiling") {
    edit_arguments<&Calls::clCreateCommandQueue>([](auto&, auto&, cl_command_queue_properties& properties, auto&) {
        properties &= ~cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE};
    });
}

// A context lists the devices that it was made for.
DEFECT("context-forgets-device") {
    edit_answer<&Calls::clGetContextInfo, CL_CONTEXT_DEVICES, cl_device_id>(
        [](cl_context, cl_device_id& device) { device = nullptr; });
}

// A queue names the device that it was made for.
DEFECT("queue-forgets-device") {
    edit_answer<&Calls::clGetCommandQueueInfo, CL_QUEUE_DEVICE, cl_device_id>(
        [](cl_command_queue, cl_device_id& device) { device = nullptr; });
}

} // namespace faulty
