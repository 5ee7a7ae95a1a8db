#include "front/kernel_model/places.hpp"

#include "text/tokens.hpp"

namespace cldoctor::kernel_model {
namespace {

std::string_view line_around(std::string_view text, std::size_t offset) {
    const std::size_t start = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
    return text.substr(start, text.find_first_of("\r\n", start) - start);
}

std::string_view line_numbered(std::string_view text, int number) {
    text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    for (; number > 1 && !text.empty(); --number) {
        text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    }
    return line_around(text, 0);
}

/// The token of the given line that became token `index` of the preprocessed one, or else the first that a macro
/// changed.
std::size_t token_before_macros(const Tokens& given, const Tokens& expanded, std::size_t index) {
    const auto same_start = static_cast<std::size_t>(std::ranges::mismatch(given, expanded).in1 - given.begin());
    const auto same_end = static_cast<std::size_t>(
        std::mismatch(given.rbegin(), given.rend(), expanded.rbegin(), expanded.rend()).first - given.rbegin());
    if (index < same_start) {
        return index;
    }
    if (expanded.size() - index <= same_end) {
        return given.size() - (expanded.size() - index);
    }
    // Between two macros, a name that comes as often in both lines is taken to be the same.
    if (std::ranges::count(given, expanded[index]) == std::ranges::count(expanded, expanded[index])) {
        auto earlier =
            std::count(expanded.begin(), expanded.begin() + static_cast<std::ptrdiff_t>(index), expanded[index]);
        return static_cast<std::size_t>(
            std::ranges::find_if(given,
                                 [&](std::string_view token) { return token == expanded[index] && earlier-- == 0; }) -
            given.begin());
    }
    return std::min(same_start, given.size() - 1);
}

} // namespace

GivenPlace given_place(const Launch& given, const Program& program, std::size_t unit, Span span) {
    const auto [file, number] = program.line_of(unit, span.begin);
    const auto header = given.headers.find(file);
    const std::string& source = header != given.headers.end() ? header->second
                                : unit == 0                   ? given.source
                                                              : given.other_units.at(unit - 1).source;
    const bool is_elsewhere = header == given.headers.end() && file != unit_name(unit);
    GivenPlace place{file != unit_name(unit) ? given_file_name(given, file) : "", number, 1};
    const std::string& text = program.text(unit);
    const std::string_view expanded = line_around(text, span.begin);
    place.text = is_elsewhere ? expanded : line_numbered(source, number);
    const Tokens before = tokens_in(place.text);
    const Tokens after = tokens_in(expanded);
    const auto token =
        std::ranges::find_if(after, [&](std::string_view each) { return each.data() >= text.data() + span.begin; });
    if (token != after.end() && !before.empty()) {
        const std::string_view found =
            before[token_before_macros(before, after, static_cast<std::size_t>(token - after.begin()))];
        const auto start = static_cast<std::size_t>(found.data() - place.text.data());
        const std::string_view whole = std::string_view(text).substr(span.begin, span.end - span.begin);
        place.column = static_cast<int>(start + 1);
        place.width =
            std::max(found.size(), std::string_view(place.text).substr(start).starts_with(whole) ? whole.size() : 0);
    }
    return place;
}

} // namespace cldoctor::kernel_model
