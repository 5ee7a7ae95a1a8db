// The commands that read saved reports.

#include <fstream>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "compare/grouping.hpp"
#include "redaction/redaction.hpp"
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

} // namespace

Report read_report(const std::string& file) {
    errno = 0;
    std::ifstream stream(Path(file).c_str(), std::ios::binary);
    std::string text;
    for (std::array<char, 65536> block{};
         text.size() <= largest_report && stream.read(block.data(), block.size()).gcount() > 0;) {
        text.append(block.data(), static_cast<std::size_t>(stream.gcount()));
    }
    try {
        return stream.is_open() && !stream.bad()
                   ? parse_report(text)
                   : throw UnreadableReport("cannot be read: " + std::generic_category().message(errno));
    } catch (const UnreadableReport& flaw) {
        throw UsageError(file + " " + flaw.what());
    }
}

int render_command(const Options& options) {
    check_outputs(options);
    Report report = read_report(options.inputs.at(0));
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
