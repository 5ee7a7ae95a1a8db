#include "worker/command_kinds.hpp"

#include <cstring>

namespace cldoctor {
namespace {

constexpr std::size_t fixture_width = 8;
constexpr std::size_t fixture_bytes = StepBuffer::bytes;
constexpr std::array<std::size_t, 3> fixture_origin{0, 0, 0};
constexpr std::array<std::size_t, 3> fixture_pixels{fixture_width, fixture_width, 1};
constexpr std::array<std::size_t, 3> fixture_rows{fixture_width * 4, fixture_width, 1};
constexpr std::array<cl_uint, 4> fixture_colour{77, 77, 77, 77};

// Memory starts stale, the earlier command makes it new, and a command that writes makes it final.
const Bytes stale = noise<cl_uchar>(fixture_bytes, 11);
const Bytes new_contents = noise<cl_uchar>(fixture_bytes, 12);
const Bytes final_bytes(fixture_bytes, 77);

/// Memory of some kind, with a command that overwrites it and a check of what it holds.
struct WritableMemory {
    cl_mem object = nullptr;
    cl_uchar* pointer = nullptr;
    std::function<void(const EnqueueArguments&)> refresh;
    std::function<void(const Bytes&, const std::string&)> expect;
};

WritableMemory buffer_store(Session& session) {
    const cl::Buffer& buffer = session.buffer(stale);
    return {buffer(), nullptr,
            [&buffer, data = session.host(new_contents).data()](const EnqueueArguments& at) {
                clEnqueueWriteBuffer(at.queue, buffer(), CL_FALSE, 0, fixture_bytes, data, at.count, at.list, at.event);
            },
            [&](const Bytes& expected, const std::string& what) { expect_contents(session, buffer, expected, what); }};
}

WritableMemory image_store(Session& session) {
    const cl::Image2D& image = image_with(session, stale, fixture_width);
    return {image(), nullptr,
            [&image, data = session.host(new_contents).data()](const EnqueueArguments& at) {
                clEnqueueWriteImage(at.queue, image(), CL_FALSE, fixture_origin.data(), fixture_pixels.data(), 0, 0,
                                    data, at.count, at.list, at.event);
            },
            [&](const Bytes& expected, const std::string& what) {
                expect_image_contents(session, image, expected, fixture_width, what);
            }};
}

WritableMemory svm_store(Session& session) {
    cl_uchar* svm = svm_with(session, stale);
    return {nullptr, svm,
            [svm, data = session.host(new_contents).data()](const EnqueueArguments& at) {
                clEnqueueSVMMemcpy(at.queue, CL_FALSE, svm, data, fixture_bytes, at.count, at.list, at.event);
            },
            [&session, svm](const Bytes& expected, const std::string& what) {
                expect_svm_contents(session, svm, expected, what);
            }};
}

using MakeStore = WritableMemory (*)(Session&);
using HostCommand = void (*)(const EnqueueArguments&, const WritableMemory&, cl_uchar* host);

CommandFixture reading(Session& session, MakeStore make, HostCommand command) {
    const WritableMemory store = make(session);
    const auto host = session.host(stale);
    const auto check = [host](const std::string& what) { expect_data(host, new_contents, what); };
    return {store.refresh, [=](const EnqueueArguments& at) { command(at, store, host.data()); }, check,
            [=] { check("the data to be there when the blocking call returns"); }};
}

/// A blocking write may return before it has run, but must no longer need the host's copy.
CommandFixture writing(Session& session, MakeStore make, HostCommand command) {
    const WritableMemory store = make(session);
    const auto host = session.host(final_bytes);
    return {store.refresh, [=](const EnqueueArguments& at) { command(at, store, host.data()); },
            [=](const std::string& what) { store.expect(final_bytes, what); }, [=] { overwrite(host, stale); }};
}

CommandFixture copying(Session& session, MakeStore make_source, MakeStore make_target,
                       void (*command)(const EnqueueArguments&, cl_mem, cl_mem)) {
    const WritableMemory source = make_source(session);
    const WritableMemory target = make_target(session);
    return {source.refresh,
            [=](const EnqueueArguments& at) { command(at, source.object, target.object); },
            [=](const std::string& what) { target.expect(new_contents, what); },
            {}};
}

/// For commands that change no data, whose events are all the evidence there is.
CommandFixture passing(const WritableMemory& store, std::function<void(const EnqueueArguments&)> command) {
    return {store.refresh, std::move(command), [=](const std::string& what) { store.expect(new_contents, what); }, {}};
}

void unmap(const EnqueueArguments& at, const WritableMemory& store, void* mapped) {
    store.object != nullptr ? clEnqueueUnmapMemObject(at.queue, store.object, mapped, at.count, at.list, at.event)
                            : clEnqueueSVMUnmap(at.queue, mapped, at.count, at.list, at.event);
}

using MapCommand = void* (*)(const EnqueueArguments&, const WritableMemory&);

template <cl_map_flags flags> void* map_buffer(const EnqueueArguments& at, const WritableMemory& store) {
    return clEnqueueMapBuffer(at.queue, store.object, at.blocking, flags, 0, fixture_bytes, at.count, at.list, at.event,
                              nullptr);
}

void* map_image(const EnqueueArguments& at, const WritableMemory& store) {
    std::size_t pitch = 0;
    return clEnqueueMapImage(at.queue, store.object, at.blocking, CL_MAP_READ, fixture_origin.data(),
                             fixture_pixels.data(), &pitch, nullptr, at.count, at.list, at.event, nullptr);
}

void* map_svm(const EnqueueArguments& at, const WritableMemory& store) {
    clEnqueueSVMMap(at.queue, at.blocking, CL_MAP_READ, store.pointer, fixture_bytes, at.count, at.list, at.event);
    return store.pointer;
}

CommandFixture mapping(Session& session, MakeStore make, MapCommand command) {
    const WritableMemory store = make(session);
    const auto mapped = std::make_shared<void*>();
    // One row is the same in every layout.
    const auto look = [=](const std::string& what) {
        expect_bytes(*mapped, new_contents.data(), fixture_rows[0], 1, what);
    };
    return {store.refresh, [=](const EnqueueArguments& at) { *mapped = command(at, store); },
            [=, &session](const std::string& what) {
                look(what);
                unmap({session.queue()()}, store, *mapped);
            },
            [=] { look("the data to be there when the blocking call returns"); }};
}

CommandFixture unmapping(Session& session, MakeStore make, MapCommand command) {
    const WritableMemory store = make(session);
    void* mapped = command({session.queue()()}, store);
    session.queue().finish();
    return passing(buffer_store(session), [=](const EnqueueArguments& at) { unmap(at, store, mapped); });
}

CommandFixture launching(Session& session, bool as_task) {
    const WritableMemory store = buffer_store(session);
    cl_kernel kernel =
        session.kernel(session.program("basic"), "advance", cl::Buffer(store.object, true), cl_uint{5})();
    Words words(StepBuffer::length);
    std::memcpy(words.data(), new_contents.data(), fixture_bytes);
    for (cl_uint& word : std::span(words).first(as_task ? 1 : StepBuffer::length)) {
        word = word * 3 + 5;
    }
    Bytes expected(fixture_bytes);
    std::memcpy(expected.data(), words.data(), fixture_bytes);
    return {store.refresh,
            [=](const EnqueueArguments& at) {
                as_task ? clEnqueueTask(at.queue, kernel, at.count, at.list, at.event)
                        : clEnqueueNDRangeKernel(at.queue, kernel, 1, nullptr, &StepBuffer::length, nullptr, at.count,
                                                 at.list, at.event);
            },
            [=](const std::string& what) { store.expect(expected, what); },
            {}};
}

void CL_CALLBACK do_nothing(void* /*arguments*/) {}

bool any_device(Session& /*session*/) { return true; }

bool claims_native_kernels(Session& session) {
    return (session.device_info<cl_bitfield>(CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_NATIVE_KERNEL) != 0;
}

} // namespace

const std::vector<CommandKind>& command_kinds() {
    using S = Session&;
    using At = const EnqueueArguments&;
    using In = const WritableMemory&;
    static const std::size_t* const zero = fixture_origin.data();
    static const std::size_t* const rows = fixture_rows.data();
    static const std::size_t* const pixels = fixture_pixels.data();
#define WAITING at.count, at.list, at.event
    // clang-format off
    static const std::vector<CommandKind> kinds{
        {"write-buffer", "clEnqueueWriteBuffer", CL_COMMAND_WRITE_BUFFER, 1, 0, true, any_device, [](S s) {
            return writing(s, buffer_store, [](At at, In in, cl_uchar* host) { clEnqueueWriteBuffer(at.queue, in.object, at.blocking, 0, fixture_bytes, host, WAITING); }); }},
        {"read-buffer", "clEnqueueReadBuffer", CL_COMMAND_READ_BUFFER, 1, 0, true, any_device, [](S s) {
            return reading(s, buffer_store, [](At at, In in, cl_uchar* host) { clEnqueueReadBuffer(at.queue, in.object, at.blocking, 0, fixture_bytes, host, WAITING); }); }},
        {"copy-buffer", "clEnqueueCopyBuffer", CL_COMMAND_COPY_BUFFER, 1, 0, false, any_device, [](S s) {
            return copying(s, buffer_store, buffer_store, [](At at, cl_mem from, cl_mem to) { clEnqueueCopyBuffer(at.queue, from, to, 0, 0, fixture_bytes, WAITING); }); }},
        {"fill-buffer", "clEnqueueFillBuffer", CL_COMMAND_FILL_BUFFER, 1, 2, false, any_device, [](S s) {
            return writing(s, buffer_store, [](At at, In in, cl_uchar* host) { clEnqueueFillBuffer(at.queue, in.object, host, 4, 0, fixture_bytes, WAITING); }); }},
        {"write-rect", "clEnqueueWriteBufferRect", CL_COMMAND_WRITE_BUFFER_RECT, 1, 1, true, any_device, [](S s) {
            return writing(s, buffer_store, [](At at, In in, cl_uchar* host) { clEnqueueWriteBufferRect(at.queue, in.object, at.blocking, zero, zero, rows, 0, 0, 0, 0, host, WAITING); }); }},
        {"read-rect", "clEnqueueReadBufferRect", CL_COMMAND_READ_BUFFER_RECT, 1, 1, true, any_device, [](S s) {
            return reading(s, buffer_store, [](At at, In in, cl_uchar* host) { clEnqueueReadBufferRect(at.queue, in.object, at.blocking, zero, zero, rows, 0, 0, 0, 0, host, WAITING); }); }},
        {"copy-rect", "clEnqueueCopyBufferRect", CL_COMMAND_COPY_BUFFER_RECT, 1, 1, false, any_device, [](S s) {
            return copying(s, buffer_store, buffer_store, [](At at, cl_mem from, cl_mem to) { clEnqueueCopyBufferRect(at.queue, from, to, zero, zero, rows, 0, 0, 0, 0, WAITING); }); }},
        {"map-buffer", "clEnqueueMapBuffer", CL_COMMAND_MAP_BUFFER, 1, 0, true, any_device, [](S s) { return mapping(s, buffer_store, map_buffer<CL_MAP_READ>); }},
        {"map-for-writing", "clEnqueueMapBuffer", CL_COMMAND_MAP_BUFFER, 1, 0, true, any_device, [](S s) { return mapping(s, buffer_store, map_buffer<CL_MAP_WRITE>); }},
        {"unmap", "clEnqueueUnmapMemObject", CL_COMMAND_UNMAP_MEM_OBJECT, 1, 0, false, any_device, [](S s) { return unmapping(s, buffer_store, map_buffer<CL_MAP_READ>); }},
        {"migrate", "clEnqueueMigrateMemObjects", CL_COMMAND_MIGRATE_MEM_OBJECTS, 1, 2, false, any_device, [](S s) {
            const WritableMemory store = buffer_store(s);
            const cl_mem& list = s.keep<cl_mem>(store.object); // See memory.migration-list.
            return passing(store, [&list](At at) { clEnqueueMigrateMemObjects(at.queue, 1, &list, 0, WAITING); }); }},
        {"kernel", "clEnqueueNDRangeKernel", CL_COMMAND_NDRANGE_KERNEL, 1, 0, false, claims_compiler, [](S s) { return launching(s, false); }},
        {"task", "clEnqueueTask", CL_COMMAND_TASK, 1, 0, false, claims_compiler, [](S s) { return launching(s, true); }},
        {"native-kernel", "clEnqueueNativeKernel", CL_COMMAND_NATIVE_KERNEL, 1, 0, false, claims_native_kernels, [](S s) {
            return passing(buffer_store(s), [block = s.host(stale).data()](At at) { clEnqueueNativeKernel(at.queue, do_nothing, block, 8, 0, nullptr, nullptr, WAITING); }); }},
        {"marker", "clEnqueueMarkerWithWaitList", CL_COMMAND_MARKER, 1, 2, false, any_device, [](S s) {
            s.rely_on(BasicStep::marker);
            return passing(buffer_store(s), [](At at) { clEnqueueMarkerWithWaitList(at.queue, WAITING); }); }},
        {"barrier", "clEnqueueBarrierWithWaitList", CL_COMMAND_BARRIER, 1, 2, false, any_device, [](S s) {
            return passing(buffer_store(s), [](At at) { clEnqueueBarrierWithWaitList(at.queue, WAITING); }); }},
        {"write-image", "clEnqueueWriteImage", CL_COMMAND_WRITE_IMAGE, 1, 0, true, claims_images, [](S s) {
            return writing(s, image_store, [](At at, In in, cl_uchar* host) { clEnqueueWriteImage(at.queue, in.object, at.blocking, zero, pixels, 0, 0, host, WAITING); }); }},
        {"read-image", "clEnqueueReadImage", CL_COMMAND_READ_IMAGE, 1, 0, true, claims_images, [](S s) {
            return reading(s, image_store, [](At at, In in, cl_uchar* host) { clEnqueueReadImage(at.queue, in.object, at.blocking, zero, pixels, 0, 0, host, WAITING); }); }},
        {"copy-image", "clEnqueueCopyImage", CL_COMMAND_COPY_IMAGE, 1, 0, false, claims_images, [](S s) {
            return copying(s, image_store, image_store, [](At at, cl_mem from, cl_mem to) { clEnqueueCopyImage(at.queue, from, to, zero, zero, pixels, WAITING); }); }},
        {"fill-image", "clEnqueueFillImage", CL_COMMAND_FILL_IMAGE, 1, 2, false, claims_images, [](S s) {
            return writing(s, image_store, [](At at, In in, cl_uchar*) { clEnqueueFillImage(at.queue, in.object, fixture_colour.data(), zero, pixels, WAITING); }); }},
        {"image-to-buffer", "clEnqueueCopyImageToBuffer", CL_COMMAND_COPY_IMAGE_TO_BUFFER, 1, 0, false, claims_images, [](S s) {
            return copying(s, image_store, buffer_store, [](At at, cl_mem from, cl_mem to) { clEnqueueCopyImageToBuffer(at.queue, from, to, zero, pixels, 0, WAITING); }); }},
        {"buffer-to-image", "clEnqueueCopyBufferToImage", CL_COMMAND_COPY_BUFFER_TO_IMAGE, 1, 0, false, claims_images, [](S s) {
            return copying(s, buffer_store, image_store, [](At at, cl_mem from, cl_mem to) { clEnqueueCopyBufferToImage(at.queue, from, to, 0, zero, pixels, WAITING); }); }},
        {"map-image", "clEnqueueMapImage", CL_COMMAND_MAP_IMAGE, 1, 0, true, claims_images, [](S s) { return mapping(s, image_store, map_image); }},
        {"svm-copy", "clEnqueueSVMMemcpy", CL_COMMAND_SVM_MEMCPY, 2, 0, true, claims_svm, [](S s) {
            return reading(s, svm_store, [](At at, In in, cl_uchar* host) { clEnqueueSVMMemcpy(at.queue, at.blocking, host, in.pointer, fixture_bytes, WAITING); }); }},
        {"svm-fill", "clEnqueueSVMMemFill", CL_COMMAND_SVM_MEMFILL, 2, 0, false, claims_svm, [](S s) {
            return writing(s, svm_store, [](At at, In in, cl_uchar* host) { clEnqueueSVMMemFill(at.queue, in.pointer, host, 4, fixture_bytes, WAITING); }); }},
        {"svm-map", "clEnqueueSVMMap", CL_COMMAND_SVM_MAP, 2, 0, true, claims_svm, [](S s) { return mapping(s, svm_store, map_svm); }},
        {"svm-unmap", "clEnqueueSVMUnmap", CL_COMMAND_SVM_UNMAP, 2, 0, false, claims_svm, [](S s) { return unmapping(s, svm_store, map_svm); }},
        {"svm-free", "clEnqueueSVMFree", CL_COMMAND_SVM_FREE, 2, 0, false, claims_svm, [](S s) {
            void*& memory = s.keep(clSVMAlloc(s.context()(), CL_MEM_READ_WRITE, fixture_bytes, 0));
            return passing(buffer_store(s), [&memory](At at) { clEnqueueSVMFree(at.queue, 1, &memory, nullptr, nullptr, WAITING); }); }},
        {"svm-migrate", "clEnqueueSVMMigrateMem", CL_COMMAND_SVM_MIGRATE_MEM, 2, 1, false, claims_svm, [](S s) {
            const WritableMemory store = svm_store(s);
            const void*& memory = s.keep<const void*>(store.pointer);
            return passing(store, [&memory](At at) { clEnqueueSVMMigrateMem(at.queue, 1, &memory, nullptr, 0, WAITING); }); }},
    };
    // clang-format on
#undef WAITING
    return kinds;
}

std::vector<const CommandKind*> claimed_kinds(Session& session) {
    std::vector<const CommandKind*> kinds;
    for (const CommandKind& kind : command_kinds()) {
        if (session.at_least(kind.major, kind.minor) && kind.claimed(session)) {
            kinds.push_back(&kind);
        }
    }
    return kinds;
}

void run_unhindered(Session& session, const CommandKind& kind) {
    const CommandFixture fixture = kind.fixture(session);
    const cl::Event earlier = enqueue(fixture.earlier, session.queue());
    session.queue().finish();
    session.blame(kind.call);
    expect_completes(session, enqueue(fixture.command, session.queue(), {earlier, earlier}));
    fixture.check("the command's result");
}

} // namespace cldoctor
