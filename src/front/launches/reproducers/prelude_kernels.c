// The sections of a reproducer's prelude that build kernels and check their results. They follow those of prelude.c.
#include "prelude.c"

//@ with_log
cl_int with_log(cl_program program, cl_int result) {
    static char log[4096];
    if (result != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(log) - 1, log, NULL);
        printf("%s\n", log);
    }
    return result;
}

//@ build
cl_int build(cl_program program, const char* options) {
    return with_log(program, clBuildProgram(program, 1, &device, options, NULL, NULL));
}

//@ compile
cl_int compile(cl_program program, const char* options) {
    return with_log(program, clCompileProgram(program, 1, &device, options, 0, NULL, NULL, NULL, NULL));
}

//@ build_with_header
#include <sys/stat.h>
#include <unistd.h>

// Puts a header in a new folder, whose path goes between the two parts of the options.
cl_int build_with_header(cl_program program, const char* before, const char* after, const char* name,
                         const char* text) {
    static char folder[1024], path[2048], options[2048];
#ifdef _WIN32
    (void)snprintf(folder, sizeof(folder), "%s/headers%d", getenv("TEMP"), (int)getpid());
    const int made = mkdir(folder) == 0;
#else
    const char* temporary = getenv("TMPDIR");
    (void)snprintf(folder, sizeof(folder), "%s/headersXXXXXX", temporary != NULL ? temporary : "/tmp");
    const int made = mkdtemp(folder) != NULL;
#endif
    (void)snprintf(path, sizeof(path), "%s/%s", folder, name);
    (void)snprintf(options, sizeof(options), "%s%s%s", before, folder, after);
    FILE* file = made ? fopen(path, "w") : NULL;
    if (file == NULL || fputs(text, file) < 0 || fclose(file) != 0) {
        printf("Cannot write %s.\n", path);
        doing = NULL;
        exit(2);
    }
    const cl_int result = build(program, options);
    (void)remove(path);
    rmdir(folder);
    return result;
}

//@ expect_values
// A value in a kernel's output: unsigned ('u'), signed ('i') or floating-point ('f'). It must lie in one of two ranges,
// whose ends are given as bits.
struct Expected {
    unsigned offset, size;
    char kind;
    uint64_t ends[4];
};

// clang-format off
#define IS(offset, size, bits) {offset, size, 'u', {bits, bits, bits, bits}}
// clang-format on

// Grows with the value. Every NaN comes last.
uint64_t rank_of(const struct Expected* expected, uint64_t bits) {
    const uint64_t sign = (uint64_t)1 << (8 * expected->size - 1);
    const uint64_t infinity = expected->size == 2 ? 0x7c00 : expected->size == 4 ? 0x7f800000 : 0x7ff0000000000000;
    if (expected->kind != 'f') {
        return expected->kind == 'i' ? bits ^ sign : bits;
    }
    return (bits & ~sign) > infinity ? UINT64_MAX : bits & sign ? ~bits & (sign - 1) : bits | sign;
}

void expect_values(const unsigned char* out, const struct Expected* expected, size_t count) {
    for (; count > 0; --count, ++expected) {
        uint64_t bits = 0;
        memcpy(&bits, out + expected->offset, expected->size);
        const uint64_t rank = rank_of(expected, bits);
        const uint64_t* ends = expected->ends;
        if ((rank < rank_of(expected, ends[0]) || rank > rank_of(expected, ends[1])) &&
            (rank < rank_of(expected, ends[2]) || rank > rank_of(expected, ends[3]))) {
            fail("bits from %#llx to %#llx at byte %u of the output, got %#llx", (unsigned long long)ends[0],
                 (unsigned long long)ends[1], expected->offset, (unsigned long long)bits);
        }
    }
}

//@ load
size_t loaded_size;

void* load(const char* name) {
    FILE* file = fopen(name, "rb");
    const long size = file != NULL && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char* contents = size >= 0 && fseek(file, 0, SEEK_SET) == 0 ? calloc((size_t)size + 1, 1) : NULL;
    loaded_size = (size_t)size;
    if (contents == NULL || fread(contents, 1, loaded_size, file) != loaded_size) {
        printf("Cannot read %s. Run this program in the folder that holds it.\n", name);
        doing = NULL;
        exit(2);
    }
    (void)fclose(file);
    return contents;
}

//@ load_source
cl_program load_source(cl_context context, const char* name) {
    const char* source = load(name);
    return clCreateProgramWithSource(context, 1, &source, NULL, &status);
}

//@ load_il
cl_program load_il(cl_context context, const char* name) {
    const void* il = load(name);
    return clCreateProgramWithIL(context, il, loaded_size, &status);
}

//@ load_binary
cl_program load_binary(cl_context context, const char* name) {
    const unsigned char* binary = load(name);
    return clCreateProgramWithBinary(context, 1, &device, &loaded_size, &binary, NULL, &status);
}

//@ expect_output
// Compares one field of each element. Of floating-point values ('f'), zeros of either sign are equal, and so are NaNs.
void expect_output(int argument, const void* actual, const void* expected, size_t size, size_t stride, size_t offset,
                   size_t width, char kind) {
    const uint64_t magnitude = ((uint64_t)1 << (8 * width - 1)) - 1;
    const uint64_t infinity = width == 2 ? 0x7c00 : width == 4 ? 0x7f800000 : 0x7ff0000000000000;
    for (size_t index = 0; index * stride + offset + width <= size; ++index) {
        uint64_t got = 0, right = 0;
        memcpy(&got, (const char*)actual + index * stride + offset, width);
        memcpy(&right, (const char*)expected + index * stride + offset, width);
        const int alike = kind == 'f' && (((got | right) & magnitude) == 0 ||
                                          ((got & magnitude) > infinity && (right & magnitude) > infinity));
        if (got != right && !alike) {
            fail("the bits %#llx at element %lu of argument %d, got %#llx", (unsigned long long)right,
                 (unsigned long)index, argument, (unsigned long long)got);
        }
    }
}
