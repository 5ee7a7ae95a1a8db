#include "worker/session.hpp"

#include <cstring>

#include <fmt/core.h>

#include "opencl/version.hpp"
#include "system/supervision.hpp"
#include "text/embedded.hpp"
#include "worker/connection.hpp"

namespace cldoctor {
namespace {

std::atomic<std::uint32_t> first_calls{0};

void CL_CALLBACK count_call(cl_event event, cl_int status, void* data) {
    const Transcript::Omission omission;
    auto& counter = *static_cast<Counter*>(data);
    if (counter.monitor->is_closed()) {
        // Its events are released, and what went wrong now would be charged to another probe.
        return;
    }
    counter.status_given = status;
    counter.event_given = event;
    if (counter.action == CallbackAction::read_status) {
        counter.status_read = info<cl_int>(clGetEventInfo, counter.event, CL_EVENT_COMMAND_EXECUTION_STATUS);
    } else if (counter.action == CallbackAction::release_event && counter.calls == 0) {
        clReleaseEvent(counter.event);
    } else if (counter.action == CallbackAction::set_user_event && counter.calls == 0) {
        clSetUserEventStatus(counter.target, CL_COMPLETE);
    }
    if (++counter.calls == 1) {
        ++first_calls;
        ++seam::record().progress;
    }
}

} // namespace

std::uint32_t callbacks_arrived() { return first_calls; }

std::string kernel_source(const std::string& name) { return std::string(embedded_file(name + ".cl")); }

bool Session::at_least(int major, int minor) const { return opened_.version >= version_of(major, minor); }

bool Session::has_extension(const std::string& name) const {
    return includes(split(query_text(device(), CL_DEVICE_EXTENSIONS), " "), name);
}

void Session::need(bool claimed, const std::string& feature) {
    if (!claimed) {
        end(Status::unsupported, "the device does not claim " + feature);
    }
}

bool Session::is_broken(BasicStep step) const {
    return std::ranges::find(monitor_.job().broken, step, &BrokenStep::step) != monitor_.job().broken.end();
}

void Session::rely_on(BasicStep step) {
    for (const BrokenStep& broken : monitor_.job().broken) {
        if (broken.step == step) {
            end(Status::skipped, fmt::format("it relies on {}, which failed", broken.shown_by));
        }
    }
}

void Session::end(Status status, const std::string& reason) {
    // The probe's objects are about to be released, which is undefined while commands wait on a gate.
    monitor_.open_gates();
    throw EarlyEnd{status, reason};
}

void Session::remark(const std::string& text) { remarks_.push_back(text); }

const cl::Context& Session::context() {
    if (opened_.context() == nullptr) {
        opened_.context = new_context();
    }
    return opened_.context;
}

cl::Context Session::new_context(const std::vector<cl_device_id>& devices) {
    rely_on(BasicStep::context);
    const std::vector<cl_device_id> members = devices.empty() ? std::vector{device()} : devices;
    const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM,
                                                          reinterpret_cast<cl_context_properties>(platform()), 0};
    cl::Context context(clCreateContext(properties.data(), static_cast<cl_uint>(members.size()), members.data(),
                                        nullptr, nullptr, nullptr));
    system::reclaim_fault_handlers();
    return context;
}

const cl::CommandQueue& Session::queue() {
    if (queue_ == nullptr) {
        queue_ = &new_queue();
    }
    return *queue_;
}

