// JUnit XML: a suite for each device, and one for the findings. Against a baseline, only what got worse fails.

#include <sstream>

#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <fmt/core.h>

#include "render/coverage.hpp"
#include "render/render.hpp"
#include "render/summary.hpp"

namespace cldoctor {
namespace {

using boost::property_tree::ptree;

class Suite {
public:
    explicit Suite(const std::string& name) : name_(printable(name)) {}

    /// `outcome` is "failure", "skipped", or empty for a pass.
    void add(const std::string& name, double seconds, const std::string& outcome, const std::string& message,
             const Strings& details) {
        ptree& test = cases_.add("testcase", "");
        test.put("<xmlattr>.classname", name_);
        test.put("<xmlattr>.name", printable(name));
        test.put("<xmlattr>.time", fmt::format("{:.3f}", seconds));
        if (!outcome.empty()) {
            test.add(outcome, outcome == "failure" ? printable_lines(details) : "")
                .put("<xmlattr>.message", printable(message));
        }
        if (outcome != "failure" && !details.empty()) {
            test.put("system-out", printable_lines(details));
        }
        ++counts_[outcome];
        seconds_ += seconds;
    }

    void write(ptree& suites) {
        ptree& suite = suites.add_child("testsuite", cases_);
        suite.put("<xmlattr>.name", name_);
        for (ptree* counted : {&suite, &suites}) {
            for (const auto& [key, count] :
                 {std::pair{"tests", cases_.size()}, {"failures", counts_["failure"]}, {"errors", 0}}) {
                counted->put(std::string("<xmlattr>.") + key,
                             counted->get(std::string("<xmlattr>.") + key, std::size_t{0}) + count);
            }
        }
        suite.put("<xmlattr>.skipped", counts_["skipped"]);
        suite.put("<xmlattr>.time", fmt::format("{:.3f}", seconds_));
    }

private:
    std::string name_;
    ptree cases_;
    std::map<std::string, std::size_t> counts_;
    double seconds_ = 0;
};

bool is_worse(const Report& report, const std::function<bool(const Difference&)>& concerns) {
    return std::ranges::any_of(report.baseline->differences,
                               [&](const Difference& each) { return each.effect == Effect::worse && concerns(each); });
}

bool is_shown_by(const Finding& finding, const Result& result) {
    return result.failed() && (includes(finding.probes, result.probe) || finding.probe == result.probe) &&
           result.device.starts_with(finding.driver.value_or("") + "/");
}

void add_result(const Report& report, const Result& result, Suite& suite) {
    const bool is_severe = std::ranges::any_of(report.findings, [&](const Finding& finding) {
        return is_shown_by(finding, result) && report.fails_by(finding);
    });
    const bool fails = !report.baseline ? is_severe : is_worse(report, [&](const Difference& each) {
        return each.subject == result.probe && each.device == result.device && each.bits == result.bits;
    });
    const bool ran = result.status == Status::pass || result.status == Status::observed;
    const std::string remark = result_remark(result);
    Strings details = split(remark, "\n");
    for (const Finding& finding : report.findings) {
        if (is_shown_by(finding, result)) {
            details.push_back(fmt::format("See the finding {}: {}", finding.id, finding.summary));
        }
    }
    suite.add(result.probe, result.seconds,
              fails ? "failure"
              : ran ? ""
                    : "skipped",
              fmt::format("{}{}: {}", name_of(result.status),
                          !result.failed() || fails ? ""
                          : report.baseline         ? ", and no worse than in the baseline"
                                                    : ", but below --fail-on",
                          remark),
              details);
}

void add_findings(const Report& report, Suite& suite) {
    std::map<std::string, int> seen;
    for (const Finding& finding : report.findings) {
        const bool fails =
            report.fails_by(finding) || (report.baseline && is_worse(report, [&](const Difference& each) {
                                             return each.subject == finding.id && each.after.ends_with(finding.summary);
                                         }));
        Strings details{fmt::format("{} ({}): {}", name_of(finding.severity), name_of(finding.blame), finding.summary)};
        details.insert(details.end(), finding.evidence.begin(), finding.evidence.end());
        details.push_back("Fix: " + finding.fix.text);
        details.insert(details.end(), finding.fix.commands.begin(), finding.fix.commands.end());
        // GitLab keeps only one of the cases that share a name.
        const std::string name =
            join(split(finding.id + " " + finding.driver.value_or("") + " " + finding.call.value_or(""), " "), " ");
        suite.add(++seen[name] == 1 ? name : fmt::format("{} {}", name, seen[name]), 0,
                  fails                               ? "failure"
                  : finding.severity > Severity::note ? "skipped"
                                                      : "",
                  finding.summary, details);
    }
    for (const Difference& each : report.baseline ? report.baseline->differences : std::vector<Difference>()) {
        if (each.aspect == Aspect::device && each.effect == Effect::worse) {
            suite.add(fmt::format("device {} {}-bit", each.device, each.bits), 0, "failure",
                      each.before + " has vanished", {});
        }
    }
    const bool failed = report.interrupted || (report.program && report.program->failed());
    const std::string verdict = verdict_to_show(report);
    suite.add("examination", report.seconds,
              failed               ? "failure"
              : is_partial(report) ? "skipped"
                                   : "",
              verdict, {verdict});
}

} // namespace

std::string render_junit(const Report& report, const Style& /*style*/) {
    ptree document;
    ptree& suites = document.add("testsuites", "");
    suites.put("<xmlattr>.name", "cldoctor");
    Suite findings("findings");
    add_findings(report, findings);
    findings.write(suites);
    std::map<std::string, Suite> devices;
    for (const Result& result : report.results) {
        const std::string name = fmt::format("{} {}-bit", result.device, result.bits);
        add_result(report, result, devices.try_emplace(name, name).first->second);
    }
    for (auto& [name, suite] : devices) {
        suite.write(suites);
    }
    std::ostringstream text;
    write_xml(text, document, boost::property_tree::xml_writer_make_settings<std::string>(' ', 2));
    return text.str();
}

} // namespace cldoctor
