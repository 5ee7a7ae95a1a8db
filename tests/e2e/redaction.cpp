#include "redaction/redaction.hpp"
#include "support/verifying.hpp"

namespace cldoctor::testing {
namespace {

const std::string all_formats = " -o r.md -o r.html -o r.xml -o r.txt -o r.zip ";

/// The files of every format, and of the zip, that have a match of the expression.
std::string files_with(const Sandbox& box, const std::string& expression) {
    return box
        .shell("rm -rf bundle; unzip -qo r.zip -d bundle && grep -rlE '" + expression +
               "' report.json r.* bundle; test -s bundle/report.json || echo no zip")
        .out;
}

} // namespace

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

TEST_CASE("redaction: secrets on a traced command line reach no format, even under --no-redact") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const Diagnosis run = box.run("trace --no-redact" + all_formats +
                                  "-- true --password=hush1 --api-key hush2 db://al:hush3@host/x --size 8");
    CHECK(run.report.program.value().arguments ==
          Strings{"true", "--password=<secret>", "--api-key", "<secret>", "db://al:<secret>@host/x", "--size", "8"});
    CHECK_FALSE(contains(run.err, "hush"));
    CHECK(files_with(box, "hush").empty());
    REQUIRE(box.shell("sed -i 's/<secret>/hush/' report.json").status == 0);
    const Outcome rendered = box.shell("cldoctor render report.json");
    CHECK(contains(rendered.out, "--password=<secret>"));
    CHECK_FALSE(contains(rendered.out, "hush"));
}

TEST_CASE("redaction: a secret among build options goes from the options and from the compiler's log") {
    const std::string command = GENERATE("trace", "verify");
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    // The options are not on the command line.
    box.write("program", "exec " + shell_word(fixture("run-kernel")) + " " + write_kernel(box, "out[me] = PASSWORD;") +
                             " 'options=-DWIDTH=4 -DPASSWORD=swordfish -D API_KEY=0xfeed'");
    const Diagnosis run = box.run(command + all_formats + "-- sh program");
    const std::string evidence = join(run.report.findings.at(0).evidence, "\n");
    CHECK(contains(evidence, "-DWIDTH=4 -DPASSWORD=<secret> -D API_KEY=<secret>"));
    CHECK(contains(evidence, "undeclared identifier '<secret>'"));
    CHECK_FALSE(contains(run.err, "swordfish"));
    CHECK(files_with(box, "swordfish|0xfeed").empty());
}

TEST_CASE("redaction: the zip has a launch without its secret options, unless its source needs them") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    const std::string options = " 'options=-DSTEP=4 -DAPI_KEY=73519046'";
    const Diagnosis run = verify_kernel(box, all_formats, write_kernel(box, "out[me * STEP] = 1;") + options);
    CHECK(run.problems() == Strings{"buffer-overrun"});
    CHECK(files_with(box, "73519046").empty());
    CHECK(contains(system::read_start(box.path("bundle/launches/1/launch.json")), "-DSTEP=4 -DAPI_KEY=<secret>"));
    CHECK(box.run("verify r.zip").problems() == Strings{"buffer-overrun"});

    const Diagnosis needing = verify_kernel(box, all_formats, write_kernel(box, "out[me * STEP] = API_KEY;") + options);
    CHECK(mentions(needing.finding("buffer-overrun"), "not in the zip, since its source needs API_KEY"));
    CHECK(needing.report.verification.value().saved_launches == 0);
    CHECK(files_with(box, "73519046").empty());
}

TEST_CASE("redaction: a secret of the caller's own goes from what a driver prints and is called") {
    Sandbox box;
    box.variables["DB_PASSWORD"] = "swordfish";
    box.add_faulty("loud", "at load say the password is swordfish\ndevice-name swordfish board");
    const Diagnosis run = box.run_basics("--bits 64" + all_formats);
    CHECK(run.driver("loud").output == "the password is <secret>\n");
    CHECK(run.driver("loud").devices.at(0).name == "<secret> board");
    CHECK(files_with(box, "swordfish").empty());
}

TEST_CASE("redaction: a label shows what is a secret") {
    const auto [given, kept] = GENERATE(table<std::string, std::string>(
        {{"--db-password=two words", "--db-password=<secret>"},
         {"run --token abcdefgh --fast", "run --token <secret> --fast"},
         {"A=1 PGPASSWORD='a b' psql", "A=1 PGPASSWORD='<secret>' psql"},
         {R"(f(options="-DN=1 -DSECRET=abc", x))", R"(f(options="-DN=1 -DSECRET=<secret>", x))"},
         {R"(-DN=1 -DAUTH_TOKEN=\"abcdefg\" -w)", R"(-DN=1 -DAUTH_TOKEN=\"<secret>\" -w)"},
         {"#define PASSWORD a b", "#define PASSWORD <secret>"},
         {"https://al:p@ss@host:80/a@b", "https://al:<secret>@host:80/a@b"},
         {"redis://:a/b@host", "redis://:<secret>@host"},
         {R"(f("-DU=db://al:cut-sho", x))", R"(f("-DU=db://al:<secret>", x))"},
         {"https://host/x?n=1&access_token=abcdefgh", "https://host/x?n=1&access_token=<secret>"},
         {"Authorization: Bearer abcdefgh", "Authorization: Bearer <secret>"},
         {R"({"apiKey": "abc", "n": 1})", R"({"apiKey": "<secret>", "n": 1})"},
         {"curl -u al:abc x", "curl -u al:<secret> x"},
         {"use hf_abcdefghij0123456789", "use <secret>"},
         {"-DKEY_SIZE=1048576 -DKEY=uint -DPASS=2 -DEOS_TOKEN=2 --max-tokens 1048576", ""},
         {"password.cl:12:34: error; libsecret-1.so.0: cannot open; /opt/secret:/usr/lib", ""},
         {"/password:abc", "/password:<secret>"},
         {"--password-file secrets.txt --tokenizer sentencepiece --no-password input", ""},
         {"https://host:8080/a@b ssh://git@host/x http://[::1]:80/ file:///c:/x -u 1000:1000", ""}}));
    Report report{.program = ProgramRun{{"program", given}}};
    remove_secrets(report);
    CHECK(report.program->arguments.at(1) == (kept.empty() ? given : kept));
}

TEST_CASE("redaction: a secret goes from quotations, and cldoctor's own words and numbers stay") {
    Report report{.verdict = "The driver has 1048576 bytes.", .program = ProgramRun{{"x", "--password", "driver"}}};
    report.drivers.emplace_back().output = "login as driver\n1048576\n";
    report.findings = {{.id = "driver-crash",
                        .summary = "The driver said: login as driver",
                        .library = "/k9x7q2m4z8w1/libdriver.so",
                        .evidence = {"  1048576", "  clCreateBuffer(size=1048576)", "  unknown name 'driver'"}}};
    Secrets secrets;
    secrets.add("1048576");
    secrets.add("k9x7q2m4z8w1");
    remove_secrets(report, secrets);
    CHECK(report.verdict == "The driver has 1048576 bytes.");
    CHECK(report.drivers[0].output == "login as <secret>\n<secret>\n");
    CHECK(report.findings[0].id == "driver-crash");
    CHECK(report.findings[0].summary == "The driver said: login as <secret>");
    CHECK(report.findings[0].library == "/<secret>/libdriver.so");
    CHECK(report.findings[0].evidence ==
          Strings{"  <secret>", "  clCreateBuffer(size=1048576)", "  unknown name '<secret>'"});
}

} // namespace cldoctor::testing
