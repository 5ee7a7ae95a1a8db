#include "layer/kernel_text.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "text/text.hpp"
#include "text/tokens.hpp"

namespace cldoctor::trace {
namespace {

/// For each name, the functions and macros that mention it.
using Mentions = std::multimap<std::string_view, std::string_view>;

/// The code that may be compiled. Macros go to `mentions`.
Tokens code_in(const std::vector<Tokens>& lines, Mentions& mentions) {
    Tokens code;
    int skipping = 0;
    for (const Tokens& line : lines) {
        const std::string_view directive = directive_of(line);
        if (directive.starts_with("if")) {
            skipping += skipping > 0 || line == Tokens{"#", "if", "0"} ? 1 : 0;
        } else if (skipping > 0) {
            skipping -= directive == "endif" || (skipping == 1 && directive.starts_with("el")) ? 1 : 0;
        } else if (directive == "define" && line.size() > 3) {
            std::for_each(line.begin() + 3, line.end(),
                          [&](std::string_view token) { mentions.emplace(token, line[2]); });
        } else if (directive.empty()) {
            code.insert(code.end(), line.begin(), line.end());
        }
    }
    return code;
}

/// The position of the last token of the statement that starts here.
std::size_t end_of_statement(const Tokens& code, std::size_t position) {
    for (int depth = 0; position + 1 < code.size(); ++position) {
        depth += code[position] == "{" || code[position] == "("   ? 1
                 : code[position] == "}" || code[position] == ")" ? -1
                                                                  : 0;
        if (depth <= 0 && (code[position] == ";" || code[position] == "}")) {
            break;
        }
    }
    return position;
}

DeclaredParameter parameter_of(const Tokens& tokens) {
    static constexpr std::array qualifiers{"global",   "local",    "constant",  "private",    "const",
                                           "restrict", "volatile", "read_only", "write_only", "read_write"};
    DeclaredParameter parameter{.name = std::string(tokens.back())};
    for (std::string_view token : std::span(tokens).first(tokens.size() - 1)) {
        const std::string_view bare = token.substr(std::min(token.find_first_not_of('_'), token.size()));
        parameter.is_local = parameter.is_local || bare == "local";
        parameter.is_written = parameter.is_written || contains(bare, "write_only") || bare == "read_write";
        if (std::ranges::count(qualifiers, bare) == 0) {
            parameter.type.append(parameter.type.empty() || token == "*" ? "" : " ").append(token);
        }
    }
    return parameter;
}

} // namespace

std::vector<DeclaredParameter> declared_parameters(std::string_view source, std::string_view kernel) {
    Tokens code;
    Tokens macros;
    for (const Tokens& line : token_lines(source)) {
        code.insert(code.end(), line.begin(), line.end());
        if (line.size() > 2 && directive_of(line) == "define") {
            macros.push_back(line[2]);
        }
    }
    const Tokens heading{"void", kernel, "("};
    const auto found = std::ranges::search(code, heading);
    if (found.empty() || !std::ranges::search(std::ranges::subrange(found.end(), code.end()), heading).empty()) {
        return {};
    }
    std::vector<DeclaredParameter> parameters;
    Tokens tokens;
    for (auto token = found.end(); token != code.end(); ++token) {
        const bool ends = *token == "," || *token == ")";
        if (ends ? tokens.size() < 2 : (!is_name(*token) && *token != "*") || std::ranges::count(macros, *token) > 0) {
            return {};
        }
        if (!ends) {
            tokens.push_back(*token);
            continue;
        }
        parameters.push_back(parameter_of(std::exchange(tokens, {})));
        if (*token == ")") {
            return parameters;
        }
    }
    return {};
}

std::string with_moved_pointers(std::string_view source, std::string_view kernel, std::size_t count,
                                const std::vector<PointerMove>& moves) {
    std::string moved(source);
    if (moves.empty()) {
        return moved;
    }
    const Tokens code = tokens_in(source);
    const Tokens heading{"void", kernel, "("};
    const auto found = std::ranges::find_end(code, heading);
    const auto end = std::find(found.end(), code.end(), "{");
    const auto is_unreadable = [](std::string_view token) { return token == "(" || token == "#" || token == ";"; };
    std::vector<Tokens> parameters(1);
    for (const std::string_view token : std::ranges::subrange(found.end(), end)) {
        token == "," ? (void)parameters.emplace_back() : parameters.back().push_back(token);
    }
    // Under an #if there may be several.
    if (end == code.end() || std::any_of(found.end(), end, is_unreadable) || parameters.size() != count ||
        std::ranges::search(code, heading).begin() != found.begin()) {
        return "";
    }
    parameters.back().pop_back();
    std::string statements;
    for (const auto& [index, bytes, element_size, is_constant] : moves) {
        const Tokens& tokens = parameters.at(index);
        if (tokens.empty() || !is_name(tokens.back())) {
            return "";
        }
        const auto last_star = std::find(tokens.rbegin(), tokens.rend(), "*");
        if (const auto fixed = std::find(tokens.rbegin(), last_star, "const"); fixed != last_star) {
            moved.replace(static_cast<std::size_t>(fixed->data() - source.data()), fixed->size(), fixed->size(), ' ');
        }
        statements += element_size != 0 && bytes % element_size == 0
                          ? fmt::format(" {} += {};", tokens.back(), bytes / element_size)
                          : fmt::format(" {0} = (__typeof__({0}))(({1} char *){0} + {2});", tokens.back(),
                                        is_constant ? "__constant" : "__global", bytes);
    }
    return moved.insert(static_cast<std::size_t>(end->data() + 1 - source.data()), statements);
}

std::set<std::string> functions_that_enqueue(std::string_view source) {
    if (source.find("enqueue_kernel") == std::string_view::npos) {
        return {};
    }
    Mentions mentions;
    const Tokens code = code_in(token_lines(source), mentions);
    std::string_view function;
    int braces = 0;
    int brackets = 0;
    for (std::size_t position = 0; position < code.size(); ++position) {
        const std::string_view token = code[position];
        if (token == "if" && position + 4 < code.size() &&
            (code[position + 2] == "0" || code[position + 2] == "false") && code[position + 3] == ")") {
            position = end_of_statement(code, position + 4);
        } else if (braces > 0) {
            mentions.emplace(token, function);
        } else if (token == "(" && brackets == 0 && position > 0 && code[position - 1] != "__attribute__") {
            function = code[position - 1];
        }
        braces += token == "{" ? 1 : token == "}" ? -1 : 0;
        brackets += token == "(" ? 1 : token == ")" ? -1 : 0;
    }
    std::set<std::string> found;
    for (Tokens open{"enqueue_kernel"}; !open.empty();) {
        const auto [first, last] = mentions.equal_range(open.back());
        open.pop_back();
        std::for_each(first, last, [&](const auto& mention) {
            if (found.emplace(mention.second).second) {
                open.push_back(mention.second);
            }
        });
    }
    return found;
}

} // namespace cldoctor::trace
