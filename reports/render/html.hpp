#pragma once

// The parts of the HTML page. It has no script: its filters and themes are done by its style sheet.

#include <fmt/core.h>

#include "render/summary.hpp"

namespace cldoctor {

/// Safe as an element's text, and as an attribute's value in double quotes.
std::string html_text(std::string_view text);

/// An element whose content is markup already.
inline std::string element(std::string_view tag, std::string_view content, std::string_view attributes = "") {
    return fmt::format("<{}{}{}>{}</{}>", tag, attributes.empty() ? "" : " ", attributes, content, tag);
}

/// Loader, registration, library and device for each driver, with the link that is broken marked.
std::string chain_picture(const Report& report);

/// A bar for each event from its creation to its end, and a line to its last release.
std::string timeline_picture(const std::vector<History>& histories);

/// For each watched buffer, the range of its values over the launches.
std::string range_plots(const Watch& watch);

std::string split_picture(const Profile& profile);

} // namespace cldoctor
