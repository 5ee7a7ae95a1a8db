// `cldoctor profile`, on drivers with planted times. Each command is said to take far longer than the whole real run.

#include "support/verifying.hpp"
#include "system/files.hpp"

namespace cldoctor::testing {
namespace {

const std::string very_slow = "takes 100000\n";

Diagnosis profile_kernel(const Sandbox& box, const std::string& body, const std::string& settings = "",
                         const std::string& options = "") {
    return box.run("profile " + options + " -- " + fixture("run-kernel") + " " + write_kernel(box, body) + " " +
                   settings);
}

Strings causes_in(const Diagnosis& run) {
    Strings ids;
    std::ranges::transform(run.report.findings, std::back_inserter(ids), &Finding::id);
    std::erase(ids, "objects-left");
    return ids;
}

} // namespace

TEST_CASE("profile: says where the time goes, and finds no cause in a well-written program") {
    const Sandbox box;
    box.add_faulty("driver", very_slow + "is-a-gpu\nprivate-memory 0");
    const Diagnosis run =
        profile_kernel(box, "out[me] = in[me] * 0.5;", "launches=3", "-o r.html -o r.md --timeline t.json");
    INFO(run.err);
    CHECK(causes_in(run) == Strings{});
    CHECK(run.out == box.shell(fixture("run-kernel") + " kernel.cl launches=3").out);
    const Profile& profile = run.report.profile.value();
    CHECK(profile.untried == Strings{});
    CHECK(profile.items.at(0).name == "work");
    CHECK(profile.items.at(0).count == 3);
    CHECK(profile.items.at(0).seconds == 300);
    CHECK(profile.items.at(1).bytes == 1024);
    CHECK(contains(profile.items.at(1).name, "in run (run_kernel.c:"));
    CHECK(profile.rates.at(0).within_device == 2 * profile.rates.at(0).to_host);
    CHECK(contains(system::read_start(box.path("r.html")), "class=\"use-kernels\" style="));
    CHECK(box.shell("jq -cj '[.traceEvents[] | select(.cat == \"device\") | .args] | unique' t.json").out ==
          R"([{"bytes":1024},{"global_size":[128],"local_size":[64]}])");
    CHECK(box.shell("ls -A \"$TMPDIR\"").out.empty());
}

TEST_CASE("profile: another size of work-group is tried only where the result cannot depend on it") {
    const Sandbox box;
    box.add_faulty("driver", very_slow);
    const Diagnosis run = profile_kernel(box, "out[me] = in[me];", "group=1");
    // The file's first line asks for the local id, and only this kernel does without.
    box.write("plain.cl", "kernel void work(global int *out, global int *in) { out[get_global_id(0)] = 1; }");
    const Diagnosis plain = box.run("profile -- " + fixture("run-kernel") + " plain.cl group=1");
    INFO(plain.err);
    CHECK(causes_in(run) == Strings{});
    CHECK(plain.problems() == Strings{"poor-work-group-size"});
    CHECK(mentions(plain.finding("poor-work-group-size"), "10.0 times as fast"));
    CHECK(plain.finding("poor-work-group-size").fix.verified);
    CHECK(plain.finding("poor-work-group-size").seconds_lost == 900);
    CHECK(causes_in(box.run("profile -- " + fixture("run-kernel") + " plain.cl")) == Strings{});
}

TEST_CASE("profile: a faster device counts only if it gives the same result") {
    const auto [plan, causes] = GENERATE(table<std::string, Strings>(
        {{"takes 10", {"faster-device"}}, {"takes 90000", {}}, {"takes 10\nrewrites 12345 => 12346", {}}}));
    Sandbox box;
    box.add_faulty("slow", very_slow);
    if (!available(real_driver("Intel").library)) {
        return;
    }
    box.add_faulty("other", "over " + real_driver("Intel").library + "\n" + plan);
    // The program sees only the slow one.
    const Diagnosis run = box.run("profile -- env OCL_ICD_VENDORS=" + box.path("vendors/slow.icd") + " " +
                                  fixture("run-kernel") + " " + write_kernel(box, "out[me] = 12345;"));
    INFO(run.err);
    Strings found = causes_in(run);
    std::erase(found, "driver-missing-in-program");
    CHECK(found == causes);
    CHECK((causes.empty() || mentions(run.finding("faster-device"), "on other/0")));
}

TEST_CASE("profile: uploads that change nothing are told from those that do") {
    const Sandbox box;
    box.add_faulty("driver", very_slow);
    const std::string body = "out[me] += in[me];";
    const Diagnosis same = profile_kernel(box, body, "launches=8 upload=in");
    CHECK(mentions(same.finding("needless-upload"), "what the buffer holds already, in 8 of the 8"));
    CHECK(same.finding("needless-upload").severity == Severity::warning);
    CHECK(mentions(profile_kernel(box, body, "launches=8 upload=back").finding("needless-upload"), "just read back"));
    // The kernel has changed that buffer meanwhile.
    CHECK(causes_in(profile_kernel(box, body, "launches=8 upload=out")) == Strings{});
}

TEST_CASE("profile: strides, private memory and slow doubles are named on a GPU, and the first two not on a CPU") {
    const std::string body = "out[me] = in[me % 8 * 16] * 0.5;";
    const std::string plan = very_slow + "private-memory 400\n";
    const Sandbox gpu;
    gpu.add_faulty("driver", plan + "is-a-gpu\nslow-at-doubles");
    const Diagnosis run = profile_kernel(gpu, body);
    INFO(run.err);
    CHECK(mentions(run.finding("strided-access"), "use `in` 64 bytes apart, for 4 bytes each"));
    CHECK(run.finding("strided-access").source.value().line == 3);
    CHECK(mentions(run.finding("register-spill"), "400 bytes"));
    CHECK(mentions(run.finding("slow-doubles"), "32 times"));
    CHECK(causes_in(profile_kernel(gpu, "out[me] = in[me] * 0.5f;")) == Strings{"register-spill"});
    const Sandbox cpu;
    cpu.add_faulty("driver", plan);
    CHECK(causes_in(profile_kernel(cpu, body)) == Strings{});
}

} // namespace cldoctor::testing
