// What `cldoctor verify` takes from a program, and what it leaves.

#include "support/verifying.hpp"

namespace cldoctor::testing {
namespace {

const KernelCheck& only_kernel(const Diagnosis& run) {
    INFO(run.err);
    REQUIRE(run.report.verification.value().kernels.size() == 1);
    return run.report.verification->kernels.front();
}

} // namespace

TEST_CASE("verify: every kind of argument and of build is replayed, and saved for a reproducer") {
    Sandbox box;
    box.add_faulty("driver", "over " + real_driver("Intel").library + "\nrewrites 12345 => 12346");
    if (!available(real_driver("Intel").library)) {
        return;
    }
    box.write("headers/outer.h", "#pragma once\n#include \"../deep/inner.h\"\n");
    box.write("deep/inner.h", "\xef\xbb\xbf#pragma once\r\n#include <outer.h>\r\n#define INNER 5\r\n");
    box.write("other.cl", "#include \"given.h\"\nint other(int x) { return x * GIVEN; }\n");
    const std::string plain = "kernel void work(global int *out, global int *in) { size_t me = get_global_id(0);\n";
    const auto [source, settings] = GENERATE_COPY(table<std::string, std::string>(
        {{"typedef struct { int a[5]; } Record;\n"
          "kernel void work(global int *out, global int *in, read_only image2d_t from, write_only image2d_t to,\n"
          "                 sampler_t sampler, Record record, local int *room) {\n"
          "int me = get_global_id(0); int2 at = (int2)(me % 16, me / 16); room[me % 64] = record.a[me % 5];\n"
          "write_imageui(to, at, (uint4)(room[me % 64])); out[me] = in[me] + get_image_width(from) + NUMBER; }",
          "mixed hidden"},
         {plain + "out[me] = 3; out[128 + me] = in[me] + NUMBER; }", "parts"},
         {"#include <outer.h>\n" + plain + "out[me] = INNER; out[128 + me] = in[me] + NUMBER; }",
          "same 'options=-I headers'"},
         {"int other(int x);\n" + plain + "out[me] = other(in[me]) + NUMBER; }", "link=other.cl"},
         {plain + "out[me] = in[me] + NUMBER; }", "save=kernel.bin"}}));
    CAPTURE(settings);
    const auto with = [&, source = source](const std::string& number) {
        return box.write("kernel.cl", "#define NUMBER " + number + "\n" + source) + " ";
    };
    const std::string digest = box.shell(fixture("run-kernel") + " " + with("1") + settings).out;
    const Diagnosis right = verify_kernel(box, "", with("1") + settings);
    CHECK(right.out == digest);
    CHECK(right.problems() == Strings{});
    CHECK(only_kernel(right).how.starts_with("replayed on driver/0, its unoptimised build and Oclgrind"));

    const Diagnosis wrong = verify_kernel(box, "-o report.zip", with("12345") + settings);
    CHECK(wrong.problems() == Strings{"kernel-unsettled"});
    REQUIRE(box.shell("rm -r headers deep; unzip -qo report.zip && cd launches/1 && " + build_strictly).status == 0);
    CHECK(box.shell("cd launches/1 && ./a.out").status == 1);
    box.add("driver", real_driver("Intel").library);
    CHECK(box.shell("cd launches/1 && ./a.out").status == 0);
    CHECK(box.run("verify report.zip").status == 0);
}

TEST_CASE("verify: what cannot be replayed is listed with the reason, and checking nothing is an error") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string kernel = write_kernel(box, "out[me] = 1;");
    REQUIRE(box.shell(fixture("run-kernel") + " " + kernel + " save=kernel.bin").status == 0);
    for (const auto& [options, settings, reason] :
         std::vector<std::array<std::string, 3>>{{"", "load=kernel.bin", "kernel cache"},
                                                 {"", "gated", "held by a user event"},

                                                 {"--launch-memory 1", "items=262144", "--launch-memory"},
                                                 {"--launches 5-6", "launches=4", "fewer launches"},
                                                 {"--kernel 'other*' --fail-on never", "", "--kernel leaves it out"}}) {
        const Diagnosis run = verify_kernel(box, options, kernel + " " + settings);
        CAPTURE(run.err);
        CHECK(run.status == 1);
        CHECK(run.problems() == Strings{"nothing-verified"});
        CHECK(mentions(run.finding("nothing-verified"), reason));
    }
    CHECK(mentions(box.run("verify -- clinfo -l").finding("nothing-verified"), "launched no kernel"));
}

TEST_CASE("verify: takes the launches that are asked for, and leaves no file") {
    Sandbox box;
    if (!real_driver("Intel").add_to(box)) {
        return;
    }
    const std::string arguments = write_kernel(box, "out[me] += in[me];") + " launches=5000";
    const Diagnosis usual = verify_kernel(box, "--kernel 'w*k'", arguments);
    CHECK(usual.out == box.shell(fixture("run-kernel") + " " + arguments).out);
    CHECK(only_kernel(usual).launches == 5000);
    CHECK(only_kernel(usual).screened == 5000);
    CHECK(only_kernel(verify_kernel(box, "--via loader --launches 5000-9000", arguments)).checked == 1);
    const Diagnosis hurried = verify_kernel(box, "--launches 1-200 --seconds 0.2", arguments);
    CHECK(only_kernel(hurried).screened == 200);
    CHECK(only_kernel(hurried).witnessed < 200);
    CHECK(box.shell("ls -A \"$TMPDIR\"").out.empty());
}

TEST_CASE("verify: the user's data does not stay behind if cldoctor is killed") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string program = fixture("run-kernel") + " " + write_kernel(box, "out[me] = 1;");
    box.write("program.sh", program + "; ls $TMPDIR/*/*.launch > captured; kill -9 $PPID");
    const Outcome run =
        box.shell("cldoctor verify -- sh program.sh >/dev/null; "
                  "for i in $(seq 200); do [ -z \"$(ls -A $TMPDIR)\" ] || sleep 0.1; done; ls -A $TMPDIR");
    CHECK(contains(system::read_start(box.path("captured")), ".launch"));
    CHECK(run.out.empty());
}

TEST_CASE("verify: wrong usage is refused before the program runs") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
             {"verify", "needs a program or a bundle"},
             {"verify --launches 3-2 -- touch ran", "--launches takes"},
             {"verify --against libnothing.so -- touch ran", "libnothing.so gives no device"},
             {"verify -- ./nothing", "no such program"},
             {"verify nothing.zip", "does not exist"},
             {"trace --kernel work -- touch ran", "belongs to sanitize and verify"}}) {
        const Outcome run = box.shell("cldoctor " + arguments);
        CAPTURE(run.err);
        CHECK(run.status == 2);
        CHECK(contains(run.err, cause));
    }
    CHECK_FALSE(fs::exists(box.path("ran")));
}

} // namespace cldoctor::testing
