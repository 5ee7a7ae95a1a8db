// Steps with different values do not commute, so the result shows the order in which they ran.
__kernel void advance(__global uint* data, uint step) {
    const size_t i = get_global_id(0);
    data[i] = data[i] * 3u + step;
}

#define PACKED(part) (uint)(part(0) + (part(1) << 20) + (part(2) << 26))

#if __OPENCL_VERSION__ >= 110
__kernel void locate(__global uint* out, uint items, uint groups_were_chosen) {
    size_t item = 0;
    for (int d = 2; d >= 0; --d) {
        item = item * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    }
    __global uint* record = out + min(item, (size_t)items) * 8;
    record[0] += 1;
    record[1] = get_work_dim();
    record[2] = PACKED(get_global_id);
    record[3] = PACKED(get_global_size);
    record[4] = groups_were_chosen * PACKED(get_local_size);
    record[5] = groups_were_chosen * PACKED(get_local_id);
    record[6] = groups_were_chosen * PACKED(get_group_id);
    record[7] = groups_were_chosen * PACKED(get_num_groups);
}

__kernel void tally(__global volatile uint* totals) {
    const uint id = get_global_id(0);
    atomic_add(&totals[1], id);
    atomic_max(&totals[2], id);
    if (atomic_inc(&totals[0]) == 0) {
        atomic_inc(&totals[3]);
    }
}
#endif

// Each work-item fills its stretch of two local arrays, then sums the stretch of its mirror image.
__kernel void share(__global uint* data, __local uint* ones, __local uint* twos, uint each) {
    __local uint of_first;
    const size_t own = get_local_id(0);
    const size_t mirror = get_local_size(0) - 1 - own;
    const uint value = data[get_global_id(0)];
    if (own == 0) {
        of_first = value;
    }
    for (uint i = 0; i < each; ++i) {
        ones[own * each + i] = value;
        twos[own * each + i] = 2 * value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = of_first;
    for (uint i = 0; i < each; ++i) {
        sum += ones[mirror * each + i] + twos[mirror * each + i];
    }
    data[get_global_id(0)] = sum;
}

__kernel void receive(__global uint* out, char a, ushort b, int c, float d, uint4 e, uint16 f,
                      __constant uint* table, __global uint* absent) {
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = as_uint(d);
    out[4] = e.x + e.y + e.z + e.w;
    out[5] = f.s8 + f.sf;
    out[6] = table[2];
    out[7] = absent == 0;
}

// One pass of a bitonic sort; there is a work-item for each pair, from the pair `first` on.
__kernel void bitonic(uint first, __global uint* data, uint block, uint distance) {
    const uint pair = first + get_global_id(0);
    const uint low = (pair & ~(distance - 1)) * 2 + (pair & (distance - 1));
    const uint a = data[low];
    const uint b = data[low + distance];
    const bool rising = (low & block) == 0;
    data[low] = rising ? min(a, b) : max(a, b);
    data[low + distance] = rising ? max(a, b) : min(a, b);
}

__kernel void blend(__global uint* out, __global const uint* one, __global const uint* other, uint salt) {
    const size_t i = get_global_id(0);
    out[i] = one[i] * 3u + other[i] + salt;
}

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#else
typedef float real;
#endif

// One step of heat flow on a square plate whose edge keeps its temperature.
__kernel void heat(__global const real* now, __global real* next) {
    const size_t x = get_global_id(0);
    const size_t y = get_global_id(1);
    const size_t side = get_global_size(0);
    const size_t i = y * side + x;
    const bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
    next[i] = edge ? now[i] : 0.5f * now[i] + 0.125f * (now[i - 1] + now[i + 1] + now[i - side] + now[i + side]);
}
