#pragma once

// OpenCL's maths functions that the C library lacks, in long double, with the specification's edge cases.

#include "front/launches/values.hpp"

namespace cldoctor::compiler::reference {

constexpr Real pi = 3.141592653589793238462643383279502884L;

Real sinpi(Real x);
Real cospi(Real x);
Real tanpi(Real x);
Real powr(Real x, Real y);
Real rootn(Real x, Real n);
Real maxmag(Real x, Real y);
Real minmag(Real x, Real y);

} // namespace cldoctor::compiler::reference
