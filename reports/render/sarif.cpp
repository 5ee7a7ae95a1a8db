// SARIF 2.1.0, from which code hosts annotate the lines of a change.

#include <filesystem>

#include <fmt/core.h>

#include "render/coverage.hpp"
#include "render/render.hpp"
#include "json/conversion.hpp"

namespace cldoctor {
namespace {

/// Braces would be placeholders, and brackets a link.
Json message_of(const std::string& text) {
    std::string plain;
    for (const char each : text) {
        plain += each == '{' || each == '}'                   ? std::string(2, each)
                 : each == '[' || each == ']' || each == '\\' ? std::string{'\\', each}
                                                              : std::string(1, each);
    }
    return {{"text", plain}};
}

std::string uri_path(const std::string& path) {
    std::string encoded;
    for (const char each : path) {
        const auto byte = static_cast<unsigned char>(each);
        const bool is_plain = byte < 128 && (std::isalnum(byte) != 0 || contains("/-._~", {&each, 1}));
        encoded += is_plain ? std::string(1, each) : fmt::format("%{:02X}", byte);
    }
    return encoded;
}

/// A file under the folder in which cldoctor ran is named from there.
Json artifact_at(std::string path, std::string folder) {
    const bool has_drive = path.size() > 2 && path[1] == ':';
    if (has_drive || !contains(path, "/")) {
        std::ranges::replace(path, '\\', '/');
        std::ranges::replace(folder, '\\', '/');
    }
    path = std::filesystem::path(path).lexically_normal().generic_string();
    if (!folder.empty() && path.starts_with(folder + "/")) {
        return {{"uri", uri_path(path.substr(folder.size() + 1))}, {"uriBaseId", "%SRCROOT%"}};
    }
    if (has_drive || path.starts_with('/')) {
        return {{"uri",
                 has_drive ? "file:///" + path.substr(0, 2) + uri_path(path.substr(2)) : "file://" + uri_path(path)}};
    }
    const bool is_at_home = path.starts_with("~/");
    return {{"uri", uri_path(path.substr(is_at_home ? 2 : 0))}, {"uriBaseId", is_at_home ? "%HOME%" : "%SRCROOT%"}};
}

Json location_at(const Report& report, const std::string& file, int line, int column) {
    Json place{{"artifactLocation", artifact_at(file, report.program ? report.program->folder : "")}};
    if (line > 0) {
        place["region"]["startLine"] = line;
    }
    if (line > 0 && column > 0) {
        place["region"]["startColumn"] = column;
    }
    return {{"physicalLocation", place}};
}

Json result_of(const Report& report, const Finding& finding) {
    Json result{{"ruleId", finding.id},
                {"level", name_of(finding.severity)},
                {"message", message_of(fmt::format("{}\nFix: {}", finding.summary, finding.fix.text))},
                {"properties", {{"blame", name_of(finding.blame)}, {"evidence", finding.evidence}}}};
    const bool is_in_kernel = finding.source && finding.source->file;
    if (is_in_kernel) {
        result["locations"].push_back(
            location_at(report, *finding.source->file, finding.source->line, finding.source->column));
    }
    if (const Frame site = finding.site.value_or(Frame()); !site.file.empty() || !site.library.empty()) {
        Json call = location_at(report, site.line > 0 ? site.file : site.library, site.line, 0);
        call["message"] = message_of(finding.call.value_or("The call") + " is made here.");
        result[is_in_kernel ? "relatedLocations" : "locations"].push_back(call);
    }
    return result;
}

} // namespace

std::string render_sarif(const Report& report, const Style& /*style*/) {
    Json results = Json::array();
    for (const Finding& finding : report.findings) {
        results.push_back(result_of(report, finding));
    }
    for (const Finding& finding : report.suppressed()) {
        results.emplace_back(result_of(report, finding))["suppressions"].push_back({{"kind", "external"}});
    }
    Json rules = Json::array();
    Strings ids;
    std::ranges::for_each(results, [&](const Json& result) { add_once(ids, result.at("ruleId")); });
    for (const std::string& id : ids) {
        rules.push_back({{"id", id}, {"help", message_of("Run: cldoctor explain " + id)}});
    }
    const Json verdict{{"level", is_partial(report) ? "warning" : "note"},
                       {"message", message_of(verdict_to_show(report))}};
    const Json invocation{{"executionSuccessful", !report.interrupted},
                          {"toolExecutionNotifications", Json::array({verdict})}};
    const Json run{{"tool", {{"driver", {{"name", "cldoctor"}, {"version", report.version}, {"rules", rules}}}}},
                   {"invocations", Json::array({invocation})},
                   {"results", results}};
    const Json log{
        {"$schema", "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"},
        {"version", "2.1.0"},
        {"runs", Json::array({run})}};
    return log.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

} // namespace cldoctor
