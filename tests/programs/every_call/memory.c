// Buffers, images and shared virtual memory.

#include "every_call.h"

static const size_t corner[3] = {0, 0, 0};
static cl_uint host[words];

static void CL_CALLBACK count_memory(cl_mem gone, void* count) {
    (void)gone;
    atomic_fetch_add((atomic_int*)count, 1);
}

static void describe_memory(cl_mem memory, cl_mem parent) {
    ASK(clGetMemObjectInfo, memory, CL_MEM_TYPE);
    ASK(clGetMemObjectInfo, memory, CL_MEM_FLAGS);
    ASK(clGetMemObjectInfo, memory, CL_MEM_SIZE);
    ASK(clGetMemObjectInfo, memory, CL_MEM_OFFSET);
    ASK(clGetMemObjectInfo, memory, CL_MEM_MAP_COUNT);
    ASK(clGetMemObjectInfo, memory, CL_MEM_REFERENCE_COUNT);
    ASK_HANDLE(NULL, clGetMemObjectInfo, memory, CL_MEM_HOST_PTR);
    ASK_HANDLE(parent, clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT);
    ASK_HANDLE(context, clGetMemObjectInfo, memory, CL_MEM_CONTEXT);
}

static void use_sub_buffers(void) {
    static atomic_int parents_gone;
    cl_mem parent = MAKE(clCreateBuffer, context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, pattern);
    CALL(clSetMemObjectDestructorCallback, parent, count_memory, &parents_gone);
    const cl_buffer_region second_half = {bytes / 2, bytes / 2};
    cl_mem part = MAKE(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &second_half);
    describe_memory(parent, NULL);
    describe_memory(part, parent);
    cl_kernel blend = new_blend(part, part);
    launch(queue, blend, words / 2, NULL, NULL);
    show_buffer("a parent whose sub-buffer a kernel wrote", parent);
    CALL(clReleaseKernel, blend);

    if (may_call("fetch-parent")) {
        CALL(clReleaseMemObject, parent);
        CALL(clGetMemObjectInfo, part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL);
        CALL(clRetainMemObject, parent);
    }
    CALL(clReleaseMemObject, part);
    show_count("the destructor callback of a parent that is held", &parents_gone, 0);
    show_buffer("a parent that was fetched again", parent);
    CALL(clReleaseMemObject, parent);
    show_count("the destructor callback of the parent", &parents_gone, 1);
}

static void use_host_memory(void) {
    static _Alignas(4096) cl_uint own[words];
    memcpy(own, pattern, bytes);
    cl_mem buffer = MAKE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, bytes, own);
    cl_kernel blend = new_blend(buffer, buffer);
    launch(queue, blend, words, NULL, NULL);
    void* mapped = MAKE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, bytes, 0, NULL, NULL);
    printf("it is mapped in place: %d\n", mapped == own);
    show_bytes("host memory that a kernel wrote", own, bytes);
    CALL(clEnqueueUnmapMemObject, queue, buffer, mapped, 0, NULL, NULL);
    CALL(clFinish, queue);
    CALL(clReleaseKernel, blend);
    CALL(clReleaseMemObject, buffer);
}

