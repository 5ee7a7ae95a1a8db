#include "vocabulary.hpp"

namespace cldoctor {

Tape::Tape(Session& session, cl_uint seed)
    : session_(session), expected_(noise(length, seed)), buffer_(session.buffer(expected_)) {
    step(session.queue());
    session.queue().finish();
}

cl::Event Tape::step(const cl::CommandQueue& queue, const Events& wait_list) {
    const cl_uint value = ++steps_;
    for (cl_uint& element : expected_) {
        element = element * 3 + value;
    }
    cl::Event event;
    queue.enqueueNDRangeKernel(session_.kernel(session_.program("basic"), "advance", buffer_, value), cl::NullRange,
                               length, cl::NullRange, &wait_list, &event);
    return event;
}

void Tape::expect_in_order(const std::string& what) { expect_contents(session_, buffer_, expected_, what); }

cl::Event enqueue_something(Session& session, const cl::CommandQueue& queue, const Events& wait_list) {
    session.rely_on(Basis::buffer);
    const auto data = session.host(noise(16, 7));
    cl::Event event;
    queue.enqueueWriteBuffer(session.keep(cl::Buffer(session.context(), CL_MEM_READ_WRITE, data.size_bytes())),
                             CL_FALSE, 0, data.size_bytes(), data.data(), &wait_list, &event);
    return event;
}

cl::Event finished_event(Session& session, const cl::CommandQueue& queue) {
    session.rely_on(Basis::event);
    cl::Event event = enqueue_something(session, queue);
    expect_completes(session, event);
    return event;
}

Trait only_affects(std::string programs, std::string avoid) {
    return traits({affects(std::move(programs), std::move(avoid)), severity(Severity::warning)});
}

} // namespace cldoctor
