// What a report shows first, and what it draws as a fault.

#include "front/facts/oclgrind_log.hpp"
#include "render/coverage.hpp"
#include "render/render.hpp"
#include "support/catch.hpp"

namespace cldoctor::testing {
namespace {

Report report_with_one_device() {
    Report report{.command = "check", .loaders = {{.path = "/usr/lib/libOpenCL.so.1", .bits = 64, .in_use = true}}};
    Driver& driver = report.drivers.emplace_back();
    driver.id = "vendor";
    driver.bits = 64;
    driver.state = State::ok;
    driver.platforms = {{}};
    driver.devices = {{.id = "vendor/0", .name = "Widget"}};
    report.results = {{.probe = "marker.chain", .device = "vendor/0", .bits = 64, .status = Status::pass}};
    return report;
}

} // namespace

TEST_CASE("rendering: the verdict on a program leads with what is wrong, or with what was not examined") {
    const auto verdict_on = [](int status, std::size_t processes, std::vector<Finding> findings) {
        Report report{.command = "trace", .verdict = "It ended.", .findings = std::move(findings)};
        report.program = {.exit_status = status, .processes = std::vector<ProcessSummary>(processes)};
        complete_verdict(report);
        return report.verdict;
    };
    CHECK(verdict_on(0, 1, {{.id = "over-release"}, {.id = "over-release"}, {"object-leak", Severity::warning}}) ==
          "2 errors (over-release), 1 warning (object-leak). It ended.");
    CHECK(verdict_on(0, 1, {}) == "No errors or warnings. It ended.");
    CHECK(verdict_on(7, 1, {}) == "It ended. No errors or warnings.");
    CHECK(verdict_on(0, 0, {}) == "Not examined: the program's calls. The rest has no error or warning. It ended.");
}

TEST_CASE("rendering: findings come before tables and pictures") {
    Report report = report_with_one_device();
    report.findings = {{.id = "over-release", .summary = "Released twice."}};
    if (GENERATE(false, true)) {
        report.program = ProgramRun{.arguments = {"Widget"}};
    }
    for (const auto& [text, table] : {std::pair{render_text(report, {}), "Widget"},
                                      {render_text(report, {.verbose = true}), "Widget"},
                                      {render_markdown(report, {}), "|"},
                                      {render_html(report, {}), "<table"},
                                      {render_html(report, {}), "class=\"chain"},
                                      {render_junit(report, {}), "marker.chain"}}) {
        CAPTURE(table);
        CHECK(contains(text, table));
        CHECK(text.find("Released twice.") < text.find(table));
    }
}

TEST_CASE("rendering: an unregistered driver is drawn as a fault, unless it is a witness") {
    Report report = report_with_one_device();
    CHECK(contains(render_html(report, {}), "<em>not registered</em>"));
    report.verification.emplace();
    const std::string page = render_html(report, {});
    CHECK(contains(page, "class=\"stop whole\"><b>Widget"));
    CHECK_FALSE(contains(page, "stop broken"));
}

TEST_CASE("rendering: an access is placed by the end of the memory that it misses") {
    CHECK(trace::offset_phrase(20, 4, 20) == "4 bytes past the end of its 20 bytes");
    CHECK(trace::offset_phrase(16, 8, 20) == "4 bytes past the end of its 20 bytes");
    CHECK(trace::offset_phrase(20, 0, 20) == "just past the end of its 20 bytes");
    CHECK(trace::offset_phrase(16, 4, 20) == "at byte 16 of its 20 bytes");
    CHECK(trace::offset_phrase(-4, 4, 20) == "4 bytes before its start");
}

} // namespace cldoctor::testing
