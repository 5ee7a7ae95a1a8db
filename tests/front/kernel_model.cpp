// Reading OpenCL C through Clang, and rewriting it.

#include <random>

#include "front/kernel_model/clang.hpp"
#include "front/kernel_model/rewriting.hpp"
#include "front/launches/random/syntax.hpp"
#include "support/drivers.hpp"
#include "support/verifying.hpp"
#include "text/tokens.hpp"

namespace cldoctor::testing {
namespace {

using namespace kernel_model;

/// Has this process run one Clang.
class ChosenClang {
public:
    explicit ChosenClang(const std::string& program) { setenv("CLDOCTOR_CLANG", program.c_str(), 1); }
    ~ChosenClang() { unsetenv("CLDOCTOR_CLANG"); }
    ChosenClang(const ChosenClang&) = delete;
    ChosenClang& operator=(const ChosenClang&) = delete;
};

Model model_for(const Launch& launch, const DeviceMacros& macros = {}) {
    const compiler::DeviceClaims claims{.doubles = true};
    Program program{preprocessed(launch, claims, macros)};
    program.functions = read_functions(program.launch, claims);
    return {std::make_shared<const Program>(std::move(program)), launch.kernel};
}

Strings called_in(const Model& model) {
    Strings calls;
    for (std::size_t number = 0; number < model.operations().size(); ++number) {
        if (const Operation& operation = *model.operations()[number]; operation.form == Operation::Form::call) {
            const auto [file, line] = model.line_of(number);
            calls.push_back(operation.name + " " + file + ":" + std::to_string(line));
        }
    }
    return calls;
}

/// "0 char, 16 int of 32".
std::string layout_text(const Type& type) {
    const Layout layout = layout_of(type);
    Strings fields;
    for (const auto& [offset, scalar] : layout.fields) {
        fields.push_back(std::to_string(offset) + " " + type_name(scalar));
    }
    return join(fields, ", ") + " of " + std::to_string(layout.size);
}

Rewrite taming_all(const Model& model) {
    Rewrite rewrite{.lane_by_lane = true};
    for (std::size_t number = 0; number < model.operations().size(); ++number) {
        if (const Hazards hazards = hazards_of(*model.operations()[number]); !hazards.empty()) {
            rewrite.tamed[number] = hazards;
        }
    }
    return rewrite;
}

std::string digest_on(const std::string& driver, const std::string& source) {
    Sandbox box;
    REQUIRE(real_driver(driver).add_to(box));
    const Outcome run = box.shell(fixture("run-kernel") + " " + box.write("kernel.cl", source));
    INFO(driver << " said " << run.out << run.err << " of\n" << source);
    REQUIRE(run.status == 0);
    return run.out;
}

} // namespace

TEST_CASE("model: the oldest and the newest Clang give the same types, calls and lines") {
    const std::string clang = GENERATE("/usr/bin/clang-14", "/usr/bin/clang-22");
    if (!available(clang)) {
        return;
    }
    const ChosenClang chosen(clang);
    const Launch launch{
        .source = "\xef\xbb\xbf#include \"1-shapes.h\"\r\n"
                  "float unused(float x) { return exp(x); } // mad(1, 2, 3)\r\n"
                  "kernel void work(global Pair *pairs, global place *places, global struct tight *tights,\n"
                  "                 global int *words, global Either *either, read_only image2d_t image) {\n"
                  "#if __OPENCL_VERSION__ >= 200 && defined(FAST)\n"
                  "  words[0] = native_cos(1.0f);\n"
                  "#else\n"
                  "  words[0] = cos(1.0f);\n"
                  "#endif\n"
                  "  store((global float *)words + 1, as_float(words[2] + INT_MIN));\n"
                  "  barrier(CLK_GLOBAL_MEM_FENCE);\n"
                  "  pairs->inner.part[1] = read_imagef(image, edge, (int2)0).x * M_PI_F;\n"
                  "}\n",
        .options = "-D FAST -I <headers>",
        .headers = {{"1-shapes.h", "typedef struct { char tag; struct { double part[2]; } inner; } Pair;\n"
                                   "typedef int3 place;\n"
                                   "struct __attribute__((packed)) tight { char c; short s; };\n"
                                   "typedef union { char c; int i; } Either;\n"
                                   "constant sampler_t edge = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;\n"
                                   "#define WAVE(x) sin(x)\n"
                                   "void store(global float *to, float x) { *to = WAVE(x); }\n"}}};
    CHECK(names_to_ask(launch) == Strings{"FAST", "__OPENCL_VERSION__"});
    const Model model = model_for(launch, {{"__OPENCL_VERSION__", "120"}, {"FAST", std::nullopt}});
    CHECK(called_in(model) == Strings{"cos input.cl:8", "as_float input.cl:10", "barrier input.cl:11",
                                      "read_imagef input.cl:12", "sin 1-shapes.h:7"});
    CHECK(called_in(model_for(launch, {{"__OPENCL_VERSION__", "300"}})).at(0) == "native_cos input.cl:6");
    CHECK(contains(model.program().launch.source, "M_PI_F"));

    const std::vector<kernel_model::Parameter>& parameters = model.parameters();
    CHECK(layout_text(*parameters.at(0).type->inner) == "0 char, 8 double, 16 double of 24");
    CHECK(layout_text(*parameters.at(1).type->inner) == "0 int, 4 int, 8 int of 16");
    CHECK(layout_text(*parameters.at(2).type->inner) == "0 char, 1 short of 3");
    CHECK(layout_text(*parameters.at(4).type->inner) == " of 4");
    REQUIRE(model.written_as(0).size() == 1);
    CHECK(model.written_as(0).front()->size == 24);
    CHECK(model.written_as(1).empty());
    REQUIRE(model.written_as(3).size() == 2);
    CHECK(model.written_as(3).back()->scalar == Scalar::f32);
    CHECK(model.has(&Function::casts_pointers));
    CHECK_FALSE(model.has(&Function::has_plain_reals));
    CHECK(model.samplers() == std::vector<Strings>{{"CLK_ADDRESS_CLAMP", "|", "CLK_FILTER_NEAREST"}});
}

TEST_CASE("model: a Clang that is missing, crashes, hangs, babbles or refuses gives a reason") {
    const Sandbox box;
    const auto reason_for = [](const std::string& source) {
        try {
            model_for({.source = source});
        } catch (const NoModel& obstacle) {
            return std::string(obstacle.what());
        }
        return std::string();
    };
    const std::string sound = "kernel void work(global int *out) { *out = 1; }";
    CHECK(reason_for(sound).empty());
    CHECK(reason_for("kernel void work() { missing = 1; }") ==
          "Clang refuses the source: use of undeclared identifier 'missing'");
    CHECK(reason_for("kernel void other() {}") == "Clang does not find the kernel in its source");
    CHECK(
        contains(reason_for("kernel void work(int x) { x = " + join(Strings(1100, "x"), "+") + "; }"), "nested over"));
    setenv("CLDOCTOR_CLANG_SECONDS", "1", 1);
    for (const auto& [script, reason] : {std::pair{"kill -SEGV $$", "crashed (SIGSEGV)"},
                                         {"exec sleep 100", "did not finish in 1 s"},
                                         {"echo '{\"kind\": 7'", "cannot be read"}}) {
        fs::permissions(box.write("clang", std::string("#!/bin/sh\n") + script), fs::perms::owner_all);
        const ChosenClang chosen(box.path("clang"));
        CHECK(contains(reason_for(sound), reason));
    }
    unsetenv("CLDOCTOR_CLANG_SECONDS");
    const ChosenClang chosen(box.path("nothing"));
    CHECK(contains(reason_for(sound), "names no program"));
}

TEST_CASE("model: random kernels are read, and are still valid with every operation rewritten") {
    for (std::uint32_t seed = 0; seed < 8; ++seed) {
        CAPTURE(seed);
        const Launch launch{.source = compiler::random::source_of(compiler::random::generate_kernel(seed, {}))};
        const Model model = model_for(launch);
        Rewrite rewrite = taming_all(model);
        std::set<compiler::Signature> functions;
        for (const Operation* operation : model.operations()) {
            std::ranges::copy(signatures_of(*operation), std::inserter(functions, functions.end()));
        }
        rewrite.log = plan_log(model, functions);
        CHECK(model_for(rewritten(launch, model, rewrite)).parameters().size() == model.parameters().size() + 1);
    }
}

TEST_CASE("model: a sound kernel gives the same with every operation rewritten") {
    if (!available(real_driver("Intel").library)) {
        return;
    }
    const Launch launch{.source = R"(
        int twice(int x) { return-x * -2; }
        kernel void work(global int *out, global const int *in) {
          int me = get_global_id(0), n = in[me], steps[4] = {n--, --n, n++, ++n};
          long wide = n; wide *= 1000003L * n; wide %= n + 1;
          char4 small = (char4)(n / 4); small += (char4)(1, 2, 3, 4); small.y -= 7; small++;
          steps[n / 40] -= twice(n) +
        #include "1-seven.h"
            ;
          float4 place = (float4)(n, -n, 0.5f, 3); float4 whole; int4 power;
          place *= fract(place * 0.25f, &whole) + frexp(place, &power) + whole;
          int4 signs = isless(place, (float4)1) + (place > 2) + select((int4)3, power, signbit(place));
          short narrow = 3; narrow += place.x * 0.5f;
          out[me] = steps[0] + 3 * steps[1] - steps[2] + mad24(steps[3], 5, (int)wide) + narrow;
          out[128 + me] = as_int(small) ^ as_int(convert_char4_sat(clamp(signs, -2, 2))) ^ convert_int_rtp(max(place.y, -9.5f));
        })",
                        .headers = {{"1-seven.h", "\n\n7\n"}}};
    const Model model = model_for(launch);
    const std::string source = rewritten(launch, model, taming_all(model)).source;
    CHECK(std::ranges::all_of(model.operations(),
                              [](const Operation* each) { return can_replace(*each) || each->name == "as_int"; }));
    CHECK(source.size() > 3 * launch.source.size());
    CHECK(digest_on("Intel", source) == digest_on("Intel", model.program().launch.source));
}

