// From Clang's syntax tree to the functions of a program.

#include <span>
#include <utility>

#include <fmt/core.h>

#include "front/kernel_model/units.hpp"
#include "text/tokens.hpp"

namespace cldoctor::kernel_model {
namespace {

using Form = Operation::Form;

bool has_effect(const SyntaxNode& node) {
    if (node.kind == "CallExpr" && !node.children.empty()) {
        const FunctionKind kind = kind_of_function(without_casts(node.children.front()).name);
        if (kind == FunctionKind::unknown || kind == FunctionKind::atomic) {
            return true;
        }
    }
    return assigns(node) || node.kind == "StmtExpr" || std::ranges::any_of(node.children, has_effect);
}

/// Whether an optimiser may assume that pointers to these never meet.
bool may_not_alias(const Type& one, const Type& other) {
    const Layout first = layout_of(one);
    const Layout second = layout_of(other);
    const auto kinds = [](const Layout& layout) {
        std::set<Scalar> scalars;
        for (const Layout::Field& field : layout.fields) {
            scalars.insert(is_real(field.type) ? field.type : compiler::integer_type(size_of(field.type), true));
        }
        return scalars;
    };
    // What comes through a pointer to bytes or to void may have had any type before.
    return other.kind != Type::Kind::nothing && kinds(second) != std::set{Scalar::i8} && kinds(first) != kinds(second);
}

class FunctionReader {
public:
    FunctionReader(TypeReader& types, const ClangInput& input, const std::set<std::string>& own_functions,
                   Function& function)
        : types_(types), input_(input), own_functions_(own_functions), function_(function) {}

    void read(const SyntaxNode& declaration) {
        for (const SyntaxNode& child : declaration.children) {
            if (child.kind == "ParmVarDecl") {
                function_.parameters.push_back(
                    {child.name, id_of(child), type_of(child), child.type.starts_with("const")});
            } else if (child.kind == "CompoundStmt") {
                function_.body = child.span;
                visit(child);
            }
        }
    }

private:
    TypeRef type_of(const SyntaxNode& node) { return types_.read(node.type); }
    [[nodiscard]] std::string id_of(const SyntaxNode& node) const {
        return fmt::format("{} {}", function_.unit, node.id);
    }
    bool is_pointer(const SyntaxNode& node) { return type_of(node)->kind == Type::Kind::pointer; }

    /// The variable that a pointer or an object's address is derived from. Empty if there is not just one.
    std::string variable_behind(const SyntaxNode& node) {
        if (node.kind == "DeclRefExpr") {
            return id_of(node);
        }
        if (node.detail == "LValueToRValue" && without_casts(node).kind != "DeclRefExpr") {
            return "";
        }
        if (node.kind == "BinaryOperator" || node.kind == "ArraySubscriptExpr") {
            const auto pointer =
                std::ranges::find_if(node.children, [&](const auto& each) { return is_pointer(each); });
            return pointer != node.children.end() ? variable_behind(*pointer) : "";
        }
        return node.children.size() == 1 && node.kind != "CallExpr" ? variable_behind(node.children.front()) : "";
    }

    /// The outermost pointer or array that an object is reached through. Null for a plain variable.
    const SyntaxNode* pointer_to(const SyntaxNode& object) {
        if (object.children.empty()) {
            return nullptr;
        }
        const SyntaxNode& first = object.children.front();
        if (object.kind != "ArraySubscriptExpr" && object.detail != "*" && !object.is_arrow) {
            return object.kind == "ParenExpr" || object.kind == "MemberExpr" || object.kind == "ExtVectorElementExpr"
                       ? pointer_to(first)
                       : nullptr;
        }
        const SyntaxNode& pointer = is_pointer(first) ? first : object.children.back();
        if (!is_pointer(pointer)) {
            return pointer_to(first);
        }
        const SyntaxNode* const outer =
            pointer.detail == "ArrayToPointerDecay" ? pointer_to(pointer.children.at(0)) : nullptr;
        return outer != nullptr ? outer : &pointer;
    }

    void note_access(const SyntaxNode* pointer, const SyntaxNode& whole, bool is_write) {
        if (pointer != nullptr) {
            function_.accesses.push_back(
                {is_write, type_of(*pointer)->inner, variable_behind(*pointer), function_.unit, whole.span});
        }
    }

    /// Where the operator stands between two offsets. Empty if a macro holds it.
    [[nodiscard]] Span sign_between(std::size_t begin, std::size_t end, const std::string& sign) const {
        const std::size_t at =
            begin < end ? std::string_view(input_.text).substr(0, end).find(sign, begin) : std::string_view::npos;
        return at == std::string_view::npos ? Span{begin, begin} : Span{at, at + sign.size()};
    }

