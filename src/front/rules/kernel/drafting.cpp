#include "front/rules/kernel/drafting.hpp"

#include "opencl/entry_table.hpp"

namespace cldoctor {

const std::vector<verify::JudgedLaunch>& judged_launches(const Facts& facts) {
    static const std::vector<verify::JudgedLaunch> none;
    return facts.verified ? facts.verified->judged : none;
}

std::string subject_phrase(const verify::JudgedLaunch& judged) {
    const trace::Captured& origin = judged.origin;
    if (origin.kernel.empty()) {
        return "a program";
    }
    return fmt::format("the kernel \"{}\"{}", origin.kernel,
                       origin.number > 1 ? fmt::format(" (launch {})", origin.number) : "");
}

Draft& add_about(Drafts& drafts, const Facts& facts, const verify::JudgedLaunch& judged, std::string summary) {
    Draft& draft = drafts.add(fmt::format("{} {} {}", judged.device->id, judged.origin.identity, summary), summary);
    Finding& finding = draft.finding;
    draft.identity().kernel = judged.origin.kernel;
    draft.identity().error = judged.conclusion.is_faulty() ? name_of(judged.conclusion.symptom) : "";
    finding.driver = judged.driver->id;
    finding.library = judged.driver->library;
    finding.bits = judged.driver->bits;
    finding.call = judged.conclusion.is_of_build ? "clBuildProgram" : "clEnqueueNDRangeKernel";
    const trace::Process* const process = facts.trace->process(judged.origin.process);
    if (process == nullptr) {
        return draft;
    }
    draft.launch = {judged.origin.process, judged.origin.order.serial, judged.origin.order.kernel};
    const trace::Place& place = process->place(judged.origin.site);
    finding.site = place.caller();
    if (!place.call.empty() && judged.origin.kernel.empty() == judged.conclusion.is_of_build) {
        finding.call = place.call;
    }
    draft.trailing_evidence = judged.conclusion.remarks;
    append(draft.trailing_evidence,
           place.frames.empty() ? Strings() : stack_evidence({{.name = "the call", .frames = place.frames}}));
    if (judged.origin.kernel.empty()) {
        draft.subjects.push_back(fmt::format("{} build {}", end_of(*process), judged.origin.site));
    }
    if (judged.ended_program && judged.conclusion.is_faulty()) {
        draft.subjects.push_back(end_of(*process));
    }
    if (judged.conclusion.is_faulty() && judged.conclusion.symptom != Symptom::wrong_result &&
        judged.conclusion.severity == Severity::error) {
        draft.subjects.push_back(end_of(*process) + " failures");
    }
    return draft;
}

} // namespace cldoctor
