// The rules of reads, writes, copies, fills and maps.

#include <bit>

#include "layer/explanation.hpp"

namespace cldoctor::trace {

void Explanation::check_part(const TransferPart& part, std::string_view name) {
    const MemoryState& memory = *part.memory;
    const Extent& extent = part.extent;
    const std::uint64_t offset = extent.start - memory.whole.start;
    if (!require((memory.pixel_size != 0) == contains(name, "image"), CL_INVALID_MEM_OBJECT, "`{}` is {}", name,
                 memory.pixel_size != 0 ? "an image" : "not an image") ||
        !require(!extent.is_empty(), CL_INVALID_VALUE, "the size or a side of the region is 0")) {
        return;
    }
    if (memory.pixel_size == 0) {
        const std::uint64_t length = extent.end() - extent.start;
        require(extent.row_pitch == 0 || extent.row_pitch >= extent.width, CL_INVALID_VALUE,
                "the row pitch {} of `{}` is less than the region's width, {}", extent.row_pitch, name, extent.width);
        require(extent.slice_pitch >= extent.rows * extent.row_pitch &&
                    (extent.row_pitch == 0 || extent.slice_pitch % extent.row_pitch == 0),
                CL_INVALID_VALUE, "the slice pitch {} of `{}` is not a whole number of rows of {} bytes, at least {}",
                extent.slice_pitch, name, extent.row_pitch, extent.rows);
        require(offset <= memory.whole.width && length <= memory.whole.width - offset, CL_INVALID_VALUE,
                "{} bytes at offset {} go past the end of `{}`, which has {}", length, offset, name,
                memory.whole.width);
        return;
    }
    // The origin of an image follows the image, or in a copy its source or its destination.
    const std::string wanted = name == "image" ? "origin" : std::string(name.substr(0, 4)) + "origin";
    const auto origin_at = std::ranges::find(call_.info.parameters(), wanted, &Parameter::name);
    const auto* const origin =
        call_.get<const std::size_t*>(static_cast<ParameterIndex>(origin_at - call_.info.parameters().begin()));
    const std::array<std::uint64_t, 3> sides{memory.whole.width / memory.pixel_size, memory.whole.rows,
                                             memory.whole.slices};
    const std::array<std::uint64_t, 3> region{extent.width / memory.pixel_size, extent.rows, extent.slices};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        require(origin[axis] <= sides[axis] && region[axis] <= sides[axis] - origin[axis], CL_INVALID_VALUE,
                "the region {} at {} goes outside `{}`, which is {}", join(decimals(region), " x "),
                join(decimals(std::span(origin, 3)), ", "), name, join(decimals(sides), " x "));
    }
}

