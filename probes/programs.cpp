#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

const Trait program_rules = traits({tests("clBuildProgram"), rule("Building Program Executables"), phase(Phase::beside),
                                    affects("programs that build kernels this way",
                                            "Build from one string of source, with its definitions in the text.")});

/// Most of these probes build the same source with the same options, which drivers have in their caches.
std::string two_options(Session& session) {
    session.rely_on(BasicStep::build_options);
    return "-D FIRST=1200 -DSECOND=34";
}

void expect_answer_of(Session& session, const cl::Program& program, cl_uint answer, const std::string& what) {
    const cl::Buffer& out = session.buffer(Words{0});
    expect_error(CL_SUCCESS, "using the program",
                 [&] { session.launch(session.kernel(program, "from_options", out), 1); });
    expect_contents(session, out, Words{answer}, what);
}

void expect_build_status(Session& session, const cl::Program& program, cl_build_status status) {
    cl_build_status actual = 1;
    session.blame("clGetProgramBuildInfo");
    clGetProgramBuildInfo(program(), session.device(), CL_PROGRAM_BUILD_STATUS, sizeof(actual), &actual, nullptr);
    expect_answer(CL_PROGRAM_BUILD_STATUS, word_of(actual), word_of(status));
}

void CL_CALLBACK count_build(cl_program /*program*/, void* calls) { ++*static_cast<std::atomic<int>*>(calls); }

} // namespace

PROBE("program.options", "Every build option takes effect, also when the same source is built with others",
      program_rules, proves(BasicStep::build_options)) {
    const cl::Program& program = session.program("programs", two_options(session));
    expect_answer_of(session, program, 1234, "both -D options to take effect");
    expect_answer_of(session, session.program("programs", "-cl-mad-enable -w -D FIRST=1200 -D SECOND=56"), 1256,
                     "the options of the second build");
    expect_build_status(session, program, CL_BUILD_SUCCESS);
}

PROBE("program.source-pieces", "Source that comes in pieces, with and without lengths, is joined exactly",
      program_rules, tests("clCreateProgramWithSource"), rule("Creating Program Objects")) {
    session.unbuilt_program(" ");
    const std::string whole(kernel_source("programs"));
    const std::string first = whole.substr(0, 100) + "#error past the length";
    const std::string second = whole.substr(100, 60);
    const std::string third = whole.substr(160) + "#error past the length";
    std::array pieces{first.c_str(), second.c_str(), third.c_str()};
    const std::array<std::size_t, 3> lengths{100, 0, whole.size() - 160};
    const cl::Program& program = session.keep(
        cl::Program(clCreateProgramWithSource(session.context()(), 3, pieces.data(), lengths.data(), nullptr)));
    expect_error(CL_SUCCESS, "building the joined source", [&] { program.build(two_options(session).c_str()); });
    expect_answer_of(session, program, 1234, "the joined source's answer");
}

