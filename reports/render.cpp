#include "render.hpp"

namespace cldoctor {

std::span<const Format> formats() {
    static const std::vector<Format> all{{"text", ".txt", render_text},        {"json", ".json", render_json},
                                         {"markdown", ".md", render_markdown}, {"html", ".html", render_html},
                                         {"junit", ".xml", render_junit},      {"zip", ".zip", render_bundle}};
    return all;
}

std::string json_text(const Json& json) { return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n"; }

std::string render_json(const Report& report, const Style& /*style*/) { return json_text(report); }

} // namespace cldoctor
