// What twins found, under `sanitize` and `verify`.

#include "front/rules/kernel/device_wording.hpp"
#include "front/rules/kernel/drafting.hpp"

namespace cldoctor {
namespace {

using trace::TwinFaultKind;

auto place_of(const trace::PlacedSite& at) {
    return std::tuple(at.site.unit, at.place.header, at.place.line, at.place.column);
}

trace::KernelFaultKind rule_for(const trace::DeviceFault& fault) {
    using enum trace::KernelFaultKind;
    // No barrier can go between two work-items that update one place in one statement.
    const bool is_one_statement = fault.other && fault.other->site.unit == fault.at.site.unit &&
                                  fault.other->site.span.begin == fault.at.site.span.begin;
    switch (fault.kind) {
    case TwinFaultKind::outside:
    case TwinFaultKind::image_outside:
        return out_of_bounds;
    case TwinFaultKind::misaligned:
        return misaligned;
    case TwinFaultKind::forbidden:
        return fault.record.other_site == bit_of(trace::TwinFlag::no_writes) ? read_only_write : write_only_read;
    case TwinFaultKind::image_type:
        return other;
    case TwinFaultKind::unset:
        return uninitialised;
    case TwinFaultKind::divergence:
    case TwinFaultKind::barrier_after_split:
        return divergent_barrier;
    case TwinFaultKind::overflow:
        return overflow;
    case TwinFaultKind::non_finite:
        return non_finite;
    case TwinFaultKind::wrong_fence:
        return missing_barrier;
    case TwinFaultKind::race_in_group:
    case TwinFaultKind::race_in_step:
        return is_one_statement ? data_race : missing_barrier;
    case TwinFaultKind::read_beside_atomic:
        return fault.object && fault.object->type->space == kernel_model::AddressSpace::local ? missing_barrier
                                                                                              : data_race;
    default:
        return data_race;
    }
}

/// Faults with the same key make one finding. A race is one whichever side came first.
auto key_of(const trace::DeviceFault& fault) {
    const auto one = place_of(fault.at);
    const auto other = fault.is_race() && fault.other ? place_of(*fault.other) : one;
    return std::tuple(fault.kernel, fault.is_race() ? trace::KernelFaultKind::data_race : rule_for(fault),
                      std::min(one, other), std::max(one, other), fault.object ? fault.object->name : "");
}

/// A read that races with a write may come before it, and the other side of a race may be known only at times.
bool follows_from(const trace::DeviceFault& fault, const trace::DeviceFault& race) {
    const bool is_lesser = fault.kind == TwinFaultKind::unset || (fault.is_race() && !fault.other && race.other);
    return is_lesser && race.is_race() && race.severity().first >= fault.severity().first &&
           race.kernel == fault.kernel && race.record.object == fault.record.object &&
           (place_of(race.at) == place_of(fault.at) || (race.other && place_of(*race.other) == place_of(fault.at)));
}

std::vector<trace::DeviceFault> distinct_faults(std::vector<trace::DeviceFault> all) {
    std::ranges::stable_sort(all, {}, [](const trace::DeviceFault& fault) {
        return std::tuple(-static_cast<int>(fault.severity().first), fault.launch.number,
                          fault.kind != TwinFaultKind::race_across_groups, !fault.other_item, place_of(fault.at));
    });
    std::vector<trace::DeviceFault> distinct;
    for (const trace::DeviceFault& fault : all) {
        const auto same = std::ranges::find(distinct, key_of(fault), key_of);
        if (same != distinct.end()) {
            same->count += fault.kind == same->kind || fault.is_race() ? fault.count : 0;
        } else if (std::ranges::none_of(all,
                                        [&](const trace::DeviceFault& race) { return follows_from(fault, race); })) {
            distinct.push_back(fault);
        }
    }
    return distinct;
}

Draft& add_in_kernel(Drafts& drafts, const std::string& kernel, const trace::PlacedSite& at,
                     const std::string& summary) {
    Draft& draft = drafts.add(summary, summary);
    draft.finding.source = {kernel, at.file, at.place.line, at.place.column, std::nullopt, {}, quotation_of(at)};
    draft.identity().kernel = kernel;
    draft.identity().place = place_phrase(at);
    return draft;
}

/// Those of the program's run, and those that only a replay has found.
std::vector<trace::DeviceFault> all_device_faults(const Facts& facts) {
    std::vector<trace::DeviceFault> faults = facts.device_faults->faults;
    for (const verify::JudgedLaunch& judged : judged_launches(facts)) {
        for (trace::DeviceFault fault : judged.conclusion.twin_faults) {
            fault.process = judged.origin.process;
            fault.launch.site = judged.origin.site;
            fault.launch.order = judged.origin.order;
            fault.launch.number = std::max<std::uint64_t>(judged.origin.number, 1);
            faults.push_back(std::move(fault));
        }
    }
    return faults;
}

/// Whether a verdict of `verify` says all that this warning would, and more.
bool is_outdone(const Facts& facts, const std::string& kernel, trace::KernelFaultKind kind) {
    return std::ranges::any_of(judged_launches(facts), [&](const verify::JudgedLaunch& judged) {
        const verify::Conclusion& conclusion = judged.conclusion;
        return judged.origin.kernel == kernel &&
               (std::ranges::count(conclusion.faults, kind, &trace::KernelFault::kind) > 0 ||
                (kind == trace::KernelFaultKind::overflow && conclusion.basis == verify::Basis::undefined_arithmetic));
    });
}

void draft_device_fault(const Facts& facts, Drafts& drafts, const trace::DeviceFault& fault) {
    const std::vector<verify::JudgedLaunch>& all = judged_launches(facts);
    const auto judged = std::ranges::find_if(all, [&](const verify::JudgedLaunch& each) {
        return fault.is_error() && each.origin.kernel == fault.kernel && each.origin.process == fault.process &&
               (each.origin.number == fault.launch.number || each.origin.process == 0);
    });
    const bool is_refuted = judged != all.end() && !judged->conclusion.twin_refuted_by.empty();
    if ((is_refuted && judged->conclusion.is_faulty()) ||
        (!fault.is_error() && is_outdone(facts, fault.kernel, rule_for(fault)))) {
        return;
    }
    const Process* const process = facts.trace->process(fault.process);
    const trace::Place call =
        process != nullptr ? process->place(fault.launch.site) : trace::Place{"clEnqueueNDRangeKernel"};
    Draft& draft = add_in_kernel(drafts, fault.kernel, fault.at, summary_of(fault));
    Finding& finding = draft.finding;
    SourcePlace& source = finding.source.value();
    const auto [severity, reason] = fault.severity();
    finding.severity = severity;
    finding.call = call.call;
    finding.site = call.caller();
    source.launch = fault.launch.number;
    source.work_item.assign(fault.item.begin(), fault.item.end());
    if (fault.other && place_of(*fault.other) != place_of(fault.at)) {
        const Strings more = quotation_of(*fault.other);
        source.quotation.insert(place_of(*fault.other) < place_of(fault.at) ? source.quotation.begin()
                                                                            : source.quotation.end(),
                                more.begin(), more.end());
    }
    finding.evidence = evidence_of(fault, call.text());
    finding.evidence.insert(finding.evidence.end(), *reason != '\0' ? 1 : 0, reason);
    draft.trailing_evidence =
        call.frames.empty() ? Strings() : stack_evidence({{.name = "the call", .frames = call.frames}});
    draft.remedies = {{advice_for(fault, rule_for(fault) == trace::KernelFaultKind::missing_barrier)}};
    draft.identity().argument = fault.argument ? fmt::format("argument {}", *fault.argument)
                                : fault.object ? fault.object->name
                                               : "";
    draft.identity().error = rule_for(fault) != trace::KernelFaultKind::out_of_bounds ? ""
                             : fault.at.site.writes                                   ? "write"
                                                                                      : "read";
    const trace::LaunchOrder& order = fault.launch.order;
    draft.launch = {fault.process, order.serial, order.kernel, order.upstream,
                    fault.kind == TwinFaultKind::overflow || fault.kind == TwinFaultKind::non_finite};
    if (judged != all.end()) {
        append(finding.evidence, judged->conclusion.remarks);
    }
    if (judged != all.end() && judged->ended_program && process != nullptr) {
        explain_crash(draft, *process);
    }
    if (is_refuted) {
        finding.blame = Blame::undetermined;
        finding.evidence.push_back(
            fmt::format("On {} the same checks find nothing in that launch. Either the kernel computes "
                        "other values there, or this driver miscompiles the checks.",
                        judged->conclusion.twin_refuted_by));
    }
}

} // namespace

void draft_device_faults(const Facts& facts, Drafts& drafts, trace::KernelFaultKind kind) {
    if (!facts.device_faults) {
        return;
    }
    for (const trace::DeviceFault& fault : distinct_faults(all_device_faults(facts))) {
        if (rule_for(fault) == kind) {
            draft_device_fault(facts, drafts, fault);
        }
    }
    for (const auto& [kernel, at, warning] : facts.device_faults->warnings) {
        if (!is_outdone(facts, kernel, kind) &&
            kind == (warning.is_about_unset_variable ? trace::KernelFaultKind::uninitialised
                                                     : trace::KernelFaultKind::other)) {
            Draft& draft = add_in_kernel(drafts, kernel, at,
                                         fmt::format("{}{}: in \"{}\", Clang finds that {}.", at.file ? "" : "At ",
                                                     place_phrase(at), kernel, warning.text));
            draft.finding.severity = Severity::warning;
            draft.remedies = {{warning.is_about_unset_variable ? "Give the variable a value where it is declared."
                                                               : "Make the format fit the arguments."}};
        }
    }
}

PROGRAM_RULE(
    "integer-overflow", Rank::cause, Severity::warning, Blame::application,
    "A sum, a difference or a product of signed integers in a kernel does not fit its type. That is undefined, "
    "and a compiler may assume that it never happens. An index that overflows only on a large input is the "
    "usual harm; a hash that is meant to wrap round should use an unsigned type.") {
    draft_device_faults(facts, drafts, trace::KernelFaultKind::overflow);
}

PROGRAM_RULE(
    "non-finite-result", Rank::cause, Severity::warning, Blame::application,
    "A kernel makes a NaN or an infinity from finite values, and the same work-item then stores one. The finding "
    "gives the operation that made it. Later launches that only pass such values on are not reported.") {
    draft_device_faults(facts, drafts, trace::KernelFaultKind::non_finite);
}

PROGRAM_RULE("nothing-sanitized", Rank::symptom, Severity::error, Blame::undetermined,
             "cldoctor sanitize checked no launch, so it says nothing of the kernels. The evidence says why each was "
             "left out.") {
    const std::optional<Sanitization>& summary = facts.report.sanitization;
    if (!summary || facts.verified || summary->checked() > 0 || facts.report.interrupted) {
        return;
    }
    Draft& draft =
        drafts.add("sanitized", summary->kernels.empty() ? "The program launched no kernel, so none was checked."
                                                         : "No kernel could be checked.");
    for (const SanitizedKernel& kernel : summary->kernels) {
        add_once(draft.finding.evidence, fmt::format("\"{}\": {}.", kernel.name, kernel.reason));
    }
    draft.remedies = {{summary->kernels.empty() ? "Give the program an input that makes it use OpenCL."
                       : facts.device_faults->advice.empty()
                           ? "Each line above says what kept that kernel from being checked."
                           : facts.device_faults->advice}};
}

} // namespace cldoctor
