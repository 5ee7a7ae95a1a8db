// No baseline excuses a new fault, and no first line gives an all-clear for what was not examined.

#include "compare/differences.hpp"
#include "support/verifying.hpp"

namespace cldoctor::testing {
namespace {

std::string two_buffer_kernel(const std::string& name, const std::string& body) {
    return "kernel void " + name + "(global int *a, global int *b) {\nsize_t me = get_global_id(0);\n" + body + "\n}\n";
}

std::string steps_of(const std::string& steps, const std::string& program = "chosen-faults") {
    return " -- " + shell_word(fixture(program)) + " k.cl " + steps;
}

/// The same program with other lines and addresses, held against base.json.
Diagnosis run_moved(const Sandbox& box, const std::string& command, const std::string& steps) {
    return box.run(command + " --baseline base.json -o r.xml" + steps_of(steps, "chosen-faults-moved"));
}

std::string worse_lines(const Diagnosis& run) {
    Strings lines;
    for (const Difference& difference : run.report.baseline.value().differences) {
        if (difference.effect == Effect::worse) {
            lines.push_back(difference.after);
        }
    }
    return join(lines, "\n");
}

void check_no_worse(const Sandbox& box, const Diagnosis& run) {
    INFO(run.err);
    CHECK(run.status == 0);
    CHECK(run.report.verdict.starts_with("No worse than the baseline"));
    CHECK_FALSE(contains(system::read_start(box.path("r.xml")), "<failure"));
}

void check_one_worse(const Sandbox& box, const Diagnosis& run, const std::string& text) {
    INFO(run.err);
    CHECK(run.status == 1);
    CHECK(run.report.verdict.starts_with("Worse than the baseline."));
    CHECK(run.report.baseline.value().count(Effect::worse) == 1);
    CAPTURE(worse_lines(run), text);
    CHECK(contains(worse_lines(run), text));
    CHECK(contains(system::read_start(box.path("r.xml")), "<failure"));
}

/// Makes base.json a report of the releases that had no identities.
void drop_identities(const Sandbox& box) {
    REQUIRE(box.shell("jq 'del(.findings[].identities)' base.json > old.json && mv old.json base.json").status == 0);
}

const std::string every_format = " -o r.txt -o r.md -o r.html -o r.xml ";

/// Of a run that wrote `every_format`.
void check_no_all_clear(const Sandbox& box, const std::string& gap) {
    for (const std::string file : {"r.txt", "r.md", "r.html", "r.xml"}) {
        const std::string text = system::read_start(box.path(file));
        CAPTURE(file, gap, text.substr(0, 400));
        CHECK(contains(text, gap));
        CHECK_FALSE(contains(text, "No errors or warnings"));
        CHECK_FALSE(contains(text, "No worse than the baseline."));
        CHECK_FALSE(contains(text, "needs no fix"));
        CHECK_FALSE(contains(text, "<header class=\"sound\""));
    }
    CHECK(box.shell("xmllint --xpath \"count(//testcase[@name='examination'][skipped or failure])\" r.xml")
              .out.starts_with('1'));
}

} // namespace

TEST_CASE("gates: an overrun in another kernel or argument is worse, and one that has moved is not") {
    const std::string command = GENERATE("trace --bounds", "trace --oclgrind", "verify");
    CAPTURE(command);
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    if (!available(real_driver("Oclgrind").library)) {
        return;
    }
    const std::string overrun = "a[me + 1] = 1;";
    box.write("k.cl", two_buffer_kernel("one", overrun));
    REQUIRE(box.run(command + " -o base.json" + steps_of("launch=one")).status == 1);
    for (const bool is_old : {false, true}) {
        CAPTURE(is_old);
        if (is_old) {
            // Old reports have Oclgrind's words, and not a twin's.
            box.write("k.cl", two_buffer_kernel("one", overrun));
            REQUIRE(box.shell("CLDOCTOR_CLANG=none cldoctor " + command + " -o base.json" + steps_of("launch=one"))
                        .status == 1);
            drop_identities(box);
        }
        box.write("k.cl", two_buffer_kernel("two", overrun) + two_buffer_kernel("one", overrun));
        check_no_worse(box, run_moved(box, command, "launch=one"));
        check_one_worse(box, run_moved(box, command, "launch=two"), "\"two\"");
        box.write("k.cl", two_buffer_kernel("one", overrun + "\nb[me + 1] = 1;"));
        check_one_worse(box, run_moved(box, command, "launch=one"),
                        contains(command, "oclgrind") ? "at line 4" : "argument 1");
    }
}

TEST_CASE("gates: a failed call is known by its function, error, kernel and argument") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.write("k.cl", two_buffer_kernel("one", "") + two_buffer_kernel("two", ""));
    const std::string command = "trace --fail-on warning";
    REQUIRE(box.run(command + " -o base.json" + steps_of("empty set=one,0,0")).status == 1);
    for (const bool is_old : {false, true}) {
        CAPTURE(is_old);
        if (is_old) {
            drop_identities(box);
        }
        check_no_worse(box, run_moved(box, command, "set=one,0,0 empty empty"));
        check_one_worse(box, run_moved(box, command, "elsewhere"), "make_elsewhere");
        check_one_worse(box, run_moved(box, command, "clash"), "CL_INVALID_VALUE");
        check_one_worse(box, run_moved(box, command, "empty again"), "CL_INVALID_BUFFER_SIZE");
        check_one_worse(box, run_moved(box, command, "set=two,0,0"), "\"two\"");
        check_one_worse(box, run_moved(box, command, "set=one,0,1"), "argument 1");
    }
}

