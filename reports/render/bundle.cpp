// The report in every form that a maintainer might open, with the drivers' output and the reproducers.

#include <fmt/core.h>

#include "render/render.hpp"
#include "render/summary.hpp"
#include "render/zip.hpp"

namespace cldoctor {
namespace {

std::string printable_text(const std::string& text) { return printable_lines(split(text, "\n")) + "\n"; }

std::string log_of(const Report& report, const Driver& driver) {
    std::string log =
        fmt::format("{}: {}\n{}\n{}\n", driver.library, state_phrase(driver), driver.error, driver.output);
    for (const Result* result : report.results_of(driver)) {
        log += fmt::format("{} {} {:.3f} s {} {}\n", result->device, result->probe, result->seconds,
                           name_of(result->status), result_remark(*result));
        if (result->incident) {
            log += join(result->incident->calls_before, "\n") + "\n" + result->incident->call_text + "\n" +
                   result->incident->output + "\n";
        } else if (result->failure) {
            log += join(result->failure->calls_before, "\n") + "\n" + result->failure->log + "\n";
        }
        for (const History& history : result->failed() ? result->events : std::vector<History>()) {
            log += join(history_lines(history), "\n") + "\n";
        }
    }
    return printable_text(log);
}

} // namespace

std::string render_bundle(const Report& report, const Style& style) {
    std::map<std::string, std::string> files{{"report.json", render_json(report, style)},
                                             {"report.txt", render_text(report, style)},
                                             {"report.md", render_markdown(report, style)},
                                             {"report.html", render_html(report, style)}};
    for (const Driver& driver : report.drivers) {
        files["logs/" + plain_file_name(fmt::format("{}-{}.log", driver.id, driver.bits))] = log_of(report, driver);
    }
    for (const Reproducer& reproducer : report.reproducers) {
        files["reproducers/README.txt"] +=
            printable_text(reproducer_remark(reproducer) + "\n" + reproducer.output) + "\n";
        if (!reproducer.source.empty()) {
            files["reproducers/" + reproducer_file_name(reproducer)] = reproducer.source;
        }
        if (!reproducer.kernel.empty()) {
            files["reproducers/" + reproducer_file_name(reproducer) + "l"] = reproducer.kernel;
        }
    }
    if (style.attachments != nullptr) {
        files.insert(style.attachments->begin(), style.attachments->end());
    }
    return zip_archive(files);
}

} // namespace cldoctor
