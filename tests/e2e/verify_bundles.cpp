// The launches that `cldoctor verify` puts in a zip, and replaying them.

#include <random>

#include "front/judging/bundle.hpp"
#include "render/zip.hpp"
#include "support/verifying.hpp"
#include "system/archive.hpp"

namespace cldoctor::testing {
namespace {

const std::string stored_bundle = SOURCE_FOLDER "/tests/stored/bundle-1.zip";

verify::Files stored_launch() { return system::read_zip(stored_bundle, "launches/", verify::largest_bundle); }

verify::Files edited_launch(const std::string& old_text, const std::string& new_text) {
    verify::Files files = stored_launch();
    std::string& text = files.at("launches/1/launch.json");
    REQUIRE(contains(text, old_text));
    text.replace(text.find(old_text), old_text.size(), new_text);
    return files;
}

} // namespace

TEST_CASE("verify: real miscompilations are blamed on their drivers, with reproducers that pass elsewhere") {
    const auto [kernel, driver, witness, cure] = GENERATE(table<std::string, std::string, std::string, std::string>(
        {{"ring-shift", "PoCL 7.1", "Intel", "POCL_PREGION_VALUE_REMAT"},
         {"butterfly", "Intel", "PoCL 3.1", "-cl-opt-disable"},
         {"long-loop", "Rusticl", "Intel", ""}}));
    Sandbox box;
    Sandbox elsewhere;
    if (!real_driver(driver).add_to(box) || !real_driver(witness).add_to(elsewhere)) {
        return;
    }
    const std::string zip = box.path("report.zip");
    const Diagnosis run = verify_kernel(box, "-o report.zip " + against(witness), sample_kernel(kernel));
    CAPTURE(run.err);
    const Finding& finding = run.finding("kernel-miscompiled");
    CHECK(run.status == 1);
    CHECK(run.problems().size() == 1);
    CHECK(finding.driver == real_driver(driver).id);
    CHECK(finding.fix.verified == !cure.empty());
    CHECK(contains(finding.fix.text + join(finding.fix.commands, " "), cure));
    CHECK(mentions(finding, "Its reproducer was built and run, and fails here"));
    CHECK(elsewhere.shell("unzip -q " + zip + " && cd launches/1 && " + build_strictly + " && ./a.out").status == 0);

    // The saved answers are enough.
    hide_oclgrind(box);
    hide_oclgrind(elsewhere);
    CHECK(box.run("verify report.zip").problems() == Strings{"kernel-miscompiled"});
    const Diagnosis passing = elsewhere.run("verify .");
    CHECK(passing.problems() == Strings{});
    CHECK(passing.status == 0);
}

TEST_CASE("verify: a faulty launch is cut down, and its source and data go only into the zip") {
    Sandbox box;
    box.add_faulty("driver", "over " + real_driver("Intel").library + "\nrewrites 12345 => 12346");
    if (!available(real_driver("Intel").library)) {
        return;
    }
    const std::string kernel = write_kernel(box, "int private_name = in[me] + 12345;\nout[me] = private_name;\n"
                                                 "if (in[me] > 50) {\n  out[4096 + me] = 1;\n}\n// private remark");
    const std::string formats = " -o report.md -o report.html -o report.xml -o report.txt -v ";
    const Diagnosis run = verify_kernel(box, "-o report.zip" + formats + against("PoCL 3.1"), kernel + " items=4096");
    CHECK(contains(run.err, "The zip holds the source and the data"));
    CHECK(mentions(run.finding("kernel-miscompiled"), "cut down from 9 lines to 5"));
    const std::vector<SavedLaunch> saved = verify::load_bundle(box.path("report.zip"));
    REQUIRE(saved.size() == 1);
    CHECK(saved.front().launch.global_size == std::vector<std::size_t>{64});
    CHECK(saved.front().launch.arguments.at(0).bytes.size() <= 4096);
    CHECK(saved.front().answers.size() == 2);
    CHECK_FALSE(contains(run.err, "private_name"));
    CHECK(box.shell("unzip -qo report.zip; grep -rl private_name report.* logs launches").out ==
          "launches/1/program.cl\n");

    const Diagnosis refused = verify_kernel(box, formats, write_kernel(box, "out[me] = missing; // private remark"));
    CHECK(mentions(refused.finding("invalid-source"), "missing"));
    CHECK_FALSE(contains(refused.err, "private remark"));
    CHECK_FALSE(contains(refused.err, "The zip holds"));
}

TEST_CASE("verify: a stored bundle of format 1 opens whole") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    CHECK(box.run("verify " + stored_bundle).report.verification.value().kernels.at(0).outcome ==
          KernelOutcome::agrees);
    const SavedLaunch saved = verify::load_bundle(stored_bundle).at(0);
    CHECK(saved.has_one_result);
    CHECK(contains(saved.launch.source, "fma("));
    CHECK(saved.launch.arguments.at(1).bytes.size() == 512);
    CHECK(saved.answers.at(0).family == "Oclgrind");
}

