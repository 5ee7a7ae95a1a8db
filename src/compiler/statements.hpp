#pragma once

#include "compiler/kernel_test.hpp"

namespace cldoctor::compiler {

/// Lines of C that make the test's launch and check its output, in terms of src/repro/prelude.c.
Strings statements_of(const KernelTest& test);

} // namespace cldoctor::compiler
