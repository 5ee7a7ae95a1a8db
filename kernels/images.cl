// Apart from the other kernels, since some compilers die on any image argument.
__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void read_pixels(__read_only image2d_t image, __global uchar4* out) {
    const int2 place = (int2)(get_global_id(0), get_global_id(1));
    out[place.y * get_global_size(0) + place.x] = convert_uchar4(read_imageui(image, nearest, place));
}
