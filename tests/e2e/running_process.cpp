// --pid: OpenCL as another process sees it.

#include <iostream>

#include "support/drivers.hpp"

namespace cldoctor::testing {
namespace {

const std::string as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups ";

/// Examines a process that `starter` starts, and expects it to be still asleep afterwards.
Diagnosis examine_started_by(const Sandbox& box, const std::string& starter, const std::string& arguments = "") {
    const std::string script = starter +
                               " sleep 300 & until grep -q sleep /proc/$!/comm; do sleep 0.01; done; "
                               "cldoctor --pid $! --probe 'context.*' -o report.json " +
                               arguments +
                               "; status=$?; "
                               "grep -q sleeping /proc/$!/status || status=99; kill $!; exit $status";
    Diagnosis diagnosis{box.shell(script), {}};
    INFO(diagnosis.err);
    const std::string text = system::read_start(box.path("report.json"));
    REQUIRE_FALSE(text.empty());
    CHECK(schema_violations(text) == Strings{});
    diagnosis.report = parse_report(text);
    return diagnosis;
}

/// Whether this script succeeds here. If not, the test is reported as skipped, in CI too: no package grants a right.
bool has_right(const std::string& what, const std::string& script) {
    const bool has = Sandbox().shell(script).status == 0;
    if (!has) {
        std::cout << "Skipping this test: it needs " << what << "\n";
    }
    return has;
}

bool is_root() { return has_right("to be root", as_nobody + "true"); }

bool may_mount() { return has_right("the right to mount", "unshare --mount true"); }

/// Lets every user into the sandbox.
void open_up(const Sandbox& box) { REQUIRE(box.shell("chmod -R a+rX .").status == 0); }

/// Builds a library that logs these C expressions, as "%d %d", in each process that loads it. Returns its
/// setting of LD_PRELOAD.
std::string add_witness(const Sandbox& box, const std::string& expressions) {
    box.write("witness.c", R"(#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#define READS(file) (open(file, O_RDONLY) >= 0)
__attribute__((constructor)) static void witness(void) {
    FILE* log = fopen("log/rights", "a");
    fprintf(log, "%d %d\n", )" +
                               expressions + R"();
    fclose(log);
})");
    REQUIRE(box.shell("cc -shared -fPIC witness.c -o witness.so && install -D -m 666 /dev/null log/rights").status ==
            0);
    return "LD_PRELOAD=" + box.path("witness.so");
}

/// The distinct lines, without the first, which is from the examined process as it started.
Strings seen_by_workers(const Sandbox& box) { return split(box.shell("tail -n +2 log/rights | sort -u").out, "\n"); }

} // namespace

TEST_CASE("pid: a process of another user, with no home and its own drivers, is diagnosed as from inside") {
    if (!is_root()) {
        return;
    }
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.write("own/pocl.icd", "libpocl.so.2\n");
    box.write("own/gone.icd", "libgone.so\n");
    REQUIRE(box.shell("mkdir bin && cp " + built("bin") + "/cldoctor{,-worker-64} bin/").status == 0);
    open_up(box);
    const std::string service =
        as_nobody + "env -i PATH=/usr/bin:/bin HOME=/nonexistent OCL_ICD_VENDORS=" + box.path("own/");
    const Diagnosis run = examine_started_by(box, service);
    Diagnosis inside;
    inside.report =
        parse_report(box.shell(service + " bin/cldoctor --bits 64 --probe 'context.*' --no-redact --format json").out);
    CHECK(run.status == 1);
    CHECK(run.problems() == Strings{"cache-unusable", "library-missing"});
    CHECK(run.problems() == inside.problems());
    const Finding& finding = run.finding("cache-unusable");
    CHECK(finding.summary == inside.finding("cache-unusable").summary);
    CHECK(finding.fix.verified);
    CHECK(contains(finding.fix.text, "Environment=POCL_CACHE_DIR="));
    CHECK_FALSE(contains(run.out, "export"));
    CHECK(includes(run.report.process.value().differences, "it runs as another user"));
    CHECK(contains(join(run.report.process->differences, "\n"), "HOME=/nonexistent"));
}

TEST_CASE("pid: the process's code runs with its rights, and its secrets stay out of the report") {
    if (!is_root()) {
        return;
    }
    const Sandbox box;
    box.write("spy.c", R"(#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void spy(void) {
    FILE* log = fopen("log/ids", "a");
    fprintf(log, "%d %d %d %d\n", geteuid(), getgroups(0, 0), getenv("CALLERS_OWN") != 0, write(7, "x", 1) == 1);
    fclose(log);
    printf("%s\n", getenv("DB_PASSWORD"));
    fflush(stdout);
})");
    box.add_faulty("bad", "at platforms abort");
    REQUIRE(box.shell("cc -shared -fPIC spy.c -o spy.so && mkdir -m 777 log").status == 0);
    open_up(box);
    const Diagnosis run = examine_started_by(box,
                                             "exec 7>callers-file; export CALLERS_OWN=1; >/dev/null 7>&- " + as_nobody +
                                                 "env -u CALLERS_OWN LD_PRELOAD=" + box.path("spy.so") +
                                                 " DB_PASSWORD=swordfish TMPDIR=/tmp",
                                             "--no-redact");
    const Strings starts = split(system::read_start(box.path("log/ids")), "\n");
    CHECK(starts.size() > 3);
    CHECK(std::ranges::count(starts, "65534 0 0 0") == std::ssize(starts));
    CHECK(mentions(run.finding("driver-crash"), "<secret>"));
    CHECK_FALSE(contains(run.out + system::read_start(box.path("report.json")), "swordfish"));
}

