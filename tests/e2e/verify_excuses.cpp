// `cldoctor verify` excuses a difference only if that is shown, and accuses only on more than Oclgrind's word.

#include "support/verifying.hpp"

namespace cldoctor::testing {
namespace {

/// A sample kernel that also calls inexact functions, whose results change nothing.
std::string with_harmless_calls(const Sandbox& box, const std::string& name) {
    std::string source = system::read_start(SOURCE_FOLDER "/tests/kernels/" + name + ".cl");
    source.insert(source.rfind('}'), "float x = get_global_id(0);\n"
                                     "if (mad(x, 0.37f, 1.0f) + native_sqrt(x) + exp(x * 0.01f) < 0) out[0] = 7;\n");
    return box.write(name + ".cl", source);
}

KernelOutcome outcome_of(const Diagnosis& run) { return run.report.verification.value().kernels.at(0).outcome; }

/// The test driver over Intel's runtime, with these lines in its plan.
bool plant_over_intel(const Sandbox& box, const std::string& plan) {
    box.add_faulty("driver", "over " + real_driver("Intel").library + "\n" + plan);
    return available(real_driver("Intel").library);
}

const std::string in_floats = "global float *reals = (global float *)out; float x = in[me] * 0.37f;\n";

} // namespace

TEST_CASE("verify: each sample kernel gets its verdict, with harmless inexact calls in it too") {
    using enum KernelOutcome;
    const auto [kernel, driver, witness, outcome, text] =
        GENERATE(table<std::string, std::string, std::string, KernelOutcome, std::string>(
            {{"ring-shift-mad", "PoCL 7.1", "Intel", driver_fault, "inexactness of mad, native_sqrt and exp"},
             {"butterfly", "Intel", "PoCL 3.1", driver_fault, "OpenCL allows only one result"},
             {"fourth-dimension", "PoCL 3.1", "", driver_fault,
              "get_global_size past the third dimension wrong, at line 3"},
             {"vector-max", "Intel", "", agrees, ""},
             {"spare-lane", "Intel", "", agrees, ""},
             {"next-after-zero", "Rusticl", "Intel", differs_lawfully, "the flushing of denormal values"},
             {"padded-typedef", "Rusticl", "Intel", differs_lawfully, "Only padding differs"},
             {"contraction", "Rusticl", "Intel", differs_lawfully, "the contraction of"},
             {"unclaimed-atomics", "Rusticl", "Intel", application_fault, "needs cl_khr_int64_base_atomics"}}));
    Sandbox box;
    if (!real_driver(driver).add_to(box) || !available(real_driver("Intel").library)) {
        return;
    }
    const Diagnosis run = verify_kernel(box, witness.empty() ? "" : against(witness), with_harmless_calls(box, kernel));
    CAPTURE(kernel, run.err);
    CHECK(outcome_of(run) == outcome);
    CHECK(run.problems() == (outcome == driver_fault        ? Strings{"kernel-miscompiled"}
                             : outcome == application_fault ? Strings{"invalid-source"}
                                                            : Strings()));
    CHECK((text.empty() || std::ranges::any_of(run.report.findings, [&, text = text](const Finding& each) {
               return mentions(each, text);
           })));
    CHECK(run.report.verification->kernels.at(0).skipped.empty());
}

TEST_CASE("verify: an unset lane that is used is still found behind a built-in function") {
    Sandbox box;
    if (real_driver("Intel").add_to(box)) {
        const Diagnosis run =
            verify_kernel(box, "", write_kernel(box, "float4 place; place.x = in[me];\nout[me] = fabs(place).y;"));
        CHECK(mentions(run.finding("uninitialised-read"), "at line 4"));
    }
}

TEST_CASE("verify: a defect of the unoptimised build is that build's, and no matter of rounding") {
    Sandbox box;
    if (real_driver("PoCL 7.1").add_to(box)) {
        const Diagnosis run =
            verify_kernel(box, against("Intel"), sample_kernel("sub-group-count") + " options=-cl-std=CL3.0");
        CHECK(run.finding("kernel-miscompiled").severity == Severity::warning);
        CHECK(mentions(run.finding("kernel-miscompiled"), "The device gets get_num_sub_groups wrong"));
        CHECK(mentions(run.finding("kernel-miscompiled"), "-cl-opt-disable"));
        CHECK(run.status == 0);
    }
}

TEST_CASE("verify: a kernel that overflows the stack is cured by ulimit, and blames no compiler") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    hide_oclgrind(box);
    const std::string program = fixture("run-kernel") + " " + sample_kernel("huge-private");
    const Diagnosis run = box.run("verify " + against("Intel") + " -- " + program);
    CHECK(run.problems() == Strings{"stack-too-small"});
    const Fix& fix = run.finding("stack-too-small").fix;
    CHECK(fix.verified);
    CHECK(box.shell(fix.commands.at(0) + " && " + program).out == "86096e7b\n");
}

