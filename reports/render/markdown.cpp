#include <fmt/core.h>

#include "render/coverage.hpp"
#include "render/markdown_page.hpp"
#include "render/overview.hpp"
#include "render/render.hpp"
#include "render/showing.hpp"

namespace cldoctor {
namespace {

void write_environment(const Report& report, MarkdownPage& page) {
    std::vector<Strings> devices;
    for (const Driver& driver : report.drivers) {
        for (const Device& device : driver.devices) {
            devices.push_back({device.id, std::to_string(driver.bits), device.name + ", " + device_version(device),
                               device.driver_version + ", " + driver.library, result_counts(report, driver, device)});
        }
        if (driver.devices.empty()) {
            devices.push_back({driver.id, std::to_string(driver.bits), state_phrase(driver), driver.library, ""});
        }
    }
    page.table({"Id", "Bits", "Device", "Driver", "Probes"}, devices);
    std::vector<Strings> facts;
    for (const auto& [name, value] : environment_of(report)) {
        facts.push_back({name, value});
    }
    page.table({"Environment", ""}, facts);
}

void write_finding(const Finding& finding, MarkdownPage& page) {
    page.heading(3, fmt::format("{}: {} ({})", name_of(finding.severity), finding.id, name_of(finding.blame)));
    page.paragraph("", finding.summary);
    page.paragraph(finding.fix.verified ? "Fix (tried, and it works):" : "Fix:", finding.fix.text);
    page.code(finding.fix.commands);
    page.folded("Evidence", [&] { page.code(finding.evidence); });
}

void write_details(const Report& report, std::size_t most_items, MarkdownPage& page) {
    std::vector<Strings> rows;
    for (const Result& result : report.results) {
        if (result.status != Status::pass) {
            rows.push_back({result.probe, fmt::format("{}, {}-bit", result.device, result.bits), name_of(result.status),
                            result_remark(result)});
        }
    }
    page.folded("Probes that did not simply pass", [&] { page.table({"Probe", "Device", "Status", ""}, rows); });
    page.folded("Device properties", [&] {
        for (const Driver& driver : page.first_of(report.drivers, most_items, "driver")) {
            for (const Device& device : page.first_of(driver.devices, most_items, "device")) {
                Strings lines{fmt::format("{}, {}-bit", device.id, driver.bits)};
                for (const auto& [name, value] : device.properties) {
                    lines.push_back(name + " " + value.text());
                }
                page.code(lines);
            }
        }
    });
}

} // namespace

std::string render_markdown(const Report& report, const Style& /*style*/) {
    return fitted_markdown([&](MarkdownPage& page, std::size_t most_items) {
        page.heading(2, "cldoctor report");
        const std::string headline = headline_of(report);
        const std::string verdict = verdict_to_show(report);
        page.paragraph(headline.empty() ? verdict : headline, headline.empty() ? "" : verdict);
        page.paragraph("", identity_of(report));
        for (const Finding& finding : page.first_of(report.findings, most_items, "finding")) {
            if (!is_known_departure(report, finding)) {
                write_finding(finding, page);
            }
        }
        std::vector<Finding> departures = report.findings;
        std::erase_if(departures, [&](const Finding& finding) { return !is_known_departure(report, finding); });
        if (!departures.empty()) {
            page.folded(departures_phrase(departures.size()), [&] {
                for (const Finding& finding : page.first_of(departures, most_items, "finding")) {
                    write_finding(finding, page);
                }
            });
        }
        for (const Reproducer& reproducer : page.first_of(report.reproducers, most_items, "reproducer")) {
            page.paragraph("", reproducer_remark(reproducer));
        }
        const std::vector<ShownTable> tables = shown_tables(report, 12);
        for (const ShownTable& table : page.first_of(tables, most_items, "table")) {
            page.paragraph(table.title, "");
            page.table(table.headings.empty() && !table.rows.empty() ? Strings(table.rows.front().size())
                                                                     : table.headings,
                       table.rows);
        }
        if (report.baseline) {
            page.heading(3, "Against the baseline " + report.baseline->file);
            page.differences(report.baseline->differences);
        }
        page.heading(3, "Environment");
        write_environment(report, page);
        write_details(report, most_items, page);
    });
}

} // namespace cldoctor
