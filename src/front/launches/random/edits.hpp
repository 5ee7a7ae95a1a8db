#pragma once

#include "front/harness/reduction.hpp"
#include "front/launches/random/syntax.hpp"

namespace cldoctor::compiler::random {

/// Simplifies a failing kernel until no single edit leaves it failing. `each_fails` gets up to `batch` kernels at a
/// time, and only those that have an answer.
Kernel shrink(Kernel kernel, std::size_t batch, std::chrono::steady_clock::time_point deadline,
              const std::function<std::vector<bool>(const std::vector<Kernel>&)>& each_fails);

} // namespace cldoctor::compiler::random
