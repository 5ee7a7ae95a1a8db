// Each hazard of tests/programs/hazards.c is found, and no way of ordering it is taken for one.

#include "support/verifying.hpp"

namespace cldoctor::testing {
namespace {

const Strings ways_of_the_host{"blocking", "finish", "wait", "later-blocking", "callback", "poll"};

Diagnosis trace_hazards(const Sandbox& box, const std::string& arguments, const std::string& command = "trace") {
    return box.run(command + " -- " + shell_word(fixture("hazards")) + " " + arguments);
}

Strings ids_in(const Diagnosis& run) {
    Strings ids;
    for (const Finding& finding : run.report.findings) {
        if (finding.id != "objects-left") {
            ids.push_back(finding.id);
        }
    }
    return ids;
}

} // namespace

TEST_CASE("hazards: unordered commands are found on every kind of memory, though the run is right") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    for (const std::string way : {"none", "flush", "out-of-order", "early-user-event"}) {
        const Diagnosis run = trace_hazards(box, way);
        CAPTURE(way, run.err);
        CHECK(run.status == 1);
        CHECK(run.problems() == Strings(6, "unordered-commands"));
        const Finding& first = run.report.findings.at(0);
        CHECK(first.blame == Blame::application);
        CHECK(mentions(first, "clEnqueueWriteBuffer in buffers (hazards.c:"));
        CHECK(mentions(first, "writes bytes 0 to 99, and clEnqueueReadBuffer in buffers"));
        CHECK(mentions(first, "comes from clCreateBuffer in new_buffer"));
        CHECK(first.fix.text.starts_with("Put the event of clEnqueueWriteBuffer in buffers"));
    }
    Strings ways = ways_of_the_host;
    ways.insert(ways.end(), {"in-order", "wait-list", "marker", "barrier", "barrier-list", "user-event"});
    for (const std::string& way : ways) {
        CAPTURE(way);
        CHECK(ids_in(trace_hazards(box, way)) == Strings{});
    }
}

TEST_CASE("hazards: the host must learn that a transfer has finished") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string kinds = " changed_source early_unmap last_read";
    const Strings unawaited(2, "transfer-not-awaited");
    for (const std::string way : {"none", "flush"}) {
        CHECK(trace_hazards(box, way + kinds).problems() == unawaited);
        const Diagnosis run = trace_hazards(box, way + kinds, "trace --bounds");
        CHECK(mentions(run.finding("host-memory-changed"), "changed the 4096 bytes given to clEnqueueWriteBuffer"));
    }
    for (const std::string& way : ways_of_the_host) {
        CAPTURE(way);
        CHECK(ids_in(trace_hazards(box, way + kinds, "trace --bounds")) == Strings{});
    }
}

TEST_CASE("hazards: a map whose memory goes to commands needs no wait, if they are ordered") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    for (const std::string command : {"trace", "trace --bounds"}) {
        CHECK(ids_in(trace_hazards(box, "none map_for_commands", command)) == Strings{});
    }
    CHECK(trace_hazards(box, "none map_for_other_queue").problems() == Strings(3, "transfer-not-awaited"));
}

TEST_CASE("hazards: an argument is an error only if the kernel is known to touch it") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    for (const std::string command : {"trace", "verify"}) {
        const Diagnosis run = trace_hazards(box, "none unused_argument unreached_argument", command);
        CAPTURE(command, run.err);
        CHECK(run.status == 0);
        CHECK(run.problems() == Strings{});
        CHECK(run.finding("used-while-mapped").blame == Blame::undetermined);
    }
    const Diagnosis run = trace_hazards(box, "none reached_argument");
    CHECK(run.finding("used-while-mapped").severity == Severity::error);
    CHECK(run.finding("unordered-commands").severity == Severity::error);
}

TEST_CASE("hazards: mapped memory, shared kernels and waste") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string kinds = " still_mapped shared_kernel waste";
    CHECK(ids_in(trace_hazards(box, "finish" + kinds)) == Strings{});
    const Diagnosis run = trace_hazards(box, "none" + kinds);
    CHECK(run.problems() == Strings{"used-while-mapped", "kernel-shared-by-threads"});
    CHECK(mentions(run.finding("used-while-mapped"), "maps it for writing"));
    CHECK(mentions(run.finding("kernel-shared-by-threads"), "argument 0 with clSetKernelArg in set_and_launch"));
    CHECK(mentions(run.finding("build-repeated"), "again 3 times, which took"));
    CHECK(mentions(run.finding("made-for-each-launch"), "120 times for 123 launches"));
    CHECK(mentions(run.finding("wait-after-each-launch"), "after 119 of the 123 launches"));

    const ProgramActivity& activity = run.report.program.value().activity.value();
    CHECK(activity.devices == Strings{run.driver("pocl").devices.at(0).name});
    CHECK(activity.builds == 4);
    CHECK(activity.guardable_launches == 123);
    CHECK(activity.peak_memory == 5 * 4096);
}

TEST_CASE("hazards: what may be sound is a note, unless verify saw the write") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    CHECK(trace_hazards(box, "none read_of_result").finding("unordered-commands").severity == Severity::note);
    CHECK(trace_hazards(box, "none read_of_result", "verify").problems() == Strings{"unordered-commands"});
    CHECK(ids_in(trace_hazards(box, "finish read_of_result", "verify")) == Strings{});
    CHECK(trace_hazards(box, "none hidden_order").finding("unordered-commands").severity == Severity::note);
}

TEST_CASE("hazards: a Python program's findings have its file and line") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.variables["PYTHONPATH"] = built("drivers/pyopencl/usr/lib/python3/dist-packages");
    box.write("script.py", R"(import pyopencl as cl
context = cl.create_some_context(interactive=False)
for size in [4] * 1000:
    cl.Buffer(context, 0, size)
def too_large():
    cl.Buffer(context, 0, 1 << 42)
too_large()
)");
    const Finding finding = box.run("trace -- python3 script.py").finding("calls-failed");
    CHECK(finding.summary.starts_with("clCreateBuffer in too_large (script.py:6) returned"));
    CHECK(finding.site.value_or(Frame{}).line == 6);
}

TEST_CASE("hazards: a run in which --bounds guarded nothing says so") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string command = "trace --bounds -- " + fixture("run-kernel") + " ";
    box.write("kernel.cl", "kernel void work(global int *out, global int *in) {}");
    CHECK(contains(box.run(command + "kernel.cl").err, "1, of which --bounds guarded 1"));
    CHECK(contains(box.run(command + "kernel.cl host").report.verdict, "--bounds could guard none of its launches"));
}

} // namespace cldoctor::testing
