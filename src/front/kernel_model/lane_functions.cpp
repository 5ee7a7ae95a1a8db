// One lane of an operation, with a fixed result wherever the specification leaves it open. Its operands are a0, a1 and
// a2, and its result is r.

#include <fmt/core.h>

#include "front/kernel_model/generated_code.hpp"

namespace cldoctor::kernel_model {
namespace {

using compiler::integer_type;

class LaneWriter {
public:
    LaneWriter(const Operation& operation, const Hazards& tamed, const Rewrite& rewrite, GeneratedCode& code)
        : operation_(operation), tamed_(tamed), rewrite_(rewrite), code_(code), name_(scalar_function(operation.name)),
          result_(operation.result->scalar), type_(type_name(result_)) {}

    std::string define() {
        Strings parameters;
        for (const TypeRef& operand : operation_.operands) {
            const std::string name = fmt::format("a{}", parameters.size());
            parameters.push_back(operand->is_number() ? type_name(operand->scalar) + " " + name
                                                      : type_name(operand->inner->scalar) + " *" + name);
            flush(*operand, name);
        }
        if (rewrite_.log) {
            parameters.emplace_back("volatile __global uint *place");
        }
        limit_arguments();
        body_ += fmt::format("  {} r = {};\n", type_, value());
        settle_result();
        if (rewrite_.lane_by_lane) {
            pass_on_unset_arguments();
        }
        return code_.define(type_, parameters, body_ + "  return r;\n");
    }

private:
    void when(Hazard hazard, const std::string& condition, const std::string& then) {
        if (tamed_.contains(hazard)) {
            const std::string flag =
                rewrite_.log ? fmt::format("{}(place, {}); ", code_.from_library("flag"), 1 << static_cast<int>(hazard))
                             : "";
            body_ += fmt::format("  if ({}) {{ {}{} }}\n", condition, flag, then);
        }
    }

    /// The sign of a flushed value is open too.
    void flush(const Type& type, const std::string& name) {
        if (type.is_number() && type.scalar == Scalar::f32 && tamed_.contains(Hazard::denormal)) {
            when(Hazard::denormal, fmt::format("(as_uint({}) << 1) - 1 < 0xfffffeu", name), "");
            body_ += fmt::format("  {0} = (as_uint({0}) & 0x7f800000u) == 0 ? 0 : {0};\n", name);
        }
    }

    void limit_arguments() {
        const Scalar first = operation_.operands.at(0)->scalar;
        if (name_ == "/" || name_ == "%") {
            const std::string overflows =
                fmt::format(" || (a1 == -1 && a0 == ({})((ulong)1 << {}))", type_, bits_of(result_) - 1);
            when(Hazard::division, "a1 == 0" + (is_signed(result_) ? overflows : ""), "return 0;");
        } else if (name_ == "mul24" || name_ == "mad24") {
            when(Hazard::argument_range,
                 fmt::format("((uint)a0 + {0}u | (uint)a1 + {0}u) >> 24", is_signed(first) ? 1 << 23 : 0), "return 0;");
        } else if (name_ == "clamp") {
            when(Hazard::argument_range, "a1 > a2", "return 0;");
        } else if (name_ == "min" || name_ == "max") {
            // The specification also rules out infinities, but no way of computing these goes wrong on them.
            when(Hazard::argument_range, "a0 != a0 || a1 != a1", "return 0;");
        } else if (name_ == "ilogb") {
            when(Hazard::open_value, "a0 == 0 || a0 != a0", "return 0;");
        } else if (is_real(first) && !is_real(result_) && contains(name_, "_sat")) {
            when(Hazard::open_value, "a0 != a0", "return 0;");
        } else if (is_real(first) && !is_real(result_) && (name_.empty() || name_.starts_with("convert_"))) {
            const char* const rounding = name_.ends_with("_rte")   ? "rint"
                                         : name_.ends_with("_rtp") ? "ceil"
                                         : name_.ends_with("_rtn") ? "floor"
                                                                   : "trunc";
            const std::string end = fmt::format("0x1p{}f", bits_of(result_) - (is_signed(result_) ? 1 : 0));
            when(Hazard::conversion,
                 fmt::format("!({0}(a0) >= {1} && {0}(a0) < {2})", rounding, is_signed(result_) ? "-" + end : "0", end),
                 "return 0;");
        }
    }