TEST_CASE("model: stand-ins keep close to the functions, and give the same bits on every driver") {
    if (!available(real_driver("Intel").library)) {
        return;
    }
    // x lies between 0 and 1, and y between -5 and 5.
    const Strings calls = split(
        "y / x;acos(x);acosh(x + 1);acospi(x);asin(x);asinh(y);asinpi(x);atan(y);atan2(y, x - 0.5f);atan2pi(x, "
        "y);atanh(x);"
        "atanpi(y);cbrt(y);cos(y);cosh(y);cospi(y);erf(y);erfc(y);exp(y);exp10(x);exp2(y);expm1(y);hypot(x, "
        "y);lgamma(y);"
        "log(x);log10(x);log1p(x);log2(x);pow(x, y);pown(y, 3);powr(x, y);rootn(y, 3);rsqrt(x);sin(y);sinh(y);sinpi(y);"
        "sqrt(x);tan(x);tanh(y);tanpi(x * 0.25f);tgamma(y);degrees(y);radians(y);mad(x, y, x);mix(x, y, x);"
        "smoothstep(x - 1, x + 1, y);(sincos(y, &part), part);dot(v, v.yzx);cross(v, v.yzx).z;length(v);"
        "distance(v, v.zxy);normalize(v).y;exp(v).z",
        ";");
    for (const std::string type : {"float", "double"}) {
        const auto kernel_with = [&](const std::string& each) {
            std::string source = "#pragma OPENCL FP_CONTRACT OFF\n#define REAL " + type + "\n" +
                                 "kernel void work(global int *out, global const int *in) {\n"
                                 "int me = get_global_id(0), sum = 0; REAL x = in[me] * 0.0097f, y = in[127 - me] * "
                                 "0.097f - 5.02f, r, part;\n" +
                                 type + "3 v = (" + type + "3)(x, y, 1);\n";
            for (const std::string& call : calls) {
                source += "r = " + call + ";\n" + each + "\n";
            }
            return Launch{.source = source + "out[me] = sum; }\n"};
        };
        const auto with_stand_ins = [](const Launch& launch) {
            return "#pragma OPENCL FP_CONTRACT OFF\n" +
                   rewritten(launch, model_for(launch), {.stand_ins = true}).source;
        };
        const std::string digesting = with_stand_ins(kernel_with("sum = rotate(sum, 5) ^ as_int((float)r);"));
        CHECK(digest_on("Intel", digesting) == digest_on(type == "float" ? "Rusticl" : "Oclgrind", digesting));

        // The true functions are put in after the rewriting.
        std::string comparing = with_stand_ins(kernel_with("sum += 77;"));
        for (const std::string& call : calls) {
            comparing.replace(comparing.find("sum += 77;"), 10,
                              "sum += !(fabs(r - (" + call + ")) <= 1e-4f * (1 + fabs(r)));");
        }
        CHECK(digest_on("Intel", comparing) == "00000000\n");
    }
}

