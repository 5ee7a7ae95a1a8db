#include "layer/verify/output_copies.hpp"

#include "protocol/captured.hpp"

namespace cldoctor::trace {
namespace {

/// The exponent of the largest share of a buffer's largest value that rounding may account for.
int rounding_of(Content content) { return content == Content::doubles ? -42 : content == Content::floats ? -13 : -1; }

} // namespace

OutputCopies::OutputCopies(cl_command_queue queue, const CountedLaunch& launch, const BuiltTwin& twin,
                           Snapshot& snapshot)
    : queue_(queue), kernel_(launch.kernel), checks_(*launch.queue), comparer_(twin.comparer.get()) {
    const std::vector<Content>& written = twin.kernels.at(launch.kernel.name).described->written;
    for (std::size_t index = 0; index < std::min(written.size(), launch.kernel.arguments.size()); ++index) {
        const Argument& given = launch.kernel.arguments[index];
        if (written[index] == Content::nothing || (given.memory() == nullptr && given.pointer() == nullptr)) {
            continue;
        }
        Snapshot::Region& region = snapshot.region_of(index);
        if (const auto same = std::ranges::find(outputs_, &region, &Output::region); same != outputs_.end()) {
            same->content = same->content == written[index] ? same->content : Content::words;
        } else {
            const bool has_floats =
                region.sides &&
                ask<cl_image_format>(next.clGetImageInfo, region.memory, CL_IMAGE_FORMAT).image_channel_data_type ==
                    CL_FLOAT;
            outputs_.push_back({&region, has_floats ? Content::floats : written[index]});
        }
    }
}

OutputCopies::~OutputCopies() {
    if (!of_allocations.empty()) {
        next.clFinish(queue_);
    }
    for (const Output& output : outputs_) {
        const auto of_twin = of_allocations.find(word_of(output.region->allocation));
        for (void* const copy :
             {output.allocations_input, of_twin != of_allocations.end() ? of_twin->second : nullptr}) {
            if (copy != nullptr) {
                next.clSVMFree(checks_.context, copy);
            }
        }
    }
}

bool OutputCopies::copy_allocation(Output& output) {
    const Snapshot::Region& region = *output.region;
    return std::ranges::all_of(
        std::array{&of_allocations[word_of(region.allocation)], &output.allocations_input}, [&](void** copy) {
            *copy = next.clSVMAlloc(checks_.context, CL_MEM_READ_WRITE, region.range.size, 0);
            return *copy != nullptr && went_well(region.copy(queue_, CL_FALSE, *copy, region.allocation,
                                                             region.range.size, 0, nullptr, nullptr));
        });
}

bool OutputCopies::went_well(cl_int status) const {
    return status == CL_SUCCESS && (checks_.in_order || next.clEnqueueBarrier(queue_) == CL_SUCCESS);
}

bool OutputCopies::copy(cl_mem Output::*which, bool restores) {
    constexpr std::array<std::size_t, 3> origin{};
    return std::ranges::all_of(outputs_, [&](const Output& output) {
        const Snapshot::Region& region = *output.region;
        const auto& [memory, offset, range, sides] = std::tie(region.memory, region.offset, region.range, region.sides);
        cl_mem copy = output.*which;
        if (copy == nullptr) {
            return true;
        }
        if (sides) {
            return went_well(restores ? next.clEnqueueCopyBufferToImage(queue_, copy, memory, 0, origin.data(),
                                                                        sides->data(), 0, nullptr, nullptr)
                                      : next.clEnqueueCopyImageToBuffer(queue_, memory, copy, origin.data(),
                                                                        sides->data(), 0, 0, nullptr, nullptr));
        }
        return went_well(
            restores ? next.clEnqueueCopyBuffer(queue_, copy, memory, 0, offset, range.size, 0, nullptr, nullptr)
                     : next.clEnqueueCopyBuffer(queue_, memory, copy, offset, 0, range.size, 0, nullptr, nullptr));
    });
}

bool OutputCopies::save_inputs() {
    std::size_t number = 0;
    bool has_room = comparer_ != nullptr;
    for (Output& output : outputs_) {
        if (output.region->allocation != nullptr) {
            has_room = has_room && copy_allocation(output);
            continue;
        }
        const auto room = [&] {
            cl_mem buffer = checks_.room_for_copy(++number, output.region->range.size);
            has_room = has_room && buffer != nullptr;
            return buffer;
        };
        const bool is_readable =
            !output.region->sides &&
            (memory_info<cl_mem_flags>(output.region->memory, CL_MEM_FLAGS) & CL_MEM_WRITE_ONLY) == 0;
        output.input = room();
        output.of_twin = room();
        output.of_original = is_readable ? nullptr : room();
    }
    return has_room && copy(&Output::input, false);
}

bool OutputCopies::save_twins_outputs() {
    for (const Output& output : outputs_) {
        output.region->earlier = output.input;
        output.region->earlier_allocation = output.allocations_input;
    }
    return went_well(CL_SUCCESS) && copy(&Output::of_twin, false);
}

bool OutputCopies::restore_inputs() { return copy(&Output::input, true); }

bool OutputCopies::restore_twins_outputs() {
    const auto restore_allocation = [&](const Output& output) {
        const Snapshot::Region& region = *output.region;
        return region.allocation == nullptr ||
               went_well(region.copy(queue_, CL_FALSE, region.allocation, of_allocations.at(word_of(region.allocation)),
                                     region.range.size, 0, nullptr, nullptr));
    };
    return copy(&Output::of_twin, true) && std::ranges::all_of(outputs_, restore_allocation) &&
           next.clFinish(queue_) == CL_SUCCESS;
}

bool OutputCopies::run_comparer(const Output& output, Content content) {
    const Snapshot::Region& region = *output.region;
    // A CPU's driver may compile the kernel again for each size.
    const std::size_t items =
        is_gpu(checks_.device) ? std::clamp<std::size_t>(std::bit_floor(region.range.size / 16), 256, 1 << 18) : 256;
    const bool has_copy = output.of_original != nullptr;
    const bool has_memory =
        region.allocation == nullptr
            ? set_arguments(comparer_, 0, output.of_twin, has_copy ? output.of_original : region.memory)
            : next.clSetKernelArgSVMPointer(comparer_, 0, of_allocations.at(word_of(region.allocation))) ==
                      CL_SUCCESS &&
                  set_pointer_like(kernel_.arguments[region.argument], comparer_, 1, region.allocation) == CL_SUCCESS;
    return has_memory &&
           set_arguments(comparer_, 2, cl_ulong{has_copy ? 0 : region.offset}, cl_ulong{region.range.size},
                         static_cast<cl_uint>(content), checks_.comparison.get()) &&
           went_well(next.clEnqueueNDRangeKernel(queue_, comparer_, 1, nullptr, &items, nullptr, 0, nullptr, nullptr));
}

bool OutputCopies::take_result(std::array<cl_int, 3>& result) {
    constexpr std::array<cl_int, 3> zeros{};
    cl_mem buffer = checks_.comparison.get();
    return next.clEnqueueReadBuffer(queue_, buffer, CL_TRUE, 0, sizeof(result), result.data(), 0, nullptr, nullptr) ==
               CL_SUCCESS &&
           (result == zeros || next.clEnqueueWriteBuffer(queue_, buffer, CL_TRUE, 0, sizeof(zeros), zeros.data(), 0,
                                                         nullptr, nullptr) == CL_SUCCESS);
}

std::optional<std::pair<int, bool>> OutputCopies::compare() {
    if (!checks_.comparison) {
        checks_.comparison = buffer_holding(checks_.context, std::string(3 * sizeof(cl_int), '\0'));
    }
    std::array<cl_int, 3> result{};
    const auto& [differs, gap, largest] = result;
    if (!went_well(CL_SUCCESS) || !copy(&Output::of_original, false) ||
        !std::ranges::all_of(outputs_, [&](const Output& output) { return run_comparer(output, Content::nothing); }) ||
        !take_result(result)) {
        return std::nullopt;
    }
    std::pair worst(no_difference, false);
    for (const Output& output : differs != 0 ? outputs_ : std::vector<Output>()) {
        if (!run_comparer(output, output.content) || !take_result(result)) {
            return std::nullopt;
        }
        const int size = gap == 0 ? no_difference : std::min(gap - largest, 0);
        worst = {std::max(worst.first, size), worst.second || size > rounding_of(output.content)};
    }
    return worst;
}

std::string read_variables(cl_command_queue queue, const BuiltTwin& twin, QueueChecks& checks) {
    std::size_t size = 0;
    std::ranges::for_each(twin.described->variables,
                          [&](const auto& each) { size += static_cast<std::size_t>(each.second); });
    std::string bytes(size, '\0');
    const Held<cl_mem> buffer = twin.saver ? buffer_holding(checks.context, bytes) : nullptr;
    const bool was_read = buffer && set_arguments(twin.saver.get(), 0, buffer.get()) &&
                          next.clEnqueueTask(queue, twin.saver.get(), 0, nullptr, nullptr) == CL_SUCCESS &&
                          next.clFinish(queue) == CL_SUCCESS &&
                          next.clEnqueueReadBuffer(queue, buffer.get(), CL_TRUE, 0, size, bytes.data(), 0, nullptr,
                                                   nullptr) == CL_SUCCESS;
    return was_read ? bytes : "";
}

} // namespace cldoctor::trace
