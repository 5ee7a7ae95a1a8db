#include <boost/algorithm/string/predicate.hpp>

#include "front/cli/commands.hpp"
#include "front/cli/output.hpp"
#include "front/rules/rule.hpp"
#include "opencl/errors.hpp"
#include "opencl/version.hpp"
#include "render/page.hpp"
#include "json/writing.hpp"

namespace cldoctor {

namespace {

std::vector<Topic> finding_topics() {
    std::vector<Topic> topics;
    for (const Rule& rule : catalogue()) {
        topics.push_back({rule.id,
                          "finding",
                          {rule.explanation, fmt::format("Usual severity: {}. Blame: {}.", name_of(rule.severity),
                                                         name_of(rule.blame))}});
    }
    std::ranges::sort(topics, {}, &Topic::id);
    return topics;
}

Topic probe_topic(const ProbeInfo& probe) {
    const std::string when = probe.tier == Tier::standard ? "by default" : "with --" + name_of(probe.tier);
    return {probe.id,
            "probe",
            {probe.claim + ".",
             fmt::format("It tests {}, needs OpenCL {}, and runs {}. Specification: \"{}\".", probe.call,
                         version_text(probe.since), when, probe.rule),
             probe.open
                 ? "The specification leaves this open, so the outcome is recorded and never judged. " + probe.avoid
                 : fmt::format("A failure is {} {} and affects {}. {}", probe.severity == Severity::error ? "an" : "a",
                               name_of(probe.severity), probe.affects, probe.avoid)}};
}

Topic topic_named(const std::string& name) {
    for (const ErrorCode& error : error_codes()) {
        if (name == std::to_string(error.code) || boost::algorithm::iequals(name, error.name) ||
            boost::algorithm::iequals("CL_" + name, error.name)) {
            return {error_name(error.code), "OpenCL error", {std::string(error.meaning)}};
        }
    }
    std::vector<Topic> topics = finding_topics();
    std::ranges::transform(all_probes(), std::back_inserter(topics), probe_topic);
    Strings nearby;
    for (const Topic& topic : topics) {
        if (boost::algorithm::iequals(topic.id, name)) {
            return topic;
        }
        if (boost::algorithm::icontains(topic.id, name)) {
            nearby.push_back(topic.id);
        }
    }
    throw UsageError(fmt::format("{} is no finding, probe or OpenCL error{}", shell_word(name),
                                 nearby.empty() ? "" : "; there are " + listed(nearby)));
}

} // namespace

int explain_command(const Options& options) {
    const std::vector<Topic> topics =
        options.topic.empty() ? finding_topics() : std::vector{topic_named(options.topic)};
    Page page(terminal_style(options));
    for (const Topic& topic : topics) {
        page.gap();
        page.line({{topic.id, Tone::strong}, {"  (" + topic.kind + ")"}});
        for (const std::string& paragraph : topic.paragraphs) {
            page.paragraph(paragraph, 2);
        }
    }
    print(options.format == "json" ? json_text(topics) : page.text());
    return exit_clean;
}

} // namespace cldoctor
