// `cldoctor trace --watch`, and `compare` on two such runs.

#include "support/verifying.hpp"
#include "system/files.hpp"

namespace cldoctor::testing {
namespace {

/// The body has `me` and `launch`, and `out` is of a type that only Clang can tell.
std::string watched_program(const Sandbox& box, const std::string& body, int launches) {
    const std::string file =
        box.write("k.cl", "typedef float real;\n"
                          "kernel void work(global real *out, global const int *in, uint launch) {\n"
                          "int me = get_global_id(0);\n" +
                              body + "\n}\n");
    return fixture("run-kernel") + " " + file + " counted launches=" + std::to_string(launches);
}

} // namespace

TEST_CASE("watch: each launch has its arguments and a summary of its buffers, and the zip has arrays") {
    Sandbox box;
    if (!real_driver(GENERATE("PoCL 3.1", "Intel")).add_to(box)) {
        return;
    }
    const std::string program =
        watched_program(box, "if (me >= 2) out[me] = launch == 7 && me == 9 ? NAN : out[me] - in[me];", 10);
    const Diagnosis run = box.run("trace --watch 'w*' -o r.zip -o r.html -- " + program);
    INFO(run.err);
    CHECK(run.status == 0);
    CHECK(run.out == box.shell(program).out);
    const std::vector<WatchedLaunch>& launches = run.report.watch.value().launches;
    REQUIRE(launches.size() == 10);
    const WatchedArgument& out = launches[6].arguments.at(0);
    CHECK(Strings{out.name, out.type, launches[6].arguments.at(2).value} == Strings{"out", "float*", "7"});
    CHECK(launches[6].global_size == std::vector<std::uint64_t>{128});
    CHECK(out.count == 256);
    CHECK(out.before.value().least == -606);
    CHECK(out.after.value().least == -707);
    CHECK(out.after.value().greatest == 0);
    CHECK(out.before.value().nans == 0);
    CHECK(out.after.value().nans == 1);
    CHECK(out.first_changed == 2);
    CHECK(out.last_changed == 127);
    CHECK(out.after.value().digest == launches[7].arguments.at(0).before.value().digest);
    CHECK_FALSE(launches[6].arguments.at(1).first_changed);
    CHECK(contains(run.err, "-707 to 0, 1 NaN, changed [2..127]"));
    CHECK(contains(run.report.verdict, "Launch 7 of \"work\" wrote a NaN"));
    CHECK(contains(run.err, "The saved report holds values"));
    CHECK(contains(system::read_start(box.path("r.html")), "first NaN or infinity after launch 7"));
    CHECK(box.shell("unzip -q r.zip 'watched/*' && /usr/bin/python3 -c \"import numpy; a = "
                    "numpy.load('watched/work-launch-7/0-out-after.npy');"
                    "print(a.dtype, a.shape, a[9], a[2])\"")
              .out == "float32 (256,) nan -525.0\n");
}

TEST_CASE(
    "watch: images, pointers and kernels that Clang cannot read are summed up, and watching nothing is an error") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.write("k.cl",
              "typedef struct { int a[5]; } Record;\n"
              "kernel void work(global int *out, global int *in, read_only image2d_t from, write_only image2d_t to,\n"
              "  sampler_t sampler, Record record, local int *room) { write_imageui(to, (int2)(1, 0), (uint4)255); }");
    const Diagnosis mixed = box.run("trace --watch work -- " + fixture("run-kernel") + " k.cl mixed items=1 group=1");
    const std::vector<WatchedArgument>& arguments = mixed.report.watch.value().launches.at(0).arguments;
    CHECK(arguments.at(3).type == "image2d_t");
    CHECK(arguments.at(3).after.value().greatest == 255);
    CHECK(arguments.at(5).value == "(1, 2, 3, 4, 5)");
    CHECK(arguments.at(6).value == "256 bytes");

    box.variables["CLDOCTOR_CLANG"] = "none";
    box.write("k.cl", "kernel void work(global int *out, global int *in, uint launch) { out[get_global_id(0)] = -3; }");
    const std::string program = " -- " + fixture("pointers") + " svm run k.cl 0 1";
    const Diagnosis plain = box.run("trace --watch work" + program);
    CHECK(plain.report.watch.value().launches.at(0).arguments.at(0).after.value().least == -3);
    CHECK(mentions(box.run("trace --watch other" + program).finding("nothing-watched"), "launched work"));
}

TEST_CASE("watch: compare names the first launch that differs, and the first that differs by more than rounding") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const auto record = [&](const std::string& name, const std::string& change, int launches,
                            const std::string& options = "") {
        return box.run("trace --watch work -o " + name + " " + options + " -- " +
                       watched_program(box, "out[me] += in[me] * 0.1f;" + change, launches));
    };
    const auto compared = [&] { return box.shell("cldoctor compare -q a.json b.json").out; };
    record("a.json", "", 40);
    record("b.json", "", 40);
    CHECK(compared() == "The outputs are the same in the launches that both runs recorded, 40 in all.\n");
    record("b.json", "if (launch == 12) out[me] *= 1.0000005f; if (launch == 31 && me == 50) out[me] += 1;", 40);
    CHECK(compared() ==
          "The first output that differs is that of launch 12 of \"work\", in `out`. Its inputs still agreed. "
          "The first that differs by more than rounding is that of launch 31 of \"work\", in `out`. Its "
          "inputs still agreed to within rounding.\n");

    // A long run is recorded only in part.
    const std::string late = "if (launch == 1001 && me == 50) out[me] = 0;";
    CHECK(record("a.json", "", 1100).report.watch.value().launches.size() == 322);
    record("b.json", late, 1100);
    CHECK(contains(compared(), "--launches 993-1007"));
    record("a.json", "", 1100, "--launches 993-1007");
    record("b.json", late, 1100, "--launches 993-1007");
    CHECK(contains(compared(), "launch 1001 of"));
}

} // namespace cldoctor::testing
