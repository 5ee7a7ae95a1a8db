// An argument counts as touched only if the first work-item cannot avoid it.

#include "layer/sure_accesses.hpp"

#include "support/catch.hpp"

namespace cldoctor::testing {
namespace {

/// The parameters that this body surely touches, each with those that must be positive: "a b<n".
std::string touched_by(const std::string& body, const std::string& before = "") {
    const std::string names = "abn";
    const auto kernels =
        trace::sure_accesses(before + "kernel void k(global int *a, global const int* b, int n) {" + body + "}");
    std::string text;
    for (const auto& [parameter, guards] : kernels.at("k").by_parameter) {
        text += (text.empty() ? "" : " ") + names.substr(parameter, 1) + (guards.needs_zero_offset ? "<" : "");
        for (const std::size_t limit : guards.positive_parameters) {
            text += names.at(limit);
        }
    }
    return text;
}

} // namespace

TEST_CASE("sure accesses: plain statements and the usual guards are followed") {
    CHECK(touched_by("a[get_global_id(0)] += b[0];") == "a b");
    CHECK(touched_by("*a = n * n;") == "a");
    CHECK(touched_by("const size_t i = get_global_id(0); float v = (float)b[i]; v *= 2; a[i] = v;") == "a b");
    CHECK(touched_by("int i = get_global_id(0); a[i] = 0; if (i < n) a[i] = b[i];") == "a b<n");
    CHECK(touched_by("int x = get_global_id(0), y = get_global_id(1); if (x >= n || y >= 8) { return; } a[x] = y;") ==
          "a<n");
    CHECK(touched_by("write_imagei(a, (int2)(0, 0), read_imagei(b, (int2)(0, 0)));") == "a b");
}

TEST_CASE("sure accesses: nothing is assumed of what may be skipped") {
    for (const std::string rest : {"",
                                   "/* b[0] */",
                                   "if (n) a[0] = b[0];",
                                   "if (i < 0) a[0] = b[0];",
                                   "if (i < n - 1) a[0] = b[0];",
                                   "if (i >= n) a[0] = b[0];",
                                   "if (i < n) return; a[0] = b[0];",
                                   "if (i < n) a[0] = 1; else a[0] = b[0];",
                                   "i += n; if (i < n) a[0] = b[0];",
                                   "--n; if (i < n) a[0] = b[0];",
                                   "int j = get_global_id(0) + n; if (j < n) a[0] = b[0];",
                                   "for (; i < n; ++i) a[0] = b[0];",
                                   "return; a[0] = b[0];",
                                   "a[0] = n ? b[0] : 0;",
                                   "a[0] = n && b[0];",
                                   "a[0] = n || b[0];",
                                   "a[0] = sizeof b[0];",
                                   "a[0] = (int)&b[0];",
                                   "a[0] = DROP(b[0]);",
                                   "a[0] = a[1].b[0];",
                                   "MAYBE a[0] = b[0];",
                                   "b = a; a[0] = b[0];",
                                   "if (i < n) { int j, b[2]; a[0] = b[0]; }",
                                   "\n#ifdef USE\na[0] = b[0];\n#endif\n"}) {
        CAPTURE(rest);
        CHECK(touched_by("int i = get_global_id(0); a[i] = 1; " + rest) == "a");
    }
    CHECK(touched_by("a[0] = 1;", "#if A\nkernel void k(global int *a) {}\n#else\n").empty());
}

TEST_CASE("sure accesses: a source that is cut short shows no more than the whole") {
    const std::string source = "kernel void k(global int *a, global int *b, int n) { int i = get_global_id(0);"
                               "if (i >= n) return; a[i] = n ? b[i] : 0; }";
    for (std::size_t length = 0; length <= source.size(); ++length) {
        auto kernels = trace::sure_accesses(source.substr(0, length));
        CHECK(kernels["k"].by_parameter.size() == (length > source.find("a[") + 1 ? 1U : 0U));
    }
}

} // namespace cldoctor::testing
