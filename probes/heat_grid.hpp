#pragma once

#include "worker/session.hpp"

namespace cldoctor {

constexpr std::size_t grid_side = 32;

/// What the kernel `heat` computes, on the host.
template <class Real> struct HeatGrid {
    /// The weights are powers of two and the temperatures small integers, so for this many steps every
    /// sum is exact, in any order and with or without fused multiplies.
    static constexpr std::size_t exact_steps = sizeof(Real) == sizeof(double) ? 14 : 4;

    HeatGrid() { std::ranges::copy(noise<cl_uchar>(grid_side * grid_side, 5), std::back_inserter(temperatures)); }

    void step() {
        const std::vector<Real> now = temperatures;
        for (std::size_t y = 1; y + 1 < grid_side; ++y) {
            for (std::size_t i = y * grid_side + 1; i + 1 < (y + 1) * grid_side; ++i) {
                temperatures[i] = now[i] / 2 + (now[i - 1] + now[i + 1] + now[i - grid_side] + now[i + grid_side]) / 8;
            }
        }
    }

    std::vector<Real> temperatures;
};

} // namespace cldoctor
