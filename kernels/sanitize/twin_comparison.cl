// Under `cldoctor verify`: how far a kernel's output is from its twin's.

// Exponents are enough, and need no arithmetic that a device may lack or get wrong.
CLDR_INLINE void cldr_measure(__global const uint *one, __global const uint *other, size_t at, uint content,
                              __private int *gap, __private int *largest) {
    if (content == CLDR_FLOATS) {
        const float first = as_float(one[at]), second = as_float(other[at]);
        const int exponent = one[at] >> 23 & 255;
        if (first != second && (first == first || second == second)) {
            const int apart = as_uint(first - second) >> 23 & 255;
            *gap = max(*gap, apart == 255 ? 4096 : apart + 1);
        }
        *largest = max(*largest, exponent == 255 ? 0 : exponent + 1);
#if CLDR_HAS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
    } else if (content == CLDR_DOUBLES) {
        const double first = ((__global const double *)one)[at / 2], second = ((__global const double *)other)[at / 2];
        const int exponent = as_ulong(first) >> 52 & 2047;
        if (first != second && (first == first || second == second)) {
            const int apart = as_ulong(first - second) >> 52 & 2047;
            *gap = max(*gap, apart == 2047 ? 4096 : apart + 1);
        }
        *largest = max(*largest, exponent == 2047 ? 0 : exponent + 1);
#endif
    } else if (one[at] != other[at]) {
        // Integers are not rounded, so any difference is as large as their size.
        *gap = *largest = 1;
    }
}

// With `content` 0 it sets result[0] if any byte differs. Otherwise result[1] gets the exponent of the largest difference,
// and result[2] that of the largest value.
__kernel void cldr_compare_outputs(__global const uint *one, __global const uchar *memory, ulong start, ulong size,
                                   uint content, volatile __global int *result) {
    __global const uint *const other = (__global const uint *)(memory + start);
    const size_t me = get_global_id(0), all = get_global_size(0);
    const size_t words = content == CLDR_DOUBLES ? size / 8 * 2 : size / 4, share = (words + all - 1) / all;
    const size_t first = CLDR_IS_GPU ? me : me * share, step = CLDR_IS_GPU ? all : 1;
    const size_t end = CLDR_IS_GPU || first + share > words ? words : first + share;
    uint apart = 0;
    int gap = 0, largest = 0;
    for (size_t at = 4 * words; me == 0 && at < size; ++at) {
        apart |= ((__global const uchar *)one)[at] ^ memory[start + at];
    }
    if (content == 0) {
        for (size_t at = first; at < end; at += step) {
            apart |= one[at] ^ other[at];
        }
    } else {
        gap = apart != 0 ? 4096 : 0;
        for (size_t at = first; at < end; at += step) {
            cldr_measure(one, other, at, content, &gap, &largest);
        }
    }
    if (apart != 0) {
        result[0] = 1;
    }
    if (gap > result[1]) {
        atomic_max(result + 1, gap);
    }
    if (largest > result[2]) {
        atomic_max(result + 2, largest);
    }
}
