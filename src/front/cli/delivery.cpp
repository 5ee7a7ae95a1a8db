#include "front/cli/delivery.hpp"

#include <array>
#include <ctime>
#include <fstream>

#include <fmt/core.h>

#include "compare/differences.hpp"
#include "front/cli/commands.hpp"
#include "front/facts/facts.hpp"
#include "front/inventory/machine.hpp"
#include "front/rules/rule.hpp"
#include "redaction/redaction.hpp"
#include "render/coverage.hpp"
#include "system/files.hpp"
#include "system/host.hpp"
#include "system/process.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

std::string utc_text(std::time_t time) {
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", std::gmtime(&time))};
}

std::vector<SuppressionRule> read_suppressions(const std::string& file) {
    constexpr std::size_t largest = 1 << 20;
    errno = 0;
    std::ifstream stream(Path(file).c_str(), std::ios::binary);
    std::string text(largest + 1, '\0');
    text.resize(static_cast<std::size_t>(stream.read(text.data(), largest + 1).gcount()));
    if (!stream.eof()) {
        throw UsageError(
            file + (stream ? " is larger than 1 MiB" : " cannot be read: " + std::generic_category().message(errno)));
    }
    Strings ids;
    std::ranges::transform(catalogue(), std::back_inserter(ids), &Rule::id);
    try {
        return parse_suppressions(text, ids);
    } catch (const std::invalid_argument& flaw) {
        throw UsageError(file + ", " + flaw.what());
    }
}

} // namespace

ReportOutput::ReportOutput(const Options& options) : options_(options) {
    check_outputs(options);
    if (options.suppress) {
        suppressions_ = read_suppressions(*options.suppress);
    }
    if (options.baseline) {
        baseline_ = read_report(*options.baseline);
        // What counts is this run's file, and not that of the baseline's run.
        suppress(*baseline_, suppressions_, system::matches_glob);
        remove_secrets(*baseline_, secrets_among(system::environment()));
        const bool has_device =
            std::ranges::any_of(baseline_->drivers, [](const Driver& driver) { return !driver.devices.empty(); });
        if (baseline_->interrupted || !has_device) {
            throw UsageError(fmt::format("{} cannot be a baseline, since nothing could be worse: {}", *options.baseline,
                                         has_device ? "its run was interrupted" : "it has no device"));
        }
    }
}

Report ReportOutput::finished(Report report) const {
    if (options_.suppress) {
        suppress(report, suppressions_, system::matches_glob);
        report.suppressions->file = *options_.suppress;
    }
    remove_secrets(report, secrets_among(system::environment()));
    report.command = options_.command;
    report.version = CLDOCTOR_VERSION;
    report.started = utc_text(std::chrono::system_clock::to_time_t(started_));
    report.seconds = std::chrono::duration<double>(std::chrono::system_clock::now() - started_).count();
    if (options_.fail_on != "never") {
        report.fail_on = options_.fail_on == "warning" ? Severity::warning : Severity::error;
    }
    auto secrets = system::private_texts();
    secrets.insert(secrets.end(), more_private_texts.begin(), more_private_texts.end());
    if (baseline_) {
        // Either may be redacted, so both are for this.
        std::array both{*baseline_, report};
        std::ranges::for_each(both, [&](Report& each) { redact(each, secrets); });
        const Facts scope{.device_filter = options_.device};
        report.baseline = judge_against(both[0], both[1], report.fail_on,
                                        [&](const Device& device) { return scope.is_selected(device); });
        report.baseline->file = *options_.baseline;
    }
    complete_verdict(report);
    if (!options_.no_redact) {
        redact(report, secrets);
    }
    return report;
}

int ReportOutput::deliver(Report fresh, std::FILE* stream, const Attachments& attachments) const {
    const Report report = finished(std::move(fresh));
    // Files come first, since a closed pipe ends the process; but a full disk must not lose the report.
    std::exception_ptr failure;
    try {
        write_outputs(report, options_, attachments);
    } catch (const UsageError&) {
        failure = std::current_exception();
    }
    print(format_named(options_.format).render(report, terminal_style(options_, stream)), stream);
    if (failure) {
        std::rethrow_exception(failure);
    }
    if (report.interrupted) {
        return exit_signal_base + system::interruption();
    }
    const auto fails = [&](const Finding& finding) { return report.fails_by(finding); };
    return std::ranges::any_of(report.findings, fails) || (report.baseline && report.baseline->count(Effect::worse) > 0)
               ? exit_findings
               : exit_clean;
}

} // namespace cldoctor
