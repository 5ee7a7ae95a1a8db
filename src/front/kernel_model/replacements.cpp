// The function that takes an operation's place. Its operands are a0, a1 and a2, and its result is r.

#include <cmath>
#include <span>

#include <fmt/core.h>

#include "front/kernel_model/generated_code.hpp"

namespace cldoctor::kernel_model {
namespace {

std::string lane_of(const std::string& value, std::size_t width, std::size_t lane) {
    return width == 1 ? value : fmt::format("{}.s{:x}", value, lane);
}

/// Expressions for the words that `words_of` makes of this value.
void add_word_expressions(const std::string& value, const compiler::Number& number, Strings& words) {
    const std::string bits = type_name(compiler::integer_type(size_of(number.type), false));
    for (std::size_t lane = 0; lane < number.width; ++lane) {
        const std::string whole = fmt::format("as_{}({})", bits, lane_of(value, number.width, lane));
        words.push_back("(uint)" + whole);
        if (size_of(number.type) == 8) {
            words.push_back(fmt::format("(uint)({} >> 32)", whole));
        }
    }
}

std::string literal_of(const compiler::Values& lanes) {
    const Scalar type = lanes.front().type;
    Strings literals;
    for (const compiler::Value& lane : lanes) {
        literals.push_back(fmt::format("as_{}(({}){:#x}u)", type_name(type),
                                       type_name(compiler::integer_type(size_of(type), false)), lane.bits));
    }
    return fmt::format("({})({})", type_name(type, lanes.size()), join(literals, ", "));
}

class ReplacementWriter {
public:
    ReplacementWriter(const Operation& operation, const Hazards& tamed, const Rewrite& rewrite, GeneratedCode& code)
        : operation_(operation), tamed_(tamed), rewrite_(rewrite), code_(code), result_(*operation.result),
          stands_in_(rewrite.stand_ins && is_inexact(operation)) {
        for (const TypeRef& operand : operation.operands) {
            names_.push_back(fmt::format("a{}", names_.size()));
            parameters_.push_back(operand->text() + " " + names_.back());
        }
    }

    std::string define() {
        const bool is_changed = compute();
        const std::size_t plain_size = body_.size();
        for (const compiler::Signature& signature : signatures_of(operation_)) {
            correct_and_record(signature);
        }
        if (!is_changed && body_.size() == plain_size) {
            return "";
        }
        if (rewrite_.log) {
            parameters_.insert(parameters_.end(), {"volatile __global uint *notes", "uint operation"});
        }
        if (operation_.stored && tamed_.contains(Hazard::conversion)) {
            const Operation conversion{
                .form = Operation::Form::conversion, .operands = {operation_.result}, .result = operation_.stored};
            body_ += fmt::format("  return {}(r{});\n",
                                 lane_function(conversion, {Hazard::conversion}, rewrite_, code_), place());
            return code_.define(operation_.stored->text(), parameters_, body_);
        }
        return code_.define(result_.text(), parameters_, body_ + (result_.is_number() ? "  return r;\n" : ""));
    }

private:
    [[nodiscard]] std::string place() const {
        return rewrite_.log ? fmt::format(", notes + {} * operation", words_for_an_operation) : "";
    }

    void set_result(const std::string& value) { body_ += fmt::format("  {} r = {};\n", result_.text(), value); }

    [[nodiscard]] std::string true_value() const {
        return operation_.name == "/" ? "a0 / a1" : fmt::format("{}({})", operation_.name, join(names_, ", "));
    }

    /// Returns whether it differs from the operation itself.
    bool compute() {
        if (stands_in_ && rewrite_.distortion == Distortion::unused) {
            body_ += fmt::format("  if (get_work_dim() < 9) return {};\n", true_value());
        }
        const bool is_split = rewrite_.lane_by_lane && operation_.form == Operation::Form::call;
        if (is_lanewise(operation_) && (stands_in_ || is_split || !tamed_.empty())) {
            compute_lanes();
        } else if (stands_in_ || (is_split && operation_.name == "cross")) {
            compute_geometry();
        } else if (operation_.kind == FunctionKind::of_sub_group && rewrite_.single_sub_groups) {
            compute_for_single_item();
        } else {
            if (!tamed_.empty()) {
                keep_inside_image();
            }
            set_result(true_value());
            return !tamed_.empty();
        }
        body_ += stands_in_ ? distorting("r", rewrite_) : "";
        return true;
    }

    void compute_lanes() {
        const std::string function = lane_function(operation_, tamed_, rewrite_, code_);
        const Type* const second = operation_.operands.back()->inner.get();
        Strings calls;
        Strings seconds;
        for (std::size_t lane = 0; lane < result_.width; ++lane) {
            Strings arguments;
            seconds.push_back(fmt::format("second{}", lane));
            for (std::size_t index = 0; index < names_.size(); ++index) {
                const Type& operand = *operation_.operands[index];
                arguments.push_back(operand.is_number() ? lane_of(names_[index], operand.width, lane)
                                                        : "&" + seconds.back());
            }
            calls.push_back(fmt::format("{}({}{})", function, join(arguments, ", "), place()));
        }
        body_ += second != nullptr ? fmt::format("  {} {};\n", type_name(second->scalar), join(seconds, ", ")) : "";
        set_result(fmt::format("({})({})", result_.text(), join(calls, ", ")));
        if (second != nullptr) {
            body_ += fmt::format("  *{} = ({})({});\n", names_.back(), second->text(), join(seconds, ", "));
        }
    }

