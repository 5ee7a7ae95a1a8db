#include <algorithm>
#include <cmath>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

struct Relation {
    const char* name;
    std::size_t arity;
    bool (*holds)(Real x, Real y, Scalar type);
};

#define OF_XY(result) [](Real x, [[maybe_unused]] Real y, [[maybe_unused]] Scalar type) -> bool { return result; }

const std::vector<Relation> relations{
    {"isequal", 2, OF_XY(x == y)},
    {"isnotequal", 2, OF_XY(x != y)},
    {"isgreater", 2, OF_XY(x > y)},
    {"isgreaterequal", 2, OF_XY(x >= y)},
    {"isless", 2, OF_XY(x < y)},
    {"islessequal", 2, OF_XY(x <= y)},
    {"islessgreater", 2, OF_XY(std::islessgreater(x, y))},
    {"isordered", 2, OF_XY(!std::isunordered(x, y))},
    {"isunordered", 2, OF_XY(std::isunordered(x, y))},
    {"isfinite", 1, OF_XY(std::isfinite(x))},
    {"isinf", 1, OF_XY(std::isinf(x))},
    {"isnan", 1, OF_XY(std::isnan(x))},
    {"isnormal", 1, OF_XY(std::isfinite(x) && std::fabs(x) >= smallest_normal(type))},
    {"signbit", 1, OF_XY(std::signbit(x))},
};

const std::vector<Relation> comparisons{{"x == y", 2, OF_XY(x == y)}, {"x != y", 2, OF_XY(x != y)},
                                        {"x < y", 2, OF_XY(x < y)},   {"x >= y", 2, OF_XY(x >= y)},
                                        {"!x", 1, OF_XY(x == 0)},     {"x && y", 2, OF_XY(x != 0 && y != 0)}};

#undef OF_XY

/// True is 1 in an int for scalars, and -1 in an integer of the operands' size for vectors.
Use truth_of(const Relation& relation, std::string code, Scalar type, std::size_t width) {
    const Scalar result = width == 1 ? Scalar::i32 : integer_type(size_of(type), true);
    return lanewise(relation.name, std::move(code), std::vector<Operand>(relation.arity, {type, width}),
                    {result, width}, [=](const Values& in) {
                        const bool holds = relation.holds(in[0].real(), in.back().real(), type);
                        return exactly(Value::of(result, !holds ? 0 : width == 1 ? 1 : -1));
                    });
}

void add_selections(Uses& uses, Scalar type, std::size_t width) {
    const Operand operand{type, width};
    for (const bool with_sign : {true, false}) {
        uses.push_back(lanewise("select", "select(x, y, z)",
                                {operand, operand, {integer_type(size_of(type), with_sign), width}}, operand,
                                [=](const Values& in) {
                                    return exactly((width == 1 ? in[2].bits != 0 : in[2].top_bit()) ? in[1] : in[0]);
                                }));
    }
    uses.push_back(
        lanewise("bitselect", "bitselect(x, y, z)", {operand, operand, operand}, operand, [=](const Values& in) {
            const Value value{type, (in[0].bits & ~in[2].bits) | (in[1].bits & in[2].bits)};
            return is_real(type) && std::fabs(value.real()) < smallest_normal(type) ? Allowed{} : exactly(value);
        }));
    for (const bool of_all : {false, true}) {
        if (is_signed(type) && !is_real(type)) {
            uses.push_back({of_all ? "all" : "any",
                            of_all ? "all(x)" : "any(x)",
                            {operand},
                            {Scalar::i32},
                            [=](const std::vector<Values>& in) {
                                const auto set =
                                    static_cast<std::size_t>(std::ranges::count_if(in[0], &Value::top_bit));
                                return std::vector{exactly({Scalar::i32, (of_all ? set == width : set > 0) ? 1U : 0U})};
                            }});
        }
    }
}

} // namespace

Uses relational_uses(const DeviceClaims& claims) {
    Uses uses;
    std::size_t turn = 0;
    for (const Scalar type : all_types(claims)) {
        for (const std::size_t width : {std::size_t{1}, vector_width(++turn), vector_width(turn + 2)}) {
            for (const Relation& relation : is_real(type) ? relations : std::vector<Relation>{}) {
                uses.push_back(truth_of(relation, call_of(relation.name, relation.arity), type, width));
            }
            // OpenCL C 1.1 has the logical operators only for integers.
            for (const Relation& relation : std::span(comparisons).first(is_real(type) ? 4 : comparisons.size())) {
                uses.push_back(truth_of(relation, relation.name, type, width));
            }
            add_selections(uses, type, width);
        }
    }
    return uses;
}

COMPILER_PROBE("builtin.relational", Tier::full,
               "Comparisons, tests of floating-point values, any, all and select are exact", "Relational Functions",
               "kernels that call these functions") {
    return tests_of(claims, relational_uses(claims), 100);
}

} // namespace cldoctor::compiler
