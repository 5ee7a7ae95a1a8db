#include "layer/guarded_copy.hpp"

#include <thread>
#include <utility>

namespace cldoctor::trace {
namespace {

constexpr std::size_t least_zone = 4096;
/// PoCL 7 crashes if a buffer and its sub-buffers are released the moment that a command on them has finished.
constexpr auto delay_of_release = std::chrono::milliseconds(20);
constexpr std::size_t most_spare_bytes = std::size_t{64} << 20;
constexpr std::size_t most_spare_buffers = 64;

/// No two neighbours are alike, so that even moving a guard's values about shows.
constexpr auto guard_pattern = [] {
    std::array<std::uint8_t, 4 * least_zone> bytes{};
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        bytes[index] = static_cast<std::uint8_t>(0x83 + (index * 37 + index / 113) % 113);
    }
    return bytes;
}();

/// The first and the last position at which a zone differs from the pattern.
std::optional<std::pair<std::int64_t, std::int64_t>> damage_in(const std::vector<std::uint8_t>& zone) {
    if (std::equal(zone.begin(), zone.end(), guard_pattern.begin())) {
        return std::nullopt;
    }
    const auto first = std::mismatch(zone.begin(), zone.end(), guard_pattern.begin()).first;
    const auto last =
        std::mismatch(zone.rbegin(), zone.rend(), std::reverse_iterator(guard_pattern.begin() + zone.size())).first;
    return std::pair{first - zone.begin(), zone.rend() - last - 1};
}

/// Null if the driver has no room for it.
std::unique_ptr<GuardedBuffer> new_guarded_buffer(const GuardedBuffer::Shape& shape) {
    auto made = std::make_unique<GuardedBuffer>(shape);
    const std::size_t zone = made->zone = std::max<std::size_t>(
        least_zone, ask<cl_uint>(next.clGetDeviceInfo, shape.device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
    // A driver tells the program's context callback of an allocation that it refuses.
    const auto largest = ask<cl_ulong>(next.clGetDeviceInfo, shape.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (zone > guard_pattern.size() || std::uint64_t{shape.size} + 2 * zone > std::min<cl_ulong>(largest, SIZE_MAX)) {
        return nullptr;
    }
    made->whole = next.clCreateBuffer(shape.context, CL_MEM_READ_WRITE, shape.size + 2 * zone, nullptr, nullptr);
    if (made->whole == nullptr) {
        return nullptr;
    }
    for (const auto& [origin, size] : shape.regions) {
        const cl_buffer_region region{zone + origin, size};
        cl_mem view =
            next.clCreateSubBuffer(made->whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
        if (view == nullptr) {
            return nullptr;
        }
        made->views.push_back(view);
    }
    made->zone_before.assign(guard_pattern.begin(), guard_pattern.begin() + zone);
    made->zone_after = made->zone_before;
    return made;
}

} // namespace

GuardedBuffer::~GuardedBuffer() {
    for (cl_mem view : views) {
        next.clReleaseMemObject(view);
    }
    if (whole != nullptr) {
        next.clReleaseMemObject(whole);
    }
}

std::unique_ptr<GuardedBuffer> SpareBuffers::take(const GuardedBuffer::Shape& shape) {
    const std::lock_guard lock(mutex_);
    const auto found =
        std::ranges::find_if(buffers_, [&](const auto& each) { return each->has_pattern && each->shape == shape; });
    if (found == buffers_.end()) {
        return nullptr;
    }
    std::unique_ptr<GuardedBuffer> buffer = std::move(*found);
    buffers_.erase(found);
    bytes_ -= shape.size;
    return buffer;
}

void SpareBuffers::add(std::unique_ptr<GuardedBuffer> buffer) {
    buffer->idle_since = std::chrono::steady_clock::now();
    const std::lock_guard lock(mutex_);
    bytes_ += buffer->shape.size;
    buffers_.push_front(std::move(buffer));
}

void SpareBuffers::trim(bool leave_none) {
    for (std::unique_lock lock(mutex_); !buffers_.empty(); lock.lock()) {
        const auto due = buffers_.back()->idle_since + delay_of_release;
        const bool is_urgent = leave_none || bytes_ > most_spare_bytes;
        if (!is_urgent && (buffers_.size() <= most_spare_buffers || std::chrono::steady_clock::now() < due)) {
            return;
        }
        const std::unique_ptr<GuardedBuffer> oldest = std::move(buffers_.back());
        buffers_.pop_back();
        bytes_ -= oldest->shape.size;
        // A driver may call back from any call, so none is made with the lock held.
        lock.unlock();
        std::this_thread::sleep_until(due);
    }
}

std::size_t SpareBuffers::bytes() {
    const std::lock_guard lock(mutex_);
    return bytes_;
}

CommandChain::~CommandChain() { go_on_from(nullptr); }

void CommandChain::go_on_from(cl_event event) {
    if (cl_event earlier = std::exchange(last_, event)) {
        next.clReleaseEvent(earlier);
    }
}

GuardedCopy::GuardedCopy(cl_mem buffer, std::vector<BufferArgument> arguments) : arguments_(std::move(arguments)) {
    for (const BufferArgument& argument : arguments_) {
        start_ = std::min(start_, argument.origin);
        end_ = std::max(end_, argument.origin + argument.size);
    }
    // The parent of a sub-buffer is left alone if it can be, as it is by the program.
    const auto widest = std::ranges::find(arguments_, size(), &BufferArgument::size);
    buffer_ = widest != arguments_.end() ? widest->buffer : buffer;
    offset_ = widest != arguments_.end() ? 0 : start_;
}

bool GuardedCopy::fill(CommandChain& chain, cl_command_queue queue, SpareBuffers& spares) {
    GuardedBuffer::Shape shape{ask<cl_context>(next.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT),
                               ask<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE), size()};
    for (const BufferArgument& argument : arguments_) {
        shape.regions.emplace_back(argument.origin - start_, argument.size);
    }
    copy_ = spares.take(shape);
    copy_ = copy_ ? std::move(copy_) : new_guarded_buffer(shape);
    const auto write_zone = [&](std::size_t offset) {
        return chain.add(next.clEnqueueWriteBuffer, copy_->whole, cl_bool{CL_FALSE}, offset, copy_->zone,
                         guard_pattern.data());
    };
    return copy_ && chain.add(next.clEnqueueCopyBuffer, buffer_, copy_->whole, offset_, copy_->zone, size()) &&
           (copy_->has_pattern || (write_zone(0) && write_zone(copy_->zone + size())));
}

bool GuardedCopy::lend_to(cl_kernel kernel) const {
    for (std::size_t position = 0; position < arguments_.size(); ++position) {
        if (next.clSetKernelArg(kernel, arguments_[position].index, sizeof(cl_mem), &copy_->views[position]) !=
            CL_SUCCESS) {
            take_back_from(kernel);
            return false;
        }
    }
    return true;
}

void GuardedCopy::take_back_from(cl_kernel kernel) const {
    for (const BufferArgument& argument : arguments_) {
        next.clSetKernelArg(kernel, argument.index, sizeof(cl_mem), &argument.buffer);
    }
}

void GuardedCopy::empty(CommandChain& chain) {
    const std::size_t zone = copy_->zone;
    chain.add(next.clEnqueueReadBuffer, copy_->whole, cl_bool{CL_FALSE}, std::size_t{0}, zone,
              copy_->zone_before.data());
    chain.add(next.clEnqueueReadBuffer, copy_->whole, cl_bool{CL_FALSE}, zone + size(), zone, copy_->zone_after.data());
    chain.add(next.clEnqueueCopyBuffer, copy_->whole, buffer_, zone, offset_, size());
}

void GuardedCopy::retire(SpareBuffers& spares, bool completed) {
    copy_->has_pattern = completed && !damage_in(copy_->zone_before) && !damage_in(copy_->zone_after);
    spares.add(std::move(copy_));
}

std::vector<Overrun> GuardedCopy::overruns() const {
    std::vector<Overrun> found;
    if (const auto damage = damage_in(copy_->zone_after)) {
        const BufferArgument& argument = *std::ranges::max_element(
            arguments_, {}, [](const BufferArgument& each) { return each.origin + each.size; });
        const auto end = static_cast<std::int64_t>(argument.size);
        found.push_back({argument, true, end + damage->first, end + damage->second});
    }
    if (const auto damage = damage_in(copy_->zone_before)) {
        const auto zone = static_cast<std::int64_t>(copy_->zone);
        found.push_back({*std::ranges::min_element(arguments_, {}, &BufferArgument::origin), false,
                         damage->first - zone, damage->second - zone});
    }
    return found;
}

} // namespace cldoctor::trace