void use_buffers(void) {
    const size_t inside[3] = {8, 1, 0};
    const size_t region[3] = {32, 4, 1};
    cl_mem one = new_buffer();
    cl_mem other = version >= 30 ? MAKE(clCreateBufferWithProperties, context, NULL, CL_MEM_ALLOC_HOST_PTR, bytes, NULL)
                                 : new_buffer();
    CALL(clEnqueueFillBuffer, queue, other, &(cl_uint){7}, sizeof(cl_uint), 0, bytes, 0, NULL, NULL);
    CALL(clEnqueueWriteBuffer, queue, other, CL_FALSE, 16, 64, pattern + 9, 0, NULL, NULL);
    CALL(clEnqueueCopyBuffer, queue, one, other, 4, 400, 100, 0, NULL, NULL);
    CALL(clEnqueueWriteBufferRect, queue, other, CL_TRUE, inside, corner, region, 128, 0, 32, 0, pattern, 0, NULL,
         NULL);
    CALL(clEnqueueCopyBufferRect, queue, one, other, corner, inside, region, 64, 0, 512, 0, 0, NULL, NULL);
    CALL(clEnqueueReadBufferRect, queue, other, CL_TRUE, inside, corner, region, 256, 0, 32, 0, host, 0, NULL, NULL);
    show_bytes("a rectangle", host, 128);
    CALL(clEnqueueMigrateMemObjects, queue, 1, &other, 0, 0, NULL, NULL);
    CALL(clFinish, queue);

    cl_uint* mapped = MAKE(clEnqueueMapBuffer, queue, other, CL_TRUE, CL_MAP_WRITE, 64, 64, 0, NULL, NULL);
    ASK(clGetMemObjectInfo, other, CL_MEM_MAP_COUNT);
    mapped[1] = 99;
    CALL(clEnqueueUnmapMemObject, queue, other, mapped, 0, NULL, NULL);
    show_buffer("after every transfer", other);
    CALL(clFinish, queue);
    ASK(clGetMemObjectInfo, other, CL_MEM_MAP_COUNT);
    CALL(clReleaseMemObject, one);
    CALL(clReleaseMemObject, other);
    use_sub_buffers();
    use_host_memory();

    if (version >= 30 && device_has(CL_DEVICE_PIPE_SUPPORT)) {
        cl_mem pipe = MAKE(clCreatePipe, context, 0, 4, 16, NULL);
        ASK(clGetPipeInfo, pipe, CL_PIPE_MAX_PACKETS);
        CALL(clReleaseMemObject, pipe);
    }
}

static const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};

static void sample(cl_mem image, cl_sampler sampler) {
    cl_mem out = new_buffer();
    cl_kernel kernel = MAKE(clCreateKernel, program, "sample");
    CALL(clRetainSampler, sampler);
    ASK(clGetSamplerInfo, sampler, CL_SAMPLER_REFERENCE_COUNT);
    CALL(clReleaseSampler, sampler);
    CALL(clSetKernelArg, kernel, 0, sizeof(cl_mem), &out);
    CALL(clSetKernelArg, kernel, 1, sizeof(cl_mem), &image);
    CALL(clSetKernelArg, kernel, 2, sizeof(cl_sampler), &sampler);
    launch(queue, kernel, 16, NULL, NULL);
    show_buffer("what a kernel sampled", out);
    CALL(clReleaseKernel, kernel);
    CALL(clReleaseMemObject, out);
    CALL(clReleaseSampler, sampler);
}

static void use_image_of_buffer(void) {
    cl_mem buffer = new_buffer();
    const cl_image_desc line = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = words, .buffer = buffer};
    cl_mem image = MAKE(clCreateImage, context, 0, &format, &line, NULL);
    ASK_HANDLE(buffer, clGetImageInfo, image, CL_IMAGE_BUFFER);
    cl_kernel blend = new_blend(buffer, buffer);
    launch(queue, blend, words, NULL, NULL);
    CALL(clEnqueueReadImage, queue, image, CL_TRUE, corner, (size_t[]){words, 1, 1}, 0, 0, host, 0, NULL, NULL);
    show_bytes("an image whose buffer a kernel wrote", host, bytes);
    CALL(clReleaseKernel, blend);
    CALL(clReleaseMemObject, image);
    CALL(clReleaseMemObject, buffer);
}

