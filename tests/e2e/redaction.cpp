#include "redaction/redaction.hpp"
#include "support/sandbox.hpp"

namespace cldoctor::testing {

TEST_CASE("redaction: no format keeps the user, the host or the home folder, and the fix still works") {
    Sandbox box;
    const std::string home = box.path("o'neil's home");
    box.variables["HOME"] = home;
    box.variables["USER"] = "zelda";
    box.variables["CUDA_VISIBLE_DEVICES"] = "GPU-0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f";
    box.variables["UNRELATED"] = "hush";
    box.variables["OCL_ICD_VENDORS"] = home + "/zelda-drivers/";
    box.write("o'neil's home/zelda-drivers/pocl.icd", "libpocl.so.2\r\n");
    const std::string arguments = "--bits 64 -o r.md -o r.html -o r.xml -o r.txt -o r.zip";
    const std::string search =
        "unzip -qo r.zip -d bundle; grep -rlE 'zelda|neil|0a1b2c3d|hush' report.json r.* bundle/* | wc -l";
    CHECK(contains(box.run_basics(arguments + " --no-redact").out, "zelda"));
    CHECK(std::stoi(box.shell(search).out) >= 9);
    const Diagnosis run = box.run_basics(arguments);
    CHECK_FALSE(contains(run.out, "zelda"));
    CHECK(box.shell(search).out == "0\n");
    CHECK(run.report.machine.variables.at("OCL_ICD_VENDORS") == "~/<user>-drivers/");
    box.follow(run.finding("registration-malformed"));
}

TEST_CASE("redaction: only whole names go, and cldoctor's own words stay") {
    Report report{.verdict = "vm: llvm, vm_size and /home/al/x, not /home/alice or /mnt/home/al2; on VM.lan by marker"};
    report.results = {{.probe = "marker.chain"}};
    report.findings = {{.id = "vm-thing",
                        .summary = "nvidia.icd has serial 0123456789AB",
                        .fix = {"", {"mv '/home/al/a b' /home/al/vm"}}}};
    report.drivers.emplace_back().devices = {
        {.properties = {{"CL_DEVICE_UUID", PropertyValue::of_text("0123456789ab")},
                        {"CL_DEVICE_LUID_VALID", PropertyValue::of_literal("true")}}}};
    redact(report, {{"/home/al", "~", "\"$HOME\"", true},
                    {"vm", "<host>", "$H", false, true},
                    {"marker", "<user>"},
                    {"nvidia", "<user>"},
                    {"", "?"}});
    CHECK(report.verdict == "<host>: llvm, vm_size and ~/x, not /home/alice or /mnt/home/al2; on <host>.lan by <user>");
    CHECK(report.results[0].probe == "marker.chain");
    CHECK(report.findings[0].id == "vm-thing");
    CHECK(report.findings[0].summary == "nvidia.icd has serial <id>");
    CHECK(report.findings[0].fix.commands[0] == "mv ''\"$HOME\"'/a b' \"$HOME\"/$H");
    CHECK(report.drivers[0].devices[0].properties ==
          Properties{{"CL_DEVICE_UUID", PropertyValue::of_text("<id>")},
                     {"CL_DEVICE_LUID_VALID", PropertyValue::of_literal("true")}});
}

} // namespace cldoctor::testing