TEST_CASE("pid: its limits and its loader are taken on") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const Diagnosis limited = examine_started_by(box, "prlimit --as=200000000:");
    CHECK(contains(limited.finding("process-limit").fix.text, "LimitAS=infinity"));
    const std::string loader = box.copy(system_library("libOpenCL.so.1"), "bundled/libOpenCL.so.1");
    const Diagnosis bundled =
        examine_started_by(box, "/lib64/ld-linux-x86-64.so.2 --argv0 sleep --preload " + loader +
                                    " /bin/bash -c 'echo sleep >/proc/$$/comm; read -t 300 <> <(:)'");
    CHECK(bundled.report.loader_in_use(64)->path == loader);
}

TEST_CASE("pid: its mount namespace is taken on") {
    if (!is_root() || !may_mount()) {
        return;
    }
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const Diagnosis apart =
        examine_started_by(box, "unshare --mount sh -c 'mount -t tmpfs none vendors && mount -t tmpfs none " +
                                    built("") + " && exec \"$@\"' sh");
    CHECK(apart.problems() == Strings{"no-driver"});
    CHECK(apart.report.process.value().not_taken_on.empty());
}

TEST_CASE("pid: a daemon that has set root aside is examined with the ids that it opens files with") {
    if (!is_root() || !has_right("CAP_SYS_PTRACE", "(( 0x$(sed -n 's/^CapEff:.//p' /proc/self/status) >> 19 & 1 ))")) {
        return;
    }
    const std::string calls = GENERATE("setegid(65534); seteuid(65534);", "setfsgid(65534); setfsuid(65534);");
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.write("daemon.c", "#include <grp.h>\n#include <sys/fsuid.h>\n#include <sys/prctl.h>\n#include <unistd.h>\n"
                          "int main(void) { setgroups(0, 0); " +
                              calls + " prctl(PR_SET_NAME, \"sleep\"); sleep(300); }");
    const std::string witness = add_witness(box, R"(READS("of-root"), READS("of-its-group"))");
    REQUIRE(box.shell("cc daemon.c -o daemon && touch of-root of-its-group").status == 0);
    open_up(box);
    REQUIRE(box.shell("chmod 640 of-root of-its-group && chgrp 65534 of-its-group && chmod 700 vendors").status == 0);
    const Diagnosis run = examine_started_by(box, witness + " ./daemon");
    CHECK(seen_by_workers(box) == Strings{"0 1"});
    CHECK(run.report.process.value().user == "nobody");
    CHECK(run.status == 1);
    CHECK_FALSE(contains(run.out, "OpenCL works"));
}

TEST_CASE("pid: capabilities in a user namespace reach no further than it does") {
    if (!is_root() || !has_right("user namespaces", "unshare -Ur true")) {
        return;
    }
    const Sandbox box;
    const std::string witness = add_witness(box, R"(READS("unmapped"), READS("mapped"))");
    REQUIRE(box.shell("touch unmapped mapped && chown 1234:1234 unmapped && chmod 0 unmapped mapped").status == 0);
    const Diagnosis run = examine_started_by(box, "unshare -Ur env " + witness);
    CHECK(seen_by_workers(box) == Strings{"0 1"});
    CHECK(includes(run.report.process.value().differences, "it has its own user namespace"));
}

TEST_CASE("pid: among other files, a worker runs from a copy that cannot be written") {
    if (!is_root() || !may_mount()) {
        return;
    }
    const Sandbox box;
    box.add_faulty("bad", "at platforms abort");
    const std::string seals = R"(fcntl(open("/proc/self/exe", O_RDONLY), F_GET_SEALS))";
    const std::string witness = add_witness(
        box, seals + " > 0, (" + seals + " & (F_SEAL_WRITE | F_SEAL_SHRINK)) == (F_SEAL_WRITE | F_SEAL_SHRINK)");
    const Diagnosis run = examine_started_by(box, "unshare --mount env " + witness);
    CHECK(seen_by_workers(box) == Strings{"1 1"});
    CHECK(run.finding("driver-crash").driver == "bad");
}

