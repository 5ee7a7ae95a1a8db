// The probes of the compiler, their findings, cures and reproducers.

#include "support/drivers.hpp"
#include "support/miscompilations.hpp"

namespace cldoctor::testing {
namespace {

std::optional<Diagnosis> run_over_intel(Sandbox& box, const std::string& plan, const std::string& arguments) {
    const std::string intel = real_driver("Intel").library;
    if (!available(intel)) {
        return std::nullopt;
    }
    box.add_faulty("bad", "over " + intel + "\n" + plan);
    return box.run("--bits 64 " + arguments);
}

void check_family_is_named(const std::string& family) {
    std::string plan;
    std::string arguments = "--full";
    for (const Miscompilation& planted : miscompilations()) {
        if (planted.probe.starts_with(family)) {
            plan += planted.plan + "\n";
            arguments += " --probe " + planted.probe;
        }
    }
    Sandbox box;
    const auto run = run_over_intel(box, plan, arguments);
    for (const Miscompilation& planted : run ? miscompilations() : std::vector<Miscompilation>{}) {
        if (planted.probe.starts_with(family)) {
            CAPTURE(planted.plan);
            const Result& result = run->result(planted.probe, "bad/0");
            CHECK(result.failed());
            CHECK(std::ranges::any_of(result.kernels, [&](const KernelFailure& kernel) {
                return contains(kernel.construct, planted.construct);
            }));
            CHECK(std::ranges::any_of(run->report.findings, [&](const Finding& finding) {
                return finding.blame == Blame::driver && includes(finding.probes, planted.probe) &&
                       mentions(finding, planted.construct);
            }));
        }
    }
}

std::size_t lines_in(const std::string& source) { return split(source, "\n").size(); }

} // namespace

TEST_CASE("compiler: a planted fault in each family of built-in functions is named") {
    check_family_is_named("builtin.");
}

TEST_CASE("compiler: a planted fault in each construct is named") { check_family_is_named("compiler."); }

TEST_CASE("compiler: a wrong function is a warning that comes first, with its input, and the verdict says so") {
    const Sandbox box;
    box.add_faulty("bad", "miscompiles rotate(x,y) ((y) == 32 ? 0 : rotate(x, y))");
    const Diagnosis run = box.run("--bits 64 --probe builtin.sample --probe callback.on-failed-user-event -o r.zip");
    CHECK(run.status == 0);
    CHECK(run.problems() == Strings{"wrong-result", "driver-misbehaves"});
    CHECK(run.report.verdict.starts_with("The bad driver computes wrong results"));
    const Finding& finding = run.finding("wrong-result");
    CHECK(finding.summary == "libbad.so computes wrong results for rotate.");
    CHECK(mentions(finding, "rotate(x, y) with x = (uint)1 and y = (uint)32, expected 1, got 0"));
    CHECK_FALSE(finding.fix.verified);
    CHECK(contains(finding.fix.text, "No option or switch that cldoctor tried cures it"));

    const std::string files = "unzip -qo r.zip && cd reproducers && cp builtin.sample-*.c repro.c && ";
    CHECK(lines_in(box.shell(files + "cat builtin.sample-*.cl").out) < 10);
    CHECK(box.shell(files + build_strictly + " && ./a.out").status == 1);
    box.add("bad", "libpocl.so.2");
    CHECK(box.shell("reproducers/a.out").status == 0);
}

TEST_CASE("compiler: wrong arithmetic is an error") {
    const Sandbox box;
    box.add_faulty("bad", "rewrites = x - y; => = y - x;");
    const Diagnosis run = box.run("--bits 64 --probe compiler.arithmetic");
    CHECK(run.status == 1);
    CHECK(run.finding("wrong-result").severity == Severity::error);
}

TEST_CASE("compiler: a crash, a hang or a refusal is narrowed to its function, but a busy compiler is only slow") {
    const auto [trouble, id] = GENERATE(table<std::string, std::string>(
        {{"segv", "compiler-crash"}, {"hang", "compiler-crash"}, {"refuse", "kernel-refused"}, {"spin", ""}}));
    CAPTURE(trouble);
    Sandbox box;
    const auto run = run_over_intel(box, "builds " + trouble + " x % y", "--timeout 0.7 --probe compiler.arithmetic");
    if (run && id.empty()) {
        CHECK(run->report.results.at(0).status == Status::pass);
    } else if (run) {
        CHECK(run->finding(id).summary.ends_with("a valid kernel with x % y."));
        CHECK(run->finding(id).severity == Severity::warning);
        CHECK(std::ranges::count(run->report.findings, Blame::driver, &Finding::blame) == 1);
    }
}

TEST_CASE("compiler: a driver that builds nothing is not said to fail some construct") {
    const Sandbox box;
    box.add_faulty("bad", "builds refuse kernel");
    const Diagnosis alone = box.run("--bits 64 --probe 'compiler.barrier-*'");
    CHECK(alone.problems() == Strings{"driver-misbehaves"});
    const Diagnosis with_basics = box.run("--bits 64 --probe kernel.known-answer --probe compiler.long-loop");
    CHECK(with_basics.result("compiler.long-loop", "bad/0").status == Status::skipped);
}

TEST_CASE("compiler: a driver that reads no header at all is not blamed for the quotes") {
    const Sandbox box;
    box.add_faulty("bad", "builds refuse #include");
    const Diagnosis run = box.run("--bits 64 --probe compiler.quoted-include");
    CHECK(run.report.results.at(0).status == Status::skipped);
    CHECK(run.problems() == Strings{});
}

TEST_CASE("compiler: the cures of real drivers are proved, and work when pasted") {
    const auto [name, probe, id, command] = GENERATE(table<std::string, std::string, std::string, std::string>(
        {{"PoCL 7.1", "compiler.barrier-exchange", "wrong-result", "export POCL_PREGION_VALUE_REMAT=0"},
         {"PoCL 7.1", "compiler.default-language", "kernel-refused", "export POCL_EXTRA_BUILD_FLAGS='-cl-std=CL1.2'"},
         {"Intel", "compiler.multiply-add", "wrong-result", ""}}));
    CAPTURE(probe);
    Sandbox box;
    if (!real_driver(name).add_to(box)) {
        return;
    }
    const Fix recalled = box.run("--probe " + probe).finding(id).fix;
    CHECK_FALSE(recalled.verified);
    const Fix proved = box.run("--full --probe " + probe).finding(id).fix;
    CHECK(proved.verified);
    CHECK(proved.commands == recalled.commands);
    if (command.empty()) {
        CHECK(proved.text.starts_with("Build with -cl-opt-disable"));
        return;
    }
    CHECK(includes(proved.commands, command));
    CHECK(box.shell(join(proved.commands, "; ") + "; cldoctor --fail-on warning --probe " + probe).status == 0);
}

TEST_CASE("compiler: reproducers fail on the driver at fault, and pass on another") {
    const std::string probe = GENERATE("compiler.quoted-include", "builtin.work-item");
    CAPTURE(probe);
    Sandbox box;
    box.add("Intel", "libpocl.so.2");
    CHECK(box.run("repro -o repro.c " + probe).report.reproducers.at(0).fails_here == true);
    CHECK(contains(system::read_start(box.path("repro.cl")), "kernel void work("));
    CHECK(box.shell(build_strictly + " && ./a.out").status == 1);
    if (real_driver("Intel").add_to(box)) {
        CHECK(box.shell("./a.out").status == 0);
        CHECK(contains(box.shell("cldoctor repro -o none.c " + probe).out, "no kernel failed"));
    }
}

TEST_CASE("compiler: a finding of a probe that the baseline never ran is not worse, and one that it passed is") {
    const Sandbox box;
    box.add_faulty("driver", "");
    REQUIRE(box.shell("cldoctor --bits 64 --probe 'context.*' -o without.json").status == 0);
    REQUIRE(box.shell("cldoctor --bits 64 --probe compiler.arithmetic -o with.json").status == 0);
    box.add_faulty("driver", "rewrites = x - y; => = y - x;");
    const std::string again = "--bits 64 --probe compiler.arithmetic --fail-on warning --baseline ";
    CHECK(box.run(again + "without.json").status == 0);
    CHECK(box.run(again + "with.json").status == 1);
}

TEST_CASE("random kernels: two planted faults are found, shrunk and told apart") {
    Sandbox box;
    const auto run = run_over_intel(box, "miscompiles mul_hi(x,y) ((x) * (y) + 1)\nbuilds abort goto ",
                                    "--full --probe compiler.random-kernels --seed 1");
    if (!run) {
        return;
    }
    CHECK(run->finding("wrong-result").summary == "libbad.so computes wrong results for mul_hi.");
    CHECK(run->finding("compiler-crash").summary.ends_with("a valid kernel with goto."));
    for (const KernelFailure& kernel : run->report.results.at(0).kernels) {
        CAPTURE(kernel.source);
        CHECK(kernel.seed.has_value());
    }
    CHECK(lines_in(run->report.results.at(0).kernels.front().source) <= 6);
}

TEST_CASE("random kernels: Oclgrind finds nothing undefined in them, and gives the host's answer") {
    Sandbox box;
    if (!real_driver("Oclgrind").add_to(box)) {
        return;
    }
    box.variables.insert({{"OCLGRIND_DATA_RACES", "1"}, {"OCLGRIND_UNINITIALIZED", "1"}});
    // Oclgrind cannot run some of the integer types that its own optimiser makes.
    box.variables["OCLGRIND_BUILD_OPTIONS"] = "-cl-opt-disable";
    box.variables["OCLGRIND_LOG"] = box.path("oclgrind.log");
    // One worker at a time, since each starts the log afresh.
    const Diagnosis run = box.run("stress --kernels --seed 1 --seconds 0.01 --jobs 1");
    CHECK(run.report.results.at(0).status == Status::pass);
    CHECK(run.report.results.at(0).reason == "4 kernels from seed 1");
    CHECK(system::path_exists(box.path("oclgrind.log")));
    CHECK(system::read_start(box.path("oclgrind.log")).empty());
    CHECK(box.shell("cldoctor --kernels").status == 2);
}

} // namespace cldoctor::testing
