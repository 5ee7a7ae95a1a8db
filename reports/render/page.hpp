#pragma once

#include "render/render.hpp"
#include "render/summary.hpp"

namespace cldoctor {

enum class Tone { plain, good, warning, bad, strong, faint };

Tone tone_of(Severity severity);

/// Terminal text. Whatever is put on a page is shown literally, whoever wrote it.
class Page {
public:
    explicit Page(const Style& style) : style_(style) {}

    struct Cell {
        std::string text;
        Tone tone = Tone::plain;
    };
    using Row = std::vector<Cell>;

    void line(const Row& cells);
    /// Wrapped at the page's width, never inside a word.
    void paragraph(const std::string& text, std::size_t indent = 0, Tone tone = Tone::plain);
    /// Rows with their columns aligned.
    void table(const std::vector<Row>& rows, std::size_t indent = 0);
    /// An empty line, unless there is one already.
    void gap();

    [[nodiscard]] const Style& style() const { return style_; }
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    Style style_;
    std::string text_;
};

/// Loaders, registrations, drivers, platforms and devices, and on a verbose page their properties.
void write_tree(const Report& report, Page& page);

void write_differences(const std::vector<Difference>& differences, Page& page);

} // namespace cldoctor
