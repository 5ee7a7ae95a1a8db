// Device-side enqueue. Some GPUs hang on it, so each launch has a worker of its own and runs last.

#include <numeric>

#include "opencl/errors.hpp"
#include "opencl/properties.hpp"
#include "worker/connection.hpp"
#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

const Trait enqueue_rules =
    traits({since(2, 0), tests("clEnqueueNDRangeKernel"), rule("Enqueuing Kernels"), phase(Phase::last),
            only_affects("programs whose kernels call enqueue_kernel", "Launch the child kernels from the host.")});
const Trait device_queue_rules =
    traits({enqueue_rules, tests("clCreateCommandQueueWithProperties"), rule("Command-Queues"), phase(Phase::alone)});
const Trait wrong_queue = only_affects("programs that enqueue on a device queue from the host by mistake",
                                       "Use a queue that was made without CL_QUEUE_ON_DEVICE.");
const Trait enqueue_misuse =
    traits({enqueue_rules, left_open(), phase(Phase::last), tier(Tier::risky),
            affects("programs that misuse enqueue_kernel",
                    "Check CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, and first make a queue with CL_QUEUE_ON_DEVICE, "
                    "CL_QUEUE_ON_DEVICE_DEFAULT and CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE.")});

constexpr cl_queue_properties on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
constexpr cl_queue_properties default_on_device = on_device | CL_QUEUE_ON_DEVICE_DEFAULT;
constexpr std::size_t result_words = 24;

const cl::CommandQueue& device_queue(Session& session, cl_queue_properties flags = default_on_device,
                                     cl_queue_properties size = 0) {
    const std::array<cl_queue_properties, 5> list{CL_QUEUE_PROPERTIES, flags,
                                                  size != 0 ? cl_queue_properties{CL_QUEUE_SIZE} : 0, size, 0};
    return session.keep(cl::CommandQueue(
        clCreateCommandQueueWithProperties(session.context()(), session.device(), list.data(), nullptr)));
}

void need_device_enqueue(Session& session) {
    session.need(claims_device_enqueue(session), "device-side enqueue");
    session.rely_on(BasicStep::device_queue);
}

std::string language_option(Session& session) { return session.at_least(3, 0) ? "-cl-std=CL3.0" : "-cl-std=CL2.0"; }

std::span<cl_int> run_parent(Session& session, const cl::Program& program, const char* name) {
    const cl::Buffer& out = session.buffer(std::vector<cl_int>(result_words));
    const cl::CommandQueue& queue = session.new_queue();
    cl::Event parent;
    queue.enqueueNDRangeKernel(session.kernel(program, name, out), cl::NullRange, 1, cl::NullRange, nullptr, &parent);
    // Only the parent's event is waited for, and the read goes through another queue.
    expect_completes(session, parent);
    return read_back<cl_int>(session, out, result_words);
}

void expect_children(Session& session, const char* name, const std::string& what) {
    need_device_enqueue(session);
    device_queue(session);
    const bool minimal = std::string_view(name) == "minimal";
    const auto out = run_parent(
        session, session.program("device_enqueue", language_option(session) + (minimal ? "" : " -D THOROUGH")), name);
    if (out[0] != 0) {
        ProbeMonitor::current().fail(Fault::out_of_resources, "enqueue_kernel to find room in an empty queue",
                                     fmt::format("status {}", out[0]));
    }
    std::vector<cl_int> expected(result_words - 8);
    std::iota(expected.begin(), expected.end(), 100);
    expect_data(out.subspan(8), expected, what);
}

/// Errors and deaths are turned into observations by the harness, so only success is described here.
[[noreturn]] void observe_launch(Session& session, const std::string& condition) {
    need_device_enqueue(session);
    const cl::Program program = session.unbuilt_program(kernel_source("device_enqueue"));
    session.build(program, language_option(session) + " -D CONDITION=" + condition);
    const auto out = run_parent(session, program, "conditional");
    const std::string seen = out[8] == 100 ? "the child runs"
                             : out[0] != 0 ? fmt::format("enqueue_kernel returns {} to the kernel", out[0])
                                           : "no child runs";
    session.leave(Status::observed, "the host sees success, and " + seen);
}

} // namespace

