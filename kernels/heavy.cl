// These are launched in slices, so each takes the index of its slice's first work-item.

// A permutation of 0 to count - 1, then padding that sorts last.
__kernel void scramble(uint first, __global uint* data, uint count) {
    const ulong i = first + get_global_id(0);
    data[i] = i < count ? (uint)(i * 7368787 % count) : 0xffffffffu;
}

__kernel void stamp(__global uchar* data) {
    const size_t i = get_global_id(0);
    data[i] = (uchar)(i + (i >> 31) * 100);
}

__kernel void overrun(__global uint* data, ulong index) { data[index] = 1; }