TEST_CASE("verify: a bundle is not trusted") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string whole = system::read_start(stored_bundle);
    std::string flipped = whole;
    flipped.at(70) ^= 0x55;
    // The directory of a zip states each file's size 24 bytes into its record.
    std::string huge = whole;
    huge.replace(huge.find("PK\1\2") + 24, 4, "\0\0\0\x7f", 4);
    verify::Files short_answer = stored_launch();
    short_answer.at("launches/1/answer-1-argument-0.bin").pop_back();
    for (const auto& [zip, cause] : std::vector<std::pair<std::string, std::string>>{
             {"", "not a zip"},
             {whole.substr(0, whole.size() / 2), "truncated"},
             {flipped, "cannot be unpacked"},
             {huge, "more than 1024 MiB"},
             {zip_archive(short_answer), "sizes of the arguments"},
             {zip_archive({{"launches/1/launch.json", std::string(100000, '[')}}), "nested"},
             {zip_archive(edited_launch("\"format\": 1", "\"format\": 2")), "use a newer one"},
             {zip_archive(edited_launch("\"program.cl\"", "\"../../program.cl\"")), "is missing"},
             {zip_archive(edited_launch("\"shares\": null", "\"shares\": 7")), "no earlier argument"},
             {zip_archive(edited_launch("\"headers\": {}", R"("headers": {"../escaped": "program.cl"})")),
              "plain file name"}}) {
        box.write("bad.zip", zip);
        const Outcome run = box.shell("cldoctor verify bad.zip");
        CAPTURE(run.err);
        CHECK(run.status == 2);
        CHECK(contains(run.err, cause));
    }
    verify::Files files =
        edited_launch("\"options\": \"", "\"options\": \"-MT x -dependency-file " + box.path("escaped") + " ");
    files["launches/../../escaped"] = files["launches/1/repro.c"] = "#error never built";
    files["launches/1/launch.json"].insert(0, "\xef\xbb\xbf");
    box.write("sly.zip", zip_archive(files));
    CHECK(box.run("verify sly.zip").status == 0);
    CHECK_FALSE(fs::exists(box.path("escaped")));

    box.write("empty.zip", zip_archive({{"report.txt", ""}}));
    CHECK(box.run("verify empty.zip").problems() == Strings{"nothing-verified"});
}

