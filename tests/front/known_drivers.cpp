#include "front/knowledge/known_drivers.hpp"
#include "front/inventory/machine.hpp"
#include "support/sandbox.hpp"

namespace cldoctor::testing {

TEST_CASE("known drivers: each real platform and library is recognised by its own row, and by no other") {
    const std::map<std::string, std::pair<Strings, Strings>> real_names{
        {"NVIDIA", {{"NVIDIA CUDA"}, {"libnvidia-opencl.so.580.178.04", "nvopencl64.dll"}}},
        {"AMD", {{"AMD Accelerated Parallel Processing"}, {"libamdocl-orca64.so", "amdocl64.dll"}}},
        {"Intel's GPU runtime", {{"Intel(R) OpenCL Graphics", "Intel(R) OpenCL HD Graphics"}, {"igdrcl64.dll"}}},
        {"Intel's CPU runtime",
         {{"Intel(R) OpenCL", "Intel(R) CPU Runtime for OpenCL(TM) Applications"}, {"intelocl64.dll"}}},
        {"PoCL", {{"Portable Computing Language"}, {"libpocl.so.2.10.0"}}},
        {"Rusticl", {{"rusticl"}, {"librusticlopencl.so.1.0.0"}}},
        {"Clover", {{"Clover"}, {"libmesaopencl.so.1.0.0"}}},
        {"Oclgrind", {{"Oclgrind"}, {"liboclgrind-rt-icd.so", "oclgrind-rt-icd.dll"}}},
        {"Mali", {{"ARM Platform"}, {"libmali.so.1", "libgles_mali.so"}}},
        {"Adreno", {{"QUALCOMM Snapdragon(TM)"}, {"libopencl_adreno.so"}}},
        {"clvk", {{"clvk"}, {}}}};
    const auto rows_with = [](Strings KnownDriver::*globs, const std::string& text) {
        return std::ranges::count_if(known_drivers(), [&](const KnownDriver& row) {
            return std::ranges::any_of(row.*globs, [&](const auto& glob) { return system::matches_glob(text, glob); });
        });
    };
    REQUIRE(known_drivers().size() == real_names.size());
    for (const KnownDriver& row : known_drivers()) {
        CAPTURE(row.name);
        for (const std::string& platform : real_names.at(row.name).first) {
            CHECK(known_driver(Platform{.name = platform}).name == row.name);
            CHECK(rows_with(&KnownDriver::platforms, platform) == 1);
        }
        for (const std::string& library : real_names.at(row.name).second) {
            CHECK(known_library("/opt/rusticl/" + library).name == row.name);
            CHECK(rows_with(&KnownDriver::libraries, library) == 1);
        }
        for (const std::string& library : row.unregistered) {
            CHECK(known_library(library).name == row.name);
        }
    }
    CHECK(known_library("libOpenCL.so.1").name.empty());
    CHECK(driver_family({.name = "Another"}) == "Another");
    CHECK(driver_family({.name = "Clover"}) == driver_family({.name = "rusticl"}));
}

TEST_CASE("known drivers: a row names only probes and releases that exist, and variables that reports show") {
    const std::string probes = system::read_start(SOURCE_FOLDER "/docs/probes.md");
    for (const KnownDriver& row : known_drivers()) {
        Strings variables{row.gpu_mask, row.gpu_switch, row.cache_variable, row.options_variable};
        std::ranges::transform(row.compiler_switches, std::back_inserter(variables), &CompilerSwitch::variable);
        for (const std::string& variable : variables) {
            CAPTURE(variable);
            CHECK((variable.empty() || bears_on_opencl(variable)));
        }
        for (const KnownDefect& defect : row.defects) {
            CAPTURE(row.name, defect.releases, defect.probes);
            CHECK(std::ranges::all_of(defect.releases, [&](const auto& each) { return row.releases.contains(each); }));
            CHECK(
                std::ranges::all_of(defect.probes, [&](const auto& id) { return contains(probes, "| " + id + " |"); }));
        }
    }
}

} // namespace cldoctor::testing