TEST_CASE("verify: a built-in function is held to the specification's bound for its type") {
    Sandbox box;
    if (!plant_over_intel(
            box, "miscompiles sin(x) cos(x)\nmiscompiles exp(x) ((double)exp((float)(x)))\n"
                 "miscompiles log(x) nextafter(log(x), 99.0f)\nmiscompiles native_cos(x) (native_cos(x) + 0.01f)")) {
        return;
    }
    const Diagnosis cosine = verify_kernel(box, "-o report.zip", write_kernel(box, in_floats + "reals[me] = sin(x);"));
    CHECK(cosine.problems() == Strings{"kernel-miscompiled"});
    CHECK(mentions(cosine.finding("kernel-miscompiled"), "The device gets sin wrong, at line 4"));
    CHECK(mentions(cosine.finding("kernel-miscompiled"), "Its reproducer was built and run, and fails here"));
    const Diagnosis single =
        verify_kernel(box, "", write_kernel(box, "((global double *)out)[me] = exp(in[me] * 0.03);"));
    CHECK(mentions(single.finding("kernel-miscompiled"), "The device gets exp wrong"));

    const Diagnosis lawful =
        verify_kernel(box, "", write_kernel(box, in_floats + "reals[me] = log(x) + native_cos(x);"));
    CHECK(lawful.problems() == Strings{});
    CHECK(mentions(lawful.finding("lawful-difference"), "keeps within the specification's bounds in all 101"));
    // A wrong value that the kernel throws away harms nothing.
    CHECK(verify_kernel(box, "", write_kernel(box, in_floats + "out[me] = sin(x) < 2;")).problems() == Strings{});

    box.add("driver", real_driver("Intel").library);
    CHECK(box.shell("unzip -qo report.zip && cd launches/1 && " + build_strictly + " && ./a.out").status == 0);
}

TEST_CASE("verify: a driver that computes double at the precision of float is wrong") {
    Sandbox box;
    if (plant_over_intel(box, "rewrites double product => float product")) {
        const std::string kernel =
            write_kernel(box, "double product = in[me] * 0.1;\n((global double *)out)[me] = product;");
        CHECK(verify_kernel(box, against("PoCL 3.1"), kernel).problems() == Strings{"kernel-miscompiled"});
        box.variables["CLDOCTOR_CLANG"] = "none";
        CHECK(verify_kernel(box, "", kernel).problems() == Strings{"kernel-unsettled"});
    }
}

TEST_CASE("verify: stand-ins do not excuse a defect that merely goes away with the rewriting") {
    Sandbox box;
    if (plant_over_intel(box, "rewrites 5; reals[128 + me] = exp( => 60; reals[128 + me] = exp(")) {
        const Diagnosis run = verify_kernel(box, against("PoCL 3.1"),
                                            write_kernel(box, in_floats + "out[me] = 5; reals[128 + me] = exp(x);"));
        CHECK(mentions(run.finding("kernel-miscompiled"), "gives 60 at element 0"));
    }
}

TEST_CASE("verify: undefined arithmetic is blamed only if fixing its result removes the difference") {
    Sandbox box;
    if (!plant_over_intel(box, "rewrites 12345 => 12346\nrewrites mul24(big, 3) => 9\nrewrites 7 / (in[me] - 1) => "
                               "(in[me] > 1 ? 7 / (in[me] - 1) : 5)")) {
        return;
    }
    for (const auto& [body, text] : {std::pair{"int big = in[me] << 23;\nout[me] = mul24(big, 3);", "A call of mul24"},
                                     {"\nout[me] = 7 / (in[me] - 1);", "An integer division by zero"}}) {
        const Diagnosis run = verify_kernel(box, "", write_kernel(box, body));
        CHECK(run.problems() == Strings{"undefined-behaviour"});
        CHECK(mentions(run.finding("undefined-behaviour"), text));
        CHECK(mentions(run.finding("undefined-behaviour"), "at line 4"));
    }
    const Diagnosis beside =
        verify_kernel(box, against("PoCL 3.1"), write_kernel(box, "out[me] = (in[me] * 0x7654321) ^ 12345;"));
    CHECK(beside.problems() == Strings{"kernel-miscompiled", "integer-overflow"});
    CHECK(mentions(beside.finding("kernel-miscompiled"), "also has arithmetic that is undefined"));
}