TEST_CASE("verify: a launch past a stated limit is refused, in a short message") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string megabyte(std::size_t{1} << 20, 'a');
    const auto lengthened = [&](const std::string& start) { return edited_launch(start, start + megabyte); };
    for (const auto& [files, cause] : std::vector<std::pair<verify::Files, std::string>>{
             {lengthened(R"("type": ")"), "a type's name has 1048580 bytes, and the limit is 1024"},
             {lengthened(R"("kernel": ")"), "the kernel's name has 1048580 bytes, and the limit is 4096"},
             {lengthened(R"("name": ")"), "a parameter's name"},
             {lengthened(R"("by": ")"), "a witness's name"},
             {lengthened(R"("options": ")"), "its options"},
             {lengthened(R"("source": ")"), "a file's name"},
             {lengthened(R"("kind": ")"), "unknown value"},
             {edited_launch(R"("global_size": [)", R"("global_size": [-64], "was": [)"), "not a whole number"},
             {edited_launch(R"("global_size": [)", R"("global_size": [1e18], "was": [)"), "2^40 work-items"}}) {
        box.write("long.zip", zip_archive(files));
        const Outcome run = box.shell("cldoctor verify long.zip");
        CAPTURE(cause, run.err.substr(0, 400));
        CHECK(run.status == 2);
        CHECK(contains(run.err, "launches/1/launch.json"));
        CHECK(contains(run.err, cause));
        CHECK(run.out.size() + run.err.size() < 400);
    }
}

TEST_CASE("verify: a damaged file of a bundle is named, and nobody is accused") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    // The first two were saved without checksums, and the second has no answers either.
    for (const auto& [bundle, damage, file] : std::vector<std::array<std::string, 3>>{
             {"bundle-1.zip", "truncate -s 100", "argument-0.bin"},
             {"bundle-1.zip", "truncate -s 100", "answer-1-argument-0.bin"},
             {"bundle-1.zip", "rm", "launch.json"},
             {"bundle-1-race.zip", "truncate -s 100", "argument-1.bin"},
             {"bundle-1-race.zip", "truncate -s 0", "program.cl"},
             {"bundle-1-checksums.zip", "rm repro.c; truncate -s 100", "argument-1.bin"},
             {"bundle-1-checksums.zip", "printf x | dd conv=notrunc status=none of=", "argument-1.bin"},
             {"bundle-1-checksums.zip", "truncate -s -20", "program.cl"}}) {
        const Outcome run = box.shell("rm -rf unpacked; unzip -qd unpacked " SOURCE_FOLDER "/tests/stored/" + bundle +
                                      " && (cd unpacked/launches/1; " + damage + (damage.ends_with('=') ? "" : " ") +
                                      file + ") && cldoctor verify unpacked");
        CAPTURE(bundle, damage, run.out, run.err);
        CHECK(run.status == 2);
        CHECK(contains(run.err, "since launches/1/" + file + " is "));
    }
}

TEST_CASE("verify: a race gets no reproducer that passes, and its source can be mended in the unpacked bundle") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const Diagnosis run = verify_kernel(box, "-o report.zip", write_kernel(box, "out[0] = in[me];"));
    CHECK(mentions(run.finding("data-race"), "It has no reproducer in C"));
    REQUIRE(box.shell("unzip -qd unpacked report.zip").status == 0);
    CHECK_FALSE(fs::exists(box.path("unpacked/launches/1/repro.c")));
    CHECK(box.run("verify unpacked").problems() == Strings{"data-race"});

    CHECK(box.shell("cp -r unpacked cut; truncate -s 100 cut/launches/1/argument-1.bin; cldoctor verify cut").status ==
          2);
    REQUIRE(box.shell("sed -i 's/out\\[0]/out[me]/' unpacked/launches/1/program.cl").status == 0);
    const Diagnosis mended = box.run("verify unpacked");
    CHECK(mended.problems() == Strings{});
    CHECK(contains(mended.out, "edited: launches/1/program.cl"));
}

TEST_CASE("verify: saved answers outlast an editor's line endings, and not a change of the source") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    hide_oclgrind(box);
    REQUIRE(box.shell("unzip -q " SOURCE_FOLDER "/tests/stored/bundle-1-checksums.zip && sed -i -e 's/$/\\r/' -e "
                      "'1s/^/\\xef\\xbb\\xbf/' launches/1/program.cl launches/1/launch.json")
                .status == 0);
    CHECK_FALSE(verify::load_bundle(box.path("")).at(0).answers.empty());
    CHECK(box.run("verify .").problems() == Strings{});

    REQUIRE(box.shell("sed -i s/12345/777/ launches/1/program.cl").status == 0);
    CHECK(box.run("verify .").problems() == Strings{"no-witness"});
}

TEST_CASE("verify: a reproducer of a build is written only if it fails") {
    Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const Diagnosis refused = verify_kernel(box, "-o report.zip", write_kernel(box, "out[me] = missing;"));
    CHECK(mentions(refused.finding("invalid-source"), "Its reproducer was built and run, and fails here"));
    const Outcome tried =
        box.shell("unzip -qo report.zip && cd launches/1 && head -9 repro.c && " + build_strictly + " && ./a.out");
    CHECK(tried.status == 1);
    CHECK(contains(tried.out, "\"The build returned CL_BUILD_PROGRAM_FAILURE (-11) in clBuildProgram\""));
    CHECK_FALSE(contains(tried.out, "if the driver is correct"));

    const Outcome untried =
        box.shell("CC=no-such-cc cldoctor verify -o report.zip -- " + shell_word(fixture("run-kernel")) + " kernel.cl");
    CHECK(untried.status == 1);
    CHECK(box.shell("unzip -l report.zip | grep -o 'launch.json\\|repro.c'").out == "launch.json\n");

    // This driver builds an invalid source.
    fs::remove(box.path("vendors/pocl.icd"));
    if (real_driver("PoCL 7.1").add_to(box)) {
        const Diagnosis taken = verify_kernel(box, "-o report.zip", sample_kernel("generic-pointer"));
        CHECK(mentions(taken.finding("invalid-source"), "the one that was tried passes here"));
        CHECK(box.shell("unzip -l report.zip | grep -o 'launch.json\\|repro.c'").out == "launch.json\n");
    }
}

TEST_CASE("bundles: a probe's reproducer that passes is left out") {
    Sandbox box;
    box.add_faulty("bad", "crash-on-mixed-marker");
    box.variables["CC"] = box.write("cc", "#!/bin/sh\nprintf '#!/bin/sh\\nexit 0' > $3; chmod +x $3\n");
    fs::permissions(box.path("cc"), fs::perms::owner_all);
    CHECK(box.run("--bits 64 --probe marker.mixed-wait-list -o report.zip").report.reproducers.at(0).fails_here ==
          false);
    CHECK(box.shell("unzip -Z1 report.zip 'reproducers/*'").out == "reproducers/README.txt\n");
}

TEST_CASE("bundles: render, compare and a baseline take the zip or its folder, and verify points there") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    REQUIRE(box.run("list --bits 64 -o report.zip").status == 0);
    REQUIRE(box.shell("mv report.json saved.json; unzip -qd unpacked report.zip; cp report.zip attachment").status ==
            0);
    const std::string shown = box.shell("cldoctor render -v saved.json").out;
    for (const std::string name : {"report.zip", "unpacked", "unpacked/", "attachment"}) {
        CAPTURE(name);
        CHECK(box.shell("cldoctor render -v " + name).out == shown);
        CHECK(box.shell("cldoctor compare -q saved.json " + name).out == "The two reports do not differ.\n");
    }
    CHECK(box.shell("cldoctor list --bits 64 --baseline report.zip").status == 0);
    const Diagnosis verified = box.run("verify attachment");
    CHECK(verified.status == 1);
    CHECK(contains(verified.finding("nothing-verified").summary, "holds no launches"));
    CHECK(contains(verified.finding("nothing-verified").fix.text, "cldoctor render"));

    box.write("bad.zip", zip_archive({{"report.json", "{"}}));
    for (const auto& [script, cause] : std::vector<std::pair<std::string, std::string>>{
             {"cldoctor render " + stored_bundle, "is a zip without a report.json"},
             {"cldoctor render bad.zip", "report.json in bad.zip is truncated"},
             {"head -c 900 report.zip > cut.zip; cldoctor render cut.zip",
              "cut.zip is not a zip file, or is truncated"},
             {"cat report.zip | cldoctor render /dev/stdin", "is a zip"},
             {"cldoctor render report.zip -o report.zip", "would lose the launches"}}) {
        const Outcome run = box.shell(script);
        CAPTURE(script, run.err);
        CHECK(run.status == 2);
        CHECK(contains(run.err, cause));
    }
}

TEST_CASE("verify: a bundle with any byte changed is read or refused") {
    const Sandbox box;
    std::mt19937 random(1); // NOLINT(cert-msc51-cpp): the same cases every time
    int refused = 0;
    for (int round = 0; round < 300; ++round) {
        verify::Files files = stored_launch();
        std::string& text = files.at("launches/1/launch.json");
        text[random() % text.size()] = "0179-\"[}ntx"[random() % 11];
        std::string zip = zip_archive(files);
        if (round % 3 == 0) {
            zip[random() % zip.size()] = static_cast<char>(random());
        }
        try {
            verify::load_bundle(box.write("changed.zip", zip));
        } catch (const system::UnreadableArchive&) {
            ++refused;
        }
    }
    CHECK(refused > 150);
    CHECK(refused < 300);
}

} // namespace cldoctor::testing
