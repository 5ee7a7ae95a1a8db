// Work that takes seconds or much memory, and faults on purpose.

#include <numeric>

#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

using Clock = std::chrono::steady_clock;

const Trait heavy_rules =
    traits({tests("clEnqueueNDRangeKernel"), rule("Executing Kernels"), tier(Tier::full), phase(Phase::last),
            since(1, 1), affects("programs with large inputs", "Work in smaller pieces.")});

/// Launches long work in slices that each take a moment, so that a slow device shows progress and a
/// desktop stays alive.
class ShortLaunches {
public:
    ShortLaunches(Session& session, std::uint64_t planned_items) : session_(session), planned_(planned_items) {}

    void run(cl::Kernel& kernel, std::size_t items) {
        for (std::size_t first = 0; first < items;) {
            const std::size_t count = std::min(slice_, items - first);
            const auto start = Clock::now();
            kernel.setArg(0, static_cast<cl_uint>(first));
            session_.launch(kernel, count);
            session_.queue().finish();
            const std::chrono::duration<double> took = Clock::now() - start;
            slice_ = took.count() < 0.1 ? std::min(slice_ * 8, std::size_t{1} << 24) : slice_;
            first += count;
            done_ += count;
            give_up_if_hopeless();
        }
    }

private:
    void give_up_if_hopeless() {
        const double spent = std::chrono::duration<double>(Clock::now() - began_).count();
        if (const double total = spent * static_cast<double>(planned_) / static_cast<double>(done_);
            spent > 15 && total > 600) {
            session_.end(Status::skipped, fmt::format("this device would need about {:.0f} minutes", total / 60));
        }
    }

    Session& session_;
    std::uint64_t planned_;
    std::uint64_t done_ = 0;
    std::size_t slice_ = 4096;
    Clock::time_point began_ = Clock::now();
};

void need_memory(Session& session, std::uint64_t bytes) {
    const bool fits = session.device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) >= bytes &&
                      session.device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) >= 2 * bytes;
    session.need(fits && bytes <= SIZE_MAX / 4, fmt::format("room for a buffer of {} MiB", bytes >> 20));
}

const cl::Program& heavy_program(Session& session) {
    session.need(claims_longs(session), "64-bit integers");
    return session.program("heavy");
}

[[noreturn]] void observe_overrun(Session& session, cl_ulong index) {
    const cl::Buffer& buffer = session.buffer(Words(1000));
    session.launch(session.kernel(heavy_program(session), "overrun", buffer, index), 1);
    const cl_int finished = status_of([&] { session.queue().finish(); });
    const auto host = session.host(Words(1));
    const cl_int read =
        status_of([&] { session.queue().enqueueReadBuffer(buffer, CL_TRUE, 0, sizeof(cl_uint), host.data()); });
    session.leave(Status::observed, finished == CL_SUCCESS && read == CL_SUCCESS
                                        ? "no call reports it"
                                        : fmt::format("clFinish returns {}, and the next read {}", finished, read));
}

} // namespace

PROBE("kernel.bitonic-sort", "A bitonic sort of 20 million integers gives the known answer", heavy_rules) {
    constexpr cl_uint count = 20'000'000;
    constexpr cl_uint padded = 1U << 25;
    constexpr std::uint64_t passes = 25 * 26 / 2;
    need_memory(session, std::uint64_t{padded} * sizeof(cl_uint));
    const cl::Buffer data(session.context(), CL_MEM_READ_WRITE, std::size_t{padded} * sizeof(cl_uint));
    ShortLaunches slicer(session, padded + passes * padded / 2);
    slicer.run(session.kernel(heavy_program(session), "scramble", cl_uint{0}, data, count), padded);
    cl::Kernel& pass = session.kernel(session.program("basic"), "bitonic", cl_uint{0}, data);
    for (cl_uint block = 2; block <= padded; block *= 2) {
        for (cl_uint distance = block / 2; distance > 0; distance /= 2) {
            pass.setArg(2, block);
            pass.setArg(3, distance);
            slicer.run(pass, padded / 2);
        }
    }
    Words sorted(count);
    std::iota(sorted.begin(), sorted.end(), 0);
    expect_contents(session, data, sorted, "the integers in order");
}

