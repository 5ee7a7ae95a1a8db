// Coarse-grained shared virtual memory.

#include "worker/vocabulary.hpp"

namespace cldoctor {

static const Trait svm_rules = traits(
    {since(2, 0), rule("Shared Virtual Memory"), affects("programs that use shared virtual memory", "Use buffers.")});

PROBE("memory.svm-round-trip", "What is copied to shared virtual memory is copied back unchanged", svm_rules,
      tests("clEnqueueSVMMemcpy"), proves(BasicStep::svm)) {
    const Bytes data = noise<cl_uchar>(4099, 101);
    expect_svm_contents(session, svm_with(session, data), data, "the bytes that were copied in");
}

PROBE("memory.svm-ranges", "Copies, fills and maps of part of an allocation touch exactly their bytes", svm_rules,
      tests("clEnqueueSVMMemcpy")) {
    cl_command_queue queue = session.queue()();
    Bytes expected = noise<cl_uchar>(8192, 102);
    const Bytes data = noise<cl_uchar>(8192, 103);
    cl_uchar* svm = svm_with(session, expected);
    const cl_uchar* other = svm_with(session, data);
    clEnqueueSVMMemcpy(queue, CL_FALSE, svm + 3, other + 17, 4099, 0, nullptr, nullptr);
    std::copy_n(data.begin() + 17, 4099, expected.begin() + 3);
    expect_svm_contents(session, svm, expected, "4099 bytes at offset 3, and no others, to be copied");

    session.blame("clEnqueueSVMMemFill");
    for (std::size_t size = 1; size <= 128; size *= 2) {
        clEnqueueSVMMemFill(queue, svm + 3 * size, session.host(data).data(), size, 5 * size, 0, nullptr, nullptr);
        for (std::size_t index = 0; index < 5 * size; ++index) {
            expected[3 * size + index] = data[index % size];
        }
        expect_svm_contents(session, svm, expected,
                            fmt::format("five patterns of {}, and no more", counted(size, "byte")));
    }

    session.blame("clEnqueueSVMMap");
    clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, svm + 5000, 101, 0, nullptr, nullptr);
    session.queue().finish();
    expect_bytes(svm + 5000, &expected[5000], 101, 1, "the map to show the allocation's bytes");
    session.blame("clEnqueueSVMUnmap");
    overwrite(std::span(svm + 5000, 101), Bytes(101, 9));
    std::fill_n(expected.begin() + 5000, 101, 9);
    clEnqueueSVMUnmap(queue, svm + 5000, 0, nullptr, nullptr);
    expect_svm_contents(session, svm, expected, "what was changed through the map to be stored");

    session.blame("clSVMAlloc");
    std::array<void*, 4> aligned{};
    for (void*& memory : aligned) {
        memory = clSVMAlloc(session.context()(), CL_MEM_READ_WRITE, 24, 128);
        expect_that(word_of(memory) % 128 == 0, "an address aligned to the 128 bytes that were asked for",
                    fmt::format("{}", memory));
    }
    for (void* memory : aligned) {
        clSVMFree(session.context()(), memory);
    }
}

PROBE("memory.svm-in-kernel", "A kernel works on a pointer into the middle of an allocation", svm_rules,
      tests("clSetKernelArgSVMPointer")) {
    Bytes expected(3 * StepBuffer::bytes);
    cl_uchar* svm = svm_with(session, expected);
    cl::Kernel& kernel = session.kernel(session.program("basic"), "advance");
    clSetKernelArgSVMPointer(kernel(), 0, svm + StepBuffer::bytes);
    kernel.setArg(1, cl_uint{0x07070707});
    session.launch(kernel, StepBuffer::length);
    std::fill_n(expected.begin() + StepBuffer::bytes, StepBuffer::bytes, 7);
    expect_svm_contents(session, svm, expected, "the kernel to change the middle third only");
}

} // namespace cldoctor
