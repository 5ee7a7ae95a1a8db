// The terminal report: the verdict, a line for each device, then the findings.

#include <fmt/core.h>

#include "render/page.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t brief_evidence = 8;

Page::Cell mark(std::optional<Severity> worst, const std::string& label) {
    if (worst == Severity::error) {
        return {"✗ " + label, Tone::bad};
    }
    return worst == Severity::warning ? Page::Cell{"! " + label, Tone::warning} : Page::Cell{"✓ " + label, Tone::good};
}

Page::Row loader_row(const Report& report, const Loader& loader) {
    std::optional<Severity> worst;
    for (const Finding& finding : report.findings) {
        if (finding.id.starts_with("loader") && finding.bits.value_or(report.main_bits()) == loader.bits) {
            worst = std::max(worst.value_or(Severity::note), finding.severity);
        }
    }
    const std::string what = loader.path.empty() ? "none" : loader.path + " does not load";
    return {mark(worst, loader.bits == report.main_bits() ? "Loader" : fmt::format("Loader, {}-bit", loader.bits)),
            {loader.load_error.empty() ? loader.title() : what}};
}

/// One row for each device, with the driver's word sizes side by side.
void add_driver_rows(const Report& report, const std::vector<const Driver*>& sizes, bool label_bits,
                     std::vector<Page::Row>& rows) {
    std::optional<Severity> worst;
    const Driver* fullest = sizes.front();
    for (const Driver* driver : sizes) {
        fullest = driver->devices.size() > fullest->devices.size() ? driver : fullest;
        worst = std::max(worst, driver->state == State::ok ? std::nullopt : std::optional(Severity::warning));
        for (const Finding* finding : report.findings_of(*driver)) {
            worst = std::max(worst, std::optional(finding->severity));
        }
    }
    for (std::size_t index = 0; index < std::max<std::size_t>(fullest->devices.size(), 1); ++index) {
        const bool any = !fullest->devices.empty();
        Page::Row& row = rows.emplace_back(Page::Row{mark(worst, any ? fullest->devices[index].id : fullest->id)});
        if (any) {
            row.insert(row.end(), {{fullest->devices[index].name}, {device_version(fullest->devices[index])}});
        }
        for (const Driver* driver : sizes) {
            const std::string absent = driver->state == State::ok ? "absent" : state_phrase(*driver);
            row.push_back(
                {(label_bits ? fmt::format("{}-bit: ", driver->bits) : "") +
                 (index < driver->devices.size() ? result_counts(report, *driver, driver->devices[index]) : absent)});
        }
    }
}

void write_overview(const Report& report, Page& page) {
    std::vector<Page::Row> rows;
    for (const Loader& loader : report.loaders) {
        if (loader.in_use && (loader.bits == report.main_bits() || !loader.path.empty())) {
            rows.push_back(loader_row(report, loader));
        }
    }
    std::map<std::string, std::vector<const Driver*>> by_id;
    for (const Driver& driver : report.drivers) {
        by_id[driver.id].push_back(&driver);
    }
    const bool both =
        std::ranges::any_of(report.drivers, [&](const Driver& driver) { return driver.bits != report.main_bits(); });
    for (const auto& [id, sizes] : by_id) {
        add_driver_rows(report, sizes, both, rows);
    }
    page.table(rows, 1);
}

void write_program(const Report& report, Page& page) {
    std::vector<Page::Row> rows;
    for (const auto& [name, value] : program_of(report)) {
        rows.push_back({{name, Tone::faint}, {value}});
    }
    page.table(rows, 1);
}

