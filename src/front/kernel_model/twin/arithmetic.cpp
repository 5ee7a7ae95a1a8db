// The part of FunctionRewriter that checks arithmetic. Sums and products stay in one expression, so that a compiler can
// contract them as it does in the original.

#include <fmt/core.h>

#include "front/kernel_model/twin/rewriter.hpp"

namespace cldoctor::kernel_model::twin {
namespace {

std::string bits_type(const Type& type) {
    return type_name(compiler::integer_type(size_of(type.scalar), false), type.width);
}

bool is_sum_or_product(const SyntaxNode& node) {
    return node.kind.ends_with("aryOperator") &&
           (node.detail == "+" || node.detail == "-" || (node.detail == "*" && node.children.size() > 1));
}

} // namespace

std::string FunctionRewriter::hash_of(const Type& type, const std::string& value) {
    const std::string bits = type.is_real() ? fmt::format("as_{}({})", bits_type(type), value) : value;
    std::string sum = fmt::format("(ulong){}{}", bits, type.width > 1 ? ".s0" : "");
    for (std::size_t lane = 1; lane < type.width; ++lane) {
        sum += fmt::format(" + {}UL * (ulong){}.s{:x}", 1000003 * lane * lane + 2 * lane, bits, lane);
    }
    return fmt::format("cldr_hash({})", sum);
}

/// By its bits, since relaxed maths lets a compiler take isfinite() to be true.
std::string FunctionRewriter::is_not_finite(const Type& type, const std::string& value) {
    const char* const exponent = type.scalar == Scalar::f16   ? "(ushort)0x7c00"
                                 : type.scalar == Scalar::f32 ? "0x7f800000u"
                                                              : "0x7ff0000000000000UL";
    return fmt::format("{0}((as_{1}({2}) & {3}) == {3})", type.width > 1 ? "any" : "", bits_type(type), value,
                       exponent);
}

std::string FunctionRewriter::store_check(const SyntaxNode& place, const Type& type, const std::string& value) {
    return checks(trace::Check::arithmetic) && type.is_real()
               ? fmt::format("cldr_stored(cldr_s, {}, {});", is_not_finite(type, value), add_site(place.span))
               : "";
}

/// With `joins`, a sum or a product is part of the same operation.
void FunctionRewriter::visit_operand(const SyntaxNode& operand, Operands& operands, bool joins) {
    const SyntaxNode* inner = &as_written(operand);
    if (inner->kind == "ImplicitCastExpr" &&
        (inner->detail == "IntegralToFloating" ||
         (inner->detail == "FloatingCast" && type_of(*inner)->size > type_of(inner->children.at(0))->size))) {
        inner = &inner->children.at(0);
    }
    const TypeRef type = type_of(*inner);
    const SyntaxNode& bare = without_parentheses(*inner);
    if (!type->is_real() || (without_casts(bare).kind == "FloatingLiteral" && !is_macro(without_casts(bare)))) {
        visit(*inner);
    } else if (joins && is_sum_or_product(bare) && !is_macro(bare)) {
        std::ranges::for_each(bare.children, [&](const SyntaxNode& child) { visit_operand(child, operands, true); });
    } else {
        const std::string name = fmt::format("cldr_x{}", operands.tests.size());
        operands.declarations += fmt::format("{} {}; ", type->text(), name);
        operands.tests.push_back(is_not_finite(*type, name));
        replace(*inner, fmt::format("({} = ({}))", name, text_of(*inner)));
    }
}

std::string FunctionRewriter::noting_non_finite(Span place, const std::string& what, const Type& type,
                                                const std::string& expression, const Operands& operands) {
    return fmt::format("{}{} cldr_r = ({}); if (CLDR_UNLIKELY({}) && !({})) cldr_s->non_finite_site = {};",
                       operands.declarations, type.text(), expression, is_not_finite(type, "cldr_r"),
                       operands.tests.empty() ? "0" : join(operands.tests, " || "), add_site(place, what, type.text()));
}

std::string FunctionRewriter::checked_operation(Span place, char sign, const Type& type) {
    const char* const name = sign == '+' ? "add" : sign == '-' ? "subtract" : sign == '*' ? "multiply" : nullptr;
    if (name == nullptr || !type.is_integer() || type.width > 1 ||
        (type.scalar != Scalar::i32 && type.scalar != Scalar::i64)) {
        return "";
    }
    // A kernel's own sites have the upper half of the bits, and those of all other functions the lower.
    constexpr std::uint32_t half = 32;
    const std::uint32_t site = add_site(place, {sign}, type.text());
    if (std::uint32_t& used = is_kernel_ ? overflow_bits_ : shared_.overflow_bits; shared_.marks_ends && used < half) {
        shared_.twin.sites[site].overflow_bit = (is_kernel_ ? half : 0) + used++;
    }
    return fmt::format("cldr_{}_{}(cldr_s, {}, {}", name, type.text(), site,
                       shared_.twin.sites[site].overflow_bit.value_or(2 * half));
}

Span FunctionRewriter::sign_of(const SyntaxNode& node) const {
    const std::size_t from =
        node.children.size() > 1 || node.is_postfix ? node.children.front().span.end : node.span.begin;
    const std::size_t at = std::min(unit_.text.find(node.detail, from), node.span.end);
    return {at, at + node.detail.size()};
}

bool FunctionRewriter::visit_arithmetic(const SyntaxNode& node) {
    const bool converts = node.detail == "FloatingCast";
    if (!converts && !is_sum_or_product(node) && (node.kind != "BinaryOperator" || node.detail != "/")) {
        return false;
    }
    const TypeRef type = type_of(node);
    const SyntaxNode& first = node.children.front();
    const SyntaxNode& last = node.children.back();
    if (!type_of(first)->is_number() || !type_of(last)->is_number() || is_constant(node)) {
        return false;
    }
    if (type->is_real() && (converts ? type->size < type_of(first)->size : &first != &last)) {
        const std::size_t mark = edits_.size();
        Operands operands;
        for (const SyntaxNode& child : node.children) {
            visit_operand(child, operands, !converts && node.detail != "/");
        }
        replace(node, fmt::format("({{ {} cldr_r; }})",
                                  noting_non_finite(converts ? node.span : sign_of(node), converts ? "" : node.detail,
                                                    *type, take(node.span, mark), operands)));
        return true;
    }
    const std::string call = converts || (&first == &last && node.detail == "+")
                                 ? ""
                                 : checked_operation(sign_of(node), node.detail.front(), *type);
    if (!call.empty()) {
        const std::string one = &first == &last ? "0" : text_of(first);
        replace(node, fmt::format("{}, ({}), ({}))", call, one, text_of(last)));
    }
    return !call.empty();
}

/// For +=, ++ and the like. Returns false, having done nothing, unless the operation has a check.
bool FunctionRewriter::visit_checked_update(const SyntaxNode& node) {
    const SyntaxNode& object = node.children.front();
    const SyntaxNode& value = node.children.back();
    const bool steps = &object == &value;
    const TypeRef stored = type_of(node);
    const TypeRef computed = steps ? stored : unit_.types.read(node.computed_type);
    const SyntaxNode& bare = without_parentheses(object);
    // The index of a lane would be evaluated twice.
    if (!stored->is_number() || (bare.kind == "ArraySubscriptExpr" && type_of(bare.children.at(0))->is_number())) {
        return false;
    }
    const std::string call = checked_operation(sign_of(node), node.detail.front(), *computed);
    if (call.empty() && (steps || !stored->is_real())) {
        return false;
    }
    const std::size_t mark = edits_.size();
    const Target target = locate(object);
    if (!target.declaration.empty()) {
        replace(*target.whole, target.through_arrow ? "cldr_p" : "(*cldr_p)");
    }
    const std::string place = take(object.span, mark);
    // The value comes first wherever finding it may pass a barrier.
    std::string before;
    std::string given = "1";
    Operands operands{.tests = {stored->is_real() ? is_not_finite(*stored, "cldr_b") : ""}};
    if (!steps && (!call.empty() || calls_own_function(value))) {
        const TypeRef type = call.empty() ? type_of(value) : computed;
        before = fmt::format("{} cldr_w = ({});", type->text(), text_of(value));
        given = "cldr_w";
        operands.tests.push_back(type->is_real() ? is_not_finite(*type, given) : "0");
    } else if (!steps) {
        visit_operand(value, operands, node.detail != "/=");
        given = take(value.span, mark);
    }
    before += fmt::format("{} {} {} cldr_b = {};", target.declaration, guard(target, object, reading | writing),
                          stored->text(), place);
    if (!call.empty()) {
        replace(node, fmt::format("({{ {} {} = {}, cldr_b, {}); {} }})", before, place, call, given,
                                  node.is_postfix ? "cldr_b;" : ""));
        return true;
    }
    const std::string update = noting_non_finite(sign_of(node), node.detail, *stored,
                                                 fmt::format("{} {} {}", place, node.detail, given), operands);
    replace(node, fmt::format("({{ {} {} {} cldr_r; }})", before, update,
                              target.is_shared ? store_check(object, *stored, "cldr_r") : ""));
    return true;
}

} // namespace cldoctor::kernel_model::twin