    Operation& add(Form form, std::string name, const SyntaxNode& node, Span sign) {
        Operation& operation = function_.operations.emplace_back(
            Operation{.form = form, .name = std::move(name), .result = type_of(node), .unit = function_.unit});
        operation.whole = node.span;
        operation.sign = sign;
        operation.can_rewrite = sign.begin < sign.end || form == Form::conversion;
        if (const SyntaxNode& last = without_casts(node.children.back()); last.kind == "IntegerLiteral") {
            operation.last_literal = std::strtoull(last.detail.c_str(), nullptr, 10);
        }
        return operation;
    }

    void visit_call(const SyntaxNode& node) {
        const SyntaxNode& callee = without_casts(node.children.front());
        const std::span arguments = std::span(node.children).subspan(1);
        if (own_functions_.contains(callee.id)) {
            Function::Call& call = function_.calls.emplace_back(Function::Call{callee.name, node.span});
            for (const SyntaxNode& argument : arguments) {
                call.pointers.push_back(is_pointer(argument) ? variable_behind(argument) : "none");
            }
            return;
        }
        const bool reinterprets = callee.name.starts_with('$');
        const std::string name =
            reinterprets ? input_.reinterpretations.at(std::stoul(callee.name.substr(1))) : callee.name;
        Operation& operation = add(Form::call, name, node, callee.span);
        operation.kind = kind_of_function(name);
        operation.can_rewrite = !reinterprets && !callee.is_from_macro;
        for (const SyntaxNode& argument : name == "printf" || reinterprets ? arguments.first(0) : arguments) {
            operation.operands.push_back(type_of(argument));
            if (is_pointer(argument)) {
                const bool only_reads = argument.type.starts_with("const");
                // A function that takes `volatile T *` or a generic pointer gets it through a cast.
                const bool is_adjusted = argument.detail == "NoOp" || argument.detail == "AddressSpaceConversion";
                note_access(is_adjusted && is_cast(argument) ? &argument.children.back() : &argument, node,
                            !only_reads);
            }
        }
    }

    void visit_assignment(const SyntaxNode& node, Form form, Span sign) {
        const SyntaxNode& target = node.children.front();
        note_access(pointer_to(target), target, false);
        const TypeRef computed = types_.read(node.computed_type.empty() ? node.type : node.computed_type);
        // A narrow scalar is widened before it is stepped, so that cannot overflow.
        if (computed->is_number() && (computed->size >= 4 || computed->width > 1 || computed->is_real())) {
            Operation& operation = add(form, node.detail.substr(0, node.detail.size() - 1), node, sign);
            operation.operands = {computed, computed};
            operation.stored = std::exchange(operation.result, computed);
            operation.target = target.span;
            operation.can_rewrite = operation.can_rewrite && !has_effect(target);
        }
    }

    void visit_operator(const SyntaxNode& node) {
        const SyntaxNode& first = node.children.front();
        const SyntaxNode& last = node.children.back();
        const bool steps = node.detail == "++" || node.detail == "--";
        const Span sign = node.children.size() > 1 ? sign_between(first.span.end, last.span.begin, node.detail)
                          : node.is_postfix        ? sign_between(first.span.end, node.span.end, node.detail)
                                                   : sign_between(node.span.begin, first.span.begin, node.detail);
        if (steps || node.detail == "=" || node.kind == "CompoundAssignOperator") {
            note_access(pointer_to(first), first, true);
        }
        if (node.detail == "=" && is_pointer(node)) {
            function_.copies.emplace(variable_behind(first), variable_behind(last));
        } else if (steps || node.kind == "CompoundAssignOperator") {
            visit_assignment(node,
                             !steps            ? Form::compound_assignment
                             : node.is_postfix ? Form::postfix
                                               : Form::prefix,
                             sign);
        } else if (includes({"+", "-", "*", "/", "%", "<", ">", "<=", ">=", "==", "!="}, node.detail) &&
                   type_of(first)->is_number() && type_of(last)->is_number()) {
            if (node.children.size() > 1) {
                add(Form::binary, node.detail, node, sign).operands = {type_of(first), type_of(last)};
            } else if (node.detail == "-") {
                add(Form::negation, node.detail, node, sign).operands = {type_of(first)};
            }
        }
    }

    void visit_cast(const SyntaxNode& node) {
        const SyntaxNode& operand = node.children.back();
        const TypeRef from = type_of(operand);
        const TypeRef to = type_of(node);
        if (node.detail == "LValueToRValue") {
            note_access(pointer_to(operand), operand, false);
        } else if (node.detail == "FloatingToIntegral" || (node.detail == "FloatingCast" && to->size < from->size)) {
            Operation& operation = add(Form::conversion, "", node, {operand.span.begin, operand.span.begin});
            operation.operands = {from};
            operation.whole = operand.span;
        }
        function_.reads_addresses |= node.detail == "PointerToIntegral";
        function_.casts_pointers |= from->inner && to->inner && node.detail != "ArrayToPointerDecay" &&
                                    node.detail != "LValueToRValue" && may_not_alias(*from->inner, *to->inner);
    }

