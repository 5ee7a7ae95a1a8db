#include "vocabulary.hpp"

namespace cldoctor {

static const Trait kernel_rules = traits({tests("clEnqueueNDRangeKernel"), rule("Executing Kernels")});

PROBE("kernel.heat-stencil", "Fourteen steps of a five-point stencil on doubles match the host", kernel_rules,
      affects("programs that compute in double precision", "Compute in single precision, or on another device.")) {
    session.need(session.has_extension("cl_khr_fp64"), "double precision");
    // The weights are powers of two and the temperatures small integers, so for this many steps
    // every sum is exact, in any order and with or without fused multiplies. Floats would not hold them.
    constexpr std::size_t side = 32;
    constexpr int steps = 14;
    std::vector<double> plate;
    for (const cl_uchar temperature : noise<cl_uchar>(side * side, 5)) {
        plate.push_back(temperature);
    }
    const std::array buffers{session.buffer(plate), session.buffer(plate)};
    for (std::size_t step = 0; step < steps; ++step) {
        const cl::Kernel& heat =
            session.kernel(session.program("basic"), "heat", buffers[step % 2], buffers[1 - step % 2]);
        session.queue().enqueueNDRangeKernel(heat, cl::NullRange, {side, side});
        const std::vector<double> now = plate;
        for (std::size_t y = 1; y + 1 < side; ++y) {
            for (std::size_t i = y * side + 1; i + 1 < (y + 1) * side; ++i) {
                plate[i] = 0.5 * now[i] + 0.125 * (now[i - 1] + now[i + 1] + now[i - side] + now[i + side]);
            }
        }
    }
    expect_contents(session, buffers[steps % 2], plate, "the temperatures that the host computed");
}

} // namespace cldoctor
