#pragma once

// What a probe is given. Everything here leaves steps in the call record, from which a program that
// does the same can be written.

#include <deque>
#include <span>
#include <thread>

#include <CL/opencl.hpp>

#include "c_source/noise.hpp"
#include "worker/connection.hpp"
#include "worker/open_device.hpp"
#include "worker/probe_monitor.hpp"

namespace cldoctor {

using Words = std::vector<cl_uint>;
using Bytes = std::vector<cl_uchar>;
using Events = std::vector<cl::Event>;

/// What a counting callback does before it counts.
enum class CallbackAction { nothing, read_status, release_event, set_user_event };

/// The calls that one registered callback has received.
struct Counter {
    std::atomic<int> calls{0};
    std::atomic<cl_int> status_given{0};
    std::atomic<cl_event> event_given{nullptr};
    std::atomic<cl_int> status_read{0};
    cl_event event = nullptr;
    CallbackAction action = CallbackAction::nothing;
    cl_event target = nullptr;
    const ProbeMonitor* monitor = nullptr;
};

/// How many counters in this process have had a call.
std::uint32_t callbacks_arrived();

/// Ends a probe that has nothing to judge.
struct EarlyEnd {
    Status status;
    std::string reason;
};

class Session {
public:
    Session(OpenDevice& opened, ProbeMonitor& monitor) : opened_(opened), monitor_(monitor) {}

    [[nodiscard]] cl_platform_id platform() const { return opened_.platform; }
    [[nodiscard]] cl_device_id device() const { return opened_.device; }
    [[nodiscard]] bool at_least(int major, int minor) const;
    [[nodiscard]] bool has_extension(const std::string& name) const;

    template <class T> [[nodiscard]] T device_info(cl_device_info name) const {
        return info<T>(clGetDeviceInfo, device(), name);
    }

    /// Ends the probe as unsupported unless the device claims the feature.
    void need(bool claimed, const std::string& feature);
    /// Ends the probe as skipped if another has shown that this step fails.
    void rely_on(BasicStep step);
    [[nodiscard]] bool is_broken(BasicStep step) const;
    [[noreturn]] void end(Status status, const std::string& reason);
    /// Ends the probe and the worker without another call, since the context may be dead.
    [[noreturn]] void leave(Status status, const std::string& reason) { monitor_.conclude_and_leave(status, reason); }
    /// Adds to the result's text without judging.
    void remark(const std::string& text);
    /// The call that failed expectations are blamed on from now on.
    void blame(const std::string& call) { monitor_.blame(call); }

    const cl::Context& context();
    cl::Context new_context(const std::vector<cl_device_id>& devices = {});
    /// This probe's own in-order queue.
    const cl::CommandQueue& queue();
    const cl::CommandQueue& new_queue(cl_command_queue_properties properties = 0);
    const cl::CommandQueue& new_queue(const cl::Context& context, cl_device_id device,
                                      cl_command_queue_properties properties = 0);
    [[nodiscard]] bool has_out_of_order_queues() const;
    const cl::CommandQueue& out_of_order_queue() { return new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }

    /// Host memory with these contents, which lasts until the probe's queues have finished.
    template <class T> std::span<T> host(const std::vector<T>& contents) {
        return {static_cast<T*>(host_bytes(contents.data(), contents.size() * sizeof(T))), contents.size()};
    }

    /// Holds an object until the probe's queues have finished. Releasing one while a command waits
    /// on an unset user event is undefined.
    template <class Object> Object& keep(Object object) {
        const auto kept = std::make_shared<Object>(std::move(object));
        kept_.push_back(kept);
        return *kept;
    }

    /// A buffer with these contents.
    template <class T> const cl::Buffer& buffer(const std::vector<T>& contents) {
        return keep(buffer_of_bytes(host(contents).data(), contents.size() * sizeof(T)));
    }

    /// kernels/NAME.cl, built once in this worker.
    const cl::Program& program(const std::string& name, const std::string& options = "");
    cl::Program unbuilt_program(const std::string& source);
    void build(const cl::Program& program, const std::string& options = "");
    [[nodiscard]] std::string build_log(const cl::Program& program) const;

    template <class... Arguments>
    cl::Kernel& kernel(const cl::Program& program, const char* name, const Arguments&... arguments) {
        cl::Kernel kernel(program, name);
        [[maybe_unused]] cl_uint index = 0;
        (kernel.setArg(index++, arguments), ...);
        return keep(std::move(kernel));
    }

    /// Enqueues on this probe's own queue, with no offset and no local size.
    void launch(const cl::Kernel& kernel, const cl::NDRange& size) {
        queue().enqueueNDRangeKernel(kernel, cl::NullRange, size);
    }

    /// A user event, which holds back whatever waits on it until it is set.
    cl::UserEvent gate();
    /// Sets a gate from another thread a little later, so that this one can make a call that blocks on it.
    void open_soon(const cl::Event& gate);
    /// Runs the work on this many threads at once. It may make OpenCL calls, but not use the session.
    static void on_threads(std::size_t count, const std::function<void(std::size_t)>& work);
    cl::Event marker(const cl::CommandQueue& queue, const Events& wait_list = {});

    /// Registers a callback that counts its calls. `target` is the user event that the action sets.
    Counter& count_callbacks(const cl::Event& event, cl_int status, CallbackAction action = CallbackAction::nothing,
                             cl_event target = nullptr);

    /// Another session on the same device, for work whose objects should not pile up.
    [[nodiscard]] Session afresh() const { return {opened_, monitor_}; }

    /// Finishes and releases the queues, and returns the remarks.
    std::string finish();

private:
    void* host_bytes(const void* contents, std::size_t size);
    cl::Buffer buffer_of_bytes(const void* contents, std::size_t size);

    OpenDevice& opened_;
    ProbeMonitor& monitor_;
    std::vector<std::shared_ptr<std::byte>> host_memory_;
    std::vector<std::shared_ptr<void>> kept_;
    std::deque<cl::CommandQueue> queues_;
    const cl::CommandQueue* queue_ = nullptr;
    std::jthread opener_;
    Strings remarks_;
};

/// The text of kernels/NAME.cl.
std::string kernel_source(const std::string& name);

} // namespace cldoctor