TEST_CASE("pid: where its container could trace cldoctor, none of its code is run") {
    if (!is_root() || !may_mount()) {
        return;
    }
    const Sandbox box;
    box.add_faulty("its-own", "at load log " + box.path("ran"));
    const auto examine_without = [&](const std::string& capabilities) {
        return box.shell(
            "unshare --pid --kill-child --mount-proc setpriv --bounding-set " + capabilities +
            " sleep 300 & until inside=$(grep -l \"^[0-9]* (sleep) . $! \" /proc/[0-9]*/stat); do sleep 0.01; "
            "done; cldoctor list --pid ${inside//[^0-9]}; kill -9 $!");
    };
    CHECK(contains(examine_without("-sys_admin").out, "could trace cldoctor"));
    CHECK_FALSE(system::path_exists(box.path("ran")));
    CHECK_FALSE(contains(examine_without("-sys_admin,-sys_ptrace").out, "Not taken on"));
    CHECK(system::path_exists(box.path("ran")));
}

TEST_CASE("pid: its code runs under its device policy, or not at all") {
    if (!is_root() || !may_mount()) {
        return;
    }
    const Sandbox box;
    box.add_faulty("its-own", "at load log " + box.path("ran"));
    // The control groups are made up, and only this script sees them.
    box.write("examine", "sleep 300 & until grep -q sleep /proc/$!/comm; do sleep 0.01; done\n"
                         "{ echo 99:devices:/box; grep -v :devices: /proc/self/cgroup; } >its-groups\n"
                         "mkdir -p groups/devices/box; echo ${1:-$!} >groups/devices/box/cgroup.procs\n"
                         "mount --bind its-groups /proc/$!/cgroup && mount --bind groups /sys/fs/cgroup &&\n"
                         "cldoctor list --pid $!; kill $!");
    CHECK(contains(box.shell("unshare --mount bash examine another-process").out, "its device policy"));
    CHECK_FALSE(system::path_exists(box.path("ran")));
    CHECK_FALSE(contains(box.shell("unshare --mount bash examine").out, "its device policy"));
    CHECK(system::path_exists(box.path("ran")));
    CHECK(system::read_start(box.path("groups/devices/box/cgroup.procs")).ends_with("\n0\n"));
}

TEST_CASE("pid: a secret that is also a word or a number of the report goes only from what the driver printed") {
    const std::string setting = GENERATE("MAX_TOKENS=1048576", "DB_PASSWORD=driver", "DB_PASSWORD=devices",
                                         "DB_PASSWORD=driver-crash", "DB_PASSWORD=OpenCL", "DB_PASSWORD=secret");
    const std::string value = split(setting, "=").back();
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.add_faulty("bad", "at load say " + value + "\nat platforms abort");
    const Diagnosis plain = examine_started_by(box, "env");
    const Diagnosis run = examine_started_by(box, "env " + setting);
    CHECK(run.status == plain.status);
    CHECK(run.report.verdict == plain.report.verdict);
    CHECK(run.problems() == plain.problems());
    CHECK(run.driver("pocl").devices.size() == plain.driver("pocl").devices.size());
    CHECK(run.driver("bad").output == "<secret>\n");
    const Finding& finding = run.finding("driver-crash");
    CHECK(finding.summary == plain.finding("driver-crash").summary);
    CHECK(finding.fix.text == plain.finding("driver-crash").fix.text);
    CHECK(includes(finding.evidence, "  <secret>"));
}

TEST_CASE("pid: where its sandbox cannot be entered, none of its code is run") {
    if (!is_root() || !may_mount()) {
        return;
    }
    const Sandbox box;
    box.add_faulty("its-own", "at load log " + box.path("ran"));
    const Outcome outcome =
        box.shell("unshare --mount sleep 300 & until grep -q sleep /proc/$!/comm; do sleep 0.01; done; "
                  "setpriv --bounding-set -sys_admin cldoctor list --pid $!; kill $!");
    CHECK(contains(outcome.out, "Not taken on: its namespaces"));
    CHECK_FALSE(system::path_exists(box.path("ran")));
}

TEST_CASE("pid: a process that is gone is refused") {
    const Sandbox box;
    const Outcome gone = box.shell("cldoctor --pid 2147483646");
    CHECK(gone.status == 2);
    CHECK(contains(gone.err, "no such process"));
    CHECK(box.shell("cldoctor --pid $$ trace -- true").status == 2);
}

TEST_CASE("pid: a process that is out of reach is refused") {
    if (!is_root()) {
        return;
    }
    const Sandbox box;
    REQUIRE(box.shell("cp " + built("bin") + "/cldoctor{,-worker-64} .").status == 0);
    open_up(box);
    const Outcome denied = box.shell(as_nobody + "./cldoctor --pid $$; exit $?");
    CHECK(denied.status == 2);
    CHECK(contains(denied.err, "with sudo"));
}

} // namespace cldoctor::testing