TEST_CASE("gates: a fault that gets no finding of its own is worse all the same") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    std::string source;
    std::string failures;
    for (int index = 0; index < 22; ++index) {
        source += two_buffer_kernel("k" + std::to_string(index), "a[me] = 1;");
        failures += "set=k" + std::to_string(index) + ",0,0 ";
    }
    box.write("k.cl", source);
    const auto [known, more, text] = GENERATE(table<std::string, std::string, std::string>({
        {"many", "elsewhere", "in make_elsewhere"},
        {"fork empty", "clash", "CL_INVALID_VALUE"},
        {"race=k0", "race=k1", "kernel k1"},
    }));
    const std::string steps = known == "many" ? failures : known + " ";
    const std::string command = "trace --fail-on warning";
    REQUIRE(box.run(command + " -o base.json" + steps_of(steps)).status == 1);
    check_no_worse(box, run_moved(box, command, steps));
    check_one_worse(box, run_moved(box, command, steps + more), text);
    drop_identities(box);
    check_no_worse(box, run_moved(box, command, steps));
}

TEST_CASE("gates: no baseline excuses a run that reached a limit on faults, traced nothing or now fails") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.write("k.cl", two_buffer_kernel("one", "a[me + 64] = 1;"));
    const auto check_in_doubt = [&](const std::string& options, const std::string& program, const std::string& id) {
        (void)box.run("trace -o base.json " + options + program);
        const Diagnosis run = box.run("trace --baseline base.json -o r.xml " + options + program);
        CHECK(run.status == 1);
        CHECK(run.finding(id).blame == Blame::undetermined);
        CHECK(run.report.verdict.starts_with("It may be worse than the baseline."));
        CHECK(contains(system::read_start(box.path("r.xml")), "<failure"));
    };
    check_in_doubt("", " -- true", "not-traced");
    check_in_doubt("", steps_of("set=one,2,1100"), "too-many-faults");
    REQUIRE(box.run("trace -o base.json" + steps_of("")).status == 0);
    check_one_worse(box, run_moved(box, "trace", "fail"), "fails");
    if (available(real_driver("Oclgrind").library)) {
        box.variables["OCLGRIND_MAX_ERRORS"] = "10";
        check_in_doubt("--oclgrind", steps_of("launch=one"), "too-many-faults");
    }
}

