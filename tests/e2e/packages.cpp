// What `cmake --install` and CPack give, used as a user would, far from the checkout.

#include <fmt/core.h>

#include "support/sandbox.hpp"

namespace cldoctor::testing {
namespace {

Outcome must(const Sandbox& box, const std::string& script) {
    Outcome outcome = box.shell("set -e; " + script);
    INFO(script << "\n" << outcome.out << outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
}

/// Installs that kind of package, and returns the folder that has its bin/.
std::string install(const Sandbox& box, const std::string& kind) {
    must(box, fmt::format("cpack --config {} -G {} -B packages", shell_word(built("CPackConfig.cmake")), kind));
    if (kind == "TGZ") {
        must(box, "mkdir 'any place'; tar xf packages/*.tar.gz --strip-components 1 -C 'any place'");
        return box.path("any place");
    }
    CHECK(must(box, "dpkg-deb --field packages/*.deb Depends Recommends | sed 's/ (.*)//'").out ==
          "Depends: libc6\nRecommends: clang\n");
    must(box, "mkdir -p root/var/lib/dpkg; PATH=$PATH:/sbin dpkg --root root --log log --force-not-root,depends -i "
              "packages/*.deb");
    return box.path("root/usr");
}

/// The start of a command that runs as an ordinary user with a read-only home, and sees nothing of the checkout.
std::string as_user(const Sandbox& box, const std::string& prefix, const std::string& system) {
    return fmt::format("bwrap --unshare-user --uid 1000 --gid 1000 --cap-drop ALL {} --proc /proc --dev /dev "
                       "--tmpfs /tmp --ro-bind {} /opt/cldoctor --bind {} /out --ro-bind home /home --chdir /out "
                       "--setenv HOME /home --unsetenv TMPDIR --unsetenv XDG_CACHE_HOME "
                       "--setenv PATH /opt/cldoctor/bin:/usr/bin ",
                       system, shell_word(prefix), shell_word(box.path("")));
}

void build_and_run_example(const Sandbox& box, const std::string& getting, const std::string& options) {
    box.add("pocl", system_library("libpocl.so.2"));
    box.write("app/CMakeLists.txt",
              "cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\n" + getting +
                  "\nadd_executable(app main.cpp)\ntarget_link_libraries(app PRIVATE cldoctor::queue)\n");
    must(box, "awk '/^```cpp/ { on = 1; next } on && /^```/ { exit } on' " +
                  shell_word(SOURCE_FOLDER "/docs/queues.md") + " >app/main.cpp");
    must(box, "cmake -S app -B app/build -DCMAKE_BUILD_TYPE=None " + options + "; cmake --build app/build");
    CHECK(must(box, "app/build/app").out == "30\n");
}

} // namespace

TEST_CASE("packages: each runs the commands for an ordinary user, and starts on a bare system") {
    if (!can_isolate()) {
        return;
    }
    const std::string kind = GENERATE("DEB", "TGZ");
    CAPTURE(kind);
    const Sandbox box;
    const std::string prefix = install(box, kind);
    CHECK(system::path_exists(prefix + "/share/man/man1/cldoctor.1.gz"));
    CHECK(system::path_exists(prefix + "/share/bash-completion/completions/cldoctor"));

    box.add("pocl", system_library("libpocl.so.2"));
    box.copy(fixture("scenarios"), "scenarios");
    const std::string user = as_user(
        box, prefix,
        "--ro-bind /usr /usr --ro-bind /etc /etc --ro-bind /sys /sys --symlink usr/bin /bin --symlink usr/lib /lib "
        "--symlink usr/lib64 /lib64 --symlink usr/lib32 /lib32 --setenv OCL_ICD_VENDORS /out/vendors/");
    // PoCL itself gives up without a folder for its cache.
    CHECK(contains(box.shell(user + "cldoctor --probe context.create").out, "cache-unusable"));
    const std::string cached = user + "--setenv POCL_CACHE_DIR /out/cache ";
    CHECK(contains(must(box, cached + "cldoctor -o report.md --probe kernel.known-answer").out, "1 passed"));
    for (const std::string via : {"layer", "loader"}) {
        CHECK(contains(box.shell(cached + "cldoctor trace --via " + via + " -- ./scenarios released_event").err,
                       "use-after-release"));
    }
    box.copy(fixture("run-kernel"), "run-kernel");
    box.write("kernel.cl", "kernel void work(global int *out, global int *in) { out[get_global_id(0)] = 7; }");
    CHECK(contains(must(box, cached + "cldoctor verify -- ./run-kernel kernel.cl").err, "Checked 1 of 1 kernel"));
    CHECK(contains(must(box, cached + "cldoctor stress --bits 64 --seconds 1").out, "composed queues from seed"));
    const std::string of_process = "sleep 60 & cldoctor --pid $! --probe context.create; kill $!";
    CHECK(contains(must(box, cached + "sh -c " + shell_word(of_process)).out, "1 passed"));

    std::string bare = "--setenv LD_LIBRARY_PATH /out/junk --unsetenv OCL_ICD_VENDORS";
    for (const std::string& file :
         {system_library("libc.so.6"), system_library("libm.so.6"), std::string("/lib64/ld-linux-x86-64.so.2")}) {
        bare += fmt::format(" --ro-bind {0} {0}", file);
    }
    for (const std::string name : {"libstdc++.so.6", "libgcc_s.so.1", "libOpenCL.so.1"}) {
        box.write("junk/" + name, "not a library");
    }
    const Outcome alone = box.shell(as_user(box, prefix, bare) + "cldoctor");
    INFO(alone.out << alone.err);
    CHECK(alone.status == 1);
    CHECK(contains(alone.out, "loader-damaged"));
}

TEST_CASE("packages: another project finds the installed library") {
    const Sandbox box;
    must(box, "cmake --install " + shell_word(built("")) + " --prefix installed; mv installed moved");
    build_and_run_example(box, "find_package(cldoctor REQUIRED)",
                          "-DCMAKE_PREFIX_PATH=" + shell_word(box.path("moved")));
}

TEST_CASE("packages: another project fetches the library from a git URL") {
    const Sandbox box;
    must(box, "git init -q -b main origin; cd origin; cp -r " + shell_word(SOURCE_FOLDER) +
                  "/{CMakeLists.txt,cmake,src} .; git add .; git -c user.name=test -c user.email=test commit -qm Test");
    build_and_run_example(
        box,
        fmt::format("include(FetchContent)\nFetchContent_Declare(cldoctor GIT_REPOSITORY file://{} GIT_TAG main)\n"
                    "FetchContent_MakeAvailable(cldoctor)",
                    box.path("origin")),
        "-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0");
}

TEST_CASE("packages: the man page has every command and option") {
    const Sandbox box;
    const std::string page = must(box, R"(sed 's/\\-/-/g' )" + shell_word(SOURCE_FOLDER "/packaging/cldoctor.1")).out;
    const Strings words = split(
        must(box,
             R"(for command in '' $(cldoctor --help | sed -n '/^Subcommands:/I,/^Exit/s/^  \([a-z]\+\) .*/\1/p'); do
            echo $command; cldoctor $command --help | grep -E '^ +-' | cut -c1-24 | grep -oE -- '--[a-z-]+'; done)")
            .out,
        "\n");
    CHECK(includes(words, "--bounds"));
    for (const std::string& word : words) {
        CAPTURE(word);
        CHECK(contains(page, word));
    }
}

TEST_CASE("packages: the shell completes commands, options, choices and ids") {
    const auto [line, expected] =
        GENERATE(table<std::string, std::string>({{"tr", "trace"},
                                                  {"trace --bou", "--bounds"},
                                                  {"--bits 3", "32"},
                                                  {"--probe kernel.known", "kernel.known-answer"},
                                                  {"explain missing-dep", "missing-dependency"},
                                                  {"trace -- tr", ""}}));
    CHECK(must(Sandbox(),
               fmt::format(R"(set +e; source {}; COMP_WORDS=(cldoctor {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _cldoctor cldoctor "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}")",
                           shell_word(SOURCE_FOLDER "/packaging/completion.bash"), line))
              .out == expected + "\n");
}

} // namespace cldoctor::testing
