#pragma once

#include "front/launches/kernel_test.hpp"

namespace cldoctor::compiler {

/// Lines of C that make the test's launch and check its output, in terms of src/front/launches/reproducers/prelude.c.
Strings statements_of(const KernelTest& test);

/// Lines of C that build the program and run the kernel. With `files`, a copy of the launch that has a file's name in
/// place of each source and each argument's bytes, they read those files.
Strings launch_statements(const Launch& launch, const Launch* files);

/// Reads an argument's memory into `output`.
std::string reading_statement(const Launch& launch, std::size_t index);

} // namespace cldoctor::compiler
