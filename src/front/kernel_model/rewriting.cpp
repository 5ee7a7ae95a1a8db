#include "front/kernel_model/rewriting.hpp"

#include <fmt/core.h>

#include "front/kernel_model/generated_code.hpp"
#include "text/tokens.hpp"

namespace cldoctor::kernel_model {
namespace {

/// Changes to a text. Those for an inner expression must be made before those for the one around it.
class Edits {
public:
    explicit Edits(const std::string& text) : text_(text) {}

    void open(std::size_t offset, const std::string& text) { edits_[offset].openings.insert(0, " " + text); }
    void close(std::size_t offset, const std::string& text) { edits_[offset].closings += text; }
    void replace(Span span, const std::string& text) {
        edits_[span.begin].replacement = text;
        edits_[span.begin].replaced = span.end - span.begin;
    }

    /// A part of the text, with the changes so far.
    [[nodiscard]] std::string result(Span span) const {
        std::string result;
        std::size_t copied = span.begin;
        for (auto entry = edits_.lower_bound(span.begin); entry != edits_.end() && entry->first <= span.end; ++entry) {
            const auto& [offset, edit] = *entry;
            if (offset >= copied) {
                result.append(text_, copied, offset - copied).append(offset > span.begin ? edit.closings : "");
                result += offset < span.end ? edit.openings + edit.replacement : "";
                copied = std::min(offset + edit.replaced, span.end);
            }
        }
        return result.append(text_, copied, span.end - copied);
    }

private:
    struct Edit {
        std::string closings;
        std::string openings;
        std::string replacement;
        std::size_t replaced = 0;
    };

    const std::string& text_;
    std::map<std::size_t, Edit> edits_;
};

std::string on_one_line(const std::string& code) {
    std::string line;
    for (const Tokens& tokens : token_lines(code)) {
        line.append(directive_of(tokens).empty() ? text_of(tokens) : "").append(" ");
    }
    return line;
}

/// `further` are the arguments for the log, each after a comma.
void call_instead(const Operation& operation, const std::string& function, const std::string& further, Edits& edits) {
    using enum Operation::Form;
    const auto assignment = [&] {
        return fmt::format("= {}({},", function, on_one_line(edits.result(operation.target)));
    };
    const std::string type = operation.result->text();
    switch (operation.form) {
    case call:
        edits.replace(operation.sign, function);
        return edits.close(operation.whole.end - 1,
                           operation.operands.empty() && !further.empty() ? further.substr(1) : further);
    case binary:
        edits.replace(operation.sign, ",");
        [[fallthrough]];
    case conversion:
        edits.open(operation.whole.begin, function + "(");
        return edits.close(operation.whole.end, further + ")");
    case negation:
        edits.replace(operation.sign, " " + function + "(");
        return edits.close(operation.whole.end, further + ")");
    case compound_assignment:
        edits.replace(operation.sign, assignment());
        edits.open(operation.whole.begin, "(");
        return edits.close(operation.whole.end, further + "))");
    case prefix:
        edits.replace(operation.sign, "(");
        return edits.close(operation.whole.end, fmt::format("{} ({})1{}))", assignment(), type, further));
    case postfix:
        // Stepping back without a sign gives the value before.
        edits.replace(operation.sign, fmt::format("{} ({})1{})) {} (u{})1)", assignment(), type, further,
                                                  operation.name == "+" ? "-" : "+", type));
        return edits.open(operation.whole.begin, fmt::format("as_{0}(as_u{0}(", type));
    }
}

/// Every function of the program gets the log, and hands it on. Those that the kernel never calls lose their bodies.
void pass_log(const Model& model, std::size_t unit, const std::string& log, Edits& edits) {
    const std::string& text = model.program().text(unit);
    for (const Function& function : model.program().functions) {
        if (function.unit != unit) {
            continue;
        }
        edits.replace(end_of_parameters(text, function),
                      fmt::format("{}volatile __global uint *{}", function.parameters.empty() ? "" : ", ", log));
        if (function.body && std::ranges::count(model.functions(), &function) == 0) {
            edits.replace(*function.body, "{}");
            continue;
        }
        for (const Function::Call& call : function.calls) {
            edits.close(call.whole.end - 1, (call.pointers.empty() ? "" : ", ") + log);
        }
    }
}

/// A source from a bundle may have been rewritten before.
std::string unused_prefix(const Program& program, std::size_t unit) {
    std::string prefix = "cldoctor";
    Launch::for_each_unit(program.launch, [&](const std::string& source, const std::string& /*options*/) {
        while (contains(source, prefix)) {
            prefix += "x";
        }
    });
    return fmt::format("{}{}_", prefix, unit);
}

} // namespace

Launch rewritten(Launch launch, const Model& model, const Rewrite& rewrite) {
    const Program& program = model.program();
    launch.headers.clear();
    launch.options = program.launch.options;
    launch.other_units = program.launch.other_units;
    std::size_t unit = 0;
    Launch::for_each_unit(launch, [&](std::string& source, const std::string& /*options*/) {
        const std::string prefix = unused_prefix(program, unit);
        GeneratedCode code(prefix);
        Edits edits(program.text(unit));
        for (std::size_t number = model.operations().size(); number-- > 0;) {
            const Operation& operation = *model.operations()[number];
            const auto tamed = rewrite.tamed.find(number);
            const std::string function =
                operation.unit == unit
                    ? replacement_for(operation, tamed != rewrite.tamed.end() ? tamed->second : Hazards(), rewrite,
                                      code)
                    : "";
            if (!function.empty()) {
                call_instead(operation, function, rewrite.log ? fmt::format(", {}notes, {}", prefix, number) : "",
                             edits);
            }
        }
        for (const Function* function : model.functions()) {
            for (const auto& [offset, initialiser] : function->unset_variables) {
                edits.close(offset, rewrite.zeroes_variables && function->unit == unit ? initialiser : "");
            }
        }
        if (rewrite.log) {
            pass_log(model, unit, prefix + "notes", edits);
        }
        source = code.text() + edits.result({0, program.text(unit).size()});
        ++unit;
    });
    if (rewrite.log) {
        launch.arguments.push_back({.bytes = std::string(4 * rewrite.log->words, '\0'), .read_back = true});
    }
    return launch;
}

} // namespace cldoctor::kernel_model
