// Transfers, checked byte for byte, neighbours included.

#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

const Trait transfer_rules = traits(
    {rule("Reading, Writing and Copying Buffer Objects"),
     affects("programs that transfer parts of buffers", "Transfer whole buffers, or move the data with a kernel.")});

struct Stretch {
    std::size_t offset;
    std::size_t size;

    [[nodiscard]] std::string text() const {
        return fmt::format("{} at offset {}, and no others,", counted(size, "byte"), offset);
    }
    /// Room for the stretch, with neighbours on both sides.
    [[nodiscard]] std::size_t room() const { return offset + size + 67; }
};

/// The largest is left out on a device with little memory, as the embedded profile allows.
std::vector<Stretch> stretches(Session& session) {
    std::vector<Stretch> all{{0, 1},     {3, 13},      {1, 1},     {4, 64},      {0, 255},
                             {64, 4096}, {4097, 4099}, {65537, 7}, {128, 65536}, {5, 1048579}};
    if (session.device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) < 8 * all.back().room()) {
        all.pop_back();
    }
    return all;
}

Bytes spliced(Bytes target, std::size_t offset, const Bytes& source, std::size_t from, std::size_t size) {
    std::copy_n(source.begin() + static_cast<std::ptrdiff_t>(from), size,
                target.begin() + static_cast<std::ptrdiff_t>(offset));
    return target;
}

/// One side of a rectangular transfer.
struct Layout {
    cl::array<std::size_t, 3> origin;
    std::size_t row;
    std::size_t slice;
};

struct Block {
    cl::array<std::size_t, 3> region;
    Layout from;
    Layout to;
};

constexpr std::size_t block_room = 4096;
const std::vector<Block> blocks{{{7, 5, 3}, {{3, 2, 1}, 19, 190}, {{1, 4, 2}, 23, 276}},
                                {{16, 4, 1}, {{0, 0, 0}, 32, 0}, {{8, 1, 0}, 64, 0}},
                                {{5, 3, 2}, {{0, 0, 0}, 0, 0}, {{2, 0, 1}, 9, 45}},
                                {{5, 3, 2}, {{2, 1, 1}, 9, 45}, {{0, 0, 0}, 0, 0}}};

Bytes with_block(Bytes target, const Bytes& source, const Block& block) {
    const auto start = [&](const Layout& side, std::size_t y, std::size_t z) {
        const std::size_t row = side.row != 0 ? side.row : block.region[0];
        return side.origin[0] + (side.origin[1] + y) * row +
               (side.origin[2] + z) * (side.slice != 0 ? side.slice : row * block.region[1]);
    };
    for (std::size_t z = 0; z < block.region[2]; ++z) {
        for (std::size_t y = 0; y < block.region[1]; ++y) {
            target =
                spliced(std::move(target), start(block.to, y, z), source, start(block.from, y, z), block.region[0]);
        }
    }
    return target;
}

const Bytes block_source = noise<cl_uchar>(block_room, 61);
const Bytes block_target = noise<cl_uchar>(block_room, 62);
const std::string only_the_block = "the rectangle's bytes, and no others, to be copied";

} // namespace

PROBE("memory.write", "A write changes exactly its bytes, at any offset and size", transfer_rules,
      tests("clEnqueueWriteBuffer")) {
    for (const Stretch& stretch : stretches(session)) {
        for (const cl_bool blocking : {cl_bool{CL_TRUE}, cl_bool{CL_FALSE}}) {
            const Bytes before = noise<cl_uchar>(stretch.room(), 63);
            const Bytes data = noise<cl_uchar>(stretch.size + 9, 64);
            const cl::Buffer& buffer = session.buffer(before);
            session.queue().enqueueWriteBuffer(buffer, blocking, stretch.offset, stretch.size,
                                               session.host(data).data() + 1);
            expect_contents(session, buffer, spliced(before, stretch.offset, data, 1, stretch.size),
                            stretch.text() + " to be written");
        }
    }
}

PROBE("memory.read", "A read delivers exactly its bytes, at any offset and size", transfer_rules,
      tests("clEnqueueReadBuffer")) {
    for (const Stretch& stretch : stretches(session)) {
        const Bytes data = noise<cl_uchar>(stretch.room(), 65);
        const cl::Buffer& buffer = session.buffer(data);
        for (const cl_bool blocking : {cl_bool{CL_TRUE}, cl_bool{CL_FALSE}}) {
            const Bytes before = noise<cl_uchar>(stretch.size + 40, 66);
            const auto host = session.host(before);
            session.queue().enqueueReadBuffer(buffer, blocking, stretch.offset, stretch.size, host.data() + 17);
            session.queue().finish();
            expect_data(host, spliced(before, 17, data, stretch.offset, stretch.size), stretch.text() + " to be read");
        }
    }
}

