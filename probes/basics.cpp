// The steps that every OpenCL program takes, and on which the other probes rely.

#include <random>

#include "worker/vocabulary.hpp"

namespace cldoctor {

static const Trait every_program = affects("every program that uses this device", "Use another device meanwhile.");

PROBE("context.create", "A context can be made for the device, and holds it", every_program, tests("clCreateContext"),
      rule("Contexts"), proves(BasicStep::context)) {
    const cl::Context& context = session.context();
    session.blame("clGetContextInfo");
    expect_info(clGetContextInfo, context(), CL_CONTEXT_DEVICES, session.device());
}

PROBE("context.command-queue", "A command queue can be made, flushed and finished", every_program,
      tests("clCreateCommandQueue"), rule("Command-Queues"), proves(BasicStep::queue)) {
    const cl::CommandQueue& queue = session.queue();
    queue.flush();
    queue.finish();
    session.blame("clGetCommandQueueInfo");
    expect_info(clGetCommandQueueInfo, queue(), CL_QUEUE_CONTEXT, session.context()());
    expect_info(clGetCommandQueueInfo, queue(), CL_QUEUE_DEVICE, session.device());
}

PROBE("memory.round-trip", "What is written to a buffer is read back unchanged", every_program,
      tests("clEnqueueReadBuffer"), rule("Reading, Writing and Copying Buffer Objects"), proves(BasicStep::buffer)) {
    const Bytes first = noise<cl_uchar>(65537, 1);
    const cl::Buffer buffer(session.context(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, first.size(),
                            session.host(first).data());
    const auto read = read_back<cl_uchar>(session, buffer, first.size());
    if (!std::ranges::equal(read, first)) {
        // A second way of filling a buffer tells a bad read from a bad creation.
        const cl::Buffer& written = session.buffer(first);
        session.blame(std::ranges::equal(read_back<cl_uchar>(session, written, first.size()), first)
                          ? "clCreateBuffer"
                          : "clEnqueueReadBuffer");
    }
    expect_data(read, first, "the bytes that the buffer was made with");
    const Bytes second = noise<cl_uchar>(first.size(), 2);
    session.blame("clEnqueueWriteBuffer");
    session.queue().enqueueWriteBuffer(buffer, CL_TRUE, 0, second.size(), session.host(second).data());
    expect_contents(session, buffer, second, "the bytes that were written");
}

PROBE("event.completes", "A command's event reaches CL_COMPLETE and can be waited for", every_program,
      tests("clGetEventInfo"), rule("Event Objects"), proves(BasicStep::event)) {
    const cl::CommandQueue& queue = session.queue();
    cl::Event event;
    time_the_driver([&] {
        return seconds_for([&] {
            event = enqueue_something(session, queue);
            queue.finish();
        });
    });
    expect_completes(session, event);
    expect_status(event, CL_COMPLETE, "for a finished command");
}

PROBE("kernel.known-answer", "A program that no cache holds builds, runs and gives the right answer", every_program,
      tests("clEnqueueNDRangeKernel"), rule("Executing Kernels"), proves(BasicStep::kernel)) {
    const cl_uint salt = std::random_device()();
    const cl::Program program =
        session.unbuilt_program(fmt::format("#define SALT {}u\n{}", salt, kernel_source("known_answer")));
    session.build(program);
    Words values = noise(256, 3);
    const cl::Buffer& input = session.buffer(values);
    const cl::Buffer& output = session.buffer(Words(values.size()));
    session.launch(session.kernel(program, "known_answer", input, output), values.size());
    session.queue().finish();
    for (cl_uint index = 0; index < values.size(); ++index) {
        values[index] = (values[index] ^ salt) * 2654435761U + index;
    }
    expect_contents(session, output, values, "the kernel's known answer");
}

PROBE("exit.clean", "A program that has released everything exits without a crash or a hang", tests("clReleaseContext"),
      rule("Contexts"), phase(Phase::at_exit),
      affects("every program that uses this device, as it ends",
              "Save results before exit; leaving through _exit() skips the driver's clean-up.")) {
    if (claims_compiler(session) && !session.is_broken(BasicStep::kernel)) {
        const StepBuffer data(session);
    }
    finished_event(session, session.queue());
}

} // namespace cldoctor
