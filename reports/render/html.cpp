#include "render/html.hpp"

#include <set>

#include "render/coverage.hpp"
#include "render/overview.hpp"
#include "render/render.hpp"
#include "render/showing.hpp"
#include "text/embedded.hpp"

namespace cldoctor {
namespace {

std::string preformatted(const Strings& lines) {
    Strings safe;
    std::ranges::transform(lines, std::back_inserter(safe), html_text);
    return lines.empty() ? "" : element("pre", join(safe, "\n"));
}

std::string folded(const std::string& title, const std::string& content, bool open = false) {
    return content.empty()
               ? ""
               : element("details", element("summary", html_text(title)) + content, open ? "open" : "") + "\n";
}

std::string section(const std::string& id, const std::string& title, const std::string& content) {
    return content.empty() ? "" : element("section", element("h2", title) + "\n" + content, "id=\"" + id + "\"") + "\n";
}

template <class Rows> std::string plain_table(const Rows& rows) {
    std::string body;
    for (const auto& row : rows) {
        body += std::apply([](const auto&... cells) { return element("tr", (element("td", html_text(cells)) + ...)); },
                           row) +
                "\n";
    }
    return body.empty() ? "" : element("table", body, "class=\"facts\"");
}

/// Radio buttons, of which the first is chosen. Each has the id GROUP-POSITION.
std::string choices(const std::string& group, const Strings& labels) {
    std::string buttons;
    for (std::size_t index = 0; index < labels.size(); ++index) {
        buttons += element("label", fmt::format(R"(<input type="radio" name="{0}" id="{0}-{1}"{2}>)", group, index,
                                                index == 0 ? " checked" : "") +
                                        html_text(labels[index]));
    }
    return element("div", buttons, "class=\"choices\"") + "\n";
}

std::string finding_cards(const Report& report) {
    std::string cards;
    std::string departures;
    std::size_t departure_count = 0;
    for (const Finding& finding : report.findings) {
        const bool is_departure = is_known_departure(report, finding);
        departure_count += is_departure ? 1 : 0;
        (is_departure ? departures : cards) +=
            element("article",
                    element("h3", element("span", name_of(finding.severity), "class=\"badge\"") +
                                      html_text(finding.id) + element("small", "blame: " + name_of(finding.blame))) +
                        element("p", html_text(finding.summary)) +
                        element("p", element("b", finding.fix.verified ? "Fix (tried, and it works): " : "Fix: ") +
                                         html_text(finding.fix.text)) +
                        preformatted(finding.fix.commands) + folded("Evidence", preformatted(finding.evidence)),
                    "class=\"" + name_of(finding.severity) + "\"") +
            "\n";
    }
    cards += folded(departures_phrase(departure_count), departures);
    for (const Reproducer& reproducer : report.reproducers) {
        cards += reproducer.source.empty()
                     ? element("p", html_text(reproducer_remark(reproducer)))
                     : folded(reproducer_remark(reproducer), preformatted(split(reproducer.source, "\n")));
    }
    return cards.empty() ? "" : choices("severity", {"All", "Errors and warnings", "Errors"}) + cards;
}

std::string family_of(const std::string& probe) { return probe.substr(0, probe.find('.')); }

Strings probe_families(const Report& report) {
    std::set<std::string> families;
    std::ranges::transform(report.results, std::inserter(families, families.end()), family_of, &Result::probe);
    return {families.begin(), families.end()};
}

std::string probe_matrix(const Report& report) {
    using Column = std::pair<std::string, int>;
    std::set<Column> columns;
    std::map<std::string, std::map<Column, const Result*>> rows;
    for (const Result& result : report.results) {
        rows[result.probe][*columns.emplace(result.device, result.bits).first] = &result;
    }
    std::string heads = element("th", "Probe");
    for (const auto& [device, bits] : columns) {
        heads += element("th", html_text(device) + element("small", fmt::format("{}-bit", bits)));
    }
    Strings families = probe_families(report);
    std::string body;
    for (const auto& [probe, results] : rows) {
        std::string cells = element("th", html_text(probe));
        for (const Column& column : columns) {
            const auto found = results.find(column);
            const Result* const result = found == results.end() ? nullptr : found->second;
            cells +=
                result == nullptr
                    ? "<td></td>"
                    : element("td",
                              name_of(result->status) + (result->status == Status::pass
                                                             ? ""
                                                             : element("small", html_text(result_remark(*result)))),
                              fmt::format("class=\"{}\"", result->failed() ? "failed" : name_of(result->status)));
        }
        body += element("tr", cells,
                        fmt::format("class=\"family-{}\"",
                                    std::ranges::lower_bound(families, family_of(probe)) - families.begin() + 1)) +
                "\n";
    }
    families.insert(families.begin(), "All families");
    return rows.empty() ? ""
                        : choices("status", {"All results", "Not passed", "Failed"}) + choices("family", families) +
                              element("div",
                                      element("table", element("thead", element("tr", heads)) + element("tbody", body),
                                              "class=\"matrix\""),
                                      "class=\"wide\"");
}

std::string timelines(const Report& report) {
    const bool any_failed = std::ranges::any_of(
        report.results, [](const Result& result) { return result.failed() && !result.events.empty(); });
    std::string pictures;
    for (const Result& result : report.results) {
        if (!result.events.empty()) {
            pictures += folded(
                fmt::format("{} on {}, {}-bit: {}", result.probe, result.device, result.bits, name_of(result.status)),
                timeline_picture(result.events), any_failed ? result.failed() : pictures.empty());
        }
    }
    return pictures.empty() ? ""
                            : element("p", "A bar runs from an event's creation until it was seen to finish, and a "
                                           "line until its last release. Point at one for its history.") +
                                  pictures;
}

std::string device_properties(const Report& report) {
    std::string tables;
    for (const Driver& driver : report.drivers) {
        for (const Device& device : driver.devices) {
            LabelledLines facts;
            for (const Properties* group : {&driver.platform_of(device).properties, &device.properties}) {
                for (const auto& [name, value] : *group) {
                    facts.emplace_back(name, value.text());
                }
            }
            tables += folded(fmt::format("{}, {}-bit: {}", device.id, driver.bits, device.name), plain_table(facts));
        }
    }
    return tables;
}

std::string baseline_tables(const Report& report) {
    std::string tables;
    for (const DifferenceSection& part :
         report.baseline ? difference_sections(report.baseline->differences) : std::vector<DifferenceSection>()) {
        tables += folded(fmt::format("{} ({})", part.heading, part.rows.size()), plain_table(part.rows),
                         part.effect != Effect::added);
    }
    return tables;
}

std::string what_it_did(const Report& report) {
    constexpr std::size_t most_rows = 40;
    std::string markup =
        (report.profile ? split_picture(*report.profile) : "") + (report.watch ? range_plots(*report.watch) : "");
    const auto row_of = [](const char* tag, const Strings& cells) {
        std::string row;
        std::ranges::for_each(cells, [&](const std::string& cell) { row += element(tag, html_text(cell)); });
        return cells.empty() ? "" : element("tr", row) + "\n";
    };
    for (const ShownTable& table : shown_tables(report, most_rows)) {
        std::string rows = row_of("th", table.headings);
        std::ranges::for_each(table.rows, [&](const Strings& cells) { rows += row_of("td", cells); });
        markup += (table.title.empty() ? "" : element("h3", html_text(table.title))) +
                  element("div", element("table", rows), R"(class="wide")");
    }
    return markup;
}

} // namespace

std::string html_text(std::string_view text) {
    std::string safe;
    for (const char byte : printable(text)) {
        safe += contains("<>&\"'", {&byte, 1}) ? fmt::format("&#{};", static_cast<int>(byte)) : std::string{byte};
    }
    return safe;
}

std::string render_html(const Report& report, const Style& /*style*/) {
    std::string rules(embedded_file("page.css"));
    for (std::size_t family = probe_families(report).size(); family > 0; --family) {
        rules += fmt::format("body:has(#family-{0}:checked) .matrix tbody tr:not(.family-{0}) {{ display: none; }}\n",
                             family);
    }
    const std::string headline = headline_of(report);
    const std::string verdict = verdict_to_show(report);
    const std::string all_clear = all_clear_of(report);
    const char* const tone = report.count(Severity::error) > 0 ? "error"
                             : (report.count(Severity::warning) > 0 && all_clear.empty()) || is_partial(report)
                                 ? "warning"
                                 : "sound";
    return "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>cldoctor "
           "report</title>\n" +
           element("style", "\n" + rules) + "\n</head>\n<body>\n" +
           element("header",
                   element("h1", html_text(headline.empty() ? verdict : headline)) +
                       choices("theme", {"Auto", "Light", "Dark"}),
                   fmt::format("class=\"{}\"", tone)) +
           "\n" + (headline.empty() ? "" : element("p", html_text(verdict + " " + all_clear))) +
           element("p", html_text(identity_of(report))) + section("findings", "Findings", finding_cards(report)) +
           section("shown", report.profile ? "Time" : "Watched kernels", what_it_did(report)) +
           section("baseline", "Against the baseline", baseline_tables(report)) +
           section("chains", "From loader to device", chain_picture(report)) +
           section("events", "Events", timelines(report)) +
           section("environment", "Environment", plain_table(environment_of(report)) + device_properties(report)) +
           section("probes", "Probes", probe_matrix(report)) + "</body>\n</html>\n";
}

} // namespace cldoctor
