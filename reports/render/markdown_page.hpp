#pragma once

#include <functional>
#include <span>

#include "render/summary.hpp"

namespace cldoctor {

/// Markdown for GitHub and GitLab. Whatever is put on a page is shown literally, and links to and mentions nothing.
class MarkdownPage {
public:
    /// Lines of code and rows of tables past `most_lines`, and text past `longest_line`, are cut and counted.
    MarkdownPage(std::size_t most_lines, std::size_t longest_line)
        : most_lines_(most_lines), longest_line_(longest_line) {}

    void heading(int level, const std::string& text);
    void paragraph(const std::string& lead, const std::string& text);
    void table(const Strings& headings, const std::vector<Strings>& rows);
    void code(const Strings& lines);
    /// Folds away what `write` adds. The title is cldoctor's own text.
    void folded(const std::string& title, const std::function<void()>& write);
    void differences(const std::vector<Difference>& all);

    /// Keeps the first of these, and counts the rest as cut.
    template <class T>
    std::span<const T> first_of(const std::vector<T>& items, std::size_t most, const std::string& noun) {
        cut_[noun] += items.size() - std::min(items.size(), most);
        return std::span(items).first(std::min(items.size(), most));
    }

    /// Ends with what was cut.
    [[nodiscard]] std::string text() const;

private:
    std::string shortened(const std::string& text);
    std::string escaped(const std::string& text);

    std::size_t most_lines_;
    std::size_t longest_line_;
    std::string text_;
    std::map<std::string, std::size_t> cut_;
};

/// The fullest page that is under the 60,000 characters that a tracker's comment can hold.
std::string fitted_markdown(const std::function<void(MarkdownPage&, std::size_t most_items)>& write);

} // namespace cldoctor
