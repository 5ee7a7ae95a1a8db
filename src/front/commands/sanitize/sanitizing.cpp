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
using trace::TwinFaultKind;

Check check_that_finds(TwinFaultKind kind) {
    using enum TwinFaultKind;
    return kind < unset        ? Check::bounds
           : kind == unset     ? Check::unset
           : kind < divergence ? Check::races
           : kind < overflow   ? Check::barriers
                               : Check::arithmetic;
}

Strings names_of_checks(trace::Checks checks) {
    Strings names;
    for (std::size_t index = 0; index < names_of<Check>().size(); ++index) {
        names.insert(names.end(), checks >> index & 1, names_of<Check>()[index]);
    }
    return names;
}

/// The global id of the work-item with this number in its launch.
trace::WorkItem work_item_of(std::uint64_t item, const DeviceFault& fault) {
    const trace::WorkItem& size = fault.group_size;
    const auto bits = std::bit_width(size[0] * size[1] * size[2] - 1);
    std::uint64_t group = item >> bits;
    std::uint64_t local = item - (group << bits);
    trace::WorkItem id{};
    for (std::size_t axis = 0; axis < id.size(); ++axis) {
        const std::uint64_t groups =
            std::max<std::uint64_t>((fault.launch.global[axis] + size[axis] - 1) / size[axis], 1);
        id[axis] = group % groups * size[axis] + local % size[axis] + fault.launch.offset[axis];
        group /= groups;
        local /= size[axis];
    }
    return id;
}

