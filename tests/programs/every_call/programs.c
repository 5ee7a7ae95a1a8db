// Programs and kernels.

#include "every_call.h"

#include <stdlib.h>

static void CL_CALLBACK count_program(cl_program any, void* count) {
    (void)any;
    atomic_fetch_add((atomic_int*)count, 1);
}

static void use_binary(void) {
    static atomic_int builds;
    size_t size = 0;
    CALL(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL);
    unsigned char* binary = malloc(size);
    CALL(clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL);
    cl_int taken = 1;
    cl_program loaded =
        MAKE(clCreateProgramWithBinary, context, 1, &device, &size, (const unsigned char*[]){binary}, &taken);
    printf("the binary's status: %d\n", taken);
    CALL(clBuildProgram, loaded, 0, NULL, NULL, count_program, &builds);
    show_count("the build's callback", &builds, 1);
    CALL(clReleaseProgram, loaded);
    free(binary);
}

/// A SPIR-V module with one specialisation constant and no kernel.
static void use_intermediate_language(void) {
    const cl_uint addressing = sizeof(void*) == 8 ? 2 : 1;
    const cl_uint module[] = {0x07230203, 0x00010000, 0,  3, 0, 0x00020011, 4, // OpCapability Addresses
                              0x00020011, 5,                                   // OpCapability Linkage
                              0x00020011, 6,                                   // OpCapability Kernel
                              0x0003000e, addressing, 2,                       // OpMemoryModel
                              0x00040047, 2,          1,  7,                   // OpDecorate %2 SpecId 7
                              0x00040015, 1,          32, 0,                   // %1 = OpTypeInt 32 0
                              0x00040032, 1,          2,  42};                 // %2 = OpSpecConstant %1 42
    ASK(clGetDeviceInfo, device, CL_DEVICE_IL_VERSION);
    if (strstr((const char*)answer, "SPIR-V") != NULL) {
        cl_program made_of_il = MAKE(clCreateProgramWithIL, context, module, sizeof(module));
        CALL(clSetProgramSpecializationConstant, made_of_il, 7, sizeof(cl_uint), &(cl_uint){1});
        CALL(clReleaseProgram, made_of_il);
    }
}

void use_programs(void) {
    static atomic_int programs_gone;
    CALL(clRetainProgram, program);
    ASK(clGetProgramInfo, program, CL_PROGRAM_SOURCE);
    ASK(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS);
    CALL(clReleaseProgram, program);
    use_binary();

    cl_program piece = MAKE(clCreateProgramWithSource, context, 1, (const char*[]){"kernel void idle() {}"}, NULL);
    CALL(clCompileProgram, piece, 0, NULL, "", 0, NULL, NULL, NULL, NULL);
    cl_program linked = MAKE(clLinkProgram, context, 0, NULL, NULL, 1, &piece, NULL, NULL);
    ASK(clGetProgramInfo, linked, CL_PROGRAM_KERNEL_NAMES);
    if (version >= 22) {
        CALL(clSetProgramReleaseCallback, linked, count_program, &programs_gone);
        use_intermediate_language();
    }
    CALL(clReleaseProgram, linked);
    CALL(clReleaseProgram, piece);

    ASK(clGetDeviceInfo, device, CL_DEVICE_BUILT_IN_KERNELS);
    char* const first_built_in = (char*)answer;
    first_built_in[strcspn(first_built_in, ";")] = '\0';
    if (*first_built_in != '\0') {
        CALL(clReleaseProgram, MAKE(clCreateProgramWithBuiltInKernels, context, 1, &device, first_built_in));
    }
}

/// The kernel writes how far apart its first two arguments are.
static void relate(cl_mem one, cl_mem other, cl_mem fixed) {
    cl_kernel kernel = MAKE(clCreateKernel, program, "relate");
    CALL(clSetKernelArg, kernel, 0, sizeof(cl_mem), &one);
    CALL(clSetKernelArg, kernel, 1, sizeof(cl_mem), &other);
    CALL(clSetKernelArg, kernel, 2, sizeof(cl_mem), &fixed);
    CALL(clSetKernelArg, kernel, 3, 64, NULL);
    CALL(clSetKernelArg, kernel, 4, sizeof(cl_ulong), &(cl_ulong){12});
    CALL(clEnqueueTask, queue, kernel, 0, NULL, NULL);
    show_buffer("how two arguments are related", one);
    CALL(clReleaseKernel, kernel);
}

static void CL_CALLBACK natively(void* arguments) { **(cl_uint**)arguments = 77; }

void use_kernels(void) {
    cl_kernel all[8];
    cl_uint count = 0;
    CALL(clCreateKernelsInProgram, program, 8, all, &count);
    while (count > 0) {
        CALL(clReleaseKernel, all[--count]);
    }

    cl_mem target = new_buffer();
    cl_mem fixed =
        MAKE(clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_COPY_HOST_PTR, bytes, pattern);
    cl_kernel blend = new_blend(target, fixed);
    CALL(clRetainKernel, blend);
    ASK(clGetKernelInfo, blend, CL_KERNEL_REFERENCE_COUNT);
    CALL(clReleaseKernel, blend);
    ASK(clGetKernelArgInfo, blend, 1, CL_KERNEL_ARG_NAME);
    ASK(clGetKernelWorkGroupInfo, blend, device, CL_KERNEL_WORK_GROUP_SIZE);
    launch(queue, blend, words, NULL, NULL);
    if (version >= 21) {
        ASK(clGetKernelSubGroupInfo, blend, device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL);
        cl_kernel clone = MAKE(clCloneKernel, blend);
        launch(queue, clone, words / 2, NULL, NULL);
        CALL(clFinish, queue);
        CALL(clReleaseKernel, clone);
    }
    show_buffer("after the launches", target);
    CALL(clReleaseKernel, blend);

    cl_mem part = MAKE(clCreateSubBuffer, target, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){bytes / 2, 64});
    relate(target, target, fixed);
    relate(target, part, fixed);
    relate(target, NULL, fixed);
    CALL(clReleaseMemObject, part);

    cl_device_exec_capabilities can_run = 0;
    clGetDeviceInfo(device, CL_DEVICE_EXECUTION_CAPABILITIES, sizeof(can_run), &can_run, NULL);
    if ((can_run & CL_EXEC_NATIVE_KERNEL) != 0) {
        cl_mem place = target;
        CALL(clEnqueueNativeKernel, queue, natively, &place, sizeof(cl_mem), 1, &target, (const void*[]){&place}, 0,
             NULL, NULL);
        show_buffer("after a native kernel", target);
    }
    CALL(clReleaseMemObject, target);
    CALL(clReleaseMemObject, fixed);
}