void use_images(void) {
    if (!device_has(CL_DEVICE_IMAGE_SUPPORT)) {
        return;
    }
    const size_t whole[3] = {16, 16, 1};
    const size_t patch[3] = {4, 4, 1};
    const cl_image_desc square = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
    cl_uint formats = 0;
    CALL(clGetSupportedImageFormats, context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, 0, NULL, &formats);
    printf("%u formats\n", formats);
    cl_mem buffer = new_buffer();
    cl_mem one = MAKE(clCreateImage2D, context, CL_MEM_COPY_HOST_PTR, &format, 16, 16, 0, pattern);
    cl_mem other = version >= 30 ? MAKE(clCreateImageWithProperties, context, NULL, 0, &format, &square, NULL)
                                 : MAKE(clCreateImage, context, 0, &format, &square, NULL);
    CALL(clReleaseMemObject, MAKE(clCreateImage3D, context, CL_MEM_READ_ONLY, &format, 4, 4, 4, 0, 0, NULL));
    ASK(clGetImageInfo, other, CL_IMAGE_ELEMENT_SIZE);
    CALL(clEnqueueFillImage, queue, other, (cl_uint[]){1, 2, 3, 4}, corner, whole, 0, NULL, NULL);
    CALL(clEnqueueWriteImage, queue, other, CL_TRUE, (size_t[]){8, 8, 0}, patch, 0, 0, pattern, 0, NULL, NULL);
    CALL(clEnqueueCopyImage, queue, one, other, corner, (size_t[]){4, 0, 0}, patch, 0, NULL, NULL);
    CALL(clEnqueueCopyBufferToImage, queue, buffer, other, 64, corner, patch, 0, NULL, NULL);
    CALL(clEnqueueCopyImageToBuffer, queue, other, buffer, corner, whole, 128, 0, NULL, NULL);
    show_buffer("after every transfer of an image", buffer);
    size_t pitch = 0;
    void* mapped =
        MAKE(clEnqueueMapImage, queue, other, CL_TRUE, CL_MAP_READ, corner, whole, &pitch, NULL, 0, NULL, NULL);
    show_bytes("the first row of a mapped image", mapped, 64);
    CALL(clEnqueueUnmapMemObject, queue, other, mapped, 0, NULL, NULL);
    sample(one, MAKE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST));
    if (version >= 20) {
        sample(other, MAKE(clCreateSamplerWithProperties, context,
                           (cl_sampler_properties[]){CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE, 0}));
    }
    CALL(clReleaseMemObject, one);
    CALL(clReleaseMemObject, other);
    CALL(clReleaseMemObject, buffer);
    if (may_call("image-of-buffer")) {
        use_image_of_buffer();
    }
}

void use_shared_memory(void) {
    if (version < 21 || !device_has(CL_DEVICE_SVM_CAPABILITIES)) {
        return;
    }
    void* one = clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, 0);
    void* other = clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, 0);
    printf("clSVMAlloc: %d\n", one != NULL && other != NULL);
    CALL(clEnqueueSVMMemFill, queue, other, &(cl_uint){5}, sizeof(cl_uint), bytes, 0, NULL, NULL);
    CALL(clEnqueueSVMMemcpy, queue, CL_TRUE, one, pattern, bytes, 0, NULL, NULL);
    CALL(clEnqueueSVMMigrateMem, queue, 1, (const void*[]){one}, NULL, 0, 0, NULL, NULL);
    // The argument is first a buffer, which must then be forgotten.
    cl_mem buffer = new_buffer();
    cl_kernel blend = new_blend(buffer, buffer);
    CALL(clSetKernelArgSVMPointer, blend, 0, one);
    CALL(clSetKernelExecInfo, blend, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(other), &other);
    launch(queue, blend, words, NULL, NULL);
    CALL(clEnqueueSVMMap, queue, CL_TRUE, CL_MAP_READ, one, bytes, 0, NULL, NULL);
    show_bytes("shared memory that a kernel wrote", one, bytes);
    CALL(clEnqueueSVMUnmap, queue, one, 0, NULL, NULL);
    CALL(clEnqueueSVMFree, queue, 1, &one, NULL, NULL, 0, NULL, NULL);
    CALL(clFinish, queue);
    CALL(clReleaseKernel, blend);
    CALL(clReleaseMemObject, buffer);
    clSVMFree(context, other);
    (void)puts("clSVMFree: done");
}
