// Discovery, under each loader at hand. Every verified fix is pasted, and must give a clean run.

#include "support/drivers.hpp"

namespace cldoctor::testing {

TEST_CASE("registrations: a healthy installation gets no warning") {
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    const std::string content = GENERATE("libpocl.so.2\n", "libpocl.so.2");
    CAPTURE(loader.path, content);
    Sandbox box;
    loader.use_in(box);
    box.write("vendors/pocl.icd", content);
    box.write("vendors/README", "Files in this folder register OpenCL drivers.\n");
    box.write("vendors/old.icd.disabled", "libold.so\n");
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{});
    CHECK(run.report.loader_in_use(64)->family == loader.family);
    CHECK(run.driver("pocl").through_loader.value().devices.size() == 1);
}

TEST_CASE("registrations: the offending byte is named") {
    using namespace std::string_literals;
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    const auto [content, cause] = GENERATE(table<std::string, std::string>({
        {"libpocl.so.2\r\n", "carriage return (0x0d) at byte 12"},
        {"\xef\xbb\xbflibpocl.so.2\n", "byte order mark"},
        {"libpocl.so.2 \n", "space (0x20) at byte 12"},
        {"\"libpocl.so.2\"\n", "quote (0x22) at byte 0"},
        {"# PoCL\nlibpocl.so.2\n", "comment sign (0x23) at byte 0"},
        {"\xff\xfel\0i\0b\0p\0o\0c\0l\0.\0s\0o\0.\0002\0"s, "UTF-16"},
    }));
    CAPTURE(loader.path, cause);
    Sandbox box;
    loader.use_in(box);
    const std::string file = box.write("vendors/it's $(pocl).icd", content);
    const Diagnosis run = box.run_basics();
    CHECK(run.status == 1);
    CHECK(run.problems() == Strings{"registration-malformed"});
    const Finding& finding = run.finding("registration-malformed");
    CHECK(finding.registration == file);
    CHECK(contains(finding.summary, cause));
    box.follow(finding);
    CHECK(system::read_start(file + ".bak") == content);
}

TEST_CASE("registrations: a second line matters only to Khronos loaders, and a duplicate only to ocl-icd") {
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    CAPTURE(loader.path);
    const bool ocl_icd = loader.family == LoaderFamily::ocl_icd;
    Sandbox box;
    loader.use_in(box);
    box.write("vendors/pocl.icd", "libpocl.so.2\n\n");
    const Finding second_line = box.run_basics().finding("registration-malformed");
    CHECK(second_line.severity == (ocl_icd ? Severity::note : Severity::error));
    box.follow(second_line);

    box.add("again", system_library("libpocl.so.2"));
    const Diagnosis run = box.run_basics();
    CHECK(run.report.drivers.size() == 1);
    CHECK(run.finding("registration-duplicate").severity == (ocl_icd ? Severity::warning : Severity::note));
    box.follow(run.finding("registration-duplicate"));
}

TEST_CASE("registrations: files that name nothing get a finding beside a working driver") {
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    const auto [making, id, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"truncate -s 20G", "registration-malformed", "larger than"},
        {"cp /bin/true", "registration-malformed", "itself a library"},
        {"printf 'a\\001b' >", "registration-malformed", "(0x01) at byte 1"},
        {"touch", "registration-malformed", "is empty"},
        {"mkfifo", "registration-unreadable", "FIFO"},
        {"mkdir", "registration-unreadable", "is a folder"},
        {"ln -s odd.icd", "registration-unreadable", "loop"},
        {"ln -s /nowhere", "registration-unreadable", "/nowhere"},
    }));
    CAPTURE(loader.path, making);
    Sandbox box;
    loader.use_in(box);
    box.add("pocl", "libpocl.so.2");
    REQUIRE(box.shell(making + " vendors/odd.icd").status == 0);
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{id});
    CHECK(contains(run.finding(id).summary, cause));
    CHECK(run.result("memory.round-trip", "pocl/0").status == Status::pass);
    box.follow(run.finding(id));
}

TEST_CASE("registrations: a file with the wrong name is not read") {
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    const std::string name = GENERATE("pocl.ICD", "pocl.icd.txt", "pocl.conf");
    CAPTURE(loader.path, name);
    Sandbox box;
    loader.use_in(box);
    box.write("vendors/" + name, "libpocl.so.2\n");
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{"registration-not-read"});
    CHECK(run.report.results.empty());
    box.follow(run.finding("registration-not-read"));
}

TEST_CASE("registrations: a stale path is a warning beside a working driver, and an error alone") {
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    const std::string library = GENERATE("/opt/gone/libgone.so", "libgone.so");
    CAPTURE(loader.path, library);
    Sandbox box;
    loader.use_in(box);
    box.add("gone", library);
    const Diagnosis alone = box.run_basics();
    CHECK(alone.problems() == Strings{"library-missing"});
    CHECK(alone.finding("library-missing").severity == Severity::error);
    CHECK_FALSE(alone.finding("library-missing").fix.verified);

    box.add("pocl", "libpocl.so.2");
    const Finding beside = box.run_basics().finding("library-missing");
    CHECK(beside.severity == Severity::warning);
    CHECK(beside.library == library);
    box.follow(beside);
}

TEST_CASE("registrations: a library that has moved is found again") {
    Sandbox box;
    box.add("pocl", "/opt/old-release/libpocl.so.2");
    box.follow(box.run_basics().finding("library-missing"));
}

TEST_CASE("registrations: a driver that breaks the ICD rules is dropped, with the reason") {
    const auto [plan, cause] =
        GENERATE(table<std::string, std::string>({{"no-icd-extension", "cl_khr_icd"},
                                                  {"no-icd-suffix", "CL_PLATFORM_ICD_SUFFIX_KHR"},
                                                  {"withhold clGetPlatformInfo", "clGetPlatformInfo"}}));
    Sandbox box;
    box.add_faulty("sloppy", plan);
    const Finding finding = box.run_basics().finding("driver-dropped");
    CHECK(finding.blame == Blame::driver);
    CHECK(contains(finding.summary, cause));
    if (plan != "no-icd-suffix") {
        box.follow(finding);
    }
}

TEST_CASE("registrations: in the default folder, a driver may be unregistered, misplaced or unreadable") {
    if (!can_isolate()) {
        return;
    }
    Sandbox box;
    box.variables.erase("OCL_ICD_VENDORS");
    box.isolate();
    SECTION("unregistered") {
        const Diagnosis run = box.run_basics();
        CHECK(run.problems() == Strings{"driver-not-registered"});
        CHECK(run.report.results.empty());
        box.follow(run.finding("driver-not-registered"));
    }
    SECTION("misplaced") {
        box.write("etc/OpenCL/pocl.icd", "libpocl.so.2\n");
        const Diagnosis run = box.run_basics();
        CHECK(run.problems() == Strings{"registration-not-read"});
        box.follow(run.finding("registration-not-read"));
    }
    SECTION("unreadable") {
        fs::permissions(box.write("etc/OpenCL/vendors/pocl.icd", "libpocl.so.2\n"), fs::perms::none);
        const Finding finding = box.run_basics().finding("registration-unreadable");
        CHECK(contains(finding.summary, "Permission denied"));
        CHECK(finding.fix.commands.at(0).ends_with("chmod a+r /etc/OpenCL/vendors/pocl.icd"));
    }
}

} // namespace cldoctor::testing
