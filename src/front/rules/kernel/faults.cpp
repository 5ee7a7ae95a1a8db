// Undefined behaviour in a program's kernels.

#include "front/rules/kernel/drafting.hpp"

namespace cldoctor {
namespace {

using trace::KernelFault;
using trace::KernelFaultKind;
using trace::KernelStep;

std::string line_phrase(const KernelStep& step) {
    // Oclgrind calls a program's source input.cl.
    return step.line == 0 ? "an unknown line"
                          : fmt::format("line {}{}", step.line, step.file == "input.cl" ? "" : " of " + step.file);
}

std::string fault_summary(const KernelFault& fault, const std::string& kernel) {
    std::string text = fmt::format("{} in {}", fault.what, kernel);
    for (const KernelStep& step : fault.steps) {
        const char* const who = step.work_item.starts_with("Global")  ? "the work-item "
                                : step.work_item.starts_with("Group") ? "the work-group "
                                                                      : "";
        text += fmt::format("{} by {}{} at {}", &step == fault.steps.data() ? "," : " and", who, step.work_item,
                            line_phrase(step));
    }
    return text + (fault.argument.text.empty() ? "." : fmt::format(": {}.", fault.argument.text));
}

void fill_in(Draft& draft, const KernelFault& fault, const std::string& advice) {
    Strings& evidence = draft.finding.evidence;
    for (const KernelStep& step : fault.steps) {
        if (!step.text.empty()) {
            add_once(evidence, step.text);
        }
    }
    append(evidence, fault.details);
    if (!fault.steps.empty() && fault.count > 0) {
        evidence.push_back(fmt::format("Oclgrind reported it {}.", counted(fault.count, "time")));
    }
    draft.remedies = {{advice}};
}

Identity identity_of_fault(const KernelFault& fault) {
    const bool is_overrun = fault.kind == KernelFaultKind::out_of_bounds;
    return {.kernel = fault.kernel,
            .argument = fault.argument.index ? fmt::format("argument {}", *fault.argument.index) : "",
            .error = !is_overrun      ? ""
                     : fault.is_write ? "write"
                                      : "read",
            .place = fault.steps.empty() ? "" : line_phrase(fault.steps.front())};
}

/// One mistake often shows at many lines, so each kernel gets one finding of a kind, and the other lines are evidence.
void draft_faults_in(const std::vector<KernelFault>& faults, KernelFaultKind kind, const std::string& advice,
                     const std::function<Draft&(const KernelFault&)>& add) {
    std::map<std::string, Draft*> by_kernel;
    for (const KernelFault& fault : faults) {
        if (fault.kind != kind) {
            continue;
        }
        if (Draft*& draft = by_kernel[fault.kernel]; draft == nullptr) {
            fill_in(*(draft = &add(fault)), fault, advice);
            draft->identity() = identity_of_fault(fault);
        } else {
            draft->finding.identities.push_back(identity_of_fault(fault));
            draft->finding.evidence.push_back("Also: " + fault_summary(fault, "it"));
        }
    }
}

} // namespace

void draft_kernel_faults(const Facts& facts, Drafts& drafts, KernelFaultKind kind, const std::string& advice) {
    draft_device_faults(facts, drafts, kind);
    draft_faults_in(facts.trace->kernel_faults, kind, advice, [&](const KernelFault& fault) -> Draft& {
        const std::string summary = fault_summary(fault, fmt::format("the kernel \"{}\"", fault.kernel));
        return drafts.add(summary, summary);
    });
    for (const verify::JudgedLaunch& judged : judged_launches(facts)) {
        draft_faults_in(judged.conclusion.faults, kind, advice, [&](const KernelFault& fault) -> Draft& {
            Draft& draft = add_about(drafts, facts, judged, fault_summary(fault, subject_phrase(judged)));
            draft.finding.driver.reset();
            draft.finding.library.reset();
            const trace::Process* const process = facts.trace->process(judged.origin.process);
            if (process != nullptr && fault.kind == KernelFaultKind::out_of_bounds && fault.is_write) {
                explain_crash(draft, *process);
            }
            return draft;
        });
    }
}

PROGRAM_RULE("data-race", Rank::cause, Severity::error, Blame::application,
             "Two work-items use the same memory, at least one of them writes, and no barrier can order them: they are "
             "in different work-groups, or update one place in one statement. The result depends on timing, so it "
             "differs among drivers. Writes of the same value are not counted.") {
    draft_kernel_faults(facts, drafts, KernelFaultKind::data_race,
                        "Use an atomic function, give each work-item its own element, or split the work into two "
                        "launches.");
}

PROGRAM_RULE(
    "missing-barrier", Rank::cause, Severity::error, Blame::application,
    "Two work-items of one work-group use the same memory, at least one of them writes, and no barrier lies "
    "between. Such a kernel often works on GPUs, which run groups of work-items in step, and fails on others.") {
    draft_kernel_faults(facts, drafts, KernelFaultKind::missing_barrier,
                        "Put a barrier between the two accesses, with CLK_LOCAL_MEM_FENCE for local memory and "
                        "CLK_GLOBAL_MEM_FENCE for a buffer.");
}

PROGRAM_RULE("divergent-barrier", Rank::cause, Severity::error, Blame::application,
             "Only some work-items of a work-group reach a barrier or an asynchronous copy, or they reach different "
             "ones. Drivers then hang, crash or compute wrong results.") {
    draft_kernel_faults(facts, drafts, KernelFaultKind::divergent_barrier,
                        "Move the barrier out of the condition or the loop, and let no work-item return before it.");
}

PROGRAM_RULE("misaligned-access", Rank::cause, Severity::error, Blame::application,
             "A kernel reads or writes through a pointer that is not aligned to its type. CPUs mostly put up with "
             "that; GPUs fault, or use another address.") {
    draft_kernel_faults(facts, drafts, KernelFaultKind::misaligned,
                        "Use vloadn and vstoren, which need only the alignment of one element, or align the data.");
}

PROGRAM_RULE("read-only-write", Rank::cause, Severity::error, Blame::application,
             "A kernel writes to a buffer that was made with CL_MEM_READ_ONLY. A driver may lose the write.") {
    draft_kernel_faults(facts, drafts, KernelFaultKind::read_only_write, "Make the buffer with CL_MEM_READ_WRITE.");
}

PROGRAM_RULE("write-only-read", Rank::cause, Severity::error, Blame::application,
             "A kernel reads from a buffer that was made with CL_MEM_WRITE_ONLY. A driver need not give the kernel "
             "that buffer's contents.") {
    draft_kernel_faults(facts, drafts, KernelFaultKind::write_only_read, "Make the buffer with CL_MEM_READ_WRITE.");
}

PROGRAM_RULE("uninitialised-read", Rank::cause, Severity::error, Blame::application,
             "What a kernel writes, or which way it goes, depends on a variable or on memory that nothing has written. "
             "Some drivers happen to clear such memory, and others do not. The line is where the value has its effect, "
             "which can be later than the read.") {
    draft_kernel_faults(facts, drafts, KernelFaultKind::uninitialised,
                        "Initialise the variable or the local memory, or fill the buffer before the launch.");
}

PROGRAM_RULE(
    "undefined-behaviour", Rank::cause, Severity::error, Blame::application,
    "A kernel does something else whose outcome the specification leaves open, such as a signed overflow, a "
    "division by zero, or converting a floating-point value to an integer type that cannot hold it. For those, "
    "drivers differ on the launch, and agree once the operation is given one fixed result.") {
    draft_kernel_faults(
        facts, drafts, KernelFaultKind::other,
        "Correct that line. Unsigned arithmetic wraps round, and a conversion such as convert_int_sat saturates.");
}

PROGRAM_RULE("unset-bytes-copied", Rank::last, Severity::note, Blame::application,
             "A kernel copies bytes that nothing has set, and Oclgrind saw no result depend on them. The padding of a "
             "struct or of a vector of three is the usual cause, and is harmless.") {
    draft_kernel_faults(facts, drafts, KernelFaultKind::copied_padding,
                        "Nothing is needed, unless the program compares or hashes those bytes.");
}

} // namespace cldoctor