    std::string stand_in() {
        const std::string flushed = code_.from_library("flushed", result_);
        Strings arguments;
        for (const TypeRef& operand : operation_.operands) {
            arguments.push_back(fmt::format("{}(a{})", operand->is_real() ? flushed : "", arguments.size()));
        }
        const std::string function = code_.from_library(name_ == "/" ? "divide" : without_precision(name_), result_);
        return fmt::format("{}({}({}))", name_ == "nextafter" ? "" : flushed, function, join(arguments, ", "));
    }

    std::string value() {
        using enum Operation::Form;
        if ((rewrite_.stand_ins && is_inexact(operation_)) ||
            (name_ == "nextafter" && tamed_.contains(Hazard::denormal))) {
            return stand_in();
        }
        if (tamed_.contains(Hazard::signed_overflow)) {
            const char* const wide = size_of(result_) == 8 ? "ulong" : "uint";
            return operation_.form == negation ? fmt::format("({})-({})a0", type_, wide)
                                               : fmt::format("({0})(({1})a0 {2} ({1})a1)", type_, wide, name_);
        }
        // In a vector, true is -1, and select looks at the top bit.
        const bool is_vector = operation_.result->width > 1;
        if (operation_.form != call) {
            const bool compares = name_.find_first_of("<>=") != std::string::npos;
            return operation_.form == conversion ? fmt::format("({})a0", type_)
                   : operation_.form == negation ? "-a0"
                                                 : fmt::format("{}(a0 {} a1)", compares && is_vector ? "-" : "", name_);
        }
        if (name_ == "select" && is_vector) {
            return fmt::format("({})a2 < 0 ? a1 : a0", type_name(integer_type(size_of(result_), true)));
        }
        const Strings all{"a0", "a1", "a2"};
        return fmt::format(
            "{}{}({})", operation_.kind == FunctionKind::relational && is_vector ? "-" : "", name_,
            join({all.begin(), all.begin() + std::min(std::ssize(operation_.operands), std::ssize(all))}, ", "));
    }

    void settle_result() {
        when(Hazard::signed_overflow,
             operation_.form == Operation::Form::negation ? "r == a0 && r != 0"
             : name_ == "+"                               ? "((a0 ^ r) & (a1 ^ r)) < 0"
             : name_ == "-"                               ? "((a0 ^ a1) & (a0 ^ r)) < 0"
                                                          : "mul_hi(a0, a1) != (r < 0 ? -1 : 0)",
             "");
        flush(*operation_.result, "r");
        if (name_ == "sincos" && rewrite_.stand_ins) {
            body_ += distorting("*a1", rewrite_);
        }
        if (name_ == "abs" || name_ == "abs_diff") {
            when(Hazard::open_value, fmt::format("r >> {}", bits_of(result_) - 1), "r = 0;");
        } else if (is_real(result_)) {
            when(Hazard::open_value, "r != r",
                 result_ == Scalar::f32 ? "r = as_float(0x7fc00000u);" : "r = as_double(0x7ff8000000000000ul);");
        }
        if (is_real(result_) && includes({"min", "max", "fmin", "fmax", "minmag", "maxmag", "clamp"}, name_)) {
            when(Hazard::open_value, "a0 == 0 && r == 0", "r = 0;");
        } else if (name_ == "remquo") {
            when(Hazard::open_value, "*a2 % 128 != *a2", "*a2 %= 128;");
        }
    }

    /// Oclgrind complains of any unset argument, even if the result is thrown away, and then takes the result to be
    /// set.
    void pass_on_unset_arguments() {
        const std::string bits = type_name(integer_type(size_of(result_), false));
        for (std::size_t index = name_ == "select" ? 2 : 0; index < operation_.operands.size(); ++index) {
            if (const Type& operand = *operation_.operands[index]; operand.is_number()) {
                body_ += fmt::format("  r = as_{0}(({1})(as_{1}(r) | ({1})(as_{2}(a{3}) & 0)));\n", type_, bits,
                                     type_name(integer_type(size_of(operand.scalar), false)), index);
            }
        }
    }

    const Operation& operation_;
    const Hazards& tamed_;
    const Rewrite& rewrite_;
    GeneratedCode& code_;
    std::string name_;
    Scalar result_;
    std::string type_;
    std::string body_;
};

} // namespace

std::string lane_function(const Operation& operation, const Hazards& tamed, const Rewrite& rewrite,
                          GeneratedCode& code) {
    return LaneWriter(operation, tamed, rewrite, code).define();
}

std::string distorting(const std::string& result, const Rewrite& rewrite) {
    return rewrite.distortion < Distortion::mirrored
               ? ""
               : fmt::format("  {0} = {0} * {1};\n", result,
                             rewrite.distortion == Distortion::mirrored ? "-1 - 1" : "2 + 1");
}

} // namespace cldoctor::kernel_model
