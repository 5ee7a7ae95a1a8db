#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cldoctor {

using Strings = std::vector<std::string>;

/// One line that a terminal shows literally: controls and direction marks become escapes.
std::string printable(std::string_view text);

/// Each made printable, with line feeds between them.
std::string printable_lines(Strings lines);

/// One word for a POSIX shell, whatever bytes it holds.
std::string shell_word(std::string_view text);

/// A string literal of C, in ASCII.
std::string c_string(std::string_view text);

/// The non-empty pieces between any of the separators.
Strings split(std::string_view text, std::string_view separators);

std::string join(const Strings& pieces, std::string_view separator);

template <class Numbers> Strings decimals(const Numbers& numbers) {
    Strings texts;
    texts.reserve(numbers.size());
    for (const auto number : numbers) {
        texts.push_back(std::to_string(number));
    }
    return texts;
}

/// "a", "a and b", "a, b and c"; past `most` items, "a, b and 5 more".
std::string listed(const Strings& items, std::size_t most = 6);

/// "1 error", "2 errors".
std::string counted(std::size_t count, std::string_view noun);

/// "4 TiB", "1.5 MiB", "12 bytes".
std::string size_text(std::uint64_t bytes);

/// With every byte that some system forbids or treats specially replaced by "_".
std::string plain_file_name(std::string name);

std::string file_name(std::string_view path);
std::string folder_of(std::string_view path);
/// Whether it is a path, and not a bare name to be searched for.
bool has_folder(std::string_view name);

bool contains(std::string_view text, std::string_view part);
bool includes(const Strings& items, std::string_view item);

/// Appends the item unless it is there already.
void add_once(Strings& items, const std::string& item);
inline void append(Strings& lines, const Strings& more) { lines.insert(lines.end(), more.begin(), more.end()); }

} // namespace cldoctor