PROBE("device-enqueue.claims", "The device queue's limits agree with whether the device claims the feature",
      device_queue_rules, tests("clGetDeviceInfo"), rule("Querying Devices"), phase(Phase::shared),
      proves(BasicStep::device_queue)) {
    const bool claimed = claims_device_enqueue(session);
    if (claimed && session.at_least(3, 0)) {
        const auto capabilities = session.device_info<cl_bitfield>(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES);
        expect_that((capabilities & CL_DEVICE_QUEUE_SUPPORTED) != 0, "CL_DEVICE_QUEUE_SUPPORTED among the capabilities",
                    "only others");
    }
    const bool embedded = query_text(session.device(), CL_DEVICE_PROFILE) != "FULL_PROFILE";
    const std::vector<std::pair<cl_device_info, cl_uint>> least{
        {CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, 16 * 1024},
        {CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, (embedded ? 64 : 256) * 1024},
        {CL_DEVICE_MAX_ON_DEVICE_QUEUES, 1},
        {CL_DEVICE_MAX_ON_DEVICE_EVENTS, 1024}};
    for (const auto& [name, value] : least) {
        expect_within(property_name(name) + (claimed ? "" : ", without the feature,"),
                      session.device_info<cl_uint>(name), claimed ? value : 0, claimed ? UINT64_MAX : 0);
    }
    constexpr cl_bitfield required = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
    const auto properties = session.device_info<cl_bitfield>(CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES);
    expect_answer(CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, claimed ? properties & required : properties,
                  claimed ? required : 0);
    if (claimed && session.at_least(3, 0)) {
        expect_within("CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT",
                      session.device_info<cl_bool>(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT), 1);
        expect_within("CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE",
                      session.device_info<std::size_t>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE), 1);
    } else if (!claimed) {
        session.blame("clGetCommandQueueInfo");
        expect_info<cl_command_queue>(clGetCommandQueueInfo, session.queue()(), CL_QUEUE_DEVICE_DEFAULT, nullptr);
    }
}

PROBE("device-enqueue.default-queue", "There is one default device queue, of the preferred size", device_queue_rules) {
    need_device_enqueue(session);
    cl_command_queue queue = device_queue(session)();
    expect_that(device_queue(session)() == queue, "the same queue when the default is made again", "another");
    session.blame("clGetCommandQueueInfo");
    expect_info(clGetCommandQueueInfo, queue, CL_QUEUE_SIZE,
                session.device_info<cl_uint>(CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE));
    expect_info(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, default_on_device);
    if (session.at_least(2, 1)) {
        expect_info(clGetCommandQueueInfo, session.queue()(), CL_QUEUE_DEVICE_DEFAULT, queue);
    }
}

PROBE("device-enqueue.host-commands", "A device queue refuses commands from the host", device_queue_rules,
      tests("clEnqueueWriteBuffer"), wrong_queue) {
    need_device_enqueue(session);
    cl_command_queue queue = device_queue(session)();
    const cl::Buffer& buffer = session.buffer(Words(StepBuffer::length));
    cl_uint* data = session.host(Words(StepBuffer::length)).data();
    const auto expect_refusal = [&](const std::string& call, const std::function<void()>& attempt) {
        session.blame(call);
        expect_error(CL_INVALID_COMMAND_QUEUE, "a device queue", attempt);
    };
    expect_refusal("clEnqueueWriteBuffer",
                   [&] { clEnqueueWriteBuffer(queue, buffer(), CL_FALSE, 0, 4, data, 0, nullptr, nullptr); });
    expect_refusal("clEnqueueReadBuffer",
                   [&] { clEnqueueReadBuffer(queue, buffer(), CL_FALSE, 0, 4, data, 0, nullptr, nullptr); });
    expect_refusal("clEnqueueMarkerWithWaitList", [&] { clEnqueueMarkerWithWaitList(queue, 0, nullptr, nullptr); });
}

PROBE("device-enqueue.host-launch", "A device queue refuses a kernel from the host", device_queue_rules,
      tests("clEnqueueNDRangeKernel"), tier(Tier::risky), phase(Phase::last), wrong_queue) {
    need_device_enqueue(session);
    cl_command_queue queue = device_queue(session)();
    const cl::Kernel& kernel =
        session.kernel(session.program("basic"), "advance", session.buffer(Words(StepBuffer::length)), cl_uint{1});
    expect_error(CL_INVALID_COMMAND_QUEUE, "a device queue", [&] {
        clEnqueueNDRangeKernel(queue, kernel(), 1, nullptr, &StepBuffer::length, nullptr, 0, nullptr, nullptr);
    });
}

