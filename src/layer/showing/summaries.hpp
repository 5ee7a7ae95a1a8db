#pragma once

#include "layer/sanitize/twins.hpp"
#include "model/watch.hpp"
#include "opencl/number_types.hpp"

namespace cldoctor::trace {

/// Sums up buffers on their own device. One thread may use it at a time.
class Summaries {
public:
    explicit Summaries(std::string source) : source_(std::move(source)) {}

    /// Fills in all that the argument says of its memory. Throws NoTwin.
    void summarise(cl_command_queue queue, cl_mem before, cl_mem after, const NumberType& type,
                   WatchedArgument& argument);
    void forget(cl_context context);

private:
    cl_kernel kernel_for(cl_context context, cl_device_id device, const NumberType& type);
    MemorySummary run(cl_command_queue queue, cl_mem memory, cl_mem earlier, const NumberType& type,
                      WatchedArgument& argument);

    std::string source_;
    std::map<std::tuple<cl_context, cl_device_id, const NumberType*>, Held<cl_kernel>> kernels_;
};

/// A number of this type, from its bytes in the low end of a word.
double number_in(std::uint64_t word, const NumberType& type);

} // namespace cldoctor::trace
