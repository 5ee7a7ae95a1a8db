
#include "heat_grid.hpp"
#include "worker/vocabulary.hpp"

namespace cldoctor {

static const Trait kernel_rules =
    traits({tests("clEnqueueNDRangeKernel"), rule("Executing Kernels"),
            affects("programs that launch kernels this way",
                    "Launch in one dimension with no offset, and work out indices in the kernel.")});

namespace {

using Extent = std::array<std::size_t, 3>;

struct Grid {
    cl_uint dimensions;
    Extent global;
    Extent local; ///< Zeros leave the choice to the driver.
    Extent offset;
};

void need_group_of(Session& session, const cl::Kernel& kernel, const Extent& local) {
    std::vector<std::size_t> widest(
        std::clamp(session.device_info<cl_uint>(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), 3U, 1024U));
    clGetDeviceInfo(session.device(), CL_DEVICE_MAX_WORK_ITEM_SIZES, widest.size() * sizeof(std::size_t), widest.data(),
                    nullptr);
    const std::size_t size = local[0] * local[1] * local[2];
    std::size_t most = 0;
    clGetKernelWorkGroupInfo(kernel(), session.device(), CL_KERNEL_WORK_GROUP_SIZE, sizeof(most), &most, nullptr);
    session.need(most >= size && std::equal(local.begin(), local.end(), widest.begin(), std::less_equal{}),
                 "work-groups of " + join(decimals(std::span(local)), "x"));
}

/// Each work-item counts itself and writes what it knows of its place, as kernels/basic.cl lays out.
void expect_grid(Session& session, const Grid& grid) {
    constexpr std::size_t fields = 8;
    const std::size_t items = grid.global[0] * grid.global[1] * grid.global[2];
    const bool chosen = grid.local[0] != 0;
    // The spare record at the end counts work-items that should not exist.
    Words expected((items + 1) * fields);
    const cl::Buffer& out = session.buffer(expected);
    const auto packed = [](const std::function<std::size_t(std::size_t)>& part) {
        return static_cast<cl_uint>(part(0) + (part(1) << 20) + (part(2) << 26));
    };
    const cl::Kernel& kernel =
        session.kernel(session.program("basic"), "locate", out, static_cast<cl_uint>(items), cl_uint{chosen ? 1U : 0U});
    need_group_of(session, kernel, grid.local);
    clEnqueueNDRangeKernel(session.queue()(), kernel(), grid.dimensions,
                           grid.offset == Extent{} ? nullptr : grid.offset.data(), grid.global.data(),
                           chosen ? grid.local.data() : nullptr, 0, nullptr, nullptr);
    for (std::size_t item = 0; item < items; ++item) {
        const Extent place{item % grid.global[0], item / grid.global[0] % grid.global[1],
                           item / grid.global[0] / grid.global[1]};
        const std::array<cl_uint, fields> record{
            1,
            grid.dimensions,
            packed([&](std::size_t d) { return place[d] + grid.offset[d]; }),
            packed([&](std::size_t d) { return grid.global[d]; }),
            chosen ? packed([&](std::size_t d) { return grid.local[d]; }) : 0,
            chosen ? packed([&](std::size_t d) { return place[d] % grid.local[d]; }) : 0,
            chosen ? packed([&](std::size_t d) { return place[d] / grid.local[d]; }) : 0,
            chosen ? packed([&](std::size_t d) { return grid.global[d] / grid.local[d]; }) : 0};
        std::ranges::copy(record, expected.begin() + static_cast<std::ptrdiff_t>(item * fields));
    }
    const auto text = [&](const Extent& extent) {
        return join(decimals(std::span(extent).first(grid.dimensions)), "x");
    };
    expect_contents(session, out, expected,
                    fmt::format("each work-item of {} (local size {}, offset {}) to run once and know its place",
                                text(grid.global), chosen ? text(grid.local) : "NULL", text(grid.offset)));
}

} // namespace

PROBE("kernel.heat-stencil", "Fourteen steps of a five-point stencil on doubles match the host", kernel_rules,
      affects("programs that compute in double precision", "Compute in single precision, or on another device.")) {
    session.need(session.has_extension("cl_khr_fp64"), "double precision");
    constexpr std::size_t steps = HeatGrid<double>::exact_steps;
    HeatGrid<double> grid;
    const std::array buffers{session.buffer(grid.temperatures), session.buffer(grid.temperatures)};
    for (std::size_t step = 0; step < steps; ++step) {
        const cl::Kernel& heat =
            session.kernel(session.program("basic"), "heat", buffers[step % 2], buffers[1 - step % 2]);
        session.launch(heat, {grid_side, grid_side});
        grid.step();
    }
    expect_contents(session, buffers[steps % 2], grid.temperatures, "the temperatures that the host computed");
}

// Some drivers compile a kernel anew for each local size, so these share a few.

PROBE("kernel.work-sizes", "Every work-item of a 1, 2 or 3-dimensional launch runs once, with the right ids and sizes",
      kernel_rules, since(1, 1)) {
    expect_grid(session, {1, {1, 1, 1}, {}, {}});
    // The embedded profile promises buffers of only 1 MiB.
    const bool has_room = session.device_info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) >= 4 << 20;
    expect_grid(session, {1, {has_room ? 70001U : 7001U, 1, 1}, {}, {}});
    expect_grid(session, {1, {24, 1, 1}, {4, 1, 1}, {}});
    expect_grid(session, {2, {12, 5, 1}, {4, 1, 1}, {}});
    expect_grid(session, {3, {8, 6, 9}, {4, 2, 3}, {}});
}

