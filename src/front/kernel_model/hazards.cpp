#include "front/kernel_model/hazards.hpp"

namespace cldoctor::kernel_model {
namespace {

bool is_arithmetic(const Operation& operation) { return includes({"+", "-", "*"}, operation.name); }

void add_real_hazards(const Operation& operation, Hazards& hazards) {
    using enum Operation::Form;
    if (operation.form == negation || operation.form == prefix || operation.form == postfix ||
        includes({"select", "bitselect", "fabs", "copysign"}, operation.name)) {
        return;
    }
    if (operation.involves(Scalar::f32)) {
        hazards.insert(Hazard::denormal);
    }
    const bool gives_integer = operation.result->is_integer();
    const bool converts = operation.form == conversion || operation.name.starts_with("convert_");
    const bool saturates = contains(operation.name, "_sat");
    if (!gives_integer || saturates || operation.name == "ilogb") {
        hazards.insert(Hazard::open_value);
    }
    if ((converts && gives_integer && !saturates) || (operation.stored && operation.stored->is_integer())) {
        hazards.insert(Hazard::conversion);
    }
}

} // namespace

bool is_lanewise(const Operation& operation) { return operation.kind <= FunctionKind::inexact; }

bool is_inexact(const Operation& operation) {
    if (operation.name == "/" || operation.name == "sqrt") {
        return operation.result->is_real() && operation.result->scalar != Scalar::f64;
    }
    return operation.kind == FunctionKind::inexact || operation.kind == FunctionKind::geometric;
}

Hazards hazards_of(const Operation& operation) {
    if (!is_lanewise(operation)) {
        return operation.kind == FunctionKind::image_read ? Hazards{Hazard::image_range} : Hazards();
    }
    Hazards hazards;
    const std::string& name = operation.name;
    const bool of_reals = operation.result->is_real() || std::ranges::any_of(operation.operands, &Type::is_real);
    if (of_reals) {
        add_real_hazards(operation, hazards);
    } else if (is_arithmetic(operation) && is_signed(operation.result->scalar)) {
        hazards.insert(Hazard::signed_overflow);
    } else if ((name == "/" || name == "%") && operation.last_literal.value_or(0) == 0) {
        hazards.insert(Hazard::division);
    } else if ((name == "abs" || name == "abs_diff") && is_signed(operation.operands.at(0)->scalar)) {
        hazards.insert(Hazard::open_value);
    }
    if (includes({"mul24", "mad24", "clamp"}, name) || (of_reals && (name == "min" || name == "max"))) {
        hazards.insert(Hazard::argument_range);
    }
    return hazards;
}

bool can_replace(const Operation& operation) {
    const auto has_name = [](const TypeRef& type) { return !type->text().empty(); };
    if (operation.kind == FunctionKind::image_read &&
        (operation.operands.size() > 3 || !operation.operands.at(0)->name.ends_with("image2d_t") ||
         operation.operands.back()->text() != "int2")) {
        return false;
    }
    return operation.can_rewrite && !operation.involves(Scalar::f16) && has_name(operation.result) &&
           std::ranges::all_of(operation.operands, has_name);
}

std::vector<compiler::Signature> signatures_of(const Operation& operation) {
    const auto number = [](const Type& type) { return compiler::Number{type.scalar, type.width}; };
    const bool is_function =
        operation.form == Operation::Form::call || (operation.name == "/" && operation.result->is_real());
    if (!is_function || !operation.result->is_number() || !can_replace(operation)) {
        return {};
    }
    std::vector<compiler::Signature> signatures{{operation.name, {}, number(*operation.result)}};
    for (const TypeRef& operand : operation.operands) {
        if (operand->is_number()) {
            signatures.front().parameters.push_back(number(*operand));
        } else if (is_lanewise(operation) && operand->kind == Type::Kind::pointer) {
            signatures.push_back({operation.name, signatures.front().parameters, number(*operand->inner), true});
        } else {
            return {};
        }
    }
    return signatures;
}

} // namespace cldoctor::kernel_model
