/* A loader that stops at OpenCL 1.0's first few calls, and finds no platform. */

int clGetPlatformIDs(unsigned capacity, void* platforms, unsigned* count) {
    (void)capacity;
    (void)platforms;
    *count = 0;
    return -1001;
}
