// What `cldoctor profile` measures a device with.

__kernel void copy(__global uint4 *out, __global const uint4 *in) { out[get_global_id(0)] = in[get_global_id(0)]; }

// Four chains, so that the rate of the operations counts and not their delay.
#define MULTIPLY_AND_ADD(Real)                                                  \
    const Real start = in[get_global_id(0)], factor = start + (Real)0.5f;       \
    Real a = start, b = start + 1, c = start + 2, d = start + 3;                \
    for (int round = 0; round < 256; ++round) {                                 \
        a = a * factor + 1, b = b * factor + 1, c = c * factor + 1, d = d * factor + 1; \
    }                                                                           \
    out[get_global_id(0)] = a + b + c + d;

__kernel void add_floats(__global float *out, __global const float *in) { MULTIPLY_AND_ADD(float) }

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void add_doubles(__global double *out, __global const double *in) { MULTIPLY_AND_ADD(double) }
#endif
