#pragma once

#include "front/launches/confirming.hpp"

namespace cldoctor::compiler {

struct RandomScope {
    std::uint32_t seed = 1;        ///< Of the first kernel. Each next one has the next seed.
    std::optional<double> seconds; ///< With none, a fixed number of kernels run.
};

struct RandomFindings {
    Confirmation confirmation;
    std::size_t kernels_run = 0;
    double seconds = 0;
    std::string remark;
};

/// Runs random kernels on all cores. Then it shrinks those that failed, smallest first, and tries cures, within a limit
/// of time.
RandomFindings search_random_kernels(KernelTester& tester, const RandomScope& scope);

/// A kernel that every device should run, for a check before the search.
KernelTest simplest_random_test();

} // namespace cldoctor::compiler
