#include "trace/library/guarded_copy.hpp"

#include <utility>

namespace cldoctor::trace {
namespace {

constexpr std::size_t least_zone = 4096;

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

} // namespace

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

GuardedCopy::~GuardedCopy() {
    for (cl_mem view : views_) {
        next.clReleaseMemObject(view);
    }
    if (copy_ != nullptr) {
        next.clReleaseMemObject(copy_);
    }
}

bool GuardedCopy::fill(CommandChain& chain, cl_command_queue queue) {
    auto* const context = ask<cl_context>(next.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
    auto* const device = ask<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    zone_ = std::max<std::size_t>(least_zone,
                                  ask<cl_uint>(next.clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
    // A driver tells the program's context callback of an allocation that it refuses.
    const auto largest = ask<cl_ulong>(next.clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    if (zone_ > guard_pattern.size() || std::uint64_t{size()} + 2 * zone_ > std::min<cl_ulong>(largest, SIZE_MAX)) {
        return false;
    }
    copy_ = next.clCreateBuffer(context, CL_MEM_READ_WRITE, size() + 2 * zone_, nullptr, nullptr);
    if (copy_ == nullptr) {
        return false;
    }
    for (const BufferArgument& argument : arguments_) {
        const cl_buffer_region region{zone_ + argument.origin - start_, argument.size};
        cl_mem view = next.clCreateSubBuffer(copy_, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, nullptr);
        if (view == nullptr) {
            return false;
        }
        views_.push_back(view);
    }
    const auto write_zone = [&](std::size_t offset) {
        return chain.add(next.clEnqueueWriteBuffer, copy_, cl_bool{CL_FALSE}, offset, zone_, guard_pattern.data());
    };
    return chain.add(next.clEnqueueCopyBuffer, buffer_, copy_, offset_, zone_, size()) && write_zone(0) &&
           write_zone(zone_ + size());
}

bool GuardedCopy::lend_to(cl_kernel kernel) const {
    for (std::size_t position = 0; position < arguments_.size(); ++position) {
        if (next.clSetKernelArg(kernel, arguments_[position].index, sizeof(cl_mem), &views_[position]) != CL_SUCCESS) {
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
    zone_before_.assign(guard_pattern.begin(), guard_pattern.begin() + zone_);
    zone_after_ = zone_before_;
    chain.add(next.clEnqueueReadBuffer, copy_, cl_bool{CL_FALSE}, std::size_t{0}, zone_, zone_before_.data());
    chain.add(next.clEnqueueReadBuffer, copy_, cl_bool{CL_FALSE}, zone_ + size(), zone_, zone_after_.data());
    chain.add(next.clEnqueueCopyBuffer, copy_, buffer_, zone_, offset_, size());
}

std::vector<Overrun> GuardedCopy::overruns() const {
    std::vector<Overrun> found;
    if (const auto damage = damage_in(zone_after_)) {
        const BufferArgument& argument = *std::ranges::max_element(
            arguments_, {}, [](const BufferArgument& each) { return each.origin + each.size; });
        const auto end = static_cast<std::int64_t>(argument.size);
        found.push_back({argument, true, end + damage->first, end + damage->second});
    }
    if (const auto damage = damage_in(zone_before_)) {
        const auto zone = static_cast<std::int64_t>(zone_);
        found.push_back({*std::ranges::min_element(arguments_, {}, &BufferArgument::origin), false,
                         damage->first - zone, damage->second - zone});
    }
    return found;
}

} // namespace cldoctor::trace
