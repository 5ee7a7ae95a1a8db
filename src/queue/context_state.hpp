#pragma once

#include <mutex>

#include "cldoctor/queue/node.hpp"

namespace cldoctor::queue::detail {

/// What the copies of a Context share.
class ContextState {
public:
    ContextState(cl::Context context, cl::Device device);

    [[nodiscard]] const cl::Context& context() const { return context_; }
    [[nodiscard]] const cl::Device& device() const { return device_; }
    [[nodiscard]] bool has_1_2() const { return has_1_2_; }

    /// An idle in-order queue. They are reused, since making one is slow on GPUs.
    cl::CommandQueue borrow_queue();
    void return_queue(cl::CommandQueue queue);

private:
    cl::Context context_;
    cl::Device device_;
    bool has_1_2_;
    std::mutex mutex_;
    std::vector<cl::CommandQueue> idle_;
};

bool has_1_2(const cl::Device& device);

/// The answer to a query for text. `ask` takes the last three arguments of a clGet...Info call.
std::string text_answer(const char* call, const std::function<cl_int(std::size_t, void*, std::size_t*)>& ask);
std::string device_text(const cl::Device& device, cl_device_info name);
std::string platform_text(const cl::Device& device, cl_platform_info name);

} // namespace cldoctor::queue::detail
