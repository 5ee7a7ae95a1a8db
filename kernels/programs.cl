// FIRST and SECOND come from build options. With LINKED the sum is made in another program.
#ifdef LINKED
#include "declared.h"
#else
#define combine(a, b) ((a) + (b))
#endif

__kernel void from_options(__global uint* out) { out[0] = combine(FIRST, SECOND); }
