// An .icd file is judged as loaders read it: they take its bytes for a file name, and forgive only
// one final line feed.

#include <boost/algorithm/string/trim.hpp>
#include <fmt/core.h>

#include "front/inventory/registrations.hpp"

namespace cldoctor {
namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
constexpr std::string_view decoration = " \t\"'";

bool is_control(char byte) {
    return static_cast<unsigned char>(byte) < 0x20 && byte != '\n' && byte != '\r' && byte != '\t';
}

/// The first line that is neither blank nor a comment, without blanks, quotes or a trailing comment.
std::string meant_library(std::string_view text) {
    for (std::string line : split(text, "\r\n")) {
        line.erase(std::min(line.find(" #"), line.size()));
        boost::algorithm::trim_if(line, [](char c) { return decoration.find(c) != std::string_view::npos; });
        if (!line.empty() && !line.starts_with('#')) {
            return line;
        }
    }
    return "";
}

std::string byte_at(std::string_view bytes, std::size_t offset) {
    static const std::map<char, std::string_view> names{
        {' ', "a space"}, {'\t', "a tab"},   {'\r', "a carriage return"}, {'\n', "a line feed"},
        {'"', "a quote"}, {'\'', "a quote"}, {'#', "a comment sign"}};
    const auto name = names.find(bytes[offset]);
    return fmt::format("{} ({:#04x}) at byte {}", name != names.end() ? name->second : "a stray byte",
                       static_cast<unsigned char>(bytes[offset]), offset);
}

} // namespace

void read_registration_text(std::string_view bytes, Registration& registration) {
    const auto flawed = [&](Flaw flaw, std::string text) {
        registration.flaw = flaw;
        registration.flaw_text = std::move(text);
    };
    registration.content = bytes.substr(0, largest_registration);
    if (bytes.starts_with("\177ELF")) {
        return flawed(Flaw::binary, "is itself a library, where the name of one should be");
    }
    if (bytes.size() > largest_registration) {
        return flawed(Flaw::too_large,
                      fmt::format("is larger than {} bytes, which no library's name is", largest_registration));
    }
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
        std::string narrow(bytes.substr(2));
        std::erase(narrow, '\0');
        registration.library = meant_library(narrow);
        return flawed(Flaw::byte_order_mark, "is UTF-16 text, with a byte order mark at byte 0");
    }
    // To a loader the name ends at a zero byte.
    if (const auto zero = bytes.find('\0');
        zero != 0 && zero != std::string_view::npos &&
        bytes.find_first_not_of(std::string_view("\0\n", 2), zero) == std::string_view::npos) {
        bytes = bytes.substr(0, zero);
    }
    if (const auto* control = std::ranges::find_if(bytes, is_control); control != bytes.end()) {
        return flawed(Flaw::binary,
                      "is not text: it has " + byte_at(bytes, static_cast<std::size_t>(control - bytes.begin())));
    }
    const bool marked = bytes.starts_with(utf8_mark);
    registration.library = meant_library(bytes.substr(marked ? utf8_mark.size() : 0));
    const std::size_t end = registration.library.size();
    if (registration.library.empty()) {
        flawed(Flaw::empty, bytes.empty() ? "is empty" : "names no library");
    } else if (marked) {
        flawed(Flaw::byte_order_mark, "has a byte order mark (0xef 0xbb 0xbf) at byte 0");
    } else if (!bytes.starts_with(registration.library)) {
        flawed(Flaw::stray_text, "has " + byte_at(bytes, 0));
    } else if (end < bytes.size() && bytes[end] != '\n') {
        flawed(bytes[end] == '\r' ? Flaw::carriage_return : Flaw::stray_text, "has " + byte_at(bytes, end));
    } else if (end + 1 < bytes.size()) {
        flawed(Flaw::extra_lines, fmt::format("has a second line, from byte {}", end + 1));
    }
}

} // namespace cldoctor
