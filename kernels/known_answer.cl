// SALT is defined in front of this text with a new value each time, so no cache holds this program.
__kernel void known_answer(__global const uint* input, __global uint* output) {
    const size_t i = get_global_id(0);
    output[i] = (input[i] ^ SALT) * 2654435761u + (uint)i;
}
