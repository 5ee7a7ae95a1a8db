#pragma once

// The tokens of OpenCL C, for what must work where there is no Clang. All else asks the kernel's model.

#include <string_view>
#include <vector>

namespace cldoctor {

/// Names, numbers, literals in quotes, and single characters of punctuation. Each is a part of the source's text.
using Tokens = std::vector<std::string_view>;

/// A line goes on after a backslash and through a comment. Comments are left out.
std::vector<Tokens> token_lines(std::string_view source);
Tokens tokens_in(std::string_view source);

/// "include" for an #include line, and nothing for a line of code.
std::string_view directive_of(const Tokens& line);

bool is_name(std::string_view token);

/// Whether the source has this token, outside its comments.
bool has_token(std::string_view source, std::string_view token);

/// The text from the line's first token to its last.
std::string_view text_of(const Tokens& line);

} // namespace cldoctor
