#pragma once

namespace cldoctor::trace {

/// If cldoctor has put Oclgrind in place of the program's drivers, makes its dispatch table lead to its own functions.
///
/// Oclgrind's driver exports those of OpenCL 2.0 and later under their public names, and fills its table by these
/// names. In a program that links a loader they are bound to the loader's functions, each of which then calls itself
/// for ever.
void mend_oclgrind_table();

} // namespace cldoctor::trace