PROBE("program.build-log", "A faulty program fails to build, with a status and a log that say so", program_rules,
      only_affects("programs whose kernels have mistakes, and their authors",
                   "Build the source on another driver to see the error.")) {
    const cl::Program program = session.unbuilt_program("__kernel void fine() {}\n#error planted_mistake\n");
    expect_build_status(session, program, CL_BUILD_NONE);
    session.blame("clBuildProgram");
    expect_error(CL_BUILD_PROGRAM_FAILURE, "source with #error",
                 [&] { clBuildProgram(program(), 0, nullptr, nullptr, nullptr, nullptr); });
    expect_build_status(session, program, CL_BUILD_ERROR);
    const std::string log = session.build_log(program);
    expect_that(contains(log, "planted_mistake"), "the text of the #error in the build log",
                log.empty() ? "an empty log" : "a log without it");
    std::size_t size = 0;
    clGetProgramBuildInfo(program(), session.device(), CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    expect_that(size > log.size(), "the log's size to count its final null", "a size that does not");
    session.blame("clCreateKernel");
    // Such a program has no kernel of any name, so that error is right too.
    if (const auto attempt = [&] { const cl::Kernel none(program, "fine"); };
        status_of(attempt) != CL_INVALID_KERNEL_NAME) {
        expect_error(CL_INVALID_PROGRAM_EXECUTABLE, "a program that did not build", attempt);
    }
}

PROBE("program.build-callback", "A build's callback runs once when it is done, whether or not it succeeds",
      program_rules, only_affects("programs that build in the background", "Build without a callback.")) {
    static std::atomic<int> calls;
    const auto build = [&](const std::string& source, const std::string& outcome) -> const cl::Program& {
        calls = 0;
        const cl::Program& program = session.keep(session.unbuilt_program(source));
        const std::string options = two_options(session);
        status_of([&] { clBuildProgram(program(), 0, nullptr, options.c_str(), count_build, &calls); });
        // The callback is owed only once the build has ended, which may take as long as any call.
        poll_until(ProbeMonitor::current().job().timeout, [&] {
            cl_build_status status = CL_BUILD_IN_PROGRESS;
            clGetProgramBuildInfo(program(), session.device(), CL_PROGRAM_BUILD_STATUS, sizeof(status), &status,
                                  nullptr);
            return calls > 0 || status == CL_BUILD_SUCCESS || status == CL_BUILD_ERROR;
        });
        expect_eventually("the callback of a build that " + outcome + " to run", [&] { return calls > 0; });
        return program;
    };
    const cl::Program& program = build(kernel_source("programs"), "succeeds");
    expect_answer_of(session, program, 1234, "the program to be built when its callback has run");
    expect_that(calls == 1, "one call of the build's callback", counted(static_cast<std::size_t>(calls), "call"));
    build("#error planted_mistake\n", "fails");
}

PROBE("program.compile-and-link", "Programs that are compiled apart, with a header and options, link and run",
      program_rules, since(1, 2), tests("clCompileProgram"), rule("Separate Compilation and Linking of Programs"),
      only_affects("programs that compile and link apart", "Join the sources and call clBuildProgram.")) {
    session.need(session.device_info<cl_bool>(CL_DEVICE_LINKER_AVAILABLE) != CL_FALSE, "a linker");
    const cl::Program header = session.unbuilt_program("uint combine(uint a, uint b);\n");
    const cl::Program caller = session.unbuilt_program(kernel_source("programs"));
    const cl::Program callee =
        session.unbuilt_program("uint twice(uint a);\nuint combine(uint a, uint b) { return twice(a) + b; }\n");
    const cl::Program leaf = session.unbuilt_program("uint twice(uint a) { return a * 2; }\n");
    const char* header_name = "declared.h";
    clCompileProgram(caller(), 0, nullptr, (two_options(session) + " -D LINKED").c_str(), 1, &header(), &header_name,
                     nullptr, nullptr);
    clCompileProgram(callee(), 0, nullptr, nullptr, 0, nullptr, nullptr, nullptr, nullptr);
    clCompileProgram(leaf(), 0, nullptr, nullptr, 0, nullptr, nullptr, nullptr, nullptr);
    const std::array parts{caller(), callee(), leaf()};
    session.blame("clLinkProgram");
    expect_answer_of(session,
                     session.keep(cl::Program(clLinkProgram(session.context()(), 0, nullptr, nullptr, 3, parts.data(),
                                                            nullptr, nullptr, nullptr))),
                     2434, "the answer of the linked function");
}

PROBE("program.binary", "A program's binary can be loaded again and gives the same answer", program_rules,
      tests("clGetProgramInfo"), rule("Creating Program Objects"),
      only_affects("programs that cache kernel binaries", "Build from source each time.")) {
    const cl::Program& built = session.program("programs", two_options(session));
    const auto size = info<std::size_t>(clGetProgramInfo, built(), CL_PROGRAM_BINARY_SIZES);
    session.need(size != 0, "program binaries");
    const auto room = session.host(Bytes(size + 16, 0xee));
    const cl_uchar* binary = room.data();
    clGetProgramInfo(built(), CL_PROGRAM_BINARIES, sizeof(binary), &binary, nullptr);
    expect_data(room.last(16), Bytes(16, 0xee), "no more bytes of binary than CL_PROGRAM_BINARY_SIZES says");
    cl_device_id device = session.device();
    cl_int binary_status = 1;
    const cl::Program& loaded = session.keep(cl::Program(
        clCreateProgramWithBinary(session.context()(), 1, &device, &size, &binary, &binary_status, nullptr)));
    session.blame("clCreateProgramWithBinary");
    expect_that(binary_status == CL_SUCCESS, "CL_SUCCESS as the binary's status", std::to_string(binary_status));
    expect_error(CL_SUCCESS, "building the loaded binary", [&] { loaded.build(two_options(session).c_str()); });
    expect_answer_of(session, loaded, 1234, "the same answer from the binary");
}

} // namespace cldoctor
