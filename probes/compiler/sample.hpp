#pragma once

#include "compiler/probe.hpp"

namespace cldoctor::compiler {

/// Tests of those built-in functions that have one of these names and that a table covers, on scalars where they can
/// be.
Tests tests_of_functions(const DeviceClaims& claims, const Strings& names);

} // namespace cldoctor::compiler