PROBE("memory.copy", "A copy moves exactly its bytes, between buffers and within one", transfer_rules,
      tests("clEnqueueCopyBuffer")) {
    for (const Stretch& stretch : stretches(session)) {
        const Bytes data = noise<cl_uchar>(stretch.room() * 2, 67);
        const Bytes before = noise<cl_uchar>(stretch.room(), 68);
        const cl::Buffer& source = session.buffer(data);
        const cl::Buffer& target = session.buffer(before);
        const std::size_t from = stretch.offset % 2 == 0 ? 32 : 7;
        session.queue().enqueueCopyBuffer(source, target, from, stretch.offset, stretch.size);
        expect_contents(session, target, spliced(before, stretch.offset, data, from, stretch.size),
                        stretch.text() + " to be copied");
        session.queue().enqueueCopyBuffer(source, source, stretch.offset, stretch.offset + stretch.size, stretch.size);
        expect_contents(session, source,
                        spliced(data, stretch.offset + stretch.size, data, stretch.offset, stretch.size),
                        stretch.text() + " to be copied to just after themselves");
    }
}

PROBE("memory.fill",
      "A fill repeats a pattern of any size over exactly its bytes, and keeps its own copy of the pattern",
      transfer_rules, since(1, 2), tests("clEnqueueFillBuffer"), rule("Filling Buffer Objects")) {
    for (std::size_t size = 1; size <= 128; size *= 2) {
        for (const Stretch stretch : {Stretch{0, size}, Stretch{3 * size, 5 * size}, Stretch{size, 1031 * size}}) {
            Bytes expected = noise<cl_uchar>(stretch.room() + size, 69);
            const Bytes pattern = noise<cl_uchar>(size, 70);
            const cl::Buffer& buffer = session.buffer(expected);
            const auto host = session.host(pattern);
            cl::UserEvent gate = session.gate();
            enqueue_something(session, session.queue(), {gate});
            clEnqueueFillBuffer(session.queue()(), buffer(), host.data(), size, stretch.offset, stretch.size, 0,
                                nullptr, nullptr);
            overwrite(host, Bytes(size));
            gate.setStatus(CL_COMPLETE);
            for (std::size_t index = 0; index < stretch.size; ++index) {
                expected[stretch.offset + index] = pattern[index % size];
            }
            expect_contents(session, buffer, expected,
                            fmt::format("{} to be filled with a pattern of {}", stretch.text(), size));
        }
    }
}

PROBE("memory.write-rect", "A rectangular write honours both origins and all four pitches", transfer_rules, since(1, 1),
      tests("clEnqueueWriteBufferRect")) {
    for (const Block& block : blocks) {
        const cl::Buffer& buffer = session.buffer(block_target);
        session.queue().enqueueWriteBufferRect(buffer, CL_FALSE, block.to.origin, block.from.origin, block.region,
                                               block.to.row, block.to.slice, block.from.row, block.from.slice,
                                               session.host(block_source).data());
        expect_contents(session, buffer, with_block(block_target, block_source, block), only_the_block);
    }
}

PROBE("memory.read-rect", "A rectangular read honours both origins and all four pitches", transfer_rules, since(1, 1),
      tests("clEnqueueReadBufferRect")) {
    for (const Block& block : blocks) {
        const auto host = session.host(block_target);
        session.queue().enqueueReadBufferRect(session.buffer(block_source), CL_FALSE, block.from.origin,
                                              block.to.origin, block.region, block.from.row, block.from.slice,
                                              block.to.row, block.to.slice, host.data());
        session.queue().finish();
        expect_data(host, with_block(block_target, block_source, block), only_the_block);
    }
}

PROBE("memory.copy-rect", "A rectangular copy honours both origins and all four pitches", transfer_rules, since(1, 1),
      tests("clEnqueueCopyBufferRect")) {
    for (const Block& block : blocks) {
        const cl::Buffer& target = session.buffer(block_target);
        session.queue().enqueueCopyBufferRect(session.buffer(block_source), target, block.from.origin, block.to.origin,
                                              block.region, block.from.row, block.from.slice, block.to.row,
                                              block.to.slice);
        expect_contents(session, target, with_block(block_target, block_source, block), only_the_block);
    }
}

