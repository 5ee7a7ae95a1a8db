#pragma once

#include "front/launches/random/syntax.hpp"

namespace cldoctor::compiler::random {

/// Says of each kernel whether it still fails. It returns nothing when time is up.
using FailureTest = std::function<std::optional<std::vector<bool>>(const std::vector<Kernel>&)>;

/// Simplifies a failing kernel until no single edit leaves it failing. The test gets up to `batch` kernels at a time,
/// and only those that have an answer.
Kernel shrink(Kernel kernel, std::size_t batch, const FailureTest& still_fails);

} // namespace cldoctor::compiler::random
