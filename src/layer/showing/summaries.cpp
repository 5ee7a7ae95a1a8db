#include "layer/showing/summaries.hpp"

#include <bit>
#include <cmath>

#include <CL/cl_half.h>
#include <fmt/core.h>

namespace cldoctor::trace {
namespace {

/// What one work-item of kernels/watch/summary.cl found.
struct Partial {
    std::uint64_t digest;
    std::uint64_t nans;
    std::uint64_t infinities;
    std::uint64_t finite;
    std::uint64_t first_changed;
    std::uint64_t end_of_changed;
    std::uint64_t least;
    std::uint64_t greatest;
    std::uint64_t signed_sum;
    std::uint64_t sum_of_sizes;
};

MemorySummary sum_of(const std::vector<Partial>& partials, const NumberType& type) {
    const NumberType& real = *number_type_named(type.name == "double" ? "double" : "float");
    const NumberType& value = type.kind == 'f' ? real : type;
    MemorySummary summary;
    std::uint64_t digest = 0;
    for (const Partial& part : partials) {
        digest += part.digest;
        summary.nans += part.nans;
        summary.infinities += part.infinities;
        summary.signed_sum += number_in(part.signed_sum, real);
        summary.sum_of_sizes += number_in(part.sum_of_sizes, real);
        if (part.finite != 0) {
            summary.least = std::min(summary.least.value_or(HUGE_VAL), number_in(part.least, value));
            summary.greatest = std::max(summary.greatest.value_or(-HUGE_VAL), number_in(part.greatest, value));
        }
    }
    if (!std::isfinite(summary.signed_sum + summary.sum_of_sizes)) {
        summary.signed_sum = summary.sum_of_sizes = 0;
    }
    summary.digest = fmt::format("{:016x}", digest);
    return summary;
}

} // namespace

double number_in(std::uint64_t word, const NumberType& type) {
    const auto unused = static_cast<unsigned>(64 - 8 * type.size);
    if (type.kind != 'f') {
        return type.kind == 'u' ? static_cast<double>(word << unused >> unused)
                                : static_cast<double>(static_cast<std::int64_t>(word << unused) >> unused);
    }
    return type.size == 8   ? std::bit_cast<double>(word)
           : type.size == 4 ? static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(word)))
                            : static_cast<double>(cl_half_to_float(static_cast<cl_half>(word)));
}

cl_kernel Summaries::kernel_for(cl_context context, cl_device_id device, const NumberType& type) {
    Held<cl_kernel>& kernel = kernels_[{context, device, &type}];
    if (!kernel) {
        constexpr std::array bits{"uchar", "ushort", "uint", "ulong"};
        const Launch program{.source = source_,
                             .options = fmt::format("-w -DNUMBER={} -DBITS={}{}", type.name,
                                                    bits.at(static_cast<std::size_t>(std::countr_zero(type.size))),
                                                    type.kind != 'f' ? ""
                                                    : type.size == 2 ? " -DIS_HALF"
                                                    : type.size == 4 ? " -DIS_FLOAT"
                                                                     : " -DIS_DOUBLE")};
        kernel.reset(next.clCreateKernel(build_program(program, context, device).get(), "summarise", nullptr));
    }
    return kernel.get();
}

MemorySummary Summaries::run(cl_command_queue queue, cl_mem memory, cl_mem earlier, const NumberType& type,
                             WatchedArgument& argument) {
    auto* const context = ask<cl_context>(next.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
    auto* const device = ask<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    cl_kernel kernel = kernel_for(context, device, type);
    // A CPU's driver may compile the kernel again for each size.
    const bool on_gpu = is_gpu(device);
    const std::size_t items =
        on_gpu ? std::clamp<std::size_t>(static_cast<std::size_t>(argument.count >> 14) * 64, 64, 16384) : 32;
    const std::size_t group = 1;
    std::vector<Partial> partials(items);
    const std::size_t bytes = items * sizeof(Partial);
    const Held<cl_mem> out(next.clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, nullptr, nullptr));
    if (kernel == nullptr || !out ||
        !set_arguments(kernel, 0, memory, earlier, cl_ulong{argument.count}, cl_ulong{on_gpu ? 1U : 1024U},
                       out.get()) ||
        next.clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, on_gpu ? nullptr : &group, 0, nullptr,
                                    nullptr) != CL_SUCCESS ||
        next.clFinish(queue) != CL_SUCCESS ||
        next.clEnqueueReadBuffer(queue, out.get(), CL_TRUE, 0, bytes, partials.data(), 0, nullptr, nullptr) !=
            CL_SUCCESS) {
        throw NoTwin{"the driver refused to run the kernel that sums up its memory"};
    }
    for (const Partial& part : partials) {
        if (part.end_of_changed != 0) {
            argument.first_changed = std::min(argument.first_changed.value_or(UINT64_MAX), part.first_changed);
            argument.last_changed = std::max(argument.last_changed.value_or(0), part.end_of_changed - 1);
        }
    }
    return sum_of(partials, type);
}

void Summaries::summarise(cl_command_queue queue, cl_mem before, cl_mem after, const NumberType& type,
                          WatchedArgument& argument) {
    argument.after = run(queue, after, before, type, argument);
    argument.before = argument.first_changed ? run(queue, before, before, type, argument) : argument.after;
}

void Summaries::forget(cl_context context) {
    std::erase_if(kernels_, [&](const auto& entry) { return std::get<cl_context>(entry.first) == context; });
}

} // namespace cldoctor::trace
