// run-kernel FILE.cl [SETTING...] runs `work(global int *out, global const int *in)` on the first device, and prints a
// digest of `out`. There are 128 work-items in groups of 64, in[i] is i * 37 % 101 + 1, and `out` has two zeroed words
// for each work-item. Settings:
//
//   options=TEXT  items=N  group=N (0: the driver chooses)  launches=N  fill=BYTE (of `out`)
//   unwritten   `out` is never written by the host       read-only, write-only   flags of `in`
//   hidden      the host may not read `in`               same                    `in` is `out`
//   parts       `out` and `in` are overlapping sub-buffers
//   mixed       further arguments: an image to read, one to write, a sampler, a struct and local memory
//   counted     a further argument: the number of the launch
//   link=FILE   compiles both files, with the header "given.h", and links them
//   save=FILE   writes the program's binary, and runs from that    load=FILE   runs from such a file
//   host        `out` uses the host's memory, and is `in` too
//   all         runs every kernel of the file, each on fresh buffers, and prints its name too
//   gated       a user event holds the launch back
//   upload=in|out|back  before each launch, writes the first contents of that buffer again, or reads `out` and writes
//   it back il=FILE     runs from this SPIR-V
#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char** settings;
static cl_device_id device;
static cl_context context;
static cl_int status;

static const char* setting(const char* name) {
    for (char** each = settings; *each != NULL; ++each) {
        const char* rest = *each + strlen(name);
        if (strncmp(*each, name, strlen(name)) == 0 && (*rest == '=' || *rest == '\0')) {
            return *rest == '=' ? rest + 1 : rest;
        }
    }
    return NULL;
}

static size_t number(const char* name, size_t otherwise) {
    return setting(name) != NULL ? strtoul(setting(name), NULL, 0) : otherwise;
}

static void check(cl_int result, const char* what) {
    if (result != CL_SUCCESS) {
        printf("%s: %d\n", what, result);
        exit(1);
    }
}

static char* contents_of(const char* name, size_t* size) {
    enum { largest = 1 << 22 };
    char* text = calloc(largest, 1);
    FILE* file = fopen(name, "rb");
    check(file == NULL, name);
    *size = fread(text, 1, largest - 1, file);
    (void)fclose(file);
    return text;
}

static cl_program from_source(const char* name) {
    size_t size = 0;
    const char* text = contents_of(name, &size);
    return clCreateProgramWithSource(context, 1, &text, &size, NULL);
}

static cl_program from_binary(const char* name) {
    size_t size = 0;
    const unsigned char* binary = (unsigned char*)contents_of(name, &size);
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL), "binary");
    return program;
}

static cl_program linked(const char* name) {
    const char* text = "#define GIVEN 7\n";
    const char* header_name = "given.h";
    cl_program header = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    cl_program units[2] = {from_source(name), from_source(setting("link"))};
    for (int unit = 0; unit < 2; ++unit) {
        check(clCompileProgram(units[unit], 1, &device, setting("options"), 1, &header, &header_name, NULL, NULL),
              "compile");
    }
    cl_program program = clLinkProgram(context, 1, &device, NULL, 2, units, NULL, NULL, &status);
    check(status, "link");
    return program;
}

static cl_program built(const char* name) {
    if (setting("load") != NULL || setting("link") != NULL) {
        return setting("load") != NULL ? from_binary(setting("load")) : linked(name);
    }
    size_t size = 0;
    const char* il = setting("il") != NULL ? contents_of(setting("il"), &size) : NULL;
    cl_program program = il != NULL ? clCreateProgramWithIL(context, il, size, NULL) : from_source(name);
    check(clBuildProgram(program, 1, &device, setting("options"), NULL, NULL), "build");
    if (setting("save") == NULL) {
        return program;
    }
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL);
    unsigned char* binary = malloc(size);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL);
    FILE* file = fopen(setting("save"), "wb");
    check(file == NULL || fwrite(binary, 1, size, file) != size || fclose(file) != 0, "save");
    free(binary);
    return from_binary(setting("save"));
}

