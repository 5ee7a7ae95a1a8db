#include "layer/verify/output_copies.hpp"

#include "protocol/captured.hpp"

namespace cldoctor::trace {
namespace {

/// The exponent of the largest share of a buffer's largest value that rounding may account for.
int rounding_of(Content content) { return content == Content::doubles ? -42 : content == Content::floats ? -13 : -1; }

template <class... Values> bool set_arguments(cl_kernel kernel, const Values&... values) {
    cl_uint index = 0;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is passed by its own size
    return ((next.clSetKernelArg(kernel, index++, sizeof(values), &values) == CL_SUCCESS) && ...);
}

} // namespace

OutputCopies::OutputCopies(cl_command_queue queue, const CountedLaunch& launch, const BuiltTwin& twin,
                           Snapshot& snapshot)
    : queue_(queue), checks_(*launch.queue), comparer_(twin.comparer.get()) {
    const std::vector<Content>& written = twin.kernels.at(launch.kernel.name).described->written;
    for (std::size_t index = 0; index < std::min(written.size(), launch.kernel.arguments.size()); ++index) {
        if (written[index] == Content::nothing || launch.kernel.arguments[index].memory() == nullptr) {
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

bool OutputCopies::went_well(cl_int status) const {
    return status == CL_SUCCESS && (checks_.in_order || next.clEnqueueBarrier(queue_) == CL_SUCCESS);
}

bool OutputCopies::copy(cl_mem Output::*which, bool restores) {
    constexpr std::array<std::size_t, 3> origin{};
    return std::ranges::all_of(outputs_, [&](const Output& output) {
        const auto& [argument, memory, offset, whole, range, sides, earlier] = *output.region;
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
    std::ranges::for_each(outputs_, [](const Output& output) { output.region->earlier = output.input; });
    return went_well(CL_SUCCESS) && copy(&Output::of_twin, false);
}

bool OutputCopies::restore_inputs() { return copy(&Output::input, true); }

bool OutputCopies::restore_twins_outputs() {
    return copy(&Output::of_twin, true) && next.clFinish(queue_) == CL_SUCCESS;
}

bool OutputCopies::run_comparer(const Output& output, Content content) {
    const Snapshot::Region& region = *output.region;
    const bool is_gpu =
        (ask<cl_device_type>(next.clGetDeviceInfo, checks_.device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
    // A CPU's driver may compile the kernel again for each size.
    const std::size_t items =
        is_gpu ? std::clamp<std::size_t>(std::bit_floor(region.range.size / 16), 256, 1 << 18) : 256;
    const bool has_copy = output.of_original != nullptr;
    return set_arguments(comparer_, output.of_twin, has_copy ? output.of_original : region.memory,
                         cl_ulong{has_copy ? 0 : region.offset}, cl_ulong{region.range.size},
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
    const bool was_read = buffer && set_arguments(twin.saver.get(), buffer.get()) &&
                          next.clEnqueueTask(queue, twin.saver.get(), 0, nullptr, nullptr) == CL_SUCCESS &&
                          next.clFinish(queue) == CL_SUCCESS &&
                          next.clEnqueueReadBuffer(queue, buffer.get(), CL_TRUE, 0, size, bytes.data(), 0, nullptr,
                                                   nullptr) == CL_SUCCESS;
    return was_read ? bytes : "";
}

} // namespace cldoctor::trace
