// What differs between 32-bit and 64-bit programs.

#include "worker/connection.hpp"
#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

/// The kernel's Record. A 32-bit compiler would not align the wide member by itself.
struct alignas(8) Record {
    cl_uchar small;
    std::array<cl_uchar, 7> padding;
    cl_ulong wide;
    cl_ushort middle;
    cl_ushort more_padding;
    cl_uint last;
};

constexpr cl_ulong wide_value = 0x8123456789abcdefULL;
constexpr cl_uchar small_value = 201;
constexpr Record sample_record{3, {}, 0x1000000020ULL, 500, 0, 70000};
constexpr cl_ulong sample_sum = sample_record.small + sample_record.wide + sample_record.middle + sample_record.last;

std::span<cl_ulong> run_word_size_kernel(Session& session) {
    session.need(claims_longs(session), "64-bit integers");
    const cl::Buffer& out = session.buffer(std::vector<cl_ulong>(8));
    const cl::Buffer& records = session.buffer(std::vector{Record{}, sample_record});
    session.launch(
        session.kernel(session.program("word_size"), "word_size", out, records, sample_record, wide_value, small_value),
        1);
    return read_back<cl_ulong>(session, out, 8);
}

} // namespace

PROBE("word-size.address-bits", "size_t and pointers in a kernel are as wide as CL_DEVICE_ADDRESS_BITS says",
      tests("clGetDeviceInfo"), rule("Built-in Scalar Data Types"), phase(Phase::beside),
      only_affects("programs that size shared data by the device's address bits",
                   "Use fixed-width types in shared data.")) {
    const auto widths = run_word_size_kernel(session).first(3);
    const cl_ulong bits = widths[0];
    expect_data(widths, {bits, bits, bits}, fmt::format("size_t, pointers and ptrdiff_t all of {} bits", bits));
    expect_within("CL_DEVICE_ADDRESS_BITS, given a kernel's size_t,",
                  session.device_info<cl_uint>(CL_DEVICE_ADDRESS_BITS), bits, bits);
}

PROBE("word-size.struct-layout", "A struct has the specified layout, in a buffer and as an argument",
      tests("clSetKernelArg"), rule("Alignment of Types"), phase(Phase::beside),
      affects("programs that pass structs to kernels", "Pass the members as separate arguments.")) {
    expect_data(run_word_size_kernel(session).subspan(3, 3), {sizeof(Record), sample_sum, sample_sum},
                "the struct's size and members");
}

PROBE("word-size.long-integers", "A 64-bit integer reaches a kernel whole and is computed with exactly",
      tests("clSetKernelArg"), rule("Setting Kernel Arguments"), phase(Phase::beside),
      affects("programs that use 64-bit integers in kernels", "Pass and compute with 32-bit halves.")) {
    expect_data(run_word_size_kernel(session).subspan(6, 2),
                {wide_value * wide_value + small_value,
                 wide_value / (small_value + 1) + (wide_value >> 35) + (wide_value << 33)},
                "exact 64-bit results");
}

PROBE("word-size.handle-argument", "A buffer argument must have the size of this program's cl_mem",
      tests("clSetKernelArg"), rule("Setting Kernel Arguments"),
      only_affects("programs that pass the wrong size for a buffer, and are not told", "Pass sizeof(cl_mem).")) {
    const cl::Buffer& buffer = session.buffer(Words(StepBuffer::length));
    const cl::Kernel& kernel = session.kernel(session.program("basic"), "advance", buffer);
    const std::array<cl_mem, 2> handles{buffer(), nullptr};
    constexpr std::size_t other_size = sizeof(void*) == 8 ? 4 : 8;
    expect_error(CL_INVALID_ARG_SIZE, "a handle of the other word size",
                 [&] { clSetKernelArg(kernel(), 0, other_size, handles.data()); });
}

PROBE("word-size.size-queries", "Queries of size_t and handle values have this program's sizes",
      tests("clGetDeviceInfo"), rule("Querying Devices"),
      affects("programs of this word size that query limits", "Ask for each value's size first.")) {
    const auto expect_size = [&](const auto getter, auto object, cl_uint name, const char* label,
                                 std::size_t expected) {
        std::size_t size = 0;
        const auto room = session.host(Bytes(expected + 8, 0xee));
        getter(object, name, room.size(), room.data(), &size);
        expect_within(fmt::format("the size of {}", label), size, expected, expected);
    };
    const auto dimensions = session.device_info<cl_uint>(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS);
    expect_within("CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS", dimensions, 1, 1024);
    expect_size(clGetDeviceInfo, session.device(), CL_DEVICE_MAX_WORK_GROUP_SIZE, "CL_DEVICE_MAX_WORK_GROUP_SIZE",
                sizeof(std::size_t));
    expect_size(clGetDeviceInfo, session.device(), CL_DEVICE_MAX_WORK_ITEM_SIZES, "CL_DEVICE_MAX_WORK_ITEM_SIZES",
                dimensions * sizeof(std::size_t));
    expect_size(clGetDeviceInfo, session.device(), CL_DEVICE_MAX_PARAMETER_SIZE, "CL_DEVICE_MAX_PARAMETER_SIZE",
                sizeof(std::size_t));
    expect_size(clGetDeviceInfo, session.device(), CL_DEVICE_GLOBAL_MEM_SIZE, "CL_DEVICE_GLOBAL_MEM_SIZE",
                sizeof(cl_ulong));
    expect_size(clGetDeviceInfo, session.device(), CL_DEVICE_PLATFORM, "CL_DEVICE_PLATFORM", sizeof(void*));
    const cl::Buffer& buffer = session.buffer(Bytes(1001));
    session.blame("clGetMemObjectInfo");
    expect_size(clGetMemObjectInfo, buffer(), CL_MEM_SIZE, "CL_MEM_SIZE", sizeof(std::size_t));
    expect_info<std::size_t>(clGetMemObjectInfo, buffer(), CL_MEM_SIZE, 1001);
}

} // namespace cldoctor