    void compute_geometry() {
        const std::string name = without_precision(operation_.name);
        const std::size_t width = operation_.operands.at(0)->width;
        const auto times = [&](const std::string& one, std::size_t lane, const std::string& other,
                               std::size_t other_lane) {
            return fmt::format("{}({} * {})", code_.from_library("flushed", result_.scalar), lane_of(one, width, lane),
                               lane_of(other, width, other_lane));
        };
        Strings terms;
        for (std::size_t lane = 0; lane < width; ++lane) {
            const std::size_t next = (lane + 1) % 3;
            const std::size_t last = (lane + 2) % 3;
            terms.push_back(name != "cross" ? times("a0", lane, name == "dot" ? "a1" : "a0", lane)
                            : lane < 3      ? times("a0", next, "a1", last) + " - " + times("a0", last, "a1", next)
                                            : "0");
        }
        if (name == "cross" || name == "dot") {
            return set_result(fmt::format("({})({})", result_.text(), join(terms, name == "dot" ? " + " : ", ")));
        }
        body_ += name == "distance" ? "  a0 -= a1;\n" : "";
        body_ += fmt::format("  {} size = {}({});\n", type_name(result_.scalar),
                             code_.from_library("sqrt", result_.scalar), join(terms, " + "));
        set_result(name == "normalize"
                       ? fmt::format("size == 0 ? a0 : a0 * {}(size)", code_.from_library("recip", result_.scalar))
                       : "size");
    }

    void compute_for_single_item() {
        const std::string& name = operation_.name;
        const auto limit = [&](bool is_highest) {
            const compiler::Real number = result_.is_real() ? HUGE_VALL : highest(result_.scalar);
            return literal_of({compiler::Value::of(result_.scalar, is_highest ? number : -HUGE_VALL)});
        };
        if (name == "sub_group_barrier") {
            return;
        }
        set_result(name == "get_sub_group_id"
                       ? "get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))"
                   : name.ends_with("num_sub_groups") ? "get_local_size(0) * get_local_size(1) * get_local_size(2)"
                   : name.ends_with("_size")          ? "1"
                   : name.ends_with("_local_id") || name.ends_with("exclusive_add") ? "0"
                   : contains(name, "exclusive")                                    ? limit(name.ends_with("min"))
                   : name == "sub_group_all" || name == "sub_group_any"             ? "a0 != 0"
                                                                                    : "a0");
    }

    void keep_inside_image() {
        const std::string flag = rewrite_.log
                                     ? fmt::format("{}({}, {}); ", code_.from_library("flag"), place().substr(2),
                                                   1 << static_cast<int>(Hazard::image_range))
                                     : "";
        body_ += fmt::format("  if ((uint){0}.x >= get_image_width(a0) || (uint){0}.y >= get_image_height(a0)) "
                             "{{ {1}{0} = 0; }}\n",
                             names_.back(), flag);
    }

    void correct_and_record(const compiler::Signature& signature) {
        const std::string result = signature.is_second_result ? "(*" + names_.back() + ")" : "r";
        Strings words;
        for (std::size_t index = 0; index < signature.parameters.size(); ++index) {
            add_word_expressions(names_[index], signature.parameters[index], words);
        }
        for (const Correction& correction : rewrite_.corrections) {
            if (correction.signature != signature) {
                continue;
            }
            Strings conditions{"1"};
            for (const compiler::Values& argument : correction.values.arguments) {
                for (const std::uint32_t word : words_of(argument)) {
                    conditions.push_back(fmt::format("{} == {:#x}u", words.at(conditions.size() - 1), word));
                }
            }
            body_ += fmt::format("  if ({}) {} = {};\n", join(conditions, " && "), result,
                                 literal_of(correction.values.result));
        }
        add_word_expressions(result, signature.result, words);
        for (const CallTable& table : rewrite_.log ? std::span(rewrite_.log->tables) : std::span<const CallTable>()) {
            if (table.signature == signature) {
                body_ += fmt::format("  {{ uint words[] = {{{}}}; {}(notes + {}, {}, operation, words, {}); }}\n",
                                     join(words, ", "), code_.from_library("record"), table.start, table.slots,
                                     words.size());
            }
        }
    }

    const Operation& operation_;
    const Hazards& tamed_;
    const Rewrite& rewrite_;
    GeneratedCode& code_;
    const Type& result_;
    bool stands_in_;
    Strings names_;
    Strings parameters_;
    std::string body_;
};

} // namespace

std::string replacement_for(const Operation& operation, const Hazards& tamed, const Rewrite& rewrite,
                            GeneratedCode& code) {
    return can_replace(operation) ? ReplacementWriter(operation, tamed, rewrite, code).define() : "";
}

} // namespace cldoctor::kernel_model
