#pragma once

// Renderers read the report model and nothing else.

#include <span>

#include "model/report.hpp"

namespace cldoctor {

struct Style {
    bool colour = false;
    bool verbose = false; ///< All evidence, properties and results.
    bool quiet = false;   ///< The verdict alone.
    std::size_t width = 100;
    const std::map<std::string, std::string>* attachments = nullptr; ///< More files for a bundle, by name.
    bool unfolded = false; ///< Known departures are shown too, as for probes that were asked for by name.
    bool quotes_source = false;
};

struct Format {
    std::string name;
    std::string suffix;
    std::string (*render)(const Report&, const Style&);
};

std::span<const Format> formats();

std::string render_text(const Report& report, const Style& style);
std::string render_json(const Report& report, const Style& style);
std::string render_markdown(const Report& report, const Style& style);
std::string render_html(const Report& report, const Style& style);
std::string render_junit(const Report& report, const Style& style);
std::string render_sarif(const Report& report, const Style& style);
std::string render_bundle(const Report& report, const Style& style);

std::string render_text(const Comparison& comparison, const Style& style);
std::string render_markdown(const Comparison& comparison);

} // namespace cldoctor
