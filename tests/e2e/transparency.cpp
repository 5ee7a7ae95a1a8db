// A correct program behaves the same traced as untraced.

#include "opencl/entry_table.hpp"
#include "support/drivers.hpp"

namespace cldoctor::testing {
namespace {

const Strings every_way{"--via layer", "--via loader", "--bounds --via layer", "--bounds --via loader"};

/// Returns what the command prints.
std::string check_unchanged(const Sandbox& box, const std::string& command, const Strings& ways) {
    const Outcome alone = box.shell(command);
    INFO(command << "\n" << alone.err);
    REQUIRE(alone.status == 0);
    box.write("alone.txt", alone.out);
    for (const std::string& way : ways) {
        const Diagnosis traced = box.run("trace --timeout 60 " + way + " -- " + command);
        box.write("traced.txt", traced.out);
        INFO(way << "\n" << traced.err);
        CHECK(box.shell("diff alone.txt traced.txt").out == "");
        CHECK(traced.status == 0);
        CHECK(traced.report.program.value().processes.size() == 1);
        for (const Finding& finding : traced.report.findings) {
            // It only says what --bounds could not check.
            CHECK(finding.id == "trace-incomplete");
        }
    }
    return alone.out;
}

const std::string of_opencl_2_1 = "clGetDeviceAndHostTimer clGetHostTimer clGetKernelSubGroupInfo ";

/// What each driver refuses, or crashes in, with no tracer.
const std::map<std::string, std::string> left_out_on{{"PoCL 3.1", of_opencl_2_1 + "clEnqueueWaitForEvents"},
                                                     {"32-bit PoCL", of_opencl_2_1 + "clEnqueueWaitForEvents"},
                                                     {"PoCL 7.1", "clEnqueueWaitForEvents unified-memory"},
                                                     {"Intel", "fetch-parent clSetProgramSpecializationConstant"},
                                                     {"Rusticl", of_opencl_2_1 + "clEnqueueWaitForEvents threads"},
                                                     {"Oclgrind", "atexit threads"}};

} // namespace

TEST_CASE("transparency: a program that makes every call prints the same on each driver") {
    std::string printed;
    for (const auto& [driver, left_out] : left_out_on) {
        CAPTURE(driver);
        Sandbox box;
        if (!real_driver(driver).add_to(box)) {
            return;
        }
        // Freed memory is overwritten, so that using it shows.
        box.variables["MALLOC_PERTURB_"] = "165";
        printed += check_unchanged(box, fixture(driver == "32-bit PoCL" ? "every-call32 " : "every-call ") + left_out,
                                   every_way);
    }
    Strings never_made;
    const auto is_of_usm = [](std::size_t index) {
        return index >= slot_call_count && static_cast<Entry>(index) <= Entry::clEnqueueMemAdviseINTEL;
    };
    for (std::size_t index = 0; index < call_count; ++index) {
        const EntryInfo& entry = entry_table.at(index);
        if ((index < core_call_count || is_of_usm(index)) && !contains(printed, std::string(entry.name) + ": ")) {
            never_made.emplace_back(entry.name);
        }
    }
    CHECK(never_made == Strings{});
}

TEST_CASE("transparency: so it does under AddressSanitizer") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.variables["ASAN_OPTIONS"] = "detect_leaks=0";
    check_unchanged(box, without_address_randomisation + fixture("every-call-address ") + left_out_on.at("PoCL 3.1"),
                    {"--via loader", "--bounds --via layer"});
}

TEST_CASE("transparency: the layer itself runs clean under AddressSanitizer and UBSan") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.variables["ASAN_OPTIONS"] = "detect_leaks=0";
    fs::copy(built("bin"), box.path("bin"), fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    box.copy(fixture("address/libcldoctor-trace.so"), "bin/trace-64/libcldoctor-trace.so");
    REQUIRE(box.shell("nm -D bin/trace-64/libcldoctor-trace.so | grep -q __asan_report_load").status == 0);
    std::string sanitized = without_address_randomisation + "env LD_PRELOAD=$(cc -print-file-name=libasan.so)";
    Strings programs{"every-call " + left_out_on.at("PoCL 3.1"), "hazards none", "hazards callback",
                     "pointers svm leak right"};
    for (const char* group : {"memory", "transfers", "clean_up", "setup", "launches"}) {
        programs.push_back(std::string("mistakes ") + group);
    }
    for (const std::string& program : programs) {
        const std::string command = program.starts_with("hazards")    ? "verify --launches 1"
                                    : program.starts_with("mistakes") ? "trace"
                                                                      : "trace --bounds";
        // Bare PoCL does not survive the last two groups of mistakes.
        if (program == "mistakes setup") {
            box.add_faulty("pocl", "refuses clCreateCommandQueueWithProperties -35");
        } else if (program == "mistakes launches") {
            if (!available(real_driver("Intel").library)) {
                return;
            }
            box.add("pocl", real_driver("Intel").library);
            // The sanitized layer would bring in the system's copy, which is too old for that driver.
            sanitized += ":" + (fs::path(real_driver("Intel").library).parent_path() / "../libstdc++.so.6").string();
        }
        const Diagnosis plain = box.run(command + " -- " + fixture(program));
        const std::string path = std::exchange(box.variables["PATH"], box.path("bin") + ":/usr/bin:/bin");
        const Diagnosis checked = box.run(command + " -- " + sanitized + " " + fixture(program));
        box.variables["PATH"] = path;
        CAPTURE(program, checked.err);
        CHECK(checked.report.program.value().exit_status == 0);
        CHECK(checked.report.program.value().processes.at(0).calls > 10);
        CHECK(checked.problems() == plain.problems());
    }
}

TEST_CASE("transparency: a program may close the loader and open it again") {
    for (const RealLoader& loader : loaders_at_hand()) {
        CAPTURE(loader.path);
        Sandbox box;
        box.add("pocl", "libpocl.so.2");
        loader.use_in(box);
        CHECK(check_unchanged(box, fixture("reopens-loader"), {"", "--via loader"}) == "0 1\n0 1\n");
        CHECK(box.run("trace -- " + fixture("reopens-loader")).report.program.value().processes.at(0).calls == 2);
    }
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    fs::create_directory(box.path("empty"));
    CHECK(check_unchanged(box, fixture("reopens-loader") + " empty/", {"--via layer"}) == "0 1\n-1001 0\n");
}

} // namespace cldoctor::testing