PROBE("device-enqueue.replace-default", "The default device queue can be replaced exactly where the device says so",
      device_queue_rules, since(2, 1), tests("clSetDefaultDeviceCommandQueue")) {
    need_device_enqueue(session);
    cl_command_queue queue = device_queue(session, on_device)();
    const auto replace = [&] { clSetDefaultDeviceCommandQueue(session.context()(), session.device(), queue); };
    if (session.at_least(3, 0) && (session.device_info<cl_bitfield>(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES) &
                                   CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT) == 0) {
        expect_error(CL_INVALID_OPERATION, "a device whose default queue is not replaceable", replace);
        return;
    }
    replace();
    expect_info(clGetCommandQueueInfo, session.queue()(), CL_QUEUE_DEVICE_DEFAULT, queue);
}

PROBE("device-enqueue.nesting", "A child can enqueue a child of its own", enqueue_rules, tier(Tier::full)) {
    expect_children(session, "nested", "the grandchild's results");
}

PROBE("device-enqueue.flags", "A child starts no earlier than its enqueue flag permits", enqueue_rules,
      tier(Tier::full)) {
    expect_children(session, "flags", "children that wait to see what the parent wrote");
}

PROBE("device-enqueue.events", "Device events and markers put children in order", enqueue_rules, tier(Tier::full)) {
    expect_children(session, "events", "the result of two children in the order of their events");
}

PROBE("device-enqueue.local-arguments", "A child gets the local memory that it was enqueued with", enqueue_rules,
      tier(Tier::full)) {
    expect_children(session, "local_arguments", "what the child's work-items passed through local memory");
}

PROBE("device-enqueue.parent-waits", "A parent's event completes only after its slow children", enqueue_rules,
      tier(Tier::full)) {
    expect_children(session, "slow_child", "the children's results once the parent's event is complete");
}

PROBE("device-enqueue.child-runs", "With a default device queue, a child kernel really runs", enqueue_rules) {
    expect_children(session, "minimal", "the child's results");
}

PROBE("device-enqueue.no-queue", "What a kernel that calls enqueue_kernel does with no default device queue",
      enqueue_misuse) {
    observe_launch(session, "out[1]==0");
}

PROBE("device-enqueue.no-queue-unreachable", "The same where the call is in a branch that never runs", enqueue_misuse) {
    observe_launch(session, "out[1]==1");
}

PROBE("device-enqueue.no-queue-compiled-out", "The same where the call is under if (0)", enqueue_misuse) {
    observe_launch(session, "0");
}

PROBE("device-enqueue.full-queue", "What enqueue_kernel does when the device queue is full", enqueue_misuse) {
    need_device_enqueue(session);
    device_queue(session, default_on_device, 16 * 1024);
    const auto out =
        run_parent(session, session.program("device_enqueue", language_option(session) + " -g -D THOROUGH"), "flood");
    session.leave(Status::observed,
                  fmt::format("a 16 KB queue accepts {} children, of which {} run; the last enqueue_kernel returns {}",
                              out[1], out[2], out[0]));
}

PROBE("device-enqueue.unclaimed-queue",
      "Asking a device that lacks the feature for a device queue does not end the program", device_queue_rules,
      tier(Tier::risky), phase(Phase::last),
      only_affects("programs that detect device-side enqueue by trying it",
                   "Read CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES first.")) {
    session.need(!claims_device_enqueue(session), "to lack device-side enqueue");
    const cl_int status = status_of([&] { device_queue(session); });
    if (status == CL_SUCCESS) {
        session.leave(Status::observed, "a device queue is made, although the device does not claim the feature");
    }
    session.blame("clSetDefaultDeviceCommandQueue");
    // The host queue is a second mistake, so any error will do.
    const cl_int replaced =
        status_of([&] { clSetDefaultDeviceCommandQueue(session.context()(), session.device(), session.queue()()); });
    expect_that(replaced != CL_SUCCESS, "an error without device-side enqueue", "CL_SUCCESS");
    session.leave(Status::pass, "it is refused with " + error_name(status));
}

PROBE("device-enqueue.unclaimed-launch",
      "What a kernel that calls enqueue_kernel does on a device that lacks the feature", enqueue_misuse) {
    session.need(!claims_device_enqueue(session), "to lack device-side enqueue");
    const cl::Program program = session.unbuilt_program(kernel_source("device_enqueue"));
    session.build(program, "-cl-std=CL2.0");
    const bool has_queue = status_of([&] { device_queue(session); }) == CL_SUCCESS;
    const auto out = run_parent(session, program, "minimal");
    session.leave(Status::observed, fmt::format("it builds, and {} a device queue {}", has_queue ? "with" : "without",
                                                out[8] == 100 ? "the child runs" : "no child runs"));
}

} // namespace cldoctor
