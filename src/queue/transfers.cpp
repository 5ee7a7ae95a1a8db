// The commands on buffers.

#include <bit>
#include <cstring>

#include "cldoctor/queue/buffer.hpp"
#include "context_state.hpp"

namespace cldoctor::queue::detail {
namespace {

using Triple = std::array<std::size_t, 3>;

constexpr Triple no_offset{};

std::string spelled(const Triple& numbers, unsigned dimensions, const char* separator) {
    std::string text = std::to_string(numbers[0]);
    for (unsigned axis = 1; axis < dimensions; ++axis) {
        text += separator + std::to_string(numbers.at(axis));
    }
    return text;
}

std::size_t position_of(const Extent& shape, const Index& at) {
    return (at.along[2] * shape.along[1] + at.along[1]) * shape.along[0] + at.along[0];
}

/// A checked part of a buffer, in the bytes that OpenCL counts.
struct Part {
    Part(const Slot& slot, const UntypedBuffer& buffer, Index at, Extent wanted)
        : extent(extent_within(buffer, at, wanted, false)), memory(buffer.native(slot.context)),
          offset(position_of(buffer.shape(), at) * buffer.element_size()),
          bytes(extent.count() * buffer.element_size()), origin{at.along[0] * buffer.element_size(), at.along[1],
                                                                at.along[2]},
          region{extent.along[0] * buffer.element_size(), extent.along[1], extent.along[2]},
          row(buffer.shape().along[0] * buffer.element_size()), slice(row * buffer.shape().along[1]) {}

    [[nodiscard]] bool is_run() const { return extent.along[1] == 1 && extent.along[2] == 1; }
    [[nodiscard]] cl_mem handle() const { return (*memory)(); }

    Extent extent;
    std::shared_ptr<const cl::Buffer> memory;
    std::size_t offset;
    std::size_t bytes;
    Triple origin;
    Triple region;
    std::size_t row;
    std::size_t slice;
};

} // namespace

Extent extent_within(const UntypedBuffer& buffer, Index at, Extent extent, bool as_box) {
    const Extent& shape = buffer.shape();
    // An offset in one dimension may run on across rows, as an extent in one may.
    const bool flat =
        at.along[1] == 0 && at.along[2] == 0 && extent.dimensions <= 1 && !(as_box && extent.dimensions == 0);
    bool inside = !flat || at.along[0] <= buffer.size();
    Extent rest = shape;
    for (std::size_t axis = 0; axis < 3 && !flat; ++axis) {
        inside = inside && at.along[axis] < shape.along[axis];
        rest.along[axis] -= inside ? at.along[axis] : 0;
        inside = inside && (extent.dimensions <= 1 || extent.along[axis] <= rest.along[axis]);
    }
    const std::size_t left = inside ? buffer.size() - position_of(shape, at) : 0;
    if (!inside || (extent.dimensions == 1 && extent.along[0] > left)) {
        const unsigned axes = at.along[2] > 0 ? 3 : std::max(shape.dimensions, at.along[1] > 0 ? 2U : 1U);
        throw Error((extent.dimensions == 0 ? "no" : spelled(extent.along, extent.dimensions, " x ")) +
                    " elements at (" + spelled(at.along, axes, ", ") +
                    (extent.dimensions == 0 ? ") lie" : ") do not lie") + " inside a buffer of " +
                    spelled(shape.along, shape.dimensions, " x "));
    }
    return extent.dimensions > 0 ? extent : as_box ? rest : Extent(left);
}

void write(Slot& slot, const UntypedBuffer& buffer, Index at, Extent extent, const void* source) {
    const Part part(slot, buffer, at, extent);
    if (part.bytes > 0 && part.is_run()) {
        check(clEnqueueWriteBuffer(slot.queue, part.handle(), CL_FALSE, part.offset, part.bytes, source,
                                   slot.wait_count, slot.wait_list, slot.event),
              "clEnqueueWriteBuffer");
    } else if (part.bytes > 0) {
        check(clEnqueueWriteBufferRect(slot.queue, part.handle(), CL_FALSE, part.origin.data(), no_offset.data(),
                                       part.region.data(), part.row, part.slice, 0, 0, source, slot.wait_count,
                                       slot.wait_list, slot.event),
              "clEnqueueWriteBufferRect");
    }
}

void read(Slot& slot, const UntypedBuffer& buffer, Index at, Extent extent, void* target) {
    const Part part(slot, buffer, at, extent);
    if (part.bytes > 0 && part.is_run()) {
        check(clEnqueueReadBuffer(slot.queue, part.handle(), CL_FALSE, part.offset, part.bytes, target, slot.wait_count,
                                  slot.wait_list, slot.event),
              "clEnqueueReadBuffer");
    } else if (part.bytes > 0) {
        check(clEnqueueReadBufferRect(slot.queue, part.handle(), CL_FALSE, part.origin.data(), no_offset.data(),
                                      part.region.data(), part.row, part.slice, 0, 0, target, slot.wait_count,
                                      slot.wait_list, slot.event),
              "clEnqueueReadBufferRect");
    }
}

void fill(Slot& slot, const UntypedBuffer& buffer, Index at, Extent extent, const void* value) {
    constexpr std::size_t largest_pattern = 128;
    const Part part(slot, buffer, at, extent);
    const std::size_t size = buffer.element_size();
    if (part.bytes > 0 && part.is_run() && slot.context.state().has_1_2() && std::has_single_bit(size) &&
        size <= largest_pattern) {
        check(clEnqueueFillBuffer(slot.queue, part.handle(), value, size, part.offset, part.bytes, slot.wait_count,
                                  slot.wait_list, slot.event),
              "clEnqueueFillBuffer");
        return;
    }
    // OpenCL has no fill for boxes or other element sizes, and none at all before 1.2.
    const auto pattern = std::make_shared<std::vector<std::byte>>(part.bytes);
    for (std::size_t offset = 0; offset < part.bytes; offset += size) {
        std::memcpy(&(*pattern)[offset], value, size);
    }
    slot.keep = pattern;
    write(slot, buffer, at, part.extent, pattern->data());
}

void copy(Slot& slot, const UntypedBuffer& source, const UntypedBuffer& target, Index from, Index to, Extent extent) {
    const Part out(slot, source, from, extent);
    const Part in(slot, target, to, out.extent);
    if (out.bytes > 0 && out.is_run()) {
        check(clEnqueueCopyBuffer(slot.queue, out.handle(), in.handle(), out.offset, in.offset, out.bytes,
                                  slot.wait_count, slot.wait_list, slot.event),
              "clEnqueueCopyBuffer");
    } else if (out.bytes > 0) {
        check(clEnqueueCopyBufferRect(slot.queue, out.handle(), in.handle(), out.origin.data(), in.origin.data(),
                                      out.region.data(), out.row, out.slice, in.row, in.slice, slot.wait_count,
                                      slot.wait_list, slot.event),
              "clEnqueueCopyBufferRect");
    }
}

} // namespace cldoctor::queue::detail
