// What `compare` prints.

#include <fmt/core.h>

#include "render/markdown_page.hpp"
#include "render/page.hpp"

namespace cldoctor {
namespace {

bool is_of_two(const Comparison& comparison) {
    return comparison.groups.size() == 2 && comparison.groups.front().files.size() == 1;
}

std::string title_of(const Comparison& comparison, const Group& group) {
    const bool first = &group == comparison.groups.data();
    if (is_of_two(comparison)) {
        return first ? "From" : "To";
    }
    return fmt::format("{}{}", counted(group.files.size(), "report"),
                       first                     ? ""
                       : group.files.size() == 1 ? ", an outlier"
                                                 : " that differ");
}

} // namespace

void write_differences(const std::vector<Difference>& differences, Page& page) {
    constexpr std::size_t most_rows = 12;
    constexpr std::size_t longest_change = 110;
    constexpr std::array tones{Tone::bad, Tone::good, Tone::strong, Tone::strong};
    const bool brief = !page.style().verbose;
    for (const DifferenceSection& section : difference_sections(differences)) {
        const bool matters = section.effect == Effect::worse || section.effect == Effect::better;
        const std::size_t shown = brief && !matters ? std::min(section.rows.size(), most_rows) : section.rows.size();
        std::vector<Page::Row> rows;
        for (const auto& [where, what, change] : std::span(section.rows).first(shown)) {
            const bool is_cut = brief && !matters && change.size() > longest_change;
            rows.push_back({{where}, {what}, {is_cut ? change.substr(0, longest_change) + "..." : change}});
        }
        page.gap();
        page.line({{" " + section.heading, tones.at(static_cast<std::size_t>(section.effect))}});
        page.table(rows, 3);
        if (shown < section.rows.size()) {
            page.line({{fmt::format("   and {} more, which -v shows", section.rows.size() - shown), Tone::faint}});
        }
    }
}

std::string render_text(const Comparison& comparison, const Style& style) {
    Page page(style);
    page.line({{comparison.verdict, Tone::strong}});
    for (const Group& group : style.quiet ? std::span<const Group>() : comparison.groups) {
        page.gap();
        page.line(
            {{title_of(comparison, group) + ": ", Tone::strong}, {listed(group.files, style.verbose ? SIZE_MAX : 8)}});
        page.paragraph(group.description, 2);
        write_differences(group.differences, page);
    }
    return page.text();
}

std::string render_markdown(const Comparison& comparison) {
    return fitted_markdown([&](MarkdownPage& page, std::size_t most_items) {
        page.paragraph(comparison.verdict, "");
        for (const Group& group : page.first_of(comparison.groups, most_items, "group")) {
            page.heading(3, title_of(comparison, group) + ": " + listed(group.files, 8));
            page.paragraph("", group.description);
            page.differences(group.differences);
        }
    });
}

} // namespace cldoctor
