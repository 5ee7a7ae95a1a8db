// Build options, and what holds without any.

#include <boost/algorithm/string/replace.hpp>

#include "cases.hpp"

namespace cldoctor::compiler {
namespace {

constexpr const char* options_rule = "Compiler Options";

/// Every value is a small whole number, so no rounding, contraction or reordering can change the answer.
Case exact_under_any_option(const std::string& option) {
    return {"the option " + option, R"(
float sum = 0.0f;
uint mixed = x;
for (uint i = 0; i < x % 8; i++) {
  sum = sum * 2.0f + (float)(i + me);
  mixed = i % 2 == 0 ? mixed * 31 + i : mixed ^ mixed >> 3;
}
RESULT = mixed + (uint)(sum - (float)x + 101.0f);)",
            [](const Item& item) {
                Word sum = 0;
                Word mixed = item.x;
                for (Word turn = 0; turn < item.x % 8; ++turn) {
                    sum = sum * 2 + turn + item.me;
                    mixed = turn % 2 == 0 ? mixed * 31 + turn : mixed ^ mixed >> 3;
                }
                return mixed + sum - item.x + 101;
            }};
}

KernelTest butterflies(const std::string& type) {
    std::vector<Word> answer;
    for (Word id = 0; id < case_items; ++id) {
        const Word twiddle = input_word((id + 5) % case_items);
        const Word top = input_word(id) + twiddle * input_word(127 - id);
        const Word bottom = input_word(id) - twiddle * input_word(127 - id);
        answer.insert(answer.end(), {top + twiddle * bottom, top - twiddle * bottom});
    }
    const std::string source = R"(kernel void work(global int *out, global const int *in) {
  size_t me = get_global_id(0);
  REAL top = in[me], bottom = in[127 - me], twiddle = in[(me + 5) % 128], old = top;
  top = fma(twiddle, bottom, old);
  bottom = fma(-twiddle, bottom, old);
  barrier(CLK_LOCAL_MEM_FENCE);
  old = top;
  top = fma(twiddle, bottom, old);
  bottom = fma(-twiddle, bottom, old);
  out[2 * me] = top;
  out[2 * me + 1] = bottom;
}
)";
    KernelTest test = test_of_words("fma on " + type + " around a barrier",
                                    (type == "double" ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "") +
                                        boost::replace_all_copy(source, "REAL", type),
                                    case_items, case_group, answer);
    for (Expectation& expectation : test.expectations) {
        expectation.type = Scalar::i32;
    }
    return test;
}

} // namespace

COMPILER_PROBE("compiler.multiply-add", Tier::standard,
               "Paired fused multiply-adds, as in a Fourier transform, are exact", "Math Functions",
               "kernels that pair fma with its negation, such as Fourier transforms") {
    return {butterflies(claims.doubles ? "double" : "float")};
}

COMPILER_PROBE("compiler.default-language", Tier::standard, "With no -cl-std, a valid kernel of OpenCL C 1.x builds",
               "Options Controlling the OpenCL C Version",
               "kernels that pass private arrays or pointers on, and give no -cl-std") {
    // With a generic address space the pointer no longer fits the array parameter.
    return apart(
        {{"a pointer passed to an array parameter", "uint words[4] = {in[0], in[1], in[2], x};\nRESULT = relay(words);",
          [](const Item& item) { return input_word(0) ^ input_word(1) ^ input_word(2) ^ item.x; },
          "uint fold(uint words[4]) { return words[0] ^ words[1] ^ words[2] ^ words[3]; }\n"
          "uint relay(uint *words) { return fold(words); }"}});
}

COMPILER_PROBE("compiler.quoted-include", Tier::standard, "The folder after -I may be in double quotes",
               "Preprocessor Options", "programs that quote the folder of their headers, such as darktable") {
    KernelTest test = together({{"a quoted folder after -I", "RESULT = x + FROM_HEADER;",
                                 [](const Item& item) { return item.x + 41; }, "#include \"constants.h\""}},
                               std::string("-I\"") + header_folder + "\"");
    test.launch.headers = {{"constants.h", "#define FROM_HEADER 41\n"}};
    // A driver need not be able to read the host's files at all.
    test.control_options = std::string("-I") + header_folder;
    test.control_advice = "Leave out the quotes, and keep the headers in a folder whose path has no spaces.";
    return {test};
}

COMPILER_PROBE("compiler.options", Tier::full,
               "Each option of optimisation and of language version keeps exact results", options_rule,
               "programs that build with this option") {
    Strings options{"-cl-opt-disable",
                    "-cl-mad-enable",
                    "-cl-no-signed-zeros",
                    "-cl-finite-math-only",
                    "-cl-fast-relaxed-math",
                    "-cl-unsafe-math-optimizations",
                    "-cl-denorms-are-zero",
                    "-cl-single-precision-constant",
                    language_option(claims.language)};
    if (claims.exact_division) {
        options.emplace_back("-cl-fp32-correctly-rounded-divide-sqrt");
    }
    if (claims.newest_language > 0) {
        options.push_back(language_option(claims.newest_language));
    }
    Tests tests;
    for (const std::string& option : options) {
        tests.push_back(together({exact_under_any_option(option)}, option));
    }
    return tests;
}

} // namespace cldoctor::compiler