TEST_CASE("verify: a doubt that nothing has ruled out keeps a driver from blame") {
    Sandbox box;
    if (!plant_over_intel(box, "rewrites 12345 => 12346")) {
        return;
    }
    for (const auto& [body, text] :
         {std::pair{"out[me++] += 12345;", "could not be checked everywhere"},
          {"out[me] = 12345 ^ ((size_t)in & 1);", "an integer of a pointer"},
          {"out[me] = 12345 ^ __builtin_clz(in[me]);", "a function of a vendor's"},
          {"out[me] = 12345; atomic_xchg(out + 255, (int)me);", "that order changed nothing"}}) {
        CAPTURE(body);
        CHECK(mentions(verify_kernel(box, against("PoCL 3.1"), write_kernel(box, body)).finding("kernel-unsettled"),
                       text));
    }
}

TEST_CASE("verify: a kernel from a binary is not taken to have atomics") {
    Sandbox box;
    // The program's launch gets another result than the replay, as with a race.
    if (real_driver("Intel").add_to(box)) {
        const std::string kernel = write_kernel(box, "out[me] = (size_t)out >> 12;");
        REQUIRE(box.shell(fixture("run-kernel") + " " + kernel + " save=kernel.bin").status == 0);
        const Diagnosis run = verify_kernel(box, "", kernel + " load=kernel.bin");
        CHECK(mentions(run.finding("kernel-unsettled"), "one result and the replay another"));
        CHECK(run.status == 1);
    }
}

TEST_CASE("verify: without Clang it compares, leaves the rest undetermined, and says what to install") {
    Sandbox box;
    if (!plant_over_intel(box, "rewrites 12345 => 12346\nmiscompiles log(x) nextafter(log(x), 99.0f)")) {
        return;
    }
    for (const char* program : {"oclgrind", "sh", "addr2line"}) {
        fs::create_directories(box.path("only"));
        fs::create_symlink(std::string("/usr/bin/") + program, box.path("only/") + program);
    }
    const auto verify_alone = [&](const std::string& kernel) {
        const Outcome run = box.shell("PATH=" + box.path("only") + " " + built("bin/cldoctor") +
                                      " verify -o report.json -- " + fixture("run-kernel") + " " + kernel);
        return Diagnosis{run, parse_report(system::read_start(box.path("report.json")))};
    };
    const Diagnosis rounded = verify_alone(write_kernel(box, "out[me] = as_int(log((float)in[me]));"));
    CHECK(rounded.status == 0);
    CHECK(outcome_of(rounded) == KernelOutcome::within_rounding);
    CHECK(rounded.finding("kernel-unsettled").severity == Severity::note);
    CHECK(contains(rounded.report.verdict, "the built-in functions of 1 kernel"));

    for (const std::string& kernel :
         {write_kernel(box, "out[me] = 12345;"), sample_kernel("vector-max"), sample_kernel("spare-lane")}) {
        const Diagnosis run = verify_alone(kernel);
        CHECK(run.problems() == Strings{"kernel-unsettled"});
        CHECK(contains(run.finding("kernel-unsettled").fix.text, "Install Clang"));
    }
    CHECK(verify_alone(write_kernel(box, "out[0] += in[me];")).problems() == Strings{"data-race"});
}

TEST_CASE("verify: Oclgrind checks the code that the device compiles") {
    Sandbox box;
    if (real_driver("Intel").add_to(box)) {
        const auto overrun_if = [&](const std::string& condition) {
            return verify_kernel(box, "",
                                 write_kernel(box, "#if __OPENCL_VERSION__ " + condition +
                                                       "\nme++;\n#endif\nout[0] = 0 * in[me];"))
                .problems();
        };
        CHECK(overrun_if(">= 200") == Strings{"buffer-overrun"});
        CHECK(overrun_if("< 200") == Strings{});
    }
}

TEST_CASE("verify: a later launch's new fault is reported beside the first one's") {
    Sandbox box;
    if (real_driver("Intel").add_to(box)) {
        const std::string kernel =
            box.write("kernel.cl", "kernel void work(global int *out, global int *in, uint launch) {\n"
                                   "int me = get_global_id(0); out[255] = me;\n"
                                   "if (launch == 3) out[me] = in[me + 1]; }");
        CHECK_THAT(verify_kernel(box, "", kernel + " counted launches=3").problems(),
                   Catch::Matchers::UnorderedEquals(Strings{"data-race", "buffer-overrun"}));
    }
}

} // namespace cldoctor::testing
