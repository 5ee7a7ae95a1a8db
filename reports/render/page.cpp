#include "render/page.hpp"

namespace cldoctor {
namespace {

std::size_t columns_of(const std::string& text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(printable(text), [](char byte) { return (byte & 0xc0) != 0x80; }));
}

} // namespace

Tone tone_of(Severity severity) {
    constexpr std::array tones{Tone::faint, Tone::warning, Tone::bad};
    return tones.at(static_cast<std::size_t>(severity));
}

void Page::line(const Row& cells) {
    constexpr std::array codes{"", "\x1b[32m", "\x1b[33m", "\x1b[31m", "\x1b[1m", "\x1b[2m"};
    for (const Cell& cell : cells) {
        const bool painted = style_.colour && cell.tone != Tone::plain;
        text_ += painted ? codes.at(static_cast<std::size_t>(cell.tone)) + printable(cell.text) + "\x1b[0m"
                         : printable(cell.text);
    }
    text_.erase(text_.find_last_not_of(' ') + 1);
    text_ += '\n';
}

void Page::paragraph(const std::string& text, std::size_t indent, Tone tone) {
    const std::string margin(indent + std::min(text.find_first_not_of(' '), text.size()), ' ');
    std::string current;
    for (const std::string& word : split(text, " ")) {
        if (!current.empty() && margin.size() + columns_of(current) + 1 + columns_of(word) > style_.width) {
            line({{margin}, {current, tone}});
            current.clear();
        }
        current += (current.empty() ? "" : " ") + word;
    }
    line({{margin}, {current, tone}});
}

void Page::table(const std::vector<Row>& rows, std::size_t indent) {
    constexpr std::size_t widest = 48;
    std::vector<std::size_t> widths;
    for (const Row& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        // A row's last cell may run on without widening its column.
        for (std::size_t column = 0; column + 1 < row.size(); ++column) {
            widths[column] = std::max(widths[column], std::min(columns_of(row[column].text), widest));
        }
    }
    for (const Row& row : rows) {
        Row padded{{std::string(indent, ' ')}};
        for (std::size_t column = 0; column < row.size(); ++column) {
            padded.push_back(row[column]);
            padded.push_back(
                {std::string(2 + widths[column] - std::min(widths[column], columns_of(row[column].text)), ' ')});
        }
        line(padded);
    }
}

void Page::gap() {
    if (!text_.empty() && !text_.ends_with("\n\n")) {
        text_ += '\n';
    }
}

} // namespace cldoctor
