#include "layer/memory_state.hpp"

namespace cldoctor::trace {
namespace {

using Parts = std::array<TransferPart, 2>;

UseMode mode_of_map(cl_map_flags flags) { return flags == CL_MAP_READ ? UseMode::reads : UseMode::writes; }

std::size_t size_of_pixels(const MemoryState& image, const std::size_t* region) {
    return region != nullptr ? image.pixel_size * region[0] * region[1] * region[2] : 0;
}

Parts parts_of_copy(const Call& call, const MemoryState& from, const MemoryState& to) {
    const auto both = [&](const Extent& read, const Extent& written) {
        return Parts{{{&from, read, UseMode::reads}, {&to, written, UseMode::writes}}};
    };
    if (const auto copy = call.as<api::clEnqueueCopyBuffer>()) {
        return both(from.bytes(copy->src_offset, copy->size), to.bytes(copy->dst_offset, copy->size));
    }
    if (const auto copy = call.as<api::clEnqueueCopyBufferRect>()) {
        return both(from.box(copy->src_origin, copy->region, copy->src_row_pitch, copy->src_slice_pitch),
                    to.box(copy->dst_origin, copy->region, copy->dst_row_pitch, copy->dst_slice_pitch));
    }
    if (const auto copy = call.as<api::clEnqueueCopyImage>()) {
        return both(from.pixels(copy->src_origin, copy->region), to.pixels(copy->dst_origin, copy->region));
    }
    if (const auto copy = call.as<api::clEnqueueCopyImageToBuffer>()) {
        return both(from.pixels(copy->src_origin, copy->region),
                    to.bytes(copy->dst_offset, size_of_pixels(from, copy->region)));
    }
    if (const auto copy = call.as<api::clEnqueueCopyBufferToImage>()) {
        return both(from.bytes(copy->src_offset, size_of_pixels(to, copy->region)),
                    to.pixels(copy->dst_origin, copy->region));
    }
    return {};
}

template <class Linear, class Rectangle, class OfImage>
std::optional<Extent> extent_of_transfer(const Call& call, const MemoryState& memory) {
    if (const auto linear = call.as<Linear>()) {
        return memory.bytes(linear->offset, linear->size);
    }
    if constexpr (!std::is_void_v<Rectangle>) {
        if (const auto box = call.as<Rectangle>()) {
            return memory.box(box->buffer_origin, box->region, box->buffer_row_pitch, box->buffer_slice_pitch);
        }
    }
    const auto image = call.as<OfImage>();
    return image ? std::optional(memory.pixels(image->origin, image->region)) : std::nullopt;
}

} // namespace

Extent MemoryState::pixels(const std::size_t* origin, const std::size_t* region) const {
    if (origin == nullptr || region == nullptr) {
        return {};
    }
    return {whole.start + origin[0] * pixel_size + origin[1] * whole.row_pitch + origin[2] * whole.slice_pitch,
            region[0] * pixel_size,
            region[1],
            whole.row_pitch,
            region[2],
            whole.slice_pitch};
}

Extent MemoryState::box(const std::size_t* origin, const std::size_t* region, std::size_t row_pitch,
                        std::size_t slice_pitch) const {
    if (origin == nullptr || region == nullptr) {
        return {};
    }
    row_pitch = row_pitch != 0 ? row_pitch : region[0];
    slice_pitch = slice_pitch != 0 ? slice_pitch : region[1] * row_pitch;
    return {whole.start + origin[0] + origin[1] * row_pitch + origin[2] * slice_pitch,
            region[0],
            region[1],
            row_pitch,
            region[2],
            slice_pitch};
}

Parts parts_of_transfer(const Call& call, const std::array<const MemoryState*, 2>& memory) {
    if (memory[0] == nullptr) {
        return {};
    }
    const MemoryState& only = *memory[0];
    if (const auto read =
            extent_of_transfer<api::clEnqueueReadBuffer, api::clEnqueueReadBufferRect, api::clEnqueueReadImage>(call,
                                                                                                                only)) {
        return {{{&only, *read, UseMode::reads}}};
    }
    if (const auto write =
            extent_of_transfer<api::clEnqueueWriteBuffer, api::clEnqueueWriteBufferRect, api::clEnqueueWriteImage>(
                call, only)) {
        return {{{&only, *write, UseMode::writes}}};
    }
    if (const auto fill = extent_of_transfer<api::clEnqueueFillBuffer, void, api::clEnqueueFillImage>(call, only)) {
        return {{{&only, *fill, UseMode::writes}}};
    }
    if (const auto map = extent_of_transfer<api::clEnqueueMapBuffer, void, api::clEnqueueMapImage>(call, only)) {
        const auto of_buffer = call.as<api::clEnqueueMapBuffer>();
        return {{{&only, *map,
                  mode_of_map(of_buffer ? of_buffer->map_flags : call.as<api::clEnqueueMapImage>()->map_flags)}}};
    }
    return memory[1] != nullptr ? parts_of_copy(call, only, *memory[1]) : Parts();
}

cl_mem parent_given_to(const Call& call) {
    for (ParameterIndex index = 0; index < call.info.parameter_count; ++index) {
        if (call.info.all_parameters[index].kind == Kind::image_description) {
            const auto* const description = call.get<const cl_image_desc*>(index);
            return description != nullptr ? description->buffer : nullptr;
        }
    }
    return call.handle<cl_mem>();
}

MemoryState describe_memory(const Call& call, const MemoryState* parent) {
    auto* const memory = static_cast<cl_mem>(call.result);
    MemoryState state;
    if (const auto buffer = call.as<api::clCreateBuffer>()) {
        state = {.whole = {0, buffer->size}, .flags = buffer->flags};
    } else {
        const auto type = memory_info<cl_mem_object_type>(memory, CL_MEM_TYPE);
        state = {.whole = {0, memory_info<std::size_t>(memory, CL_MEM_SIZE)},
                 .flags = memory_info<cl_mem_flags>(memory, CL_MEM_FLAGS)};
        if (type != CL_MEM_OBJECT_BUFFER && type != CL_MEM_OBJECT_PIPE) {
            const auto side = [&](cl_image_info name) { return ask<std::size_t>(next.clGetImageInfo, memory, name); };
            const bool of_lines = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
            state.pixel_size = side(CL_IMAGE_ELEMENT_SIZE);
            Extent& whole = state.whole = {0, side(CL_IMAGE_WIDTH) * state.pixel_size};
            whole.rows = std::max<std::size_t>(side(of_lines ? CL_IMAGE_ARRAY_SIZE : CL_IMAGE_HEIGHT), 1);
            whole.slices = type == CL_MEM_OBJECT_IMAGE3D         ? side(CL_IMAGE_DEPTH)
                           : type == CL_MEM_OBJECT_IMAGE2D_ARRAY ? side(CL_IMAGE_ARRAY_SIZE)
                                                                 : 1;
            whole.row_pitch = parent == nullptr ? whole.width
                              : parent->pixel_size != 0
                                  ? parent->whole.row_pitch
                                  : std::max<std::uint64_t>(side(CL_IMAGE_ROW_PITCH), whole.width);
            whole.slice_pitch = whole.rows * whole.row_pitch;
        }
    }
    if (parent == nullptr) {
        state.storage = std::make_shared<Storage>(
            Storage{state.pixel_size != 0 ? StorageKind::image : StorageKind::buffer, state.whole.end()});
        return state;
    }
    const auto part = call.as<api::clCreateSubBuffer>();
    state.whole.start =
        parent->whole.start + (part ? static_cast<const cl_buffer_region*>(part->buffer_create_info)->origin : 0);
    state.storage = parent->storage;
    // Some drivers do not report the flags that a sub-buffer inherits.
    constexpr cl_mem_flags access = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
    state.flags |= parent->flags & ((state.flags & access) != 0 ? ~access : ~cl_mem_flags{0});
    return state;
}

} // namespace cldoctor::trace
