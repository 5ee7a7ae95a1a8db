// Whom `cldoctor verify` blames.

#include "support/verifying.hpp"

namespace cldoctor::testing {
namespace {

struct OwnFault {
    std::string finding;
    std::string text;
    std::string body;
    std::string corrected;
    std::string setting;
    std::string corrected_setting;
};

const std::string mixing_body = "uint x = in[me];\nfor (int turn = 0; turn < 3; turn++) x = rotate(x, 5u) + turn;\n"
                                "out[me] = x;";

} // namespace

TEST_CASE("verify: each of a kernel's own faults has its finding, and its corrected twin none") {
    Sandbox box;
    if (!real_driver("Intel").add_to(box)) {
        return;
    }
    const std::string barrier = "barrier(CLK_LOCAL_MEM_FENCE);";
    const std::string ring = "local int ring[64]; ring[mine] = in[me];\n";
    for (const OwnFault& fault : std::vector<OwnFault>{
             {"data-race", "argument 0, `int* out`, at byte 0 of its", "out[0] += in[me];", "atomic_add(out, in[me]);"},
             {"data-race", "local memory",
              "local int n; if (mine == 0) n = 0; " + barrier + "\nn += 1;\n" + barrier + "out[me] = n;",
              "local int n; if (mine == 0) n = 0; " + barrier + "atomic_inc(&n);" + barrier + "out[me] = n;"},
             {"missing-barrier", "at line 3 and by the work-item Global(0,0,0) at line 4",
              ring + "out[me] = ring[(mine + 1) % 64];", ring + barrier + "out[me] = ring[(mine + 1) % 64];"},
             {"divergent-barrier", "Only 3 out of 64", "if (mine < 3) " + barrier + " out[me] = 1;",
              "if (in[0] > 0) " + barrier + " out[me] = 1;"},
             {"buffer-overrun",
              "Global(127,0,0) at line 3: argument 1, `int* in`, 4 bytes past the end of its 512 bytes",
              "out[me] = in[me + 1];", "out[me] = in[(me + 1) % 128];"},
             {"buffer-overrun", "argument 0, `int* out`, 4 bytes before its start", "out[(int)me - 1] = 1;",
              "out[me] = 1;"},
             {"misaligned-access", "argument 1, `int* in`",
              "int word = *(global int *)((global char *)in + 2);\nout[me] = word;",
              "out[me] = as_int(vload4(0, (global char *)in + 2));"},
             {"read-only-write", "argument 1, `int* in`", "in[me] = 1;", "in[me] = 1;", "read-only"},
             {"write-only-read", "argument 1, `int* in`", "out[me] = in[me];", "out[me] = in[me];", "write-only"},
             {"uninitialised-read", "at line 4", "int sum;\nout[me] = sum + in[me];",
              "int sum = 0; out[me] = sum + in[me];"},
             {"uninitialised-read", "nothing had written all of argument 0", "out[me] += in[me];", "out[me] = in[me];",
              "unwritten", "unwritten"}}) {
        CAPTURE(fault.body);
        const Diagnosis twin =
            verify_kernel(box, "", write_kernel(box, fault.corrected) + " " + fault.corrected_setting);
        CHECK(twin.problems() == Strings{});
        CHECK(twin.status == 0);
        CHECK(twin.report.verification.value().kernels.at(0).outcome == KernelOutcome::agrees);

        CHECK(verify_kernel(box, "", write_kernel(box, fault.body) + " " + fault.setting).problems() ==
              Strings{fault.finding});

        // Oclgrind has its own words for it.
        const std::string arguments = write_kernel(box, fault.body, without_twin) + " " + fault.setting;
        const Diagnosis run = verify_kernel(box, "", arguments);
        INFO(run.err);
        CHECK(run.problems() == Strings{fault.finding});
        CHECK(run.status == 1);
        CHECK(run.finding(fault.finding).blame == Blame::application);
        CHECK(mentions(run.finding(fault.finding), fault.text));
        CHECK(box.run("trace --oclgrind -- " + fixture("run-kernel") + " " + arguments).problems() ==
              Strings{fault.finding});
    }
}

TEST_CASE("verify: without Oclgrind, guard zones and other fillings still show a kernel's faults") {
    Sandbox box;
    if (!real_driver("Intel").add_to(box)) {
        return;
    }
    hide_oclgrind(box);
    const Diagnosis unset = verify_kernel(box, "", write_kernel(box, "out[me] += in[me];") + " unwritten");
    CHECK(mentions(unset.finding("uninitialised-read"), "argument 0"));
    const Diagnosis alone = verify_kernel(box, "", write_kernel(box, "out[me] = in[me];") + " unwritten");
    CHECK(alone.problems() == Strings{"no-witness"});
    CHECK(contains(alone.finding("no-witness").fix.text, "Install PoCL, Oclgrind or"));

    const std::string overrun = write_kernel(box, "out[2 * me + 2] = 1;", without_twin);
    CHECK(verify_kernel(box, "", overrun).finding("kernel-unsettled").blame == Blame::undetermined);
    CHECK(mentions(verify_kernel(box, against("PoCL 3.1"), overrun).finding("buffer-overrun"),
                   "just past the end of its 1024 bytes"));
}

TEST_CASE("verify: a launch that has overrun is replayed on a GPU only under --risky") {
    Sandbox box;
    box.add_faulty("gpu", "is-a-gpu\nover " + real_driver("Intel").library);
    if (!available(real_driver("Intel").library)) {
        return;
    }
    hide_oclgrind(box);
    const std::string overrun = write_kernel(box, "out[2 * me + 2] = 1;", without_twin);
    CHECK(mentions(verify_kernel(box, against("PoCL 3.1"), overrun).finding("kernel-unsettled"), "was spared"));
    CHECK(includes(verify_kernel(box, "--risky " + against("PoCL 3.1"), overrun).problems(), "buffer-overrun"));
}

TEST_CASE("verify: differences that the specification allows are only notes") {
    Sandbox box;
    box.add_faulty("driver", "over " + real_driver("Intel").library +
                                 "\nrewrites in[me] / 7.0f => in[me] * (1.0000002f / 7.0f)"
                                 "\nrewrites atomic_inc(in) => (129 - atomic_inc(in))"
                                 "\nrewrites atomic_xchg(out, (int)me) => atomic_xchg(out, 5)");
    if (!available(real_driver("Intel").library)) {
        return;
    }
    const std::string sum = "float sum = 0; for (int i = 0; i < 128; i++) sum += in[me] / 7.0f * in[i];"
                            "out[2 * me] = sum; ((global float *)out)[2 * me + 1] = sum;";
    const std::string chaos = "float x = in[me] / 103.0f; for (int i = 0; i < 60; i++) x = 3.9f * x - 3.9f * x * x;"
                              "out[me] = x * 1000;";
    for (const auto& [body, setting] : std::vector<std::pair<std::string, std::string>>{
             {sum, ""},
             {chaos, "options=-cl-fast-relaxed-math"},
             {"out[atomic_inc(in)] = me;", ""},
             {"atomic_xchg(out, (int)me);", ""},
             {"out[me] = get_local_size(0);", "group=0"},
             {"#if __OPENCL_VERSION__ >= 200\nout[me] = 1;\n#endif", ""}}) {
        CAPTURE(body);
        const Diagnosis run = verify_kernel(box, "", write_kernel(box, body) + " " + setting);
        INFO(run.err);
        CHECK(run.problems() == Strings{});
        CHECK(run.finding("lawful-difference").severity == Severity::note);
        CHECK(run.status == 0);
    }
    const Diagnosis padded =
        verify_kernel(box, "",
                      write_kernel(box, "Pair pair; pair.c = 1; pair.i = in[me]; ((global Pair *)out)[me] = pair;",
                                   "typedef struct { char c; int i; } Pair;"));
    CHECK(padded.problems() == Strings{});
    const Diagnosis copied =
        verify_kernel(box, "", write_kernel(box, "local int room[64]; int unset; room[mine] = unset;", without_twin));
    CHECK(copied.problems() == Strings{});
    CHECK(copied.finding("unset-bytes-copied").severity == Severity::note);
}

TEST_CASE("verify: kernels on which drivers differ and none is wrong get no driver accused") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    if (!available(real_driver("Intel").library)) {
        return;
    }
    CHECK(verify_kernel(box, against("Intel"), sample_kernel("escape-time")).problems() == Strings{});
    CHECK(verify_kernel(box, against("Intel"), sample_kernel("overflow")).problems() == Strings{"undefined-behaviour"});
    const Diagnosis overflow = verify_kernel(
        box, against("Intel"), write_kernel(box, "int near = INT_MAX - in[me]; out[me] = near + 50 > near;"));
    CHECK(mentions(overflow.finding("undefined-behaviour"), "signed overflow"));
    CHECK_FALSE(blames(overflow, Blame::driver));