bool Session::has_out_of_order_queues() const {
    return (device_info<cl_command_queue_properties>(CL_DEVICE_QUEUE_PROPERTIES) &
            CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
}

const cl::CommandQueue& Session::new_queue(cl_command_queue_properties properties) {
    need((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0 || has_out_of_order_queues(),
         "out-of-order queues");
    return new_queue(context(), device(), properties);
}

const cl::CommandQueue& Session::new_queue(const cl::Context& context, cl_device_id device,
                                           cl_command_queue_properties properties) {
    rely_on(BasicStep::queue);
    return queues_.emplace_back(clCreateCommandQueue(context(), device, properties, nullptr));
}

void* Session::host_bytes(const void* contents, std::size_t size) {
    // Aligned for CL_MEM_USE_HOST_PTR, with slack so that a small overrun shows as wrong data elsewhere
    // and not as a damaged heap.
    constexpr auto alignment = std::align_val_t{4096};
    auto* memory = static_cast<std::byte*>(::operator new(size + 256, alignment));
    host_memory_.emplace_back(memory, [](std::byte* bytes) { ::operator delete(bytes, alignment); });
    std::memcpy(memory, contents, size);
    seam::note(Entry::host_data, {word_of(memory), size});
    seam::note_progress();
    return memory;
}

cl::Buffer Session::buffer_of_bytes(const void* contents, std::size_t size) {
    rely_on(BasicStep::buffer);
    cl::Buffer buffer(context(), CL_MEM_READ_WRITE, size);
    queue().enqueueWriteBuffer(buffer, CL_TRUE, 0, size, contents);
    // A blocking write only promises that the host's copy may be reused.
    queue().finish();
    return buffer;
}

const cl::Program& Session::program(const std::string& name, const std::string& options) {
    rely_on(BasicStep::kernel);
    cl::Program& cached = opened_.programs[name + options];
    if (cached() == nullptr) {
        cl::Program fresh = unbuilt_program(kernel_source(name));
        build(fresh, options);
        cached = std::move(fresh);
    }
    return cached;
}

cl::Program Session::unbuilt_program(const std::string& source) {
    need(device_info<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE, "a compiler");
    rely_on(BasicStep::kernel);
    return {context(), source};
}

void Session::build(const cl::Program& program, const std::string& options) {
    const ErrorsAllowed allowed;
    const cl_int status = clBuildProgram(program(), 1, &opened_.device, options.c_str(), nullptr, nullptr);
    system::reclaim_fault_handlers();
    seam::note(Entry::expect_error, {0});
    if (status != CL_SUCCESS) {
        monitor_.fail_call("clBuildProgram", status, build_log(program));
    }
}

std::string Session::build_log(const cl::Program& program) const {
    const Transcript::Omission omission;
    return build_log_of(program, device());
}

cl::UserEvent Session::gate() {
    need(at_least(1, 1), "OpenCL 1.1, which added user events");
    rely_on(BasicStep::event);
    rely_on(BasicStep::user_event);
    rely_on(BasicStep::pending_status);
    rely_on(BasicStep::wait_list);
    return {context()};
}

void Session::open_soon(const cl::Event& gate) {
    opener_ = {};
    seam::note(Entry::open_soon, {word_of(gate())});
    const Transcript::Omission of_the_copy;
    // NOLINTNEXTLINE(bugprone-exception-escape): moving a cl::Event into an empty one cannot throw
    opener_ = std::jthread(
        [gate = cl::Event(gate), delay = std::chrono::duration<double>(monitor_.job().patience / 30)]() mutable {
            system::guard_this_thread();
            const Transcript::Omission omission;
            std::this_thread::sleep_for(delay);
            clSetUserEventStatus(gate(), CL_COMPLETE);
            gate = cl::Event();
        });
}

void Session::on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
    seam::note(Entry::on_threads, {});
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
        threads.emplace_back([&, index] {
            system::guard_this_thread();
            seam::drive_from_this_thread();
            work(index);
        });
    }
}

cl::Event Session::marker(const cl::CommandQueue& queue, const Events& wait_list) {
    need(at_least(1, 2), "OpenCL 1.2, which added markers with wait lists");
    rely_on(BasicStep::event);
    rely_on(BasicStep::marker);
    cl::Event event;
    queue.enqueueMarkerWithWaitList(&wait_list, &event);
    return event;
}

Counter& Session::count_callbacks(const cl::Event& event, cl_int status, CallbackAction action, cl_event target) {
    rely_on(BasicStep::callback);
    // Never freed: a driver may call back at any time, even while the process exits.
    static auto& counters = *new std::deque<Counter>;
    Counter& counter = counters.emplace_back();
    counter.monitor = &monitor_;
    counter.event = event();
    counter.action = action;
    counter.target = target;
    if (action == CallbackAction::release_event) {
        clRetainEvent(event());
    }
    seam::note(Entry::counting_callback, {word_of(&counter), word_of(action), word_of(target), word_of(event())});
    clSetEventCallback(event(), status, count_call, &counter);
    return counter;
}

std::string Session::finish() {
    opener_ = {};
    for (const cl::CommandQueue& queue : queues_) {
        queue.flush();
    }
    for (const cl::CommandQueue& queue : queues_) {
        queue.finish();
    }
    queue_ = nullptr;
    queues_.clear();
    kept_.clear();
    return join(remarks_, "; ");
}

} // namespace cldoctor
