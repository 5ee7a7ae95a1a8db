#include "render/render.hpp"

#include "json/writing.hpp"

namespace cldoctor {

std::span<const Format> formats() {
    static const std::vector<Format> all{{"text", ".txt", render_text},        {"json", ".json", render_json},
                                         {"markdown", ".md", render_markdown}, {"html", ".html", render_html},
                                         {"junit", ".xml", render_junit},      {"sarif", ".sarif", render_sarif},
                                         {"zip", ".zip", render_bundle}};
    return all;
}

std::string render_json(const Report& report, const Style& /*style*/) { return json_text(report); }

} // namespace cldoctor