TEST_CASE("tokens: any text is split into pieces of itself, in order, and without its comments") {
    const Tokens expected{"x", "=", "1.5e-3f", "/", "'\"'", "+", "\"a // b\"", ";"};
    CHECK(tokens_in("\xef\xbb\xbfx = /* y\n */ 1.5e-3f /\\\r\n'\"' + \"a // b\"; // z\r\n") == expected);
    CHECK(token_lines("#define A \\\n 1 /*\n*/ 2\nA").size() == 2);
    std::mt19937 random(1); // NOLINT(cert-msc51-cpp): the same cases every time
    const Strings pieces{"a", "1", ".", "e", "+", " ", "\n", "\r", "\\", "/", "*", "\"", "'", "#", "\xff"};
    for (int round = 0; round < 3000; ++round) {
        std::string text;
        while (random() % 20 != 0) {
            text += pieces[random() % pieces.size()];
        }
        const char* end = text.data();
        for (const std::string_view token : tokens_in(text)) {
            REQUIRE(
                (!token.empty() && token.data() >= end && token.data() + token.size() <= text.data() + text.size()));
            end = token.data() + token.size();
        }
    }
}

TEST_CASE("syntax tree: Clang's output with any byte changed is read or refused") {
    const ClangFolder folder;
    folder.write("unit.cl", "struct s { int a[2]; }; kernel void work(global struct s *p) { p->a[0] += 1; }");
    const std::string json =
        folder.run_clang({"-cl-no-stdinc", "-fsyntax-only", "-Xclang", "-ast-dump=json", "unit.cl"});
    CHECK(parse_syntax_tree(json, "unit.cl").children.back().is_own);
    std::mt19937 random(1); // NOLINT(cert-msc51-cpp): the same cases every time
    int refused = 0;
    for (int round = 0; round < 300; ++round) {
        std::string changed = json;
        changed[random() % changed.size()] = "{}[]\":,7 "[random() % 9];
        try {
            parse_syntax_tree(changed, "unit.cl");
        } catch (const NoModel&) {
            ++refused;
        }
    }
    CHECK(refused > 100);
    CHECK(refused < 300);
}

} // namespace cldoctor::testing