    Sandbox right;
    REQUIRE(real_driver("Intel").add_to(right));
    const Diagnosis outvoted = verify_kernel(right, against("PoCL 3.1"), sample_kernel("fourth-dimension"));
    CHECK(outvoted.status == 0);
    CHECK_FALSE(blames(outvoted, Blame::driver));
    CHECK(contains(outvoted.report.verification.value().kernels.at(0).how, "past the third dimension"));
}

TEST_CASE("verify: a planted miscompilation is the driver's once a witness has run it") {
    Sandbox box;
    box.add_faulty("driver", "rewrites turn < 3 => turn < 4");
    if (!available(real_driver("Intel").library)) {
        return;
    }
    const std::string kernel = write_kernel(box, mixing_body);
    const Diagnosis alone = verify_kernel(box, "", kernel);
    CHECK(mentions(alone.finding("kernel-unsettled"), "No two other runs agree"));
    CHECK(alone.status == 1);

    const Diagnosis run = verify_kernel(box, against("Intel"), kernel + " items=262144");
    const Finding& finding = run.finding("kernel-miscompiled");
    CHECK(run.problems().size() == 1);
    CHECK(finding.driver == "driver");
    CHECK(finding.site.value_or(Frame{}).function == "run");
    CHECK(mentions(finding, "at element 0 of argument 0, `int* out`"));
    CHECK(mentions(finding, "Checks of every work-item"));
    CHECK_FALSE(finding.fix.verified);

    const Diagnosis in_part =
        verify_kernel(box, against("Intel"), write_kernel(box, mixing_body, without_twin) + " items=262144");
    CHECK(mentions(in_part.finding("kernel-miscompiled"), "rests on a part of it"));
}

