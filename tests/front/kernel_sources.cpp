// Reading build options, includes and Oclgrind's log.

#include <random>

#include "front/facts/oclgrind_log.hpp"
#include "front/judging/variants.hpp"
#include "layer/includes.hpp"
#include "support/sandbox.hpp"

namespace cldoctor::testing {
namespace {

std::string random_pieces(std::mt19937& random, const Strings& pieces, std::size_t count) {
    std::string text;
    for (; count > 0; --count) {
        text += pieces[random() % pieces.size()];
    }
    return text;
}

} // namespace

TEST_CASE("options: only standard ones are passed on, however they are spaced and quoted") {
    CHECK(verify::standard_options("-D A=-1 -cl-nv-verbose -DB=\"x y\" -O3 -I dir -cl-mad-enable") ==
          "-D A=-1 -DB=\"x y\" -I dir -cl-mad-enable");
    std::mt19937 random(1); // NOLINT(cert-msc51-cpp): the same cases every time
    for (int round = 0; round < 3000; ++round) {
        const std::string kept = verify::standard_options(
            random_pieces(random, {"-D", "-I", " ", " ", "\t", "\"", "\\", "a", "-load", "@file", "-w"}, 8));
        CAPTURE(kept);
        std::string unquoted = kept;
        std::erase(unquoted, '"');
        for (const std::string& word : split(unquoted, " \t")) {
            REQUIRE_FALSE((word.starts_with("-load") || word.starts_with("@")));
        }
    }
}

TEST_CASE("includes: gathering headers keeps every line in its place") {
    const Sandbox box;
    box.write("folder/a.h", "#include \"b.h\"\n");
    box.write("folder/b.h", "#include \"a.h\"\n");
    std::mt19937 random(1); // NOLINT(cert-msc51-cpp): the same cases every time
    int gathered = 0;
    for (int round = 0; round < 500; ++round) {
        const std::string source =
            random_pieces(random, {"#include ", " # include", "\"a.h\"", "<b.h>", "\"", "<", "NAME", "\n", "\r\n"}, 12);
        std::map<std::string, std::string> headers;
        const CompilationUnit unit = trace::gather_headers({source, "-w -I " + box.path("folder")}, {}, headers);
        CAPTURE(source, unit.source);
        REQUIRE(std::ranges::count(unit.source, '\n') == std::ranges::count(source, '\n'));
        REQUIRE(headers.size() == (unit.source == source ? 0 : 2));
        REQUIRE(contains(unit.options, header_folder) == !headers.empty());
        gathered += headers.empty() ? 0 : 1;
    }
    CHECK(gathered > 10);
}

TEST_CASE("Oclgrind's log: a log that is cut short anywhere gives no other faults") {
    const std::string log = "\nInvalid read of size 4 at global memory address 0x2000000000200\n\tKernel: work\n"
                            "\tEntity: Global(127,0,0) Local(63,0,0) Group(1,0,0)\n\t  %1 = load i32\n"
                            "\tAt line 3 (column 11) of input.cl:\n\t  out[me] = in[me + 1];\n\t\n"
                            "\nUninitialized value written to global memory address 0x10000000001fc\n\tKernel: work\n"
                            "\tEntity: Global(127,0,0) Local(63,0,0) Group(1,0,0)\n\t  store i32 %1\n"
                            "\tAt line 3 (column 9) of input.cl:\n\t  out[me] = in[me + 1];\n";
    const std::vector<trace::KernelFault> faults = trace::parse_oclgrind_log(log + log);
    REQUIRE(faults.size() == 1);
    CHECK(faults[0].count == 2);
    CHECK(faults[0].access_size == 4);
    CHECK_FALSE(faults[0].is_write);
    CHECK(trace::parse_oclgrind_log("\nInvalid write" + log.substr(log.find(" of size"))).at(0).is_write);
    CHECK(faults[0].address == 0x2000000000200);
    CHECK(faults[0].steps.at(0).line == 3);
    CHECK(faults[0].steps.at(0).work_item == "Global(127,0,0)");
    for (std::size_t length = 0; length < log.size(); ++length) {
        for (const trace::KernelFault& fault : trace::parse_oclgrind_log(log.substr(0, length))) {
            REQUIRE(fault.kind == trace::KernelFaultKind::out_of_bounds);
        }
    }
}

} // namespace cldoctor::testing
