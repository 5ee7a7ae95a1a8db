// --pid: OpenCL as another process sees it.

#include <unistd.h>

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

bool is_root() {
    if (geteuid() != 0) {
        WARN("Only root can start a process of another user.");
    }
    return geteuid() == 0;
}

/// Lets every user into the sandbox.
void open_up(const Sandbox& box) { REQUIRE(box.shell("chmod -R a+rX .").status == 0); }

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

TEST_CASE("pid: its limits, its loader and its mount namespace are taken on") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const Diagnosis limited = examine_started_by(box, "prlimit --as=200000000:");
    CHECK(contains(limited.finding("process-limit").fix.text, "LimitAS=infinity"));
    const std::string loader = box.copy(system_library("libOpenCL.so.1"), "bundled/libOpenCL.so.1");
    const Diagnosis bundled =
        examine_started_by(box, "/lib64/ld-linux-x86-64.so.2 --argv0 sleep --preload " + loader +
                                    " /bin/bash -c 'echo sleep >/proc/$$/comm; read -t 300 <> <(:)'");
    CHECK(bundled.report.loader_in_use(64)->path == loader);
    if (is_root() && can_isolate()) {
        const Diagnosis apart =
            examine_started_by(box, "unshare --mount sh -c 'mount -t tmpfs none vendors && mount -t tmpfs none " +
                                        built("") + " && exec \"$@\"' sh");
        CHECK(apart.problems() == Strings{"no-driver"});
        CHECK(apart.report.process.value().not_taken_on.empty());
    }
}

TEST_CASE("pid: where its sandbox cannot be entered, none of its code is run") {
    if (!is_root() || !can_isolate()) {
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

TEST_CASE("pid: a process that is gone or out of reach is refused") {
    const Sandbox box;
    const Outcome gone = box.shell("cldoctor --pid 2147483646");
    CHECK(gone.status == 2);
    CHECK(contains(gone.err, "no such process"));
    CHECK(box.shell("cldoctor --pid $$ trace -- true").status == 2);
    if (is_root()) {
        REQUIRE(box.shell("cp " + built("bin") + "/cldoctor{,-worker-64} .").status == 0);
        open_up(box);
        const Outcome denied = box.shell(as_nobody + "./cldoctor --pid $$; exit $?");
        CHECK(denied.status == 2);
        CHECK(contains(denied.err, "with sudo"));
    }
}

} // namespace cldoctor::testing