TEST_CASE("verify: a wrong built-in function needs no witness, at any size") {
    Sandbox box;
    box.add_faulty("driver", "miscompiles rotate(x,y) (rotate(x, y) ^ 1)");
    const Diagnosis alone = verify_kernel(box, "", write_kernel(box, mixing_body) + " items=262144");
    CHECK(mentions(alone.finding("kernel-miscompiled"), "The device gets rotate wrong"));
    CHECK(alone.status == 1);
}

TEST_CASE("verify: another version of the driver is no witness") {
    Sandbox box;
    if (real_driver("PoCL 7.1").add_to(box)) {
        const Diagnosis run = verify_kernel(box, against("PoCL 3.1"), sample_kernel("ring-shift"));
        CHECK(run.problems() == Strings{"kernel-unsettled"});
        CHECK(mentions(run.finding("kernel-unsettled"), "Another version of the driver"));
        CHECK(run.finding("kernel-unsettled").fix.verified);
    }
}

TEST_CASE("verify: an unset variable shows beside images too") {
    Sandbox box;
    if (real_driver("Intel").add_to(box)) {
        const std::string kernel =
            box.write("kernel.cl", "typedef struct { int a[5]; } Record;\n"
                                   "kernel void work(global int *out, global int *in, read_only image2d_t from,\n"
                                   "  write_only image2d_t to, sampler_t sampler, Record record, local int *room) {\n"
                                   "  int sum START; int me = get_global_id(0);\n"
                                   "  out[me] = sum + read_imageui(from, sampler, (int2)(me, 1)).x; }");
        CHECK(verify_kernel(box, "", kernel + " mixed options=-DSTART=").problems() == Strings{"uninitialised-read"});
        CHECK(verify_kernel(box, "", kernel + " mixed options=-DSTART==0").problems() == Strings{});
        CHECK(box.run("trace --oclgrind -- " + fixture("run-kernel") + " " + kernel + " mixed options=-DSTART==0")
                  .problems() == Strings{});
    }
}

