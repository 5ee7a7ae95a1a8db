// Steps with different values do not commute, so the result shows the order in which they ran.
__kernel void advance(__global uint* data, uint step) {
    const size_t i = get_global_id(0);
    data[i] = data[i] * 3u + step;
}

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// One step of heat flow on a square plate whose edge keeps its temperature.
__kernel void heat(__global const double* now, __global double* next) {
    const size_t x = get_global_id(0);
    const size_t y = get_global_id(1);
    const size_t side = get_global_size(0);
    const size_t i = y * side + x;
    const bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
    next[i] = edge ? now[i] : 0.5 * now[i] + 0.125 * (now[i - 1] + now[i + 1] + now[i - side] + now[i + side]);
}
#endif