/// Makes sense of the records. A program may have overwritten them, so none of their numbers is trusted.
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
    trace::PlacedSite placed(const RewrittenProgram& program, std::uint32_t number) {
        const twin::Site& site = program.twin->sites.at(number);
        const kernel_model::GivenPlace place = given_place(program.given, *program.twin->model, site.unit, site.span);
        const std::string& source =
            site.unit == 0 ? program.given.source : program.given.other_units.at(site.unit - 1).source;
        return {site, place, place.header.empty() ? files_.file_holding(source) : place.header};
    }

    /// A slot has only the kind of the access, and a few bits of its site.
    static std::optional<std::uint32_t> other_side(const twin::Twin& program, const twin::Kernel& kernel,
                                                   std::uint32_t code) {
        std::vector<std::uint32_t> sites;
        for (std::uint32_t number = 1; number < program.sites.size(); ++number) {
            const twin::Site& site = program.sites[number];
            const std::uint32_t kind = site.is_atomic ? 2 : site.writes ? 1 : 0;
            if (site.in_slots && (kind << 8 | *site.in_slots) == code && kernel.functions.contains(site.function)) {
                sites.push_back(number);
            }
        }
        return sites.size() == 1 ? std::optional(sites.front()) : std::nullopt;
    }

    /// 0 if there is none.
    static std::uint32_t site_with_bit(const twin::Twin& program, const twin::Kernel& kernel, std::uint32_t bit) {
        const auto found = std::ranges::find_if(program.sites, [&](const twin::Site& site) {
            return site.overflow_bit == bit && kernel.functions.contains(site.function);
        });
        return found != program.sites.end() ? static_cast<std::uint32_t>(found - program.sites.begin()) : 0;
    }

    /// Returns false if the record is no fault after all.
    bool place(const RewrittenProgram& program, const twin::Kernel& kernel, DeviceFault& fault) {
        const twin::Twin& rewritten = *program.twin;
        const trace::TwinRecord& record = fault.record;
        std::uint32_t site = record.site;
        std::optional<std::uint32_t> other;
        if (fault.is_race()) {
            other = other_side(rewritten, kernel, record.other_site);
            fault.other_item =
                record.values[2] != 0 ? std::optional(work_item_of(record.values[1], fault)) : std::nullopt;
        } else if (fault.kind == TwinFaultKind::divergence && !rewritten.sites[site].barriers.empty()) {
            other = std::exchange(site, rewritten.sites[site].barriers.front());
        } else if (fault.kind == TwinFaultKind::barrier_after_split && record.other_site < rewritten.branches.size()) {
            other = rewritten.branches[record.other_site];
            if (std::ranges::count(rewritten.sites[*other].barriers, site) == 0) {
                return false;
            }
        } else if (fault.kind == TwinFaultKind::non_finite && record.other_site != 0 &&
                   record.other_site < rewritten.sites.size()) {
            other = record.other_site;
        }
        fault.at = placed(program, site);
        fault.other = other ? std::optional(placed(program, *other)) : std::nullopt;
        if (record.object < kernel.parameters.size()) {
            fault.argument = record.object;
            fault.object = {kernel.parameters[record.object].name, kernel.parameters[record.object].type};
        } else if (record.object != trace::no_object &&
                   record.object - trace::first_variable < rewritten.variables.size()) {
            fault.object = rewritten.variables[record.object - trace::first_variable];
        }
        return true;
    }

    void read_kernel(const trace::Process& process, const trace::LaunchedKernel& launched) {
        const auto program = programs_.find(launched.program);
        const bool has_twin =
            program != programs_.end() && program->second.twin && program->second.twin->kernels.contains(launched.name);
        const bool was_waited_for = launched.checked == launched.launches || !launched.obstacle.empty();
        SanitizedKernel& row = summary.kernels.emplace_back(
            SanitizedKernel{launched.name, launched.launches, launched.checked,
                            was_waited_for ? launched.obstacle : "it was not seen to finish"});
        if (!has_twin) {
            return;
        }
        const twin::Twin& rewritten = *program->second.twin;
        const twin::Kernel& kernel = rewritten.kernels.at(launched.name);
        trace::Checks in_part = kernel.in_part | launched.skipped;
        for (auto [record, launch] : process.twin_faults) {
            if (record.kind == TwinFaultKind::overflow && record.site == 0) {
                record.site = site_with_bit(rewritten, kernel, record.other_site - 1);
            }
            const bool is_own = record.kernel == &launched - process.kernels.data();
            in_part |= is_own && record.kind == TwinFaultKind::too_many_barriers ? bit_of(Check::races) : 0;
            if (!is_own || record.site == 0 || record.site >= rewritten.sites.size() ||
                (wanted_.checks & bit_of(check_that_finds(record.kind))) == 0) {
                continue;
            }
            DeviceFault fault{.kind = record.kind,
                              .kernel = launched.name,
                              .parameters = kernel.parameters,
                              .may_order_otherwise = kernel.may_order_otherwise,
                              .record = record,
                              .count = record.count,
                              .launch = launch,
                              .launches = launched.launches,
                              .process = process.summary.id};
            for (std::size_t axis = 0; axis < fault.group_size.size(); ++axis) {
                fault.group_size[axis] = std::max<std::uint64_t>(record.group_size >> 16 * axis & 0xffff, 1);
            }
            fault.item = work_item_of(record.item, fault);
            if (place(program->second, kernel, fault)) {
                found.faults.push_back(std::move(fault));
            }
        }
        row.in_part = names_of_checks(launched.checked > 0 ? in_part & wanted_.checks : 0);
        for (const twin::Warning& warning : rewritten.warnings) {
            const Check check = warning.is_about_unset_variable ? Check::unset : Check::bounds;
            if (kernel.functions.contains(rewritten.sites[warning.site].function) &&
                (wanted_.checks & bit_of(check)) != 0) {
                found.warnings.push_back({launched.name, placed(program->second, warning.site), warning});
            }
        }
    }

    const trace::SanitizeRequest& wanted_;
    std::map<std::uint32_t, RewrittenProgram> programs_;
    SourceFiles files_;
};

} // namespace

Report sanitize_program(Harness& harness, const Scope& scope, trace::Request request,
                        const trace::SanitizeRequest& wanted) {
    Facts facts = take_inventory_only(harness, scope);
    TwinService service(harness, wanted);
    request.twin_folder = service.folder();
    request.on_requests = [&](std::uint32_t count) { service.serve(count); };
    harness.report_progress("");
    trace_program(harness, facts, request);
    FaultReader reader(request, wanted, service.finish());
    std::ranges::for_each(facts.trace->processes, [&](const trace::Process& process) { reader.read(process); });
    facts.report.sanitization = std::move(reader.summary);
    facts.device_faults = std::make_shared<trace::DeviceFaults>(std::move(reader.found));
    facts.report.findings = find_faults(facts, {});
    facts.report.verdict = verdict_of(facts);
    return facts.report;
}

} // namespace cldoctor
