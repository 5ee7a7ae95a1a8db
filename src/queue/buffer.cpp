#include "cldoctor/queue/buffer.hpp"

#include <limits>
#include <mutex>

namespace cldoctor::queue {

std::size_t Extent::count() const {
    std::size_t product = 1;
    for (const std::size_t length : along) {
        if (length != 0 && product > std::numeric_limits<std::size_t>::max() / length) {
            throw Error("an extent has more elements than a size_t can count");
        }
        product *= length;
    }
    return product;
}

struct UntypedBuffer::State {
    Extent shape;
    std::size_t element_size = 0;
    std::size_t bytes = 0;
    std::mutex mutex;
    std::optional<Context> context;
    std::shared_ptr<const cl::Buffer> memory;
};

UntypedBuffer::UntypedBuffer(Extent shape, std::size_t element_size) : state_(std::make_shared<State>()) {
    if (shape.dimensions == 0 || shape.count() == 0) {
        throw Error("a buffer needs at least one element");
    }
    state_->shape = shape;
    state_->element_size = element_size;
    state_->bytes = Extent(shape.count(), element_size).count();
}

const Extent& UntypedBuffer::shape() const { return state_->shape; }

std::size_t UntypedBuffer::element_size() const { return state_->element_size; }

void UntypedBuffer::release() const {
    const std::lock_guard lock(state_->mutex);
    state_->memory = nullptr;
    state_->context.reset();
}

bool UntypedBuffer::is_allocated() const {
    const std::lock_guard lock(state_->mutex);
    return state_->memory != nullptr;
}

std::shared_ptr<const cl::Buffer> UntypedBuffer::native(const Context& context) const {
    const std::lock_guard lock(state_->mutex);
    if (!state_->context) {
        cl_int status = CL_SUCCESS;
        cl::Buffer memory(clCreateBuffer(context.native()(), CL_MEM_READ_WRITE, state_->bytes, nullptr, &status));
        if (status != CL_SUCCESS) {
            throw DeviceError("clCreateBuffer for " + std::to_string(state_->bytes) + " bytes", status);
        }
        state_->memory = std::make_shared<cl::Buffer>(std::move(memory));
        state_->context = context;
    } else if (state_->context->native()() != context.native()()) {
        throw Error("the buffer is allocated in another context; release() it first");
    }
    return state_->memory;
}

Context UntypedBuffer::home() const {
    const std::lock_guard lock(state_->mutex);
    return state_->context ? *state_->context : Context::get_default();
}

} // namespace cldoctor::queue