TEST_CASE("gates: verify says when it stops at its limit on faulty kernels") {
    Sandbox box;
    if (!real_driver("Oclgrind").add_to(box)) {
        return;
    }
    std::string source = without_twin;
    std::string steps;
    for (int index = 0; index < 21; ++index) {
        source += two_buffer_kernel("k" + std::to_string(index), "a[me] = b[me + 1];");
        steps += " launch=k" + std::to_string(index);
    }
    box.write("k.cl", source);
    const Diagnosis run = box.run("verify --jobs 1" + steps_of(steps));
    CHECK(mentions(run.finding("too-many-faults"), "--kernel"));
    CHECK(contains(run.report.verdict, "Not examined: 1 kernel;"));
}

TEST_CASE("gates: a probe that goes on failing is worse for another construct, and so is a second like fault") {
    const Sandbox box;
    const std::string known = "rewrites = x - y; => = y - x;";
    const std::string command = "--bits 64 --probe compiler.arithmetic -o r.xml ";
    box.add_faulty("driver", known);
    REQUIRE(box.run(command + "-o base.json").status == 1);
    check_no_worse(box, box.run(command + "--baseline base.json"));
    box.add_faulty("driver", known + "\nrewrites = x | y; => = x ^ y;");
    check_one_worse(box, box.run(command + "--baseline base.json"), "x | y");

    const auto with_variables = [](const Strings& names) {
        Report report;
        for (const std::string& name : names) {
            report.findings.push_back({.id = "variable", .identities = {{.id = "variable", .argument = name}}});
        }
        return report;
    };
    for (const Strings& names : {Strings{"B"}, Strings{"A", "A"}}) {
        CHECK(Baseline{"", differences_between(with_variables({"A"}), with_variables(names), Severity::error)}.count(
                  Effect::worse) == 1);
    }
}

TEST_CASE("gates: an older baseline is read for the faults that its findings list") {
    const Report before{
        .findings = {{.id = "buffer-overrun",
                      .summary = "Invalid write of size 4 at global memory in the kernel \"blur\" (launch 2), by the "
                                 "work-item Global(63,0,0) at line 3: argument 0, `int* out`, at byte 256 of 256.",
                      .call = "clEnqueueNDRangeKernel",
                      .site = Frame{.function = "run(int)"},
                      .evidence = {"Also: Invalid read of size 4 at global memory in it, by the work-item "
                                   "Global(63,0,0) at line 4: argument 1, `int* in`, at byte 256 of 256."}}}};
    const auto count_new = [&](const std::string& kernel, const std::string& function, const Strings& arguments) {
        Report after{.findings = {{.id = "buffer-overrun", .summary = "In other words."}}};
        for (const std::string& argument : arguments) {
            after.findings[0].identities.push_back(
                {"buffer-overrun", kernel, "clEnqueueNDRangeKernel", function, argument, "write"});
        }
        return Baseline{"", differences_between(before, after, Severity::error)}.count(Effect::worse);
    };
    CHECK(count_new("blur", "run", {"argument 1", "argument 0"}) == 0);
    CHECK(count_new("blur", "run", {"argument 0", "argument 10"}) == 1);
    CHECK(count_new("blur2", "run", {"argument 1"}) == 1);
    CHECK(count_new("blur", "main", {"argument 0"}) == 1);
}

TEST_CASE("gates: compare tells faults apart as a baseline does, and says what was not examined") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.write("k.cl", two_buffer_kernel("one", "a[me + 1] = 1;"));
    (void)box.run("trace -o a.json" + steps_of("empty"));
    (void)box.run("trace -o moved.json" + steps_of("empty", "chosen-faults-moved"));
    (void)box.run("trace -o b.json" + steps_of("elsewhere"));
    (void)box.run("trace --bounds -o bounds.json" + steps_of("empty launch=one"));
    CHECK(box.shell("cldoctor compare -q a.json moved.json").out == "The two reports do not differ.\n");
    CHECK(contains(box.shell("cldoctor compare -q a.json b.json").out, "1 new fault"));
    CHECK(contains(box.shell("cldoctor compare a.json moved.json b.json").out, "an outlier: b.json"));
    const std::string unguarded = box.shell("cldoctor compare bounds.json a.json").out;
    CHECK(contains(split(unguarded, "\n").at(0), "Not examined in the second: what --bounds checks"));
    CHECK_FALSE(contains(unguarded, "Fixed"));
    CHECK(box.shell("jq '.interrupted = true' a.json > cut.json; cldoctor compare -q a.json cut.json")
              .out.starts_with("1 of the runs was interrupted."));
}