static void set_mixed_arguments(cl_kernel kernel, void* pixels) {
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_mem images[2] = {
        clCreateImage2D(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, 16, 8, 0, pixels, NULL),
        clCreateImage2D(context, CL_MEM_WRITE_ONLY, &format, 16, 8, 0, NULL, NULL)};
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    const cl_int record[5] = {1, 2, 3, 4, 5};
    clSetKernelArg(kernel, 2, sizeof(cl_mem), &images[0]);
    clSetKernelArg(kernel, 3, sizeof(cl_mem), &images[1]);
    clSetKernelArg(kernel, 4, sizeof(sampler), &sampler);
    clSetKernelArg(kernel, 5, sizeof(record), record);
    clSetKernelArg(kernel, 6, 64 * sizeof(cl_int), NULL);
}

static cl_mem part_of(cl_mem whole, size_t origin, size_t size) {
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size}, NULL);
}

static void upload(cl_command_queue queue, cl_mem buffer, size_t size, void* contents) {
    if (strcmp(setting("upload"), "back") == 0) {
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, contents, 0, NULL, NULL);
    }
    clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, contents, 0, NULL, NULL);
}

static void run(cl_command_queue queue, cl_kernel kernel) {
    const size_t items = number("items", 128), group = number("group", 64), size = items * sizeof(cl_int);
    cl_uint* words = malloc(8 * size);
    for (size_t index = 0; index < 8 * items; ++index) {
        words[index] = (cl_uint)(index * 37 % 101 + 1);
    }
    const cl_mem_flags flags = (setting("read-only") ? CL_MEM_READ_ONLY : 0) |
                               (setting("write-only") ? CL_MEM_WRITE_ONLY : 0) |
                               (setting("hidden") ? CL_MEM_HOST_NO_ACCESS : 0);
    cl_mem in = clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, setting("parts") ? 8 * size : size, words, NULL);
    cl_mem out = setting("parts") ? part_of(in, 2 * size, 2 * size) : clCreateBuffer(context, 0, 2 * size, NULL, NULL);
    in = setting("parts") ? part_of(in, 3 * size, 2 * size) : setting("same") ? out : in;
    if (setting("host")) {
        in = out = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 2 * size, calloc(2, size), NULL);
    }
    if (setting("mixed")) {
        set_mixed_arguments(kernel, words);
    }
    if (!setting("unwritten") && !setting("parts")) {
        memset(words, (int)number("fill", 0), 2 * size);
        clEnqueueWriteBuffer(queue, out, CL_TRUE, 0, 2 * size, words, 0, NULL, NULL);
    }
    clSetKernelArg(kernel, 0, sizeof(cl_mem), &out);
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &in), "argument");
    cl_event gate = setting("gated") ? clCreateUserEvent(context, NULL) : NULL;
    for (cl_uint launch = 1; launch <= number("launches", 1); ++launch) {
        if (setting("upload")) {
            const int is_in = strcmp(setting("upload"), "in") == 0;
            // The numbers of `in` repeat after 101.
            upload(queue, is_in ? in : out, size, words + (is_in ? (2 * items + 100) / 101 * 101 : 0));
        }
        if (setting("counted")) {
            clSetKernelArg(kernel, 2, sizeof(launch), &launch);
        }
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, group != 0 ? &group : NULL, gate != NULL,
                                     gate != NULL ? &gate : NULL, NULL),
              "launch");
        if (launch % 256 == 0 && gate == NULL) {
            clFinish(queue);
        }
    }
    if (gate != NULL) {
        clSetUserEventStatus(gate, CL_COMPLETE);
    }
    check(clFinish(queue), "finish");
    check(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, 2 * size, words, 0, NULL, NULL), "read");
    cl_uint digest = 0;
    for (size_t index = 0; index < 2 * items; ++index) {
        digest = digest * 31 + words[index];
    }
    free(words);
    printf("%08x\n", digest);
    if (setting("all")) {
        clReleaseMemObject(in);
        clReleaseMemObject(out);
    }
}

int main(int argc, char** argv) {
    check(argc < 2, "usage");
    settings = argv + 2;
    cl_platform_id platform = NULL;
    check(clGetPlatformIDs(1, &platform, NULL), "platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = built(argv[1]);
    static char names[1 << 16] = "work";
    if (setting("all")) {
        clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof(names), names, NULL);
    }
    for (const char* name = strtok(names, ";"); name != NULL; name = strtok(NULL, ";")) {
        cl_kernel kernel = clCreateKernel(program, name, &status);
        check(status, "kernel");
        printf(setting("all") ? "%s " : "%.0s", name);
        run(queue, kernel);
        clReleaseKernel(kernel);
    }
    return 0;
}