TEST_CASE("verify: a crash in a kernel is blamed by what the witnesses make of it") {
    Sandbox box;
    box.add_faulty("driver", "rewrites out[me] = 7; => out[me << 36] = 7;");
    if (!available(real_driver("Intel").library)) {
        return;
    }
    const Diagnosis sound = verify_kernel(box, against("Intel"), write_kernel(box, "out[me] = 7;"));
    CHECK(sound.problems() == Strings{"kernel-miscompiled"});
    CHECK(mentions(sound.finding("kernel-miscompiled"), "crashed (SIGSEGV)"));
    CHECK(verify_kernel(box, "", write_kernel(box, "out[me << 36] = 1;")).problems() == Strings{"buffer-overrun"});

    const std::string late = box.write("late.cl", "kernel void work(global int *out, global int *in, uint launch) {\n"
                                                  "out[get_global_id(0) << (launch == 9 ? 36 : 0)] = 1; }");
    const Diagnosis missed = verify_kernel(box, "--bounds --launches 1", late + " counted launches=20");
    CHECK(missed.finding("kernel-fault").blame == Blame::undetermined);
    CHECK(contains(missed.finding("kernel-fault").fix.text, "--kernel work --launches 9"));
    CHECK(mentions(verify_kernel(box, "--launches 9", late + " counted launches=20").finding("buffer-overrun"),
                   "launch 9 of"));
}

TEST_CASE("verify: a build that fails is the source's fault or the driver's") {
    Sandbox box;
    box.add_faulty("driver", "builds refuse refused_name\nbuilds segv fatal_name");
    const Diagnosis invalid = verify_kernel(box, "", write_kernel(box, "out[me] = missing_name; // private remark"));
    CHECK(invalid.problems() == Strings{"invalid-source"});
    CHECK(mentions(invalid.finding("invalid-source"), "missing_name"));
    CHECK(verify_kernel(box, "", sample_kernel("generic-pointer")).problems() == Strings{"invalid-source"});
    CHECK(verify_kernel(box, "", write_kernel(box, "int refused_name = 1;")).problems() ==
          Strings{"build-wrongly-failed"});
    CHECK(mentions(verify_kernel(box, "", write_kernel(box, "int fatal_name = 1;")).finding("build-wrongly-failed"),
                   "SIGSEGV"));
    CHECK(verify_kernel(box, "", write_kernel(box, "int refused_name = 1;") + " options=-Werror").problems() ==
          Strings{"kernel-unsettled"});

    box.write("folder/seven.h", "#define SEVEN 7\n");
    const Diagnosis quoted = verify_kernel(box, "",
                                           write_kernel(box, "#include \"seven.h\"\nout[me] = SEVEN;") + " " +
                                               shell_word("options=-I\"" + box.path("folder") + "\""));
    CHECK(contains(quoted.finding("build-wrongly-failed").fix.text, "without quotes"));

    hide_oclgrind(box);
    CHECK(verify_kernel(box, "", sample_kernel("generic-pointer")).problems() == Strings{"kernel-unsettled"});
}

TEST_CASE("verify: PoCL 7.1 takes the wrong version of OpenCL C") {
    Sandbox box;
    if (!real_driver("PoCL 7.1").add_to(box)) {
        return;
    }
    const Diagnosis refused = verify_kernel(box, "", sample_kernel("array-parameter"));
    CHECK(refused.problems() == Strings{"build-wrongly-failed"});
    CHECK(refused.finding("build-wrongly-failed").fix.verified);
    CHECK(contains(refused.finding("build-wrongly-failed").fix.text, "-cl-std=CL1.2"));
    const Diagnosis taken = verify_kernel(box, "", sample_kernel("generic-pointer"));
    CHECK(taken.problems() == Strings{"invalid-source"});
    CHECK(taken.status == 0);
}

} // namespace cldoctor::testing