void write_evidence(const Finding& finding, bool shows_kernel, Page& page) {
    Strings lines = finding.evidence;
    if (!page.style().verbose) {
        // Up to the list of calls or the stack; what the driver itself said is worth its lines.
        const auto is_long_list = [&](const std::string& line) {
            return line.starts_with("Stack of") || line == "Calls before it:" || line == "Events involved:" ||
                   (!shows_kernel && line == "The kernel:");
        };
        lines.erase(std::ranges::find_if(lines, is_long_list), lines.end());
        if (!includes(lines, "The kernel:") && !includes(lines, "Who gave what:") &&
            !includes(lines, "Who builds it:")) {
            lines.resize(std::min(lines.size(), brief_evidence));
        }
    }
    bool in_kernel = false;
    for (const std::string& line : lines) {
        // Spaces that align a table or indent a kernel are kept.
        in_kernel = line == "The kernel:" || (in_kernel && line.starts_with(' '));
        const bool tabular = in_kernel || line.find("  ", line.find_first_not_of(' ')) != std::string::npos;
        if (tabular) {
            page.line({{"    "}, {line, Tone::faint}});
        } else {
            page.paragraph(line, 4, Tone::faint);
        }
    }
}

void write_finding(const Report& report, const Finding& finding, Page& page) {
    page.gap();
    page.line({{name_of(finding.severity), tone_of(finding.severity)},
               {"  " + finding.id, Tone::strong},
               {"  (" + name_of(finding.blame) + ")"}});
    page.paragraph(finding.summary, 2);
    write_evidence(finding, report.command == "stress", page);
    page.paragraph((finding.fix.verified ? "Fix (tried, and it works): " : "Fix: ") + finding.fix.text, 2,
                   finding.fix.verified ? Tone::good : Tone::plain);
    for (const std::string& command : finding.fix.commands) {
        page.line({{"    "}, {command, Tone::strong}});
    }
}

void write_results(const Report& report, Page& page) {
    std::vector<Page::Row> rows;
    for (const Result& result : report.results) {
        // The answers of risky probes are the reason for running them.
        if (page.style().verbose || report.command == "stress" ||
            (result.status == Status::observed && result.tier == Tier::risky)) {
            rows.push_back({{name_of(result.status), result.failed() ? Tone::bad : Tone::plain},
                            {fmt::format("{} {}-bit", result.device, result.bits)},
                            {result.probe},
                            {result_remark(result)}});
        }
    }
    page.gap();
    page.table(rows, 1);
}

} // namespace

std::string render_text(const Report& report, const Style& style) {
    Page page(style);
    page.line({{report.verdict, Tone::strong}});
    if (style.quiet) {
        return page.text();
    }
    page.gap();
    const bool listing = report.command == "list";
    if (listing) {
        write_tree(report, page);
    } else if (report.program || report.verification) {
        write_program(report, page);
    } else {
        write_overview(report, page);
    }
    if (report.baseline) {
        write_differences(report.baseline->differences, page);
    }
    for (const Finding& finding : report.findings) {
        if (style.verbose || (finding.severity != Severity::note && !listing)) {
            write_finding(report, finding, page);
        }
    }
    page.gap();
    for (const Finding& finding : report.findings) {
        if (!style.verbose && (finding.severity == Severity::note) != listing) {
            page.line({{name_of(finding.severity), tone_of(finding.severity)}, {"  " + finding.id}});
            page.paragraph(finding.summary, 2, finding.severity == Severity::note ? Tone::faint : Tone::plain);
        }
    }
    for (const Reproducer& reproducer : report.reproducers) {
        page.gap();
        page.paragraph(reproducer_remark(reproducer));
    }
    write_results(report, page);
    if (style.verbose && !listing) {
        page.gap();
        write_tree(report, page);
    }
    if (!style.verbose && report.count(Severity::error) + report.count(Severity::warning) > 0) {
        page.gap();
        const std::string command = report.command == "check" ? "cldoctor" : "cldoctor " + report.command;
        page.line(
            {{listing ? "For causes and fixes: cldoctor check"
                      : fmt::format("For all the evidence: {0} -v    For a bug report: {0} -o report.zip", command)}});
    }
    return page.text().substr(0, page.text().find_last_not_of('\n') + 1) + "\n";
}

} // namespace cldoctor
