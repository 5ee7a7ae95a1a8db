#include "render/html.hpp"

namespace cldoctor {
namespace {

struct ChainBox {
    std::string title;
    std::string detail;
    std::string fault; ///< Why the way to it is broken.
};

std::string chain_row(const std::array<ChainBox, 4>& boxes) {
    std::string cells;
    bool cut_off = false;
    for (const ChainBox& box : boxes) {
        const bool broken = !box.fault.empty() && !cut_off;
        const char* state = broken ? "broken" : cut_off ? "beyond" : "whole";
        if (&box != boxes.data()) {
            cells += element("span", broken ? "&#10007;" : "&#8594;",
                             fmt::format(R"(class="link {}" aria-label="{}")", state, state));
        }
        cells += element("div",
                         element("b", html_text(box.title)) + element("small", html_text(box.detail)) +
                             (broken ? element("em", html_text(box.fault)) : ""),
                         fmt::format("class=\"stop {}\"", state));
        cut_off = cut_off || broken;
    }
    return element("div", cells, "class=\"chain\"") + "\n";
}

ChainBox loader_box(const Report& report, int bits) {
    const Loader* const loader = report.loader_in_use(bits);
    if (loader == nullptr || !loader->load_error.empty()) {
        return {fmt::format("{}-bit loader", bits), loader != nullptr ? loader->path : "", "missing, or does not load"};
    }
    return {fmt::format("{}, {}-bit", loader->title(), bits), loader->path, ""};
}

ChainBox registration_box(const Registration& registration) {
    const std::string fault = !registration.in_effect           ? "the loader does not read it"
                              : registration.flaw == Flaw::none ? ""
                                                                : registration.flaw_text;
    return {registration.is_file ? file_name(registration.source) : "variable", registration.source, fault};
}

std::array<ChainBox, 4> chain_of(const Report& report, const Driver& driver) {
    ChainBox registration{"none", "", "not registered"};
    if (driver.reached_through) {
        registration = {"the loader's own"};
    } else if (report.verification && driver.registrations.empty()) {
        registration = {"none needed", "verify loads it directly"};
    }
    for (const std::string& source : driver.registrations) {
        if (const Registration* found = report.registration(source); found != nullptr && !registration.fault.empty()) {
            registration = registration_box(*found);
        }
    }
    Strings names;
    std::ranges::transform(driver.devices, std::back_inserter(names), &Device::name);
    const bool loads = driver.state == State::ok || driver.state == State::no_device;
    ChainBox library{file_name(driver.library), driver.library, loads ? "" : state_phrase(driver)};
    ChainBox device{names.empty() ? "no device" : listed(names, 3), driver.id,
                    names.empty() ? "the platform lists none" : ""};
    for (const Finding* finding : report.findings_of(driver)) {
        if (ChainBox& box = finding->probe ? device : library;
            finding->severity == Severity::error && box.fault.empty() && (finding->probe || !names.empty())) {
            box.fault = finding->id;
        }
    }
    return {loader_box(report, driver.bits), registration, library, device};
}

} // namespace

std::string chain_picture(const Report& report) {
    std::string rows;
    for (const Driver& driver : report.drivers) {
        rows += chain_row(chain_of(report, driver));
    }
    for (const Registration& registration : report.registrations) {
        if (registration.library.empty()) {
            rows += chain_row({loader_box(report, report.main_bits()),
                               registration_box(registration),
                               {"no library"},
                               {"no device"}});
        }
    }
    if (rows.empty()) {
        rows = chain_row({loader_box(report, report.main_bits()),
                          {"none", "", "no driver is registered"},
                          {"no library"},
                          {"no device"}});
    }
    return element("div", "<b>Loader</b><i></i><b>Registration</b><i></i><b>Library</b><i></i><b>Device</b>",
                   "class=\"chain heads\"") +
           "\n" + rows;
}

std::string timeline_picture(const std::vector<History>& histories) {
    constexpr double left = 260;
    constexpr double width = 720;
    constexpr double row = 20;
    double first = std::numeric_limits<double>::max();
    double last = 0;
    for (const History& history : histories) {
        for (const LedgerEntry& entry : history.entries) {
            first = std::min(first, entry.milliseconds);
            last = std::max(last, entry.milliseconds);
        }
    }
    first = std::min(first, last);
    const auto place = [&](double time) { return left + width * (time - first) / std::max(last - first, 1e-6); };
    std::string shapes;
    double y = row;
    for (const History& history : histories) {
        double ended = last;
        std::string ticks;
        for (const LedgerEntry& entry : history.entries) {
            ended = entry.status.value_or(1) <= 0 ? std::min(ended, entry.milliseconds) : ended;
            ticks += fmt::format(R"(<circle cx="{:.1f}" cy="{}" r="2.5"/>)", place(entry.milliseconds), y + 10);
        }
        const double start = place(history.entries.empty() ? first : history.entries.front().milliseconds);
        const double end =
            place(history.count > 0 || history.entries.empty() ? last : history.entries.back().milliseconds);
        Strings lines = history_lines(history);
        std::ranges::transform(lines, lines.begin(), html_text);
        shapes +=
            element(
                "g",
                element("title", join(lines, "\n")) +
                    element("text", html_text(fmt::format("{} {}", history.id, history.subject.substr(0, 36))),
                            fmt::format(R"(x="0" y="{}")", y + 14)) +
                    fmt::format(
                        R"(<line x1="{:.1f}" x2="{:.1f}" y1="{}" y2="{}"/><rect x="{:.1f}" y="{}" width="{:.1f}" height="12" rx="2"/>)",
                        start, end, y + 10, y + 10, start, y + 4, std::max(place(ended) - start, 1.0)) +
                    ticks,
                history.finished && history.misuse == Misuse::none ? "" : "class=\"open\"") +
            "\n";
        y += row;
    }
    return element(
        "svg",
        fmt::format(R"(<text x="{}" y="12">0 ms</text><text x="{}" y="12" text-anchor="end">{:.3f} ms</text>)", left,
                    left + width, last - first) +
            shapes,
        fmt::format(R"(class="timeline" role="img" aria-label="Timeline of events" viewBox="0 0 {} {}")",
                    left + width + 10, y));
}

} // namespace cldoctor