PROBE("memory.map", "A map shows the buffer's bytes at its offset, and unmapping stores what was changed",
      transfer_rules, tests("clEnqueueMapBuffer"), rule("Mapping Buffer Objects"),
      affects("programs that map buffers", "Read and write the buffer instead.")) {
    for (const Stretch& stretch : stretches(session)) {
        Bytes contents = noise<cl_uchar>(stretch.room(), 71);
        const cl::Buffer& buffer = session.buffer(contents);
        for (const cl_map_flags flags :
             {cl_map_flags{CL_MAP_READ}, cl_map_flags{CL_MAP_WRITE}, cl_map_flags{CL_MAP_READ | CL_MAP_WRITE},
              cl_map_flags{CL_MAP_WRITE_INVALIDATE_REGION}}) {
            const bool discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
            if (discards && !session.at_least(1, 2)) {
                continue;
            }
            session.blame("clEnqueueMapBuffer");
            const std::span mapped(static_cast<cl_uchar*>(session.queue().enqueueMapBuffer(
                                       buffer, CL_TRUE, flags, stretch.offset, stretch.size)),
                                   stretch.size);
            session.queue().finish();
            if (!discards) {
                expect_data(mapped, spliced(Bytes(stretch.size), 0, contents, stretch.offset, stretch.size),
                            fmt::format("the map at offset {} to show the buffer's bytes", stretch.offset));
                session.blame("clEnqueueUnmapMemObject");
            }
            if (flags != CL_MAP_READ) {
                const Bytes data = noise<cl_uchar>(stretch.size, static_cast<cl_uint>(72 + flags));
                overwrite(mapped, data);
                contents = spliced(std::move(contents), stretch.offset, data, 0, stretch.size);
            }
            session.queue().enqueueUnmapMemObject(buffer, mapped.data());
            expect_contents(session, buffer, contents, stretch.text() + " to be stored on unmapping");
        }
    }
}

PROBE("memory.host-pointers",
      "CL_MEM_COPY_HOST_PTR copies at once, and CL_MEM_USE_HOST_PTR maps onto the host's own memory", transfer_rules,
      tests("clCreateBuffer"), rule("Creating Buffer Objects"),
      affects("programs that make buffers from host memory", "Make an empty buffer and write to it.")) {
    session.rely_on(BasicStep::buffer);
    const Bytes data = noise<cl_uchar>(8191, 81);
    const Bytes other = noise<cl_uchar>(data.size(), 82);
    for (const cl_mem_flags extra :
         {cl_mem_flags{CL_MEM_READ_WRITE}, cl_mem_flags{CL_MEM_READ_ONLY}, cl_mem_flags{CL_MEM_ALLOC_HOST_PTR}}) {
        const auto source = session.host(data);
        const cl::Buffer copied(session.context(), CL_MEM_COPY_HOST_PTR | extra, data.size(), source.data());
        overwrite(source, other);
        expect_contents(session, copied, data, "the bytes that the host had when the buffer was made");
    }
    const auto host = session.host(data);
    const cl::Buffer& used = session.keep(cl::Buffer(session.context(), CL_MEM_USE_HOST_PTR, data.size(), host.data()));
    expect_contents(session, used, data, "the host memory's bytes");
    session.queue().enqueueWriteBuffer(used, CL_FALSE, 0, other.size(), session.host(other).data());
    void* mapped = session.queue().enqueueMapBuffer(used, CL_TRUE, CL_MAP_READ, 0, data.size());
    session.queue().finish();
    expect_that(mapped == host.data(), "a map of a CL_MEM_USE_HOST_PTR buffer to be the host's own memory",
                "another address");
    expect_data(host, other, "the host memory to be current while it is mapped");
    session.queue().enqueueUnmapMemObject(used, mapped);
}