TEST_CASE("headlines: verify names the kernels, launches and checks that it left out") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    if (!available(real_driver("Oclgrind").library)) {
        return;
    }
    box.write("k.cl", two_buffer_kernel("one", "a[me] = b[me];") + two_buffer_kernel("two", "a[me] = 2;"));
    const Diagnosis whole = box.run("verify -o base.json" + steps_of("launch=one launch=two"));
    CHECK(whole.report.verdict == "No errors or warnings. The program exited with status 0. Checked 2 of 2 kernels.");
    CHECK(box.run("verify --baseline base.json --kernel one --launches 1" + every_format +
                  steps_of("launch=one launch=one launch=two"))
              .status == 0);
    check_no_all_clear(box, "Not examined: 1 kernel; 1 other launch.");

    // An older release gave that run an all-clear.
    REQUIRE(
        box.shell("jq 'del(.unexamined, .baseline) | .verdict = \"Checked 1 of 2 kernels.\"' report.json > old.json")
            .status == 0);
    CHECK(box.shell("cldoctor render -q old.json").out.starts_with("Not examined: 1 kernel"));

    const std::string kernel = write_kernel(box, "out[me] = in[me];", without_twin);
    const Diagnosis large = verify_kernel(box, every_format, kernel + " items=2200000 group=64");
    CHECK(std::ranges::count(large.report.verification.value().kernels.at(0).skipped, SkippedCheck::races) == 1);
    check_no_all_clear(box, "races in 1 kernel");

    hide_oclgrind(box);
    const Diagnosis alone = verify_kernel(box, every_format, kernel);
    CHECK(alone.report.verification.value().kernels.at(0).skipped ==
          std::vector{SkippedCheck::undefined_behaviour, SkippedCheck::witness});
    check_no_all_clear(box, "undefined behaviour in 1 kernel");
}

TEST_CASE("headlines: an interrupted run says so first, and claims nothing") {
    const std::string command = GENERATE("trace", "verify");
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.write("k.cl", two_buffer_kernel("one", "a[me] = 1;"));
    (void)box.run(command + " -o base.json" + steps_of("launch=one"));
    const std::string script = steps_of("launch=one").substr(4) + "; touch ready; exec sleep 600";
    const Outcome run = box.shell(
        "set -m; cldoctor " + command + " --baseline base.json" + every_format + "-- sh -c " + shell_word(script) +
        " & until [ -e ready ] || ! kill -0 $!; do sleep 0.05; done; kill -INT -- -$!; wait $!");
    CHECK(run.status == 130);
    CHECK(system::read_start(box.path("r.txt")).starts_with("Interrupted: this report is partial. It may be worse"));
    check_no_all_clear(box, "Interrupted");
}

TEST_CASE("headlines: check, list and trace claim nothing for devices, probes and launches that they left out") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.add_faulty("other", "device-name Unseen");
    const Diagnosis some = box.run_basics("--bits 64 --device pocl" + every_format);
    CHECK(some.report.verdict.starts_with("1 of 1 driver works."));
    CHECK(contains(split(some.out, "\n").at(0), "only in part"));
    check_no_all_clear(box, "Not examined: other/0; ");
    check_no_all_clear(box, "probes not asked for");
    CHECK(box.run_basics("--device absent").out.starts_with("OpenCL was not tried on any device."));
    (void)box.run("list" + every_format);
    check_no_all_clear(box, "whether the devices work");
    (void)box.run("trace --bounds" + every_format + "-- " + shell_word(fixture("run-kernel")) + " " +
                  write_kernel(box, "out[me] = 1;") + " host");
    check_no_all_clear(box, "bounds in 1 of 1 launch");
}

} // namespace cldoctor::testing
