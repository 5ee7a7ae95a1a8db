#include "layer/verify/snapshot.hpp"

#include <fmt/core.h>

namespace cldoctor::trace {
namespace {

/// A handle that an extension made is known by nothing else.
bool looks_like_address(const Argument& argument) {
    return argument.size == sizeof(void*) && argument.bits % 8 == 0 && argument.bits >> 32 != 0 &&
           argument.bits >> 47 == 0;
}

SamplerSettings settings_of(cl_sampler sampler) {
    return {ask<cl_bool>(next.clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS) != CL_FALSE,
            ask<cl_addressing_mode>(next.clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE),
            ask<cl_filter_mode>(next.clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE)};
}

} // namespace

Snapshot::Snapshot(const Call& call, const KernelState& kernel, const KernelOrigin& recipe, Objects& objects,
                   bool bypassed)
    : queue_(call.handle<cl_command_queue>()),
      arguments_(ask<cl_uint>(next.clGetKernelInfo, call.handle<cl_kernel>(), CL_KERNEL_NUM_ARGS)) {
    for (cl_uint index = 0; index < arguments_.size(); ++index) {
        const Argument given = index < kernel.arguments.size() ? kernel.arguments[index] : Argument();
        std::unique_lock lock(objects.mutex);
        const Object* const object =
            given.size == sizeof(void*) && given.bits != 0 ? objects.find(from_word<void*>(given.bits)) : nullptr;
        const bool is_object = object != nullptr;
        const bool is_sampler = is_object && object->held && object->type == ObjectType::sampler;
        lock.unlock();
        if (!given.is_set || (given.size != 0 && !recipe.values.contains(index))) {
            throw Uncapturable{"an argument was never set"};
        }
        if (given.pointer() != nullptr) {
            add_allocation(index, given.pointer(), objects);
        } else if (given.size == 0) {
            arguments_[index] = {.kind = ArgumentKind::value, .bytes = std::string(sizeof(cl_mem), '\0')};
        } else if (given.memory() != nullptr) {
            add_memory(index, given.memory());
        } else if (is_sampler) {
            arguments_[index] = {.kind = ArgumentKind::sampler,
                                 .sampler = settings_of(from_word<cl_sampler>(given.bits))};
        } else if (is_object || (bypassed && looks_like_address(given))) {
            throw Uncapturable{
                fmt::format("argument {} is a queue, a released object or one from an extension", index)};
        } else if (given.is_local) {
            arguments_[index] = {.kind = ArgumentKind::local, .local_size = given.size};
        } else {
            arguments_[index] = {.kind = ArgumentKind::value, .bytes = recipe.values.at(index)};
        }
    }
    join_overlapping_buffers();
}

void Snapshot::add_memory(std::size_t index, cl_mem memory) {
    const auto flags = memory_info<cl_mem_flags>(memory, CL_MEM_FLAGS);
    arguments_[index].access = (flags & CL_MEM_READ_ONLY) != 0    ? KernelAccess::read_only
                               : (flags & CL_MEM_WRITE_ONLY) != 0 ? KernelAccess::write_only
                                                                  : KernelAccess::read_write;
    const auto type = memory_info<cl_mem_object_type>(memory, CL_MEM_TYPE);
    if (type == CL_MEM_OBJECT_PIPE) {
        throw Uncapturable{fmt::format("argument {} is a pipe, which the host cannot read", index)};
    }
    if (type != CL_MEM_OBJECT_BUFFER) {
        add_image(index, memory, type);
        return;
    }
    cl_mem whole = whole_memory_of(memory);
    regions_.push_back({index,
                        memory,
                        0,
                        whole,
                        {whole != memory ? memory_info<std::size_t>(memory, CL_MEM_OFFSET) : 0,
                         memory_info<std::size_t>(memory, CL_MEM_SIZE)}});
    arguments_[index].read_back = true;
}

void Snapshot::add_allocation(std::size_t index, const void* pointer, Objects& objects) {
    const std::optional<Allocation> allocation = objects.copy_of_allocation_at(pointer);
    if (!allocation || allocation->is_freed || allocation->has_atomics) {
        throw Uncapturable{fmt::format("argument {} points into no allocation, or into one with SVM atomics", index)};
    }
    regions_.push_back(
        {.argument = index,
         .whole = from_word<cl_mem>(allocation->start),
         .range = {0, static_cast<std::size_t>(allocation->size)},
         .allocation = from_word<void*>(allocation->start),
         .copy = allocation->is_usm ? CL_FETCH(allocation->context, clEnqueueMemcpyINTEL) : next.clEnqueueSVMMemcpy});
    arguments_[index].read_back = true;
    if (word_of(pointer) != allocation->start) {
        leads_[index] = word_of(pointer) - allocation->start;
    }
}

void Snapshot::add_image(std::size_t index, cl_mem image, cl_mem_object_type type) {
    LaunchArgument& argument = arguments_[index];
    argument.kind = ArgumentKind::image;
    if (const auto same = std::ranges::find(regions_, image, &Region::memory); same != regions_.end()) {
        argument.shares = same->argument;
        return;
    }
    const auto side = [&](cl_image_info name, std::initializer_list<cl_mem_object_type> types_with_it) {
        return std::ranges::count(types_with_it, type) > 0 ? ask<std::size_t>(next.clGetImageInfo, image, name) : 0;
    };
    const auto format = ask<cl_image_format>(next.clGetImageInfo, image, CL_IMAGE_FORMAT);
    argument.image = {
        format.image_channel_order,
        format.image_channel_data_type,
        side(CL_IMAGE_WIDTH, {type}),
        side(CL_IMAGE_HEIGHT, {CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D, CL_MEM_OBJECT_IMAGE2D_ARRAY}),
        side(CL_IMAGE_DEPTH, {CL_MEM_OBJECT_IMAGE3D}),
        side(CL_IMAGE_ARRAY_SIZE, {CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE2D_ARRAY}),
        type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE3D ? 0 : type};
    argument.read_back = true;
    const auto [width, rows, slices] = argument.image.region();
    regions_.push_back({index,
                        image,
                        0,
                        whole_memory_of(image),
                        {0, side(CL_IMAGE_ELEMENT_SIZE, {type}) * width * rows * slices},
                        argument.image.region()});
}

/// Arguments that overlap must still do so in a replay, so the first of them gets the memory of all.
void Snapshot::join_overlapping_buffers() {
    const std::vector<Region> given = regions_;
    const auto end_of = [](const Region& region) { return region.range.start + region.range.size; };
    const auto is_image = [&](const Region& region) { return arguments_[region.argument].kind == ArgumentKind::image; };
    const auto overlap = [&](const Region& one, const Region& other) {
        return one.whole == other.whole && ((one.range.start < end_of(other) && other.range.start < end_of(one)) ||
                                            is_image(one) || is_image(other));
    };
    for (std::size_t first = 0; first < regions_.size(); ++first) {
        for (std::size_t later = first + 1; later < regions_.size(); ++later) {
            Region& joined = regions_[first];
            const Region other = regions_[later];
            if (!overlap(joined, other)) {
                continue;
            }
            if (is_image(joined) || is_image(other)) {
                throw Uncapturable{"an image shares its memory with another argument"};
            }
            const std::size_t start = std::min(joined.range.start, other.range.start);
            joined.range = {start, std::max(end_of(joined), end_of(other)) - start};
            regions_.erase(regions_.begin() + static_cast<std::ptrdiff_t>(later));
            later = first;
        }
    }
    for (const Region& each : given) {
        Region& joined = *std::ranges::find_if(regions_, [&](const Region& region) { return overlap(region, each); });
        LaunchArgument& argument = arguments_[each.argument];
        LaunchArgument& owner = arguments_[joined.argument];
        if (each.range.size != joined.range.size) {
            argument.part = {each.range.start - joined.range.start, each.range.size};
            joined.memory = joined.whole;
            joined.offset = joined.range.start;
        }
        if (each.argument != joined.argument) {
            argument.shares = joined.argument;
            argument.read_back = false;
            owner.access = owner.access == argument.access ? owner.access : KernelAccess::read_write;
        }
    }
}

std::uint64_t Snapshot::memory_size() const {
    std::uint64_t size = 0;
    for (const Region& region : regions_) {
        size += region.range.size;
    }
    return size;
}

Held<cl_mem> Snapshot::copy_of(const Region& region, std::span<void* const> events) const {
    auto* const context = ask<cl_context>(next.clGetCommandQueueInfo, queue_, CL_QUEUE_CONTEXT);
    const std::size_t size = region.range.size;
    Held<cl_mem> copy = region.allocation != nullptr
                            ? buffer_holding(context, read(region, events))
                            : Held<cl_mem>(next.clCreateBuffer(context, CL_MEM_READ_WRITE, size, nullptr, nullptr));
    cl_int status = copy ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (copy && region.allocation == nullptr) {
        const std::array<std::size_t, 3> origin{};
        const auto count = static_cast<cl_uint>(events.size());
        const auto* const list = count > 0 ? reinterpret_cast<const cl_event*>(events.data()) : nullptr;
        cl_event copied = nullptr;
        status = region.sides ? next.clEnqueueCopyImageToBuffer(queue_, region.memory, copy.get(), origin.data(),
                                                                region.sides->data(), 0, count, list, &copied)
                              : next.clEnqueueCopyBuffer(queue_, region.memory, copy.get(), region.offset, 0, size,
                                                         count, list, &copied);
        const Held<cl_event> event(copied);
        status = status == CL_SUCCESS ? next.clWaitForEvents(1, &copied) : status;
    }
    if (status != CL_SUCCESS) {
        throw Uncapturable{fmt::format("copying argument {} failed with error {}", region.argument, status)};
    }
    return copy;
}

std::string Snapshot::read(const Region& region, std::span<void* const> events) const {
    const bool is_image = region.sides.has_value();
    const std::array<std::size_t, 3> origin{};
    const std::array<std::size_t, 3> sides = region.sides.value_or(origin);
    const std::size_t size = region.range.size;
    const auto count = static_cast<cl_uint>(events.size());
    const auto* const list = count > 0 ? reinterpret_cast<const cl_event*>(events.data()) : nullptr;
    std::string bytes(size, '\0');
    cl_int status = CL_SUCCESS;
    if (region.allocation != nullptr) {
        status = region.copy(queue_, CL_TRUE, bytes.data(), region.allocation, size, count, list, nullptr);
    } else if ((memory_info<cl_mem_flags>(region.memory, CL_MEM_FLAGS) &
                (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) == 0) {
        status = is_image ? next.clEnqueueReadImage(queue_, region.memory, CL_TRUE, origin.data(), sides.data(), 0, 0,
                                                    bytes.data(), count, list, nullptr)
                          : next.clEnqueueReadBuffer(queue_, region.memory, CL_TRUE, region.offset, size, bytes.data(),
                                                     count, list, nullptr);
    } else {
        status = next.clEnqueueReadBuffer(queue_, copy_of(region, events).get(), CL_TRUE, 0, size, bytes.data(), 0,
                                          nullptr, nullptr);
    }
    if (status != CL_SUCCESS) {
        throw Uncapturable{fmt::format("reading argument {} failed with error {}", region.argument, status)};
    }
    return bytes;
}

Strings Snapshot::read_memory(std::span<void* const> events) const {
    Strings contents;
    for (const Region& region : regions_) {
        contents.push_back(read(region, events));
    }
    return contents;
}

std::vector<SeenWrite> Snapshot::writes_between(const std::vector<LaunchArgument>& before, const Strings& after) const {
    constexpr std::size_t word = 4;
    std::vector<SeenWrite> writes;
    for (std::size_t index = 0; index < after.size(); ++index) {
        const LaunchArgument& argument = before[regions_[index].argument];
        if (argument.kind != ArgumentKind::buffer || argument.part || regions_[index].allocation != nullptr) {
            continue;
        }
        SeenWrite write{regions_[index].memory};
        std::size_t changed = 0;
        const bool differs = argument.bytes != after[index];
        for (std::size_t at = 0; differs && at < argument.bytes.size(); at += word) {
            if (argument.bytes.compare(at, word, after[index], at, word) != 0) {
                write.start = changed == 0 ? at : write.start;
                write.size = std::min(at + word, argument.bytes.size()) - write.start;
                changed += word;
            }
        }
        if (4 * changed >= 3 * write.size) {
            writes.push_back(write);
        }
    }
    return writes;
}

std::vector<LaunchArgument> Snapshot::read_arguments(std::span<void* const> events, UnwrittenMemory& unwritten) const {
    std::vector<LaunchArgument> arguments = arguments_;
    for (const Region& region : regions_) {
        LaunchArgument& argument = arguments[region.argument];
        const Region earlier{.argument = region.argument,
                             .memory = region.earlier,
                             .range = region.range,
                             .allocation = region.earlier_allocation,
                             .copy = next.clEnqueueSVMMemcpy};
        argument.bytes = read(earlier.memory != nullptr || earlier.allocation != nullptr ? earlier : region, events);
        if (argument.kind == ArgumentKind::buffer) {
            argument.unwritten = unwritten.gaps_in(region.whole, region.range);
        }
    }
    return arguments;
}

} // namespace cldoctor::trace
