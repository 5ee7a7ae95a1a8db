// Drivers that do not load, clash, or ail because of their surroundings.

#include "support/drivers.hpp"

namespace cldoctor::testing {
namespace {

/// Registers a driver that needs libmiddle, which needs libleaf, all in vendor/lib.
std::string add_needy_driver(const Sandbox& box) {
    for (const std::string name : {"libmiddle.so.1", "libleaf.so.1"}) {
        box.copy(fixture("chain/" + name), "vendor/lib/" + name);
    }
    box.add("needy", box.copy(fixture("chain/driver.so"), "vendor/lib/libneedy.so"));
    return box.path("vendor/lib/libneedy.so");
}

} // namespace

TEST_CASE("libraries: the chain to a missing dependency is given") {
    Sandbox box;
    const std::string library = add_needy_driver(box);
    CHECK(box.run_basics().problems() == Strings{});
    fs::remove(box.path("vendor/lib/libleaf.so.1"));
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{"missing-dependency"});
    CHECK(run.finding("missing-dependency").summary ==
          box.path("vendors/needy.icd") + " registers " + library +
              ", which needs libmiddle.so.1, which needs libleaf.so.1, which is not installed.");
    CHECK_FALSE(run.finding("missing-dependency").fix.verified);

    box.copy(fixture("chain/libleaf.so.1"), "vendor/other libs/libleaf.so.1");
    box.follow(box.run_basics().finding("missing-dependency"));
}

TEST_CASE("libraries: a copy from another release wins through LD_LIBRARY_PATH") {
    const auto [file, lack] = GENERATE(table<std::string, std::string>(
        {{"old/libleaf.so.1", "version LEAF_2"}, {"other/libmiddle.so.1", "the symbol middle"}}));
    Sandbox box;
    add_needy_driver(box);
    const std::string shadow = box.copy(fixture(file), "app/" + file_name(file));
    box.variables["LD_LIBRARY_PATH"] = box.path("lib") + ":" + box.path("app");
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{"mismatched-dependency"});
    const Finding& finding = run.finding("mismatched-dependency");
    CHECK(contains(finding.summary, lack));
    CHECK(mentions(finding, shadow));
    CHECK(mentions(finding, "through LD_LIBRARY_PATH"));
    CHECK(finding.fix.commands == Strings{"export LD_LIBRARY_PATH=" + box.path("lib")});
    box.follow(finding);
}

TEST_CASE("libraries: damaged, foreign and unsuitable files") {
    const auto [harm, id, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"truncate -s 9000 libneedy.so", "library-damaged", "cut short"},
        {": > libneedy.so", "library-damaged", "empty"},
        {"yes | head -c 5000 > libneedy.so", "library-damaged", "not an ELF"},
        {"printf '\\267' | dd of=libneedy.so bs=1 seek=18 conv=notrunc", "wrong-architecture", "AArch64"},
        {"cp libleaf.so.1 libneedy.so", "not-a-driver", "clGetExtensionFunctionAddress"},
        {"cp " + system_library("libOpenCL.so.1") + " libneedy.so", "not-a-driver", "loader"},
    }));
    CAPTURE(harm);
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string library = add_needy_driver(box);
    REQUIRE(box.shell("cd vendor/lib && " + harm).status == 0);
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{id});
    CHECK(run.finding(id).library == library);
    CHECK(contains(run.finding(id).summary, cause));
    box.follow(run.finding(id));
}

TEST_CASE("libraries: a damaged dependency is named") {
    const Sandbox box;
    add_needy_driver(box);
    fs::resize_file(box.path("vendor/lib/libleaf.so.1"), GENERATE(10U, 5000U));
    CHECK(contains(box.run_basics().finding("library-damaged").summary, "libleaf.so.1, which it needs, is damaged"));
}

TEST_CASE("libraries: a refusal that no rule knows is given in the linker's words") {
    const Sandbox box;
    add_needy_driver(box);
    REQUIRE(box.shell("printf '\\011' | dd of=vendor/lib/libneedy.so bs=1 seek=7 conv=notrunc").status == 0);
    CHECK(mentions(box.run_basics().finding("driver-not-loaded"), "OS ABI invalid"));
}

TEST_CASE("clashes: the guilty pair is found among five drivers") {
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    CAPTURE(loader.path);
    Sandbox box;
    loader.use_in(box);
    for (const std::string name : {"a", "b", "c", "d", "e"}) {
        box.add_faulty(name, name == "b" || name == "e" ? "at load claim help" : "");
    }
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{"driver-clash"});
    const Finding& finding = run.finding("driver-clash");
    for (const std::string name : {"a", "b", "c", "d", "e"}) {
        CHECK(contains(finding.summary, "lib" + name + ".so") == (name == "b" || name == "e"));
    }
    CHECK(mentions(finding, "registered more than once"));
    box.follow(finding);
}

