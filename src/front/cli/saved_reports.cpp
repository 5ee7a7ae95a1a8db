// The commands that read saved reports.

#include <fstream>

#include <fmt/core.h>

#include "compare/grouping.hpp"
#include "front/cli/commands.hpp"
#include "front/cli/output.hpp"
#include "redaction/redaction.hpp"
#include "system/archive.hpp"
#include "system/files.hpp"
#include "system/host.hpp"
#include "json/reading.hpp"
#include "json/writing.hpp"

namespace cldoctor {
namespace {

std::string comparison_as(const std::string& format, const Comparison& comparison, const Style& style) {
    if (format != "text" && format != "json" && format != "markdown") {
        throw UsageError("compare writes text, json and markdown, and not " + format);
    }
    return format == "json"   ? json_text(comparison)
           : format == "text" ? render_text(comparison, style)
                              : render_markdown(comparison);
}

constexpr const char* report_in_bundle = "report.json";

std::string text_of_report(const std::string& file) {
    errno = 0;
    std::ifstream stream(Path(file).c_str(), std::ios::binary);
    std::string text;
    for (std::array<char, 65536> block{}; stream.read(block.data(), block.size()).gcount() > 0;) {
        const auto size = static_cast<std::size_t>(stream.gcount());
        if (size > largest_report - text.size()) {
            throw UnreadableReport(fmt::format("is larger than {} MiB", largest_report >> 20));
        }
        text.append(block.data(), size);
    }
    if (!stream.is_open() || stream.bad()) {
        throw UnreadableReport("cannot be read: " + std::generic_category().message(errno));
    }
    if (system::starts_like_zip(text)) {
        throw UnreadableReport("is a zip, which must be given as a file of its own");
    }
    return text;
}

} // namespace

Report read_report(const std::string& file) {
    std::string name = file;
    try {
        if (system::is_zip(file)) {
            const auto files = system::read_zip(file, report_in_bundle, largest_report);
            if (!files.contains(report_in_bundle)) {
                throw UnreadableReport(fmt::format("is a zip without a {}", report_in_bundle));
            }
            name = fmt::format("{} in {}", report_in_bundle, file);
            return parse_report(files.at(report_in_bundle));
        }
        if (system::is_folder(file)) {
            const std::string inside = file + (file.ends_with('/') ? "" : "/") + report_in_bundle;
            if (!system::path_exists(inside)) {
                throw UnreadableReport(fmt::format("cannot be read: Is a directory without a {}", report_in_bundle));
            }
            name = inside;
        }
        return parse_report(text_of_report(name));
    } catch (const UnreadableReport& flaw) {
        throw UsageError(name + " " + flaw.what());
    } catch (const system::UnreadableArchive& flaw) {
        throw UsageError(name + " " + flaw.what());
    } catch (const std::bad_alloc&) {
        throw UsageError(name + " " + too_large_for_memory);
    }
}

int render_command(const Options& options) {
    check_outputs(options);
    const std::string& input = options.inputs.at(0);
    for (const std::string& path : options.outputs) {
        if (system::is_zip(input) && system::real_path(path) == system::real_path(input)) {
            throw UsageError(fmt::format("writing over {} would lose the launches in it; give -o another name", path));
        }
    }
    Report report = read_report(input);
    remove_secrets(report);
    if (!options.no_redact && !report.redacted) {
        redact(report, system::private_texts());
    }
    write_outputs(report, options);
    if (options.outputs.empty() || options.format_given) {
        print(format_named(options.format).render(report, terminal_style(options)));
    }
    return exit_clean;
}

int compare_command(const Options& options) {
    check_outputs(options);
    const auto secrets = system::private_texts();
    Comparison comparison = compare_reports(options.inputs, read_report);
    remove_secrets(comparison);
    if (!options.no_redact) {
        // The files keep their names, which are how an outlier is found.
        const Comparison named = comparison;
        redact(comparison, secrets);
        for (std::size_t index = 0; index < named.groups.size(); ++index) {
            std::ranges::transform(
                named.groups[index].files, comparison.groups[index].files, comparison.groups[index].files.begin(),
                [](const std::string& file, const std::string& hidden) {
                    return hidden.substr(0, hidden.size() - file_name(hidden).size()) + file_name(file);
                });
        }
        for (Group& group : comparison.groups) {
            std::erase_if(group.differences, [](const Difference& each) {
                return each.aspect == Aspect::property &&
                       (contains(each.subject, "UUID") || contains(each.subject, "LUID"));
            });
        }
    }
    const std::string shown = comparison_as(options.format, comparison, terminal_style(options));
    for (const std::string& path : options.outputs) {
        write_whole(path, comparison_as(format_of_file(path).name, comparison, {.verbose = true}));
    }
    print(shown);
    return exit_clean;
}

} // namespace cldoctor
