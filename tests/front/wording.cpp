// Remedies in the words of each place, and faults that are cldoctor's own.

#include "front/remedies/wording.hpp"
#include "front/rules/verdict.hpp"
#include "support/sandbox.hpp"
#include "system/limits.hpp"

namespace cldoctor::testing {
namespace {

Facts with_one_result(Result result) {
    Facts facts{.probes = {{.id = "marker.chain", .call = "clEnqueueMarkerWithWaitList"}}};
    facts.report.loaders = {{.path = "/usr/lib/libOpenCL.so.1", .bits = 64, .in_use = true}};
    facts.report.registrations = {{.source = "vendor.icd", .library = "libvendor.so"}};
    Driver& driver = facts.report.drivers.emplace_back();
    driver.id = "vendor";
    driver.bits = 64;
    driver.state = State::ok;
    driver.registrations = {"vendor.icd"};
    driver.platforms = {{.version = "OpenCL 3.0"}};
    driver.devices = {{.id = "vendor/0"}};
    result.probe = "marker.chain";
    result.device = "vendor/0";
    result.bits = 64;
    facts.report.results = {result};
    return facts;
}

Diagnosis diagnosis_of(const Facts& facts) {
    Diagnosis diagnosis;
    diagnosis.report.findings = find_faults(facts, {});
    return diagnosis;
}

} // namespace

TEST_CASE("wording: a folder and a variable, for a shell, for cmd and for a service") {
    const Remedy remedy{"Do it.",
                        {{RemedyStep::Kind::give_folder, "CACHE"}, {RemedyStep::Kind::set_variable, "A", "5% \"b\""}}};
    Facts facts{.temporary_folder = "/tmp"};
    const auto commands = [&] { return join(worded_for_the_place(facts, remedy, false).commands, "\n"); };
    CHECK(commands() == "export CACHE=\"$(mktemp -d -p /tmp)\"\nexport A='5% \"b\"'");
    facts.report.process = {.unit = "boinc.service"};
    CHECK(contains(commands(), R"('Environment="A=5%% \"b\""')"));
    CHECK(contains(commands(), "CacheDirectory="));
    CHECK(commands().ends_with("sudo systemctl restart -- boinc.service"));
    CHECK_FALSE(contains(commands(), "export"));
    facts = {.temporary_folder = "C:\\Temp"};
    facts.report.machine.family = "windows";
    CHECK(commands().starts_with("mkdir \"C:\\Temp\\opencl-cache\"\nset \"CACHE=C:\\Temp\\opencl-cache\""));
}

TEST_CASE("own faults: a crash in the worker's code and an unbalanced ledger are not the driver's") {
    Incident crash{
        .stage = Stage::probing, .signal = "SIGSEGV", .threads = {{.frames = {{"/usr/bin/cldoctor-worker-64"}}}}};
    const Diagnosis own = diagnosis_of(with_one_result({.status = Status::crash, .incident = crash}));
    CHECK(own.problems() == Strings{"cldoctor-fault"});
    CHECK(own.finding("cldoctor-fault").blame == Blame::undetermined);
    CHECK(diagnosis_of(with_one_result({.status = Status::fail, .failure = Failure{Fault::unbalanced_ledger}}))
              .problems() == Strings{"cldoctor-fault"});
    CHECK(
        diagnosis_of(with_one_result({.status = Status::fail, .failure = Failure{Fault::queue_library}})).problems() ==
        Strings{"cldoctor-fault"});
    crash.fault = Frame{"/usr/lib/libvendor.so"};
    CHECK(diagnosis_of(with_one_result({.status = Status::crash, .incident = crash})).problems() ==
          Strings{"driver-crash"});
}

TEST_CASE("limits: a control group's memory is blamed only if the kernel killed for it") {
    const Sandbox box;
    box.write("sys/fs/cgroup/system.slice/memory.max", "268435456\n");
    box.write("sys/fs/cgroup/system.slice/memory.events", "max 9\noom_kill 2\n");
    box.write("sys/fs/cgroup/system.slice/a.service/memory.max", "max\n");
    Facts facts = with_one_result({.status = Status::crash, .incident = Incident{.signal = "SIGKILL"}});
    facts.report.machine.limits = system::read_limits(box.path(""), "0::/system.slice/a.service\n");
    const Finding finding = diagnosis_of(facts).finding("process-limit");
    CHECK(contains(finding.summary, "memory, 256 MiB (MemoryMax"));
    facts.report.machine.limits.at(0).times_reached = 0;
    CHECK(diagnosis_of(facts).problems() == Strings{"driver-crash"});
}

} // namespace cldoctor::testing
