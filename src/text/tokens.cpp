#include "text/tokens.hpp"

#include <algorithm>
#include <cctype>

namespace cldoctor {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

bool is_word_byte(char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_'; }

std::size_t number_length(std::string_view rest) {
    std::size_t length = 1;
    const auto is_exponents_sign = [&] {
        return (rest[length] == '+' || rest[length] == '-') &&
               std::string_view("eEpP").find(rest[length - 1]) != std::string_view::npos;
    };
    while (length < rest.size() && (is_word_byte(rest[length]) || rest[length] == '.' || is_exponents_sign())) {
        ++length;
    }
    return length;
}

std::size_t token_length(std::string_view rest) {
    if (rest.starts_with("//") || rest.starts_with("/*")) {
        const std::size_t end = rest.find(rest[1] == '/' ? "\n" : "*/", 2);
        return end == std::string_view::npos ? rest.size() : end + (rest[1] == '/' ? 0 : 2);
    }
    std::size_t length = 1;
    if (rest[0] == '"' || rest[0] == '\'') {
        while (length < rest.size() && rest[length] != rest[0] && rest[length] != '\n') {
            length += rest[length] == '\\' ? 2 : 1;
        }
        return length < rest.size() && rest[length] == rest[0] ? length + 1 : std::min(length, rest.size());
    }
    if (rest[0] == '\\') {
        return rest.starts_with("\\\r\n") ? 3 : rest.starts_with("\\\n") ? 2 : 1;
    }
    if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1]))) {
        return number_length(rest);
    }
    while (is_word_byte(rest[0]) && length < rest.size() && is_word_byte(rest[length])) {
        ++length;
    }
    return length;
}

} // namespace

std::vector<Tokens> token_lines(std::string_view source) {
    std::vector<Tokens> lines(1);
    for (std::size_t length = 0; !source.empty(); source.remove_prefix(length)) {
        const std::string_view token = source.substr(0, length = token_length(source));
        const bool is_filler = length > 1 && (token[0] == '/' || token[0] == '\\');
        if (token == "\n") {
            lines.emplace_back();
        } else if (std::isgraph(static_cast<unsigned char>(token[0])) != 0 && !is_filler) {
            lines.back().push_back(token);
        }
    }
    return lines;
}

Tokens tokens_in(std::string_view source) {
    Tokens tokens;
    for (const Tokens& line : token_lines(source)) {
        tokens.insert(tokens.end(), line.begin(), line.end());
    }
    return tokens;
}

std::string_view directive_of(const Tokens& line) { return line.size() > 1 && line[0] == "#" ? line[1] : ""; }

bool is_name(std::string_view token) { return !token.empty() && is_word_byte(token[0]) && !is_digit(token[0]); }

bool has_token(std::string_view source, std::string_view token) {
    return source.find(token) != std::string_view::npos && std::ranges::count(tokens_in(source), token) > 0;
}

std::string_view text_of(const Tokens& line) {
    return line.empty() ? std::string_view()
                        : std::string_view(line.front().data(), line.back().data() + line.back().size());
}

} // namespace cldoctor