PROBE("memory.sub-buffer", "A sub-buffer is a window onto its parent at its origin, for transfers and kernels",
      transfer_rules, since(1, 1), tests("clCreateSubBuffer"), rule("Creating Buffer Objects"),
      affects("programs that use sub-buffers", "Pass the parent and an offset.")) {
    const std::size_t unit =
        std::clamp<std::size_t>(session.device_info<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 4, 1U << 20) /
        sizeof(cl_uint);
    for (const std::size_t origin : {std::size_t{0}, unit, 3 * unit, 64 * unit}) {
        Words contents = noise(origin + StepBuffer::length + unit, 83);
        cl::Buffer& parent = session.keep(session.buffer(contents));
        const cl_buffer_region region{origin * sizeof(cl_uint), StepBuffer::bytes};
        const cl::Buffer& child =
            session.keep(parent.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region));
        const auto window = std::span(contents).subspan(origin, StepBuffer::length);
        session.blame("clCreateSubBuffer");
        expect_contents(session, child, Words(window.begin(), window.end()),
                        fmt::format("the parent's data from byte {}", region.origin));
        const Words data = noise(StepBuffer::length, 84);
        session.queue().enqueueWriteBuffer(child, CL_FALSE, 0, StepBuffer::bytes, session.host(data).data());
        std::ranges::copy(data, window.begin());
        expect_contents(session, parent, contents, "a write to the sub-buffer to change its part of the parent");
        session.blame("clSetKernelArg");
        session.launch(session.kernel(session.program("basic"), "advance", child, cl_uint{9}), StepBuffer::length);
        std::ranges::transform(window, window.begin(), [](cl_uint value) { return value * 3 + 9; });
        expect_contents(session, parent, contents, "a kernel on the sub-buffer to change its part of the parent");
        session.blame("clGetMemObjectInfo");
        expect_info(clGetMemObjectInfo, child(), CL_MEM_OFFSET, region.origin);
        expect_info(clGetMemObjectInfo, child(), CL_MEM_SIZE, region.size);
        expect_info(clGetMemObjectInfo, child(), CL_MEM_ASSOCIATED_MEMOBJECT, parent());
    }
}

PROBE("memory.bad-ranges", "Transfers past the end of a buffer, and copies that overlap, are refused", transfer_rules,
      tests("clEnqueueReadBuffer"),
      only_affects("programs that pass a wrong range, and are not told", "Check offsets and sizes yourself.")) {
    // A driver that lets these through overruns by one byte, which its own alignment absorbs.
    const cl::Buffer& buffer = session.buffer(Bytes(100));
    const cl::Buffer& larger = session.buffer(Bytes(200));
    cl_uchar* host = session.host(Bytes(200)).data();
    const cl::CommandQueue& queue = session.queue();
    const std::string past = "a range that ends one byte past the buffer";
    expect_error(CL_INVALID_VALUE, past, [&] { queue.enqueueReadBuffer(buffer, CL_TRUE, 91, 10, host); });
    session.blame("clEnqueueWriteBuffer");
    expect_error(CL_INVALID_VALUE, past, [&] { queue.enqueueWriteBuffer(buffer, CL_TRUE, 91, 10, host); });
    session.blame("clEnqueueCopyBuffer");
    expect_error(CL_INVALID_VALUE, past, [&] { queue.enqueueCopyBuffer(buffer, larger, 91, 0, 10); });
    expect_error(CL_INVALID_VALUE, past, [&] { queue.enqueueCopyBuffer(larger, buffer, 0, 91, 10); });
    expect_error(CL_MEM_COPY_OVERLAP, "ranges that share a byte",
                 [&] { queue.enqueueCopyBuffer(buffer, buffer, 0, 9, 10); });
    session.blame("clCreateBuffer");
    expect_error(CL_INVALID_BUFFER_SIZE, "a size of 0",
                 [&] { const cl::Buffer empty(session.context(), CL_MEM_READ_WRITE, 0); });
}

// The specification says that a wait list may be freed at once, and nothing of this list. OpenCL-CLHPP frees it.
PROBE("memory.migration-list", "Whether a migration's list of buffers may be overwritten once the call has returned",
      since(1, 2), tests("clEnqueueMigrateMemObjects"), rule("Migrating Memory Objects"), left_open(),
      tier(Tier::full)) {
    cl_mem& list = session.keep<cl_mem>(session.buffer(Words(16))());
    cl::UserEvent gate = session.gate();
    clEnqueueMigrateMemObjects(session.queue()(), 1, &list, 0, 1, &gate(), nullptr);
    list = nullptr;
    gate.setStatus(CL_COMPLETE);
    session.queue().finish();
    session.remark("it may");
}

} // namespace cldoctor