bool Explanation::check_transfer_details(const std::array<TransferPart, 2>& parts) {
    const auto& [first, second] = parts;
    if (second.memory != nullptr && first.memory->storage == second.memory->storage) {
        require(!first.extent.overlaps(second.extent), CL_MEM_COPY_OVERLAP,
                "the source, from byte {} to {}, overlaps the destination, from {} to {}", first.extent.start,
                first.extent.end() - 1, second.extent.start, second.extent.end() - 1);
    }
    if (const auto copy = call_.as<api::clEnqueueCopyImage>(); copy && breaches_.empty()) {
        const auto from = ask<cl_image_format>(next.clGetImageInfo, copy->src_image, CL_IMAGE_FORMAT);
        const auto to = ask<cl_image_format>(next.clGetImageInfo, copy->dst_image, CL_IMAGE_FORMAT);
        require(from.image_channel_order == to.image_channel_order &&
                    from.image_channel_data_type == to.image_channel_data_type,
                CL_IMAGE_FORMAT_MISMATCH, "the two images have different formats");
    }
    if (const auto fill = call_.as<api::clEnqueueFillBuffer>()) {
        require(fill->pattern != nullptr, CL_INVALID_VALUE, "`pattern` is NULL");
        if (require(std::has_single_bit(fill->pattern_size) && fill->pattern_size <= 128, CL_INVALID_VALUE,
                    "`pattern_size` is {}, and must be a power of two up to 128", fill->pattern_size)) {
            require((fill->offset | fill->size) % fill->pattern_size == 0, CL_INVALID_VALUE,
                    "the offset {} and the size {} must be multiples of the pattern's size, {}", fill->offset,
                    fill->size, fill->pattern_size);
        }
    }
    if (call_.info.host_memory != no_parameter || call_.info.returns_memory) {
        const bool writes = first.mode == UseMode::writes;
        const cl_mem_flags barred =
            first.memory->flags & (CL_MEM_HOST_NO_ACCESS | (writes ? CL_MEM_HOST_READ_ONLY : CL_MEM_HOST_WRITE_ONLY));
        require(barred == 0, CL_INVALID_OPERATION, "the host may not {} memory that was made with {}",
                writes ? "write" : "read",
                (barred & CL_MEM_HOST_NO_ACCESS) != 0 ? "CL_MEM_HOST_NO_ACCESS"
                : writes                              ? "CL_MEM_HOST_READ_ONLY"
                                                      : "CL_MEM_HOST_WRITE_ONLY");
        require(call_.info.returns_memory || call_.get<void*>(call_.info.host_memory) != nullptr, CL_INVALID_VALUE,
                "`ptr` is NULL");
    }
    if (const auto map = call_.as<api::clEnqueueMapBuffer>()) {
        const cl_map_flags flags = map->map_flags;
        require(flags <= (CL_MAP_READ | CL_MAP_WRITE) || flags == CL_MAP_WRITE_INVALIDATE_REGION, CL_INVALID_VALUE,
                "`map_flags` is {:#x}; it takes CL_MAP_READ and CL_MAP_WRITE, or CL_MAP_WRITE_INVALIDATE_REGION alone",
                flags);
    }
    // Pitches in host memory, overlapping maps and images on each device have further rules.
    return first.memory->pixel_size == 0 && first.extent.row_pitch == 0 && first.memory->whole.start == 0 &&
           call_.status != CL_MAP_FAILURE && !(call_.info.returns_memory && call_.status == CL_INVALID_OPERATION) &&
           (second.memory == nullptr || (second.memory->pixel_size == 0 && second.memory->whole.start == 0));
}

bool Explanation::check_transfer() {
    std::vector<std::pair<std::string_view, Object>> given;
    std::array<const MemoryState*, 2> memory{};
    bool has_sizes = true;
    for (ParameterIndex index = 0; index < call_.info.parameter_count; ++index) {
        const Parameter& parameter = call_.info.all_parameters[index];
        if (parameter.kind == Kind::handle && parameter.object == ObjectType::memory) {
            given.emplace_back(parameter.name, object(call_.get<void*>(index)).value_or(Object()));
            memory.at(given.size() - 1) = given.back().second.memory.get();
        } else if (parameter.kind == Kind::sizes) {
            has_sizes = require(call_.get<void*>(index) != nullptr, CL_INVALID_VALUE, "`{}` is NULL", parameter.name) &&
                        has_sizes;
        }
    }
    if (const auto unmap = call_.as<api::clEnqueueUnmapMemObject>(); unmap && memory[0] != nullptr) {
        const std::lock_guard lock(objects_.mutex);
        suspect(std::ranges::count(memory[0]->storage->mappings, unmap->mapped_ptr, &Mapping::pointer) > 0,
                CL_INVALID_VALUE,
                "`mapped_ptr` is no pointer that a map of this memory object gave, or it is unmapped already");
        return false;
    }
    const auto parts = has_sizes ? parts_of_transfer(call_, memory) : std::array<TransferPart, 2>();
    for (std::size_t index = 0; index < parts.size() && parts[index].memory != nullptr; ++index) {
        check_part(parts[index], given[index].first);
    }
    return parts[0].memory != nullptr && check_transfer_details(parts);
}

} // namespace cldoctor::trace