PROBE("kernel.global-offset", "A global offset shifts the ids in every dimension", kernel_rules, since(1, 1)) {
    expect_grid(session, {1, {24, 1, 1}, {4, 1, 1}, {1003, 0, 0}});
    expect_grid(session, {2, {12, 5, 1}, {4, 1, 1}, {0, 7, 0}});
    expect_grid(session, {3, {8, 3, 5}, {4, 1, 1}, {5, 2, 11}});
    expect_grid(session, {1, {1, 1, 1}, {}, {9, 0, 0}});
}

PROBE("kernel.local-memory",
      "Work-items of a group share local memory across a barrier, and local arguments do not overlap", kernel_rules,
      tests("clSetKernelArg"), rule("Setting Kernel Arguments"),
      affects("programs that use local memory", "Declare local arrays inside the kernel.")) {
    constexpr std::size_t group = 16;
    // The embedded profile promises only 1 KiB.
    const cl_uint each = session.device_info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) >= 16384 ? 64 : 4;
    const Words values = noise(group * 8, 111);
    const cl::Buffer& data = session.buffer(values);
    const cl::LocalSpaceArg room = cl::Local(group * each * sizeof(cl_uint));
    const cl::Kernel& kernel = session.kernel(session.program("basic"), "share", data, room, room, each);
    need_group_of(session, kernel, {group, 1, 1});
    session.queue().enqueueNDRangeKernel(kernel, cl::NullRange, values.size(), group);
    Words expected;
    for (std::size_t item = 0; item < values.size(); ++item) {
        const cl_uint mirrored = values[item / group * group + group - 1 - item % group];
        expected.push_back(mirrored * each * 3 + values[item / group * group]);
    }
    expect_contents(session, data, expected, "each work-item to read what others of its group wrote");
}

PROBE("kernel.atomics", "Atomic operations on global memory lose no update", kernel_rules, since(1, 1),
      rule("Atomic Functions"), affects("programs that use atomics", "Reduce in several passes instead.")) {
    constexpr cl_uint items = 4096;
    const cl::Buffer& totals = session.buffer(Words(4));
    session.launch(session.kernel(session.program("basic"), "tally", totals), items);
    expect_contents(session, totals, Words{items, items * (items - 1) / 2, items - 1, 1},
                    "a count, a sum, a maximum and one winner");
}

static const Trait argument_rules =
    traits({tests("clSetKernelArg"), rule("Setting Kernel Arguments"),
            affects("programs that pass such arguments",
                    "Pass the values in a buffer, and use a kernel object for each launch.")});

PROBE("kernel.argument-types", "Scalars, vectors, constant buffers and NULL arrive as they were passed",
      argument_rules) {
    const cl::Buffer& out = session.buffer(Words(8));
    const cl::Buffer& table = session.buffer(Words{1, 2, 0xfeedface});
    const cl_uint4 four{{1, 20, 300, 0x40000000}};
    const cl_uint16 sixteen{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 0x77000000}};
    cl::Kernel& kernel = session.kernel(session.program("basic"), "receive", out, cl_char{-7}, cl_ushort{0xfedc},
                                        cl_int{-123456789}, cl_float{0.15625F}, four, sixteen, table, table);
    clSetKernelArg(kernel(), 8, sizeof(cl_mem), nullptr);
    session.launch(kernel, 1);
    expect_contents(session, out,
                    Words{0xfffffff9, 0xfedc, 0xf8a432eb, 0x3e200000, 0x40000141, 0x77000008, 0xfeedface, 1},
                    "each argument's value");
}

