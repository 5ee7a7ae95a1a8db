#include "context_state.hpp"

namespace cldoctor::queue {
namespace {

cl_platform_id platform_of(const cl::Device& device) {
    cl_platform_id platform = nullptr;
    check(clGetDeviceInfo(device(), CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, nullptr), "clGetDeviceInfo");
    return platform;
}

cl::Context context_for(const cl::Device& device) {
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform_of(device)), 0};
    cl_int status = CL_SUCCESS;
    cl::Context context(clCreateContext(properties.data(), 1, &device(), nullptr, nullptr, &status));
    check(status, "clCreateContext");
    return context;
}

bool is_version(const cl::Device& device, std::string_view number) {
    const std::string prefix = "OpenCL " + std::string(number);
    return detail::device_text(device, CL_DEVICE_VERSION).starts_with(prefix) ||
           detail::platform_text(device, CL_PLATFORM_VERSION).starts_with(prefix);
}

cl::Device preferred_device() {
    cl_uint count = 0;
    if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) {
        throw Error("there is no OpenCL platform; run cldoctor to find out why");
    }
    std::vector<cl_platform_id> platforms(count);
    check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
    for (const cl_device_type type : {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
        for (cl_platform_id platform : platforms) {
            cl_device_id device = nullptr;
            if (clGetDeviceIDs(platform, type, 1, &device, nullptr) == CL_SUCCESS && device != nullptr) {
                return cl::Device(device, true);
            }
        }
    }
    throw Error("no OpenCL platform has a device; run cldoctor to find out why");
}

struct DefaultContext {
    std::mutex mutex;
    std::optional<Context> context;
};

/// Never destroyed: drivers crash on releases that come from static destructors.
DefaultContext& default_context() {
    static auto& holder = *new DefaultContext;
    return holder;
}

} // namespace

namespace detail {

bool has_1_2(const cl::Device& device) { return !is_version(device, "1.1"); }

ContextState::ContextState(cl::Context context, cl::Device device)
    : context_(std::move(context)), device_(std::move(device)), has_1_2_(detail::has_1_2(device_)) {
    if (is_version(device_, "1.0")) {
        throw Error(device_text(device_, CL_DEVICE_NAME) + " has OpenCL 1.0, and queues need 1.1");
    }
}

cl::CommandQueue ContextState::borrow_queue() {
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
        cl::CommandQueue queue = std::move(idle_.back());
        idle_.pop_back();
        return queue;
    }
    cl_int status = CL_SUCCESS;
    cl::CommandQueue queue(clCreateCommandQueue(context_(), device_(), 0, &status));
    check(status, "clCreateCommandQueue");
    return queue;
}

void ContextState::return_queue(cl::CommandQueue queue) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(queue));
}

std::string text_answer(const char* call, const std::function<cl_int(std::size_t, void*, std::size_t*)>& ask) {
    std::size_t size = 0;
    check(ask(0, nullptr, &size), call);
    std::string text(size + 1, '\0');
    check(ask(text.size(), text.data(), nullptr), call);
    return text.substr(0, text.find('\0'));
}

std::string device_text(const cl::Device& device, cl_device_info name) {
    return text_answer("clGetDeviceInfo", std::bind_front(clGetDeviceInfo, device(), name));
}

std::string platform_text(const cl::Device& device, cl_platform_info name) {
    return text_answer("clGetPlatformInfo", std::bind_front(clGetPlatformInfo, platform_of(device), name));
}

} // namespace detail

Context::Context(const cl::Device& device) : Context(context_for(device), device) {}

Context::Context(const cl::Context& context, const cl::Device& device)
    : state_(std::make_shared<detail::ContextState>(context, device)),
      join_(state_->has_1_2() ? Join::marker : Join::callbacks) {}

Context Context::get_default() {
    DefaultContext& holder = default_context();
    const std::lock_guard lock(holder.mutex);
    if (!holder.context) {
        holder.context.emplace(preferred_device());
    }
    return *holder.context;
}

void Context::set_default(const Context& context) {
    DefaultContext& holder = default_context();
    const std::lock_guard lock(holder.mutex);
    holder.context = context;
}

Context Context::with_join(Join join) const {
    if (join == Join::marker && !state_->has_1_2()) {
        throw Error("joining by marker needs OpenCL 1.2, and " + detail::device_text(device(), CL_DEVICE_NAME) +
                    " has 1.1");
    }
    Context changed = *this;
    changed.join_ = join;
    return changed;
}

Context Context::with_ledger(std::shared_ptr<Ledger> ledger) const {
    Context changed = *this;
    changed.ledger_ = std::move(ledger);
    return changed;
}

const cl::Context& Context::native() const { return state_->context(); }

const cl::Device& Context::device() const { return state_->device(); }

} // namespace cldoctor::queue
