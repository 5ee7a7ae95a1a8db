#include "worker/vocabulary.hpp"

#include "worker/connection.hpp"

namespace cldoctor {

StepBuffer::StepBuffer(Session& session, cl_uint seed)
    : session_(session), expected_(noise(length, seed)), buffer_(session.buffer(expected_)) {
    step(session.queue());
    session.queue().finish();
}

cl::Event StepBuffer::step(const cl::CommandQueue& queue, const Events& wait_list) {
    const cl_uint value = ++steps_;
    for (cl_uint& element : expected_) {
        element = element * 3 + value;
    }
    cl::Event event;
    queue.enqueueNDRangeKernel(session_.kernel(session_.program("basic"), "advance", buffer_, value), cl::NullRange,
                               length, cl::NullRange, &wait_list, &event);
    return event;
}

void StepBuffer::expect_in_order(const std::string& what) { expect_contents(session_, buffer_, expected_, what); }

cl::Event enqueue_something(Session& session, const cl::CommandQueue& queue, const Events& wait_list) {
    session.rely_on(BasicStep::buffer);
    const auto data = session.host(noise(16, 7));
    cl::Event event;
    queue.enqueueWriteBuffer(session.keep(cl::Buffer(session.context(), CL_MEM_READ_WRITE, data.size_bytes())),
                             CL_FALSE, 0, data.size_bytes(), data.data(), &wait_list, &event);
    return event;
}

cl::Event finished_event(Session& session, const cl::CommandQueue& queue) {
    session.rely_on(BasicStep::event);
    cl::Event event = enqueue_something(session, queue);
    expect_completes(session, event);
    return event;
}

cl::UserEvent finished_user_event(Session& session) {
    session.need(session.at_least(1, 1), "OpenCL 1.1, which added user events");
    session.rely_on(BasicStep::user_event);
    cl::UserEvent event(session.context());
    event.setStatus(CL_COMPLETE);
    return event;
}

cl::Event enqueue(const std::function<void(const EnqueueArguments&)>& command, const cl::CommandQueue& queue,
                  const Events& wait_list, bool blocking) {
    std::vector<cl_event> handles;
    std::ranges::transform(wait_list, std::back_inserter(handles), &cl::Event::get);
    cl::Event event;
    command({queue(), static_cast<cl_uint>(handles.size()), handles.empty() ? nullptr : handles.data(), &event(),
             blocking ? cl_bool{CL_TRUE} : cl_bool{CL_FALSE}});
    // The array is the program's again once the call returns.
    std::fill(static_cast<cl_event volatile*>(handles.data()),
              static_cast<cl_event volatile*>(handles.data() + handles.size()), nullptr);
    if (event() == nullptr) {
        expect_that(false, "an event for the command", "NULL");
    }
    return event;
}

void time_the_driver(const std::function<double()>& seconds_for_step) {
    const double first = seconds_for_step();
    ProbeMonitor::current().note_delay(first < DriverDelays::slow / 10 ? first : std::min(first, seconds_for_step()));
}

double seconds_for(const std::function<void()>& step) {
    const auto start = std::chrono::steady_clock::now();
    step();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool claims_compiler(Session& session) {
    return session.device_info<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE;
}

bool claims_longs(Session& session) {
    return query_text(session.device(), CL_DEVICE_PROFILE) == "FULL_PROFILE" || session.has_extension("cles_khr_int64");
}

bool claims_images(Session& session) { return session.device_info<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) != CL_FALSE; }

bool claims_svm(Session& session) {
    return session.at_least(2, 0) && session.device_info<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES) != 0;
}

bool claims_device_enqueue(Session& session) {
    return session.at_least(3, 0) ? session.device_info<cl_bitfield>(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES) != 0
                                  : session.at_least(2, 0);
}

cl_uchar* svm_with(Session& session, const Bytes& contents) {
    session.need(claims_svm(session), "shared virtual memory");
    session.rely_on(BasicStep::svm);
    cl_context context = session.context()();
    void* memory = clSVMAlloc(context, CL_MEM_READ_WRITE, contents.size(), 0);
    if (memory == nullptr) {
        ProbeMonitor::current().fail_call("clSVMAlloc", CL_OUT_OF_RESOURCES);
    }
    session.keep(std::shared_ptr<void>(memory, [context](void* pointer) { clSVMFree(context, pointer); }));
    clEnqueueSVMMemcpy(session.queue()(), CL_FALSE, memory, session.host(contents).data(), contents.size(), 0, nullptr,
                       nullptr);
    session.queue().finish();
    return static_cast<cl_uchar*>(memory);
}

void expect_svm_contents(Session& session, const cl_uchar* svm, const Bytes& expected, const std::string& what) {
    const auto read = session.host(Bytes(expected.size()));
    clEnqueueSVMMemcpy(session.queue()(), CL_FALSE, read.data(), svm, read.size(), 0, nullptr, nullptr);
    session.queue().finish();
    expect_data(read, expected, what);
}

const cl::Image2D& image_with(Session& session, const Bytes& pixels, std::size_t width) {
    session.need(claims_images(session), "images");
    session.rely_on(BasicStep::image);
    const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
    constexpr cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    cl_image_desc shape{};
    shape.image_type = CL_MEM_OBJECT_IMAGE2D;
    shape.image_width = width;
    shape.image_height = pixels.size() / 4 / width;
    void* data = session.host(pixels).data();
    return session.keep(cl::Image2D(
        session.at_least(1, 2)
            ? clCreateImage(session.context()(), flags, &format, &shape, data, nullptr)
            : clCreateImage2D(session.context()(), flags, &format, width, shape.image_height, 0, data, nullptr)));
}

void expect_image_contents(Session& session, const cl::Image2D& image, const Bytes& expected, std::size_t width,
                           const std::string& what) {
    const auto read = session.host(Bytes(expected.size()));
    session.queue().enqueueReadImage(image, CL_FALSE, {0, 0, 0}, {width, expected.size() / 4 / width, 1}, 0, 0,
                                     read.data());
    session.queue().finish();
    expect_data(read, expected, what);
}

Trait only_affects(std::string_view programs, std::string_view avoid) {
    return traits({affects(std::string(programs), std::string(avoid)), severity(Severity::warning)});
}

} // namespace cldoctor