PROBE("kernel.arguments-are-captured", "A launch keeps the arguments that it had when it was enqueued", argument_rules,
      since(1, 1)) {
    const cl::Buffer& first = session.buffer(Words(StepBuffer::length));
    const cl::Buffer& second = session.buffer(Words(StepBuffer::length));
    cl::Kernel& kernel = session.kernel(session.program("basic"), "advance", first);
    const auto step = session.host(Words{1});
    cl::UserEvent gate = session.gate();
    enqueue_something(session, session.queue(), {gate});
    const auto launch_with = [&](cl_uint value) {
        overwrite(step, {value});
        kernel.setArg(1, sizeof(cl_uint), step.data());
        overwrite(step, {999});
        session.launch(kernel, StepBuffer::length);
    };
    launch_with(1);
    launch_with(2);
    launch_with(0);
    kernel.setArg(0, second);
    session.launch(kernel, StepBuffer::length);
    launch_with(0x10007);
    kernel.setArg(1, cl_uint{500});
    gate.setStatus(CL_COMPLETE);
    expect_contents(session, first, Words(StepBuffer::length, 15), "three launches with three values");
    expect_contents(session, second, Words(StepBuffer::length, 0x10007), "the launches after the buffer was changed");
}

PROBE("kernel.clone", "A cloned kernel has the original's arguments, and its own from then on", argument_rules,
      since(2, 1), tests("clCloneKernel"), rule("Copying Kernel Objects"),
      only_affects("programs that clone kernels", "Create another kernel and set its arguments.")) {
    const cl::Buffer& data = session.buffer(Words(StepBuffer::length));
    cl::Kernel& original = session.kernel(session.program("basic"), "advance", data, cl_uint{4});
    const cl::Kernel& clone = session.keep(original.clone());
    expect_distinct(clone(), original(), "kernel");
    original.setArg(1, cl_uint{5});
    expect_error(CL_SUCCESS, "launching a clone", [&] { session.launch(clone, StepBuffer::length); });
    session.launch(original, StepBuffer::length);
    expect_contents(session, data, Words(StepBuffer::length, 17), "the clone's step and then the original's");
}

PROBE("kernel.bad-launches", "Wrong names, argument indices, sizes and work sizes are refused", kernel_rules,
      only_affects("programs that launch a kernel wrongly, and are not told",
                   "Check arguments and work sizes yourself.")) {
    const cl::Program& program = session.program("basic");
    cl::Kernel& kernel = session.kernel(program, "advance", session.buffer(Words(StepBuffer::length * 2)));
    const cl::CommandQueue& queue = session.queue();
    expect_error(CL_INVALID_KERNEL_ARGS, "an argument that was never set",
                 [&] { queue.enqueueNDRangeKernel(kernel, cl::NullRange, StepBuffer::length); });
    session.blame("clSetKernelArg");
    expect_error(CL_INVALID_ARG_INDEX, "a third argument of two", [&] { kernel.setArg(2, cl_uint{1}); });
    expect_error(CL_INVALID_ARG_SIZE, "two bytes for a uint", [&] { kernel.setArg(1, cl_ushort{1}); });
    kernel.setArg(1, cl_uint{1});
    session.blame("clEnqueueNDRangeKernel");
    need_group_of(session, kernel, {4, 1, 1});
    // Programs in OpenCL C 1.x must have uniform work-groups, whatever the device can do.
    expect_error(CL_INVALID_WORK_GROUP_SIZE, "a local size that does not divide the global size",
                 [&] { queue.enqueueNDRangeKernel(kernel, cl::NullRange, 10, 4); });
    expect_error(CL_INVALID_WORK_DIMENSION, "no dimensions", [&] {
        clEnqueueNDRangeKernel(queue(), kernel(), 0, nullptr, &StepBuffer::length, nullptr, 0, nullptr, nullptr);
    });
    session.blame("clCreateKernel");
    expect_error(CL_INVALID_KERNEL_NAME, "the start of a kernel's name",
                 [&] { const cl::Kernel none(program, "adv"); });
    session.blame("clGetKernelInfo");
    expect_info<cl_uint>(clGetKernelInfo, kernel(), CL_KERNEL_NUM_ARGS, 2);
}

} // namespace cldoctor