TEST_CASE("clashes: clinfo sees the Intel device and a C++ program does not") {
    Sandbox box;
    if (!real_driver("Intel").add_to(box)) {
        return;
    }
    if (contains(system::read_start(system_library("libstdc++.so.6"), std::size_t{8} << 20), "CXXABI_1.3.15")) {
        CHECK(box.run_basics().problems() == Strings{});
        return;
    }
    if (GENERATE(false, true)) {
        box.add("pocl", "libpocl.so.2");
    }
    const Diagnosis run = box.run_basics();
    CHECK(run.status == 0);
    CHECK(run.problems() == Strings{"cxx-library-clash"});
    CHECK(contains(run.finding("cxx-library-clash").summary, "CXXABI_1.3.15"));
    box.follow(run.finding("cxx-library-clash"));
}

TEST_CASE("surroundings: Mesa's drivers need a variable") {
    const auto [name, variable] =
        GENERATE(table<std::string, std::string>({{"Rusticl", "RUSTICL_ENABLE"}, {"Clover", "LP_CL"}}));
    Sandbox box;
    if (!real_driver(name).add_to(box)) {
        return;
    }
    box.variables.erase(variable);
    const Diagnosis run = box.run_basics();
    CHECK(run.status == 1);
    if (name == "Clover") {
        // LP_CL does give it a device, but one that cannot build ordinary kernels.
        CHECK(run.problems() == Strings{"driver-has-no-device"});
        CHECK_FALSE(contains(run.out, "export"));
    } else {
        CHECK(run.problems() == Strings{"variable-needed"});
        CHECK(run.finding("variable-needed").fix.commands.at(0).starts_with("export " + variable + "="));
    }
    box.add("pocl", "libpocl.so.2");
    const Diagnosis beside = box.run_basics("--fail-on warning");
    CHECK(beside.status == 0);
    CHECK(beside.finding(name == "Clover" ? "driver-has-no-device" : "variable-needed").severity == Severity::note);
}

TEST_CASE("surroundings: PoCL with an unusable cache folder") {
    const std::string variable = GENERATE("POCL_CACHE_DIR", "XDG_CACHE_HOME", "HOME");
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.variables.erase("XDG_CACHE_HOME");
    box.variables[variable] = "/proc/no-cache";
    const Diagnosis run = box.run("--no-redact");
    CHECK(run.problems() == Strings{"cache-unusable"});
    CHECK(contains(run.finding("cache-unusable").summary, "/proc/no-cache"));
    CHECK(contains(run.finding("cache-unusable").summary, variable));
    box.follow(run.finding("cache-unusable"));
}

TEST_CASE("surroundings: bisection finds the variable that matters, known or not") {
    const auto [plan, name] = GENERATE(table<std::string, std::string>(
        {{"", "POCL_DEVICES"},
         {"at platforms segv-if-set HSA_OVERRIDE_GFX_VERSION", "HSA_OVERRIDE_GFX_VERSION"},
         {"at clCreateContext segv-if-set ACME_TURBO", "ACME_TURBO"}}));
    Sandbox box;
    box.add_faulty("vendor", plan);
    box.variables.insert(
        {{"GPU_MAX_HEAP_SIZE", "100"}, {"CUDA_VISIBLE_DEVICES", "0"}, {"EDITOR", "ed"}, {name, "none"}});
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{"variable-breaks-driver"});
    CHECK(run.finding("variable-breaks-driver").fix.commands == Strings{"unset " + name});
    box.follow(run.finding("variable-breaks-driver"));
}

TEST_CASE("surroundings: an empty platform is a warning beside a device, and blames nobody") {
    Sandbox box;
    box.add_faulty("empty", "no-device");
    CHECK(box.run_basics().finding("driver-has-no-device").severity == Severity::error);
    box.add("pocl", "libpocl.so.2");
    const Finding finding = box.run_basics().finding("driver-has-no-device");
    CHECK(finding.severity == Severity::warning);
    CHECK(finding.blame == Blame::undetermined);
    box.follow(finding);
}

TEST_CASE("surroundings: PoCL without its linker's inputs lists a device and runs no kernel, even with a warm cache") {
    if (!can_isolate()) {
        return;
    }
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    CHECK(box.run("--probe kernel.known-answer").problems() == Strings{});
    box.isolate({"libm.so", "libm.a"});
    const Diagnosis run = box.run("--probe kernel.known-answer");
    CHECK(run.problems() == Strings{"compiler-incomplete"});
    CHECK(contains(run.finding("compiler-incomplete").fix.commands.at(0), "libc6-dev"));
}

TEST_CASE("surroundings: a build log tells an incomplete compiler from a defective one") {
    const auto [log, id] = GENERATE(table<std::string, std::string>(
        {{"fatal error: cannot open file '/usr/lib/clc/gfx1030-amdgcn-mesa-mesa3d.bc'", "compiler-incomplete"},
         {"error: unknown target CPU 'generic'", "compiler-incomplete"},
         {"internal compiler error", "driver-misbehaves"}}));
    const Sandbox box;
    box.add_faulty("vendor", "build-fails " + log);
    const Diagnosis run = box.run("--probe 'kernel.*'");
    CHECK(run.problems() == Strings{id});
    CHECK(run.finding(id).call == "clBuildProgram");
    CHECK(mentions(run.finding(id), log));
}

} // namespace cldoctor::testing
