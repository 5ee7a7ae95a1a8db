// Writes a random kernel as OpenCL C, with only the declarations and parameters that it uses.

#include <algorithm>
#include <set>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "front/launches/random/vocabulary.hpp"

namespace cldoctor::compiler::random {
namespace {

/// Without the parentheses that enclose all of it.
std::string bare(const std::string& text) {
    int depth = 0;
    for (std::size_t index = 0; index + 1 < text.size(); ++index) {
        depth += text[index] == '(' ? 1 : text[index] == ')' ? -1 : 0;
        if (depth == 0) {
            return text;
        }
    }
    return text.size() > 2 ? text.substr(1, text.size() - 2) : text;
}

class Printer {
public:
    explicit Printer(const Kernel& kernel) : kernel_(kernel), names_(kernel.functions.size()) {}

    std::string print() {
        const std::vector<bool> used = functions_in_use(kernel_);
        std::string functions;
        for (current_ = 0; current_ < used.size(); ++current_) {
            functions += used[current_] ? function() : "";
        }
        return join(file_scope_, "\n") + (file_scope_.empty() ? "" : "\n") + functions;
    }

private:
    [[nodiscard]] bool in_kernel() const { return current_ + 1 == kernel_.functions.size(); }
    void use(const std::string& name) { names_[current_].insert(name); }
    [[nodiscard]] bool uses(const std::string& name) const { return names_[current_].contains(name); }
    void line(const std::string& text) { body_ += std::string(2 * indent_, ' ') + text + "\n"; }

    /// The value modulo `limit`.
    std::string reduced(const Expression& expression, std::size_t limit) {
        if (expression.term == Term::number) {
            return std::to_string(expression.value % limit);
        }
        const bool fits = expression.term == Term::local_id && limit >= group_size;
        return fits ? text_of(expression) : fmt::format("{} % {}", text_of(expression), limit);
    }

    std::string text_of(const Expression& expression) {
        std::string text;
        switch (expression.term) {
        case Term::number:
            return expression.value < 65536 ? fmt::format("{}u", expression.value)
                                            : fmt::format("{:#x}u", expression.value);
        case Term::local_id:
            use("me");
            return "me";
        case Term::group_id:
            return "(uint)get_group_id(0)";
        case Term::counter:
            return counter(expression.value);
        case Term::place: {
            const Place& place = places()[expression.value];
            use(place.variable);
            text = place.text;
            if (!expression.operands.empty()) {
                boost::replace_first(text, "$0", reduced(expression.operands[0], place.elements));
            }
            return (place.bits < 32 ? "(uint)" : "") + text;
        }
        case Term::operation:
            text = operations()[expression.value].text;
            for (std::size_t index = 0; index < expression.operands.size(); ++index) {
                boost::replace_first(text, fmt::format("${}", index), text_of(expression.operands[index]));
            }
        }
        return text;
    }

    std::string target_of(const Expression& place) {
        const std::string text = bare(text_of(place));
        return text.starts_with("(uint)") ? text.substr(6) : text;
    }

    static std::string counter(std::size_t depth) { return {static_cast<char>('i' + depth)}; }

    void nest(const std::string& opening, const Block& block) {
        line(opening);
        ++indent_;
        print(block);
        --indent_;
    }

    void print_loop(const Statement& statement) {
        const std::string index = counter(loops_);
        const std::string limit = reduced(statement.expressions[0], most_turns + 1);
        ++loops_;
        if (statement.value == for_loop) {
            nest(fmt::format("for (uint {0} = 0; {0} < {1}; {0}++) {{", index, limit), statement.blocks[0]);
            line("}");
        } else if (statement.value == while_loop) {
            line(fmt::format("{{ uint {} = ~0u;", index));
            nest(fmt::format("while (++{} < {}) {{", index, limit), statement.blocks[0]);
            line("} }");
        } else {
            line(fmt::format("{{ uint {} = 0;", index));
            nest("do {", statement.blocks[0]);
            line(fmt::format("}} while (++{} < {}); }}", index, limit));
        }
        if (--loops_ == 0 && std::exchange(label_wanted_, false)) {
            line(fmt::format("after{}:;", labels_++));
        }
    }

