#include "front/commands/sanitize/sanitizing.hpp"

#include <bit>

#include "front/commands/sanitize/source_files.hpp"
#include "front/commands/sanitize/twin_service.hpp"
#include "front/commands/trace/examination.hpp"
#include "front/facts/device_faults.hpp"
#include "front/rules/verdict.hpp"
#include "protocol/captured.hpp"

namespace cldoctor {
namespace {

namespace twin = kernel_model::twin;
using trace::Check;
using trace::DeviceFault;
using trace::RewrittenProgram;

Strings names_of_checks(trace::Checks checks) {
    Strings names;
    for (std::size_t index = 0; index < names_of<Check>().size(); ++index) {
        names.insert(names.end(), checks >> index & 1, names_of<Check>()[index]);
    }
    return names;
}

/// Gathers what the twins of each process found.
class FaultReader {
public:
    FaultReader(const trace::Request& request, const trace::SanitizeRequest& wanted,
                std::map<std::uint32_t, RewrittenProgram> programs)
        : wanted_(wanted), programs_(std::move(programs)), files_(request) {
        summary.checks = names_of_checks(wanted.checks);
    }

    void read(const trace::Process& process) {
        for (const trace::LaunchedKernel& launched : process.kernels) {
            if (trace::is_chosen(launched.name, wanted_.kernel_globs)) {
                read_kernel(process, launched);
            } else {
                summary.kernels.push_back({launched.name, launched.launches, 0, "--kernel left it out"});
            }
        }
        for (const auto& [number, program] : programs_) {
            found.advice = program.advice.empty() ? found.advice : program.advice;
        }
    }

    Sanitization summary;
    trace::DeviceFaults found;

private:
    void read_kernel(const trace::Process& process, const trace::LaunchedKernel& launched) {
        const auto program = programs_.find(launched.program);
        const bool has_twin =
            program != programs_.end() && program->second.twin && program->second.twin->kernels.contains(launched.name);
        const bool was_waited_for = launched.checked == launched.launches || !launched.obstacle.empty();
        SanitizedKernel& row =
            summary.kernels.emplace_back(SanitizedKernel{launched.name, launched.launches, launched.checked,
                                                         was_waited_for        ? launched.obstacle
                                                         : wanted_.runs_beside ? launched.unscreened
                                                                               : "it was not seen to finish"});
        if (!has_twin) {
            return;
        }
        const twin::Twin& rewritten = *program->second.twin;
        const twin::Kernel& kernel = rewritten.kernels.at(launched.name);
        std::vector<trace::TwinFault> records = process.twin_faults;
        std::erase_if(records, [&](const trace::TwinFault& each) {
            return each.record.kernel != &launched - process.kernels.data();
        });
        trace::Checks in_part = launched.skipped;
        for (DeviceFault& fault :
             program->second.faults_in(launched.name, records, wanted_.checks, file_of_, in_part)) {
            fault.launches = launched.launches;
            fault.process = process.summary.id;
            found.faults.push_back(std::move(fault));
        }
        found.in_part[launched.identity] |= in_part;
        row.in_part = names_of_checks(launched.checked > 0 ? in_part & wanted_.checks : 0);
        for (const twin::Warning& warning : rewritten.warnings) {
            const Check check = warning.is_about_unset_variable ? Check::unset : Check::bounds;
            if (kernel.functions.contains(rewritten.sites[warning.site].function) &&
                (wanted_.checks & bit_of(check)) != 0) {
                found.warnings.push_back({launched.name, program->second.placed(warning.site, file_of_), warning});
            }
        }
    }

    const trace::SanitizeRequest& wanted_;
    std::map<std::uint32_t, RewrittenProgram> programs_;
    SourceFiles files_;
    trace::FileFinder file_of_ = std::bind_front(&SourceFiles::file_holding, &files_);
};

} // namespace

void trace_with_twins(Harness& harness, Facts& facts, trace::Request request, const trace::SanitizeRequest& wanted) {
    TwinService service(harness, wanted);
    request.twin_folder = service.folder();
    request.meanwhile = [&, also = request.meanwhile](trace::Directory& directory) {
        service.serve(directory.twin_requests);
        if (also) {
            also(directory);
        }
    };
    harness.report_progress("");
    trace_program(harness, facts, request);
    FaultReader reader(request, wanted, service.finish());
    std::ranges::for_each(facts.trace->processes, [&](const trace::Process& process) { reader.read(process); });
    facts.report.sanitization = std::move(reader.summary);
    facts.device_faults = std::make_shared<trace::DeviceFaults>(std::move(reader.found));
}

Report sanitize_program(Harness& harness, const Scope& scope, const trace::Request& request,
                        const trace::SanitizeRequest& wanted) {
    Facts facts = take_inventory_only(harness, scope);
    trace_with_twins(harness, facts, request, wanted);
    facts.report.findings = find_faults(facts, {});
    facts.report.verdict = verdict_of(facts);
    return facts.report;
}

} // namespace cldoctor