PROBE("kernel.many-launches", "Five thousand short launches all run, in order, without stalling", heavy_rules,
      affects("programs that launch many small kernels", "Call clFinish every few hundred launches.")) {
    StepBuffer data(session);
    Events slice_ends;
    for (int launch = 1; launch <= 5000; ++launch) {
        const cl::Event event = data.step(session.queue());
        if (launch % 50 == 0) {
            slice_ends.push_back(event);
        }
    }
    for (const cl::Event& event : slice_ends) {
        expect_completes(session, event);
    }
    data.expect_in_order("the result of every launch, in order");
}

PROBE("memory.large-buffer", "A buffer of 256 MiB is written, copied and read back whole", heavy_rules,
      tests("clEnqueueWriteBuffer"), rule("Reading, Writing and Copying Buffer Objects")) {
    const Words values = [&] {
        need_memory(session, std::uint64_t{512} << 20);
        return noise((std::size_t{64} << 20) + 1, 121);
    }();
    const cl::Buffer& first = session.buffer(values);
    expect_contents(session, first, values, "the data that was written");
    session.blame("clEnqueueCopyBuffer");
    const cl::Buffer second(session.context(), CL_MEM_READ_WRITE, values.size() * sizeof(cl_uint));
    session.queue().enqueueCopyBuffer(first, second, 0, 0, values.size() * sizeof(cl_uint));
    expect_contents(session, second, values, "the data that was copied");
}

PROBE("memory.past-2-gib", "Transfers and a kernel's indices work on both sides of 2^31", heavy_rules,
      tests("clEnqueueWriteBuffer")) {
    constexpr std::size_t window = 4096;
    constexpr std::uint64_t boundary = std::uint64_t{1} << 31;
    need_memory(session, boundary + window);
    constexpr auto start = static_cast<std::size_t>(boundary - window);
    const cl::Buffer buffer(session.context(), CL_MEM_READ_WRITE, start + 2 * window);
    const auto expect_window = [&](const Bytes& expected, const std::string& what) {
        const auto read = session.host(Bytes(expected.size()));
        session.queue().enqueueReadBuffer(buffer, CL_TRUE, start, read.size(), read.data());
        expect_data(read, expected, what);
    };
    Bytes expected = noise<cl_uchar>(2 * window, 122);
    const auto data = session.host(expected);
    session.queue().enqueueWriteBuffer(buffer, CL_TRUE, start, window, data.data());
    session.queue().enqueueWriteBuffer(buffer, CL_TRUE, start + window, window, &data[window]);
    expect_window(expected, "the bytes that were written around 2^31");
    session.blame("clEnqueueNDRangeKernel");
    session.queue().enqueueNDRangeKernel(session.kernel(heavy_program(session), "stamp", buffer), start, 2 * window);
    for (std::size_t index = 0; index < expected.size(); ++index) {
        expected[index] = static_cast<cl_uchar>(index + index / window * 100);
    }
    expect_window(expected, "work-items with ids around 2^31 to write their own bytes");
}

static const Trait overrun_rules =
    traits({heavy_rules, left_open(), tier(Tier::risky), phase(Phase::last),
            affects("programs whose kernels go out of bounds", "Run the kernel on Oclgrind, which names the line.")});

PROBE("kernel.write-just-past-buffer", "How a write one element past a buffer shows itself", overrun_rules) {
    observe_overrun(session, 1000);
}

PROBE("kernel.write-far-past-buffer", "How a write far outside a buffer shows itself", overrun_rules) {
    observe_overrun(session,
                    session.device_info<cl_uint>(CL_DEVICE_ADDRESS_BITS) == 64 ? cl_ulong{1} << 38 : cl_ulong{1} << 29);
}

} // namespace cldoctor