    void print_selection(const Statement& statement) {
        const std::size_t cases = statement.blocks.size();
        line(fmt::format("switch ({}) {{", reduced(statement.expressions[0], cases)));
        for (std::size_t index = 0; index < cases; ++index) {
            const bool falls = (statement.value >> index & 1) != 0 && index + 1 < cases;
            nest(index + 1 < cases ? fmt::format("case {}:", index) : "default:", statement.blocks[index]);
            if (!falls) {
                line("  break;");
            }
        }
        line("}");
    }

    void print_call(const Statement& statement) {
        std::string arguments = bare(text_of(statement.expressions[1]));
        for (const auto& [parameter, argument, variable] :
             {std::tuple{"p", "&b", "b"}, {"tile", "tile", "tile"}, {"in", "in", "in"}}) {
            if (names_[statement.value].contains(parameter)) {
                use(variable);
                arguments += fmt::format(", {}", argument);
            }
        }
        line(fmt::format("{} = f{}@({});", target_of(statement.expressions[0]), statement.value, arguments));
    }

    std::string finishing(const Expression& result) {
        return fmt::format("{} {};", in_kernel() ? "out[get_global_id(0)] =" : "return", bare(text_of(result)));
    }

    void print(const Statement& statement) {
        const std::vector<Expression>& expressions = statement.expressions;
        switch (statement.action) {
        case Action::assign:
            return line(fmt::format("{} {} {};", target_of(expressions[0]), assignment_operators.at(statement.value),
                                    bare(text_of(expressions[1]))));
        case Action::move:
            std::ranges::for_each(split(moves()[statement.value].variables, " "), [&](const auto& name) { use(name); });
            return line(moves()[statement.value].text);
        case Action::atomic_add:
            return line(fmt::format("atomic_add(&{}, {});", target_of(expressions[0]), bare(text_of(expressions[1]))));
        case Action::barrier:
            return line("barrier(CLK_LOCAL_MEM_FENCE);");
        case Action::branch:
            nest(fmt::format("if ({}) {{", expressions[0].term == Term::operation && expressions[0].value == comparison
                                               ? bare(text_of(expressions[0]).substr(6))
                                               : bare(text_of(expressions[0]))),
                 statement.blocks[0]);
            if (statement.blocks.size() > 1) {
                nest("} else {", statement.blocks[1]);
            }
            return line("}");
        case Action::loop:
            return print_loop(statement);
        case Action::selection:
            return print_selection(statement);
        case Action::break_loop:
            return line("break;");
        case Action::next_turn:
            return line("continue;");
        case Action::leave_loops:
            label_wanted_ = true;
            return line(fmt::format("goto after{};", labels_));
        case Action::finish:
            return line(finishing(expressions[0]) + (in_kernel() ? " return;" : ""));
        case Action::call:
            return print_call(statement);
        }
    }

    void print(const Block& block) {
        for (const Statement& statement : block) {
            print(statement);
        }
    }

    std::string function() {
        body_.clear();
        print(kernel_.functions[current_].body);
        line(finishing(kernel_.functions[current_].result));
        const std::string statements = std::exchange(body_, "");
        if (in_kernel() && uses("tile")) {
            line(fmt::format("local uint tile[{}];", group_size));
        }
        if (uses("me")) {
            line("uint me = get_local_id(0);");
        }
        if (in_kernel() && uses("a")) {
            line("uint a = in[get_global_id(0)];");
        }
        for (const Declaration& declaration : declarations()) {
            if (uses(declaration.variable) && declaration.text[0] != '\0') {
                line(declaration.text);
            }
            if (uses(declaration.variable) && declaration.at_file_scope[0] != '\0') {
                add_once(file_scope_, declaration.at_file_scope);
            }
        }
        const std::string heading =
            in_kernel()
                ? "kernel void work@(global uint *out, global const uint *in)"
                : fmt::format("uint f{}@(uint a{}{}{})", current_, uses("p") ? ", uint *p" : "",
                              uses("tile") ? ", local uint *tile" : "", uses("in") ? ", global const uint *in" : "");
        return heading + " {\n" + body_ + statements + "}\n";
    }

    const Kernel& kernel_;
    std::vector<std::set<std::string>> names_; ///< The variables that each function uses.
    Strings file_scope_;
    std::size_t current_ = 0;
    std::string body_;
    std::size_t indent_ = 1;
    std::size_t loops_ = 0;
    std::size_t labels_ = 0;
    bool label_wanted_ = false;
};

} // namespace

std::string source_of(const Kernel& kernel, const std::string& suffix) {
    return boost::replace_all_copy(Printer(kernel).print(), "@", suffix);
}

} // namespace cldoctor::compiler::random
