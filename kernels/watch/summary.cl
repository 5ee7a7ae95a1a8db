// The device's part of `cldoctor trace --watch`. The layer defines NUMBER as a type, BITS as the unsigned type of its
// size, and one of IS_HALF, IS_FLOAT and IS_DOUBLE if it is such.

#ifdef IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double Real;
#define AS_WORD(real) as_ulong(real)
#else
typedef float Real;
#define AS_WORD(real) (ulong) as_uint(real)
#endif
#pragma OPENCL FP_CONTRACT OFF

#if defined(IS_HALF) || defined(IS_FLOAT) || defined(IS_DOUBLE)
#define IS_REAL
typedef Real Value;
#define VALUE_WORD(value) AS_WORD(value)
#else
typedef NUMBER Value;
#define VALUE_WORD(value) (ulong)(value)
#endif

#ifdef IS_HALF
#define VALUE_AT(memory, index) vload_half(index, (__global const half *)memory)
#else
#define VALUE_AT(memory, index) ((__global const NUMBER *)memory)[index]
#endif

ulong mixed(ulong word) {
    word = (word ^ word >> 31) * 0x9e3779b97f4a7c15UL;
    word = (word ^ word >> 29) * 0xbf58476d1ce4e5b9UL;
    return word ^ word >> 32;
}

// A sum that keeps what rounding would lose.
#define ADD(sum, lost, term) { const Real next = (term) - lost, total = sum + next; lost = (total - sum) - next; sum = total; }

// Each work-item takes `run` numbers in a row, again and again, and writes a Partial of src/layer/showing/summaries.cpp.
// Nothing in the digest depends on how the work is divided.
__kernel void summarise(__global const BITS *memory, __global const BITS *earlier, ulong count, ulong run,
                        __global ulong *partials) {
    ulong digest = 0, nans = 0, infinities = 0, finite = 0, first_changed = ULONG_MAX, end_of_changed = 0;
    Value least = 0, greatest = 0;
    Real signed_sum = 0, signed_lost = 0, sizes = 0, sizes_lost = 0;
    for (ulong start = get_global_id(0) * run; start < count; start += get_global_size(0) * run) {
        for (ulong index = start; index < min(start + run, count); ++index) {
            const Value value = VALUE_AT(memory, index);
            const ulong place = mixed(index + 1);
            ulong bits = memory[index];
            if (bits != earlier[index]) {
                first_changed = min(first_changed, index);
                end_of_changed = index + 1;
            }
#ifdef IS_REAL
            // The bits of a NaN are up to the device.
            bits = isnan(value) ? ULONG_MAX : bits;
#endif
            digest += mixed(place ^ bits);
#ifdef IS_REAL
            if (!isfinite(value)) {
                nans += isnan(value) ? 1 : 0;
                infinities += isnan(value) ? 0 : 1;
                continue;
            }
#endif
            least = finite == 0 || value < least ? value : least;
            greatest = finite == 0 || value > greatest ? value : greatest;
            ++finite;
            ADD(signed_sum, signed_lost, place & 1 ? (Real)value : -(Real)value)
            ADD(sizes, sizes_lost, fabs((Real)value))
        }
    }
    __global ulong *out = partials + 10 * get_global_id(0);
    out[0] = digest;
    out[1] = nans;
    out[2] = infinities;
    out[3] = finite;
    out[4] = first_changed;
    out[5] = end_of_changed;
    out[6] = VALUE_WORD(least);
    out[7] = VALUE_WORD(greatest);
    out[8] = AS_WORD(signed_sum);
    out[9] = AS_WORD(sizes);
}
