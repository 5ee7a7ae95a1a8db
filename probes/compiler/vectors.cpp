#include <numeric>

#include <fmt/core.h>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

/// The result's elements are those of the first parameter at these positions.
Use picking(std::string name, std::string code, const Operand& from, std::vector<std::size_t> positions) {
    const Operand result{from.type, positions.size()};
    return {std::move(name), std::move(code), {from}, result, [=](const std::vector<Values>& in) {
                std::vector<Allowed> allowed;
                allowed.reserve(positions.size());
                for (const std::size_t position : positions) {
                    allowed.push_back(exactly(in[0][position]));
                }
                return allowed;
            }};
}

/// The pointers are aligned only as their scalars are, which is all that these functions ask.
void add_loads_and_stores(Uses& uses, Scalar type, std::size_t width) {
    const std::size_t length = 2 * width + 2;
    const Operand array{type, length, true};
    const std::string copy = fmt::format("{} copy[{}]; ", type_name(type), length);
    const std::string each = fmt::format("for (int at = 0; at < {}; at++) ", length);
    std::vector<std::size_t> loaded(width);
    std::iota(loaded.begin(), loaded.end(), width + 1);
    uses.push_back(picking("vload", fmt::format("vload{}(1, x + 1)", width), array, loaded));
    uses.push_back(picking("vload", fmt::format("vload{}(1, copy + 1)", width), array, loaded));
    uses.back().declarations = copy + each + "copy[at] = x[at];";
    const auto stored = [=](const std::vector<Values>& in) {
        std::vector<Allowed> allowed(
            length, exactly(Value::of_bits(type, std::uint64_t{unwritten_word} << 32 | unwritten_word)));
        for (std::size_t lane = 0; lane < width; ++lane) {
            allowed[width + 1 + lane] = exactly(in[0][lane]);
        }
        return allowed;
    };
    uses.push_back({"vstore", fmt::format("vstore{}(x, 1, result + 1)", width), {{type, width}}, array, stored});
    uses.push_back(
        {"vstore",
         fmt::format("{0}copy[at] = result[at]; vstore{1}(x, 1, copy + 1); {0}result[at] = copy[at]", each, width),
         {{type, width}},
         array,
         stored,
         {},
         copy});
}

void add_shuffles(Uses& uses, Scalar type, std::size_t from, std::size_t to) {
    const Operand source{type, from};
    const Operand mask{integer_type(size_of(type), false), to};
    const auto shuffled = [=](const std::vector<Values>& in) {
        std::vector<Allowed> allowed;
        for (const Value& choice : in.back()) {
            const std::size_t position = choice.bits % (from * (in.size() - 1));
            allowed.push_back(exactly(in[position / from][position % from]));
        }
        return allowed;
    };
    uses.push_back({"shuffle", "shuffle(x, y)", {source, mask}, {type, to}, shuffled});
    uses.push_back({"shuffle2", "shuffle2(x, y, z)", {source, source, mask}, {type, to}, shuffled});
}

void add_components(Uses& uses, Scalar type) {
    const std::string name = "vector components";
    uses.push_back(picking(name, "x.wzyx", {type, 4}, {3, 2, 1, 0}));
    uses.push_back(picking(name, "x.zzx", {type, 3}, {2, 2, 0}));
    uses.push_back(picking(name, "x.odd", {type, 8}, {1, 3, 5, 7}));
    uses.push_back(picking(name, "x.hi.even", {type, 16}, {8, 10, 12, 14}));
    uses.push_back(
        picking(name, fmt::format("({})(x.sF0, x.sa, x.s3)", type_name(type, 4)), {type, 16}, {15, 0, 10, 3}));
    uses.push_back(picking(name, "(x.xz = x.wy, x)", {type, 4}, {3, 1, 1, 3}));
}

} // namespace

COMPILER_PROBE("builtin.vectors", Tier::full,
               "vload, vstore, shuffle and components move the right elements, and no others",
               "Vector Data Load and Store Functions", "kernels that handle vectors in this way") {
    Uses uses;
    std::size_t turn = 0;
    for (const Scalar type : all_types(claims)) {
        add_loads_and_stores(uses, type, vector_width(++turn));
        add_loads_and_stores(uses, type, vector_width(turn + 2));
        if (type == Scalar::f32) {
            add_loads_and_stores(uses, type, 3);
        }
        if (claims.has(integer_type(size_of(type), false))) {
            add_shuffles(uses, type, std::size_t{2} << turn % 4, std::size_t{2} << turn / 2 % 3);
        }
        if (turn % 3 == 0 || type == Scalar::i32) {
            add_components(uses, type);
        }
    }
    return tests_of(claims, uses, 45);
}

} // namespace cldoctor::compiler
