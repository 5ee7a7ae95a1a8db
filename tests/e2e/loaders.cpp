#include "support/drivers.hpp"

namespace cldoctor::testing {

TEST_CASE("loaders: a machine with no loader gets a whole report") {
    if (!can_isolate()) {
        return;
    }
    Sandbox box;
    box.isolate({"libOpenCL*"});
    CHECK(box.run().problems() == Strings{"loader-missing", "no-driver"});
    box.add("pocl", "libpocl.so.2");
    const Diagnosis run = box.run_basics();
    CHECK(run.status == 1);
    CHECK(run.problems() == Strings{"loader-missing"});
    CHECK(run.out.starts_with("OpenCL does not work.\nPrograms find no OpenCL device here."));
    CHECK(run.finding("loader-missing").fix.commands.back().ends_with("apt install ocl-icd-libopencl1"));
    CHECK(run.result("memory.round-trip", "pocl/0").status == Status::pass);

    box.variables["CONDA_PREFIX"] = box.path("conda");
    box.copy(system_library("libOpenCL.so.1"), "conda/lib/libOpenCL.so.1");
    box.follow(box.run_basics().finding("loader-missing"));
}

TEST_CASE("loaders: a damaged or old one first on the path hides the system's") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.variables["LD_LIBRARY_PATH"] = box.path("vendor/");
    SECTION("damaged") {
        const std::string file = box.write("vendor/libOpenCL.so.1", "not a library");
        const Diagnosis run = box.run_basics();
        CHECK(run.problems() == Strings{"loader-damaged"});
        CHECK(run.finding("loader-damaged").library == file);
        box.follow(run.finding("loader-damaged"));
    }
    SECTION("old") {
        box.copy(fixture("old/libOpenCL.so.1"), "vendor/libOpenCL.so.1");
        const Diagnosis run = box.run_basics();
        CHECK(run.finding("loader-outdated").blame == Blame::loader);
        box.follow(run.finding("loader-outdated"));
    }
}

TEST_CASE("loaders: the unversioned link is missed only when it is missing") {
    if (!can_isolate()) {
        return;
    }
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.isolate({"libOpenCL*"});
    box.variables["LD_LIBRARY_PATH"] = folder_of(box.copy(system_library("libOpenCL.so.1"), "loader/libOpenCL.so.1"));
    CHECK(box.run_basics().finding("loader-link-missing").severity == Severity::note);
    fs::create_symlink("libOpenCL.so.1", box.path("loader/libOpenCL.so"));
    CHECK(std::ranges::count(box.run_basics().report.findings, "loader-link-missing", &Finding::id) == 0);
}

TEST_CASE("loaders: a layer that crashes is named, and no driver is blamed") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.add_faulty("other", "");
    box.variables["OPENCL_LAYERS"] = fixture("layer.so");
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{"loader-crash"});
    CHECK(run.finding("loader-crash").library == fixture("layer.so"));
    box.follow(run.finding("loader-crash"));
}

TEST_CASE("loaders: variables that point nowhere") {
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    CAPTURE(loader.path);
    if (!can_isolate()) {
        return;
    }
    Sandbox box;
    loader.use_in(box);
    box.isolate();
    box.write("etc/OpenCL/vendors/pocl.icd", "libpocl.so.2\n");
    box.variables["OCL_ICD_VENDORS"] = "/no/such/folder/";
    const Diagnosis run = box.run_basics();
    CHECK(run.status == 1);
    CHECK(run.problems() == Strings{"variable-points-nowhere"});
    box.follow(run.finding("variable-points-nowhere"));
}

TEST_CASE("loaders: a default platform or a layer that is not there") {
    const auto [name, value] = GENERATE(
        table<std::string, std::string>({{"OCL_ICD_DEFAULT_PLATFORM", "1"}, {"OPENCL_LAYERS", "/no/layer.so"}}));
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.variables[name] = value;
    box.follow(box.run_basics().finding("variable-points-nowhere"));
}

TEST_CASE("loaders: OCL_ICD_VENDORS may name a file or a library for ocl-icd only") {
    const RealLoader loader = GENERATE(from_range(loaders_at_hand()));
    const bool file = GENERATE(true, false);
    CAPTURE(loader.path, file);
    Sandbox box;
    loader.use_in(box);
    box.variables["OCL_ICD_VENDORS"] = file ? box.add("pocl", "libpocl.so.2") : "libpocl.so.2";
    const Diagnosis run = box.run_basics();
    CHECK(run.result("memory.round-trip", "pocl/0").status == Status::pass);
    CHECK(run.problems() == (loader.family == LoaderFamily::ocl_icd ? Strings{} : Strings{"variable-ignored"}));
    if (loader.family != LoaderFamily::ocl_icd) {
        CHECK(run.finding("variable-ignored").fix.verified);
    }
}

TEST_CASE("loaders: the CUDA toolkit's needs a slash after the folder") {
    if (!available(cuda_loader().path)) {
        return;
    }
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.variables["OCL_ICD_VENDORS"] = box.path("vendors");
    CHECK(box.run_basics("--loader " + shell_word(cuda_loader().path)).problems() == Strings{"variable-ignored"});
    cuda_loader().use_in(box);
    const Diagnosis run = box.run_basics();
    CHECK(run.problems() == Strings{"variable-ignored"});
    CHECK(contains(run.finding("variable-ignored").summary, "slash"));
    box.follow(run.finding("variable-ignored"));
}

TEST_CASE("loaders: one machine gives two answers when a driver is named only in OCL_ICD_FILENAMES") {
    if (!available(cuda_loader().path) || !can_isolate()) {
        return;
    }
    Sandbox box;
    box.isolate();
    box.variables.erase("OCL_ICD_VENDORS");
    box.variables["OCL_ICD_FILENAMES"] = "libpocl.so.2";
    const bool gets_cuda = GENERATE(true, false);
    if (gets_cuda) {
        cuda_loader().use_in(box);
    }
    const std::string id = gets_cuda ? "loaders-disagree" : "variable-ignored";
    const Diagnosis run = box.run_basics();
    CHECK(run.status == (gets_cuda ? 0 : 1));
    CHECK(run.problems() == Strings{id});
    CHECK(contains(run.finding(id).summary, "OCL_ICD_FILENAMES"));
    CHECK(contains(run.finding(id).summary, "ocl-icd"));
    box.follow(run.finding(id));
}

TEST_CASE("loaders: conda's has a vendors folder of its own") {
    const std::string conda = built("drivers/cuda/lib/libOpenCL.so.1");
    if (!available(conda) || !can_isolate()) {
        return;
    }
    Sandbox box;
    box.isolate();
    box.variables.erase("OCL_ICD_VENDORS");
    box.write("etc/OpenCL/vendors/pocl.icd", "libpocl.so.2\n");
    RealLoader{conda, LoaderFamily::ocl_icd}.use_in(box);
    const Finding finding = box.run_basics().finding("registration-not-read");
    CHECK(contains(finding.summary, "drivers/cuda/etc/OpenCL/vendors"));
    CHECK(finding.fix.verified);
}

} // namespace cldoctor::testing