    /// Clang puts a constant sampler's initialiser wherever it is used.
    void note_sampler(const SyntaxNode& node) {
        const bool is_in_text = node.is_own && node.span.begin < node.span.end && node.span.end <= input_.text.size();
        const Tokens tokens = tokens_in(
            is_in_text ? std::string_view(input_.text).substr(node.span.begin, node.span.end - node.span.begin) : "");
        function_.samplers.emplace_back(tokens.begin(), tokens.end());
    }

    /// Returns whether its initialiser is run.
    bool visit_variable(const SyntaxNode& node) {
        const TypeRef type = type_of(node);
        function_.has_local_variables |= type->space == AddressSpace::local;
        function_.private_bytes += type->space == AddressSpace::unnamed ? type->size : 0;
        if (type->space == AddressSpace::unnamed &&
            std::ranges::all_of(node.children, [](const SyntaxNode& child) { return child.kind.ends_with("Attr"); })) {
            const bool is_aggregate = type->kind == Type::Kind::array || type->kind == Type::Kind::record;
            function_.unset_variables.emplace_back(node.span.end, is_aggregate ? " = {}" : " = 0");
        }
        if (type->kind == Type::Kind::pointer && !node.children.empty()) {
            function_.copies.emplace(id_of(node), variable_behind(node.children.front()));
        }
        return type->space == AddressSpace::unnamed || type->kind == Type::Kind::sampler;
    }

    void visit(const SyntaxNode& node) {
        types_.declare(node);
        if (node.detail == "IntToOCLSampler") {
            note_sampler(node);
        }
        function_.has_assembly |= node.kind.ends_with("AsmStmt");
        if (node.kind == "FloatingLiteral" && node.span.end <= input_.text.size() && node.span.end > 0) {
            // A macro such as M_PI_F has the suffix too.
            function_.has_plain_reals |= !contains("fFhH", input_.text.substr(node.span.end - 1, 1)) &&
                                         (!node.is_from_macro || type_of(node)->scalar == Scalar::f64);
        }
        const bool is_evaluated = node.kind == "VarDecl"
                                      ? visit_variable(node)
                                      : !node.kind.ends_with("Decl") && !node.kind.ends_with("Attr") &&
                                            node.kind != "ConstantExpr" && node.kind != "UnaryExprOrTypeTraitExpr";
        if (!is_evaluated || node.children.empty()) {
            return;
        }
        if (node.kind == "CallExpr") {
            visit_call(node);
        } else if (is_cast(node) && (node.detail == "FloatingToIntegral" || !is_literal(node))) {
            visit_cast(node);
        } else if ((node.kind.ends_with("aryOperator") || node.kind == "CompoundAssignOperator") && !is_literal(node)) {
            visit_operator(node);
        }
        std::ranges::for_each(node.children, [&](const SyntaxNode& child) { visit(child); });
    }

    TypeReader& types_;
    const ClangInput& input_;
    const std::set<std::string>& own_functions_; ///< By id, since a program may overload a built-in function.
    Function& function_;
};

} // namespace

std::vector<Function> read_functions(const Launch& launch, const compiler::DeviceClaims& claims, Features features) {
    return read_functions(parse_units(launch, claims, features), claims);
}

std::vector<Function> read_functions(const std::vector<ParsedUnit>& units, const compiler::DeviceClaims& claims) {
    std::set<std::string> defined;
    for (const ParsedUnit& unit : units) {
        for (const SyntaxNode& declaration : unit.tree.children) {
            if (declaration.is_own && std::ranges::count(declaration.children, "CompoundStmt", &SyntaxNode::kind) > 0) {
                defined.insert(declaration.name);
            }
        }
    }
    std::vector<Function> functions;
    for (std::size_t unit = 0; unit < units.size(); ++unit) {
        TypeReader types(claims.address_bits == 32 ? 4 : 8);
        std::set<std::string> own_functions;
        for (const SyntaxNode& declaration : units[unit].tree.children) {
            types.declare(declaration);
            if (declaration.kind == "FunctionDecl" && declaration.is_own && defined.contains(declaration.name) &&
                declaration.name != setting_kernel) {
                own_functions.insert(declaration.id);
                functions.push_back({declaration.name, unit, declaration.name_offset});
                FunctionReader(types, units[unit].input, own_functions, functions.back()).read(declaration);
            }
        }
    }
    return functions;
}

} // namespace cldoctor::kernel_model
