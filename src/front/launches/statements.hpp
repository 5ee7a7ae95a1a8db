#pragma once

// The calls of a launch as lines of C, in terms of the prelude in reproducers/.

#include "front/launches/kernel_test.hpp"

namespace cldoctor::compiler {

/// They make the test's launch and check its output.
Strings statements_of(const KernelTest& test);

/// They read `files`, a copy of the launch that has a file's name in place of each source and each argument's bytes.
/// An argument in `checks` is read back into `output`, and its lines follow.
Strings launch_statements(const Launch& launch, const Launch& files, const std::map<std::size_t, Strings>& checks);

} // namespace cldoctor::compiler
