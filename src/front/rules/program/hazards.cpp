// Synchronisation that a program leaves out.

#include "front/rules/program/drafting.hpp"

namespace cldoctor {
namespace {

using trace::NoteKind;
using trace::Observation;
using trace::Process;

constexpr std::size_t most_uncertain_hazards = 5;

/// Where a program may order its work by calls that are not traced, no hazard is certain.
void weigh(Draft& draft, const Process& process) {
    if (process.may_order_unseen) {
        draft.finding.severity = Severity::note;
        draft.finding.blame = Blame::undetermined;
        draft.finding.evidence.emplace_back(
            "The program uses extensions, native kernels or SVM atomics, by which it may "
            "order its work out of the tracer's sight.");
    }
}

/// The two sides of a conflict, as the trace library describes them.
struct Conflict {
    Conflict(const Process& process, const Observation& seen)
        : earlier(process.place(seen.note.other_site).text()), later(process.place(seen.note.site).text()),
          lines(split(seen.details, "\n")) {
        lines.resize(4);
    }

    [[nodiscard]] const std::string& earlier_action() const { return lines[0]; }
    [[nodiscard]] const std::string& later_action() const { return lines[1]; }
    [[nodiscard]] bool earlier_has_event() const { return lines[2] == "event"; }
    [[nodiscard]] bool in_one_queue() const { return lines[3] == "one queue"; }

    std::string earlier;
    std::string later;
    Strings lines;
};

using Wording = std::function<std::pair<std::string, std::string>(const Conflict&, const std::string& memory)>;

/// `words` gives the summary and the advice.
void draft_conflicts(const Facts& facts, Drafts& drafts, NoteKind certain, NoteKind uncertain, const Wording& words) {
    for (const Process& process : facts.trace->processes) {
        std::vector<const Observation*> all = process.of_kind(uncertain);
        all.resize(std::min(all.size(), most_uncertain_hazards));
        const std::vector<const Observation*> sure = process.of_kind(certain);
        all.insert(all.begin(), sure.begin(), sure.end());
        for (const Observation* seen : all) {
            const Conflict conflict(process, *seen);
            const auto [summary, advice] =
                words(conflict, fmt::format("{} {}", seen->subject.starts_with("buffer") ? "a" : "an", seen->subject));
            Draft& draft = add_at(drafts, facts, process, seen->note.site, summary, advice);
            draft.identity() = identity_between(process, *seen);
            // In a loop, each of two commands is in turn the earlier.
            draft.subjects = {fmt::format("{} {} {} {}", process.summary.program, static_cast<int>(certain),
                                          std::min(conflict.earlier, conflict.later),
                                          std::max(conflict.earlier, conflict.later))};
            draft.finding.evidence.push_back(
                fmt::format("The memory comes from {}.", process.place(seen->note.object_site).text()));
            append(draft.trailing_evidence, stack_evidence({{.name = "the earlier call",
                                                             .frames = process.place(seen->note.other_site).frames}}));
            if (seen->note.kind == uncertain) {
                draft.finding.severity = Severity::note;
                draft.finding.blame = Blame::undetermined;
                draft.finding.summary += " That is sound if the kernel leaves those bytes alone, or if both only read.";
            }
            weigh(draft, process);
        }
    }
}

} // namespace

PROGRAM_RULE(
    "unordered-commands", Rank::cause, Severity::error, Blame::application,
    "Two commands use the same memory, at least one writes it, and nothing orders them: no in-order queue, wait "
    "list, marker or barrier, and no wait of the host's in between. The program works only on drivers that happen "
    "to run them in turn. It is a note if it depends on which bytes a kernel uses, if any, or on whether it writes.") {
    draft_conflicts(facts, drafts, NoteKind::unordered, NoteKind::perhaps_unordered,
                    [](const Conflict& conflict, const std::string& memory) {
                        return std::pair(
                            fmt::format("Nothing orders two commands on {}, in {}: {} {}, and {} {}.", memory,
                                        conflict.in_one_queue() ? "one out-of-order queue" : "different queues",
                                        conflict.earlier, conflict.earlier_action(), conflict.later,
                                        conflict.later_action()),
                            fmt::format("{} {} in the wait list of {}{}.",
                                        conflict.earlier_has_event() ? "Put the event of" : "Take an event from",
                                        conflict.earlier + (conflict.earlier_has_event() ? "" : ", and put it"),
                                        conflict.later, conflict.in_one_queue() ? "" : ", and flush the first queue"));
                    });
}

PROGRAM_RULE(
    "used-while-mapped", Rank::cause, Severity::error, Blame::application,
    "A command uses memory that is mapped for writing, or writes memory that is mapped for reading. That works "
    "where the device shares the host's memory, and loses data where it has its own. It is a note if it depends "
    "on which bytes a kernel uses, if any, or on whether it writes.") {
    draft_conflicts(facts, drafts, NoteKind::used_while_mapped, NoteKind::perhaps_used_while_mapped,
                    [](const Conflict& conflict, const std::string& memory) {
                        return std::pair(
                            fmt::format("A command uses {} that is still mapped: {} maps it for {}, and {} {}.", memory,
                                        conflict.earlier,
                                        conflict.earlier_action().starts_with("reads") ? "reading" : "writing",
                                        conflict.later, conflict.later_action()),
                            fmt::format("Unmap it before {}.", conflict.later));
                    });
}

PROGRAM_RULE(
    "transfer-not-awaited", Rank::cause, Severity::warning, Blame::application,
    "The program made a read or a map that does not block, and never learnt that it had finished. Until then the "
    "host's memory may hold anything. Flushing or releasing a queue does not wait. A map needs no wait "
    "if its memory is given to a command that is ordered between it and the unmap.") {
    const auto add = [&](const Process& process, trace::SiteId site, const std::string& ending) {
        Draft& draft = add_at(drafts, facts, process, site,
                              fmt::format("{} does not block, and the program {}.", process.place(site).text(), ending),
                              "Make the call blocking, or wait for its event before you use the data.");
        draft.subjects.front() += " is not awaited";
        weigh(draft, process);
    };
    for (const Process& process : facts.trace->processes) {
        for (const Observation* seen : process.of_kind(NoteKind::unmapped_unawaited)) {
            add(process, seen->note.site,
                fmt::format("unmaps the memory with {} before it has waited",
                            process.place(seen->note.other_site).text()));
        }
        // A program that gives up has no use for the data.
        for (const trace::SiteId site :
             process.exited && !facts.trace->run.failed() ? process.unawaited : std::vector<trace::SiteId>()) {
            add(process, site, "never waits for it");
        }
    }
}

PROGRAM_RULE(
    "host-memory-changed", Rank::cause, Severity::error, Blame::application,
    "The program changed or freed the memory of a write that does not block, before it knew that the write had "
    "finished. A driver may take the data at any time until then. Only --bounds and cldoctor verify look for "
    "this.") {
    for (const Process& process : facts.trace->processes) {
        for (const Observation* seen : process.of_kind(NoteKind::host_memory_changed)) {
            Draft& draft = add_at(
                drafts, facts, process, seen->note.site,
                fmt::format("The program {} the {} given to {} before it knew that the write had finished{}.",
                            seen->subject, seen->details, process.place(seen->note.site).text(), times_phrase(*seen)),
                "Make the write blocking, or wait for its event before you change or free that memory.");
            draft.subjects.front() += " loses its data";
            draft.identity().error = seen->subject;
            weigh(draft, process);
        }
    }
}

PROGRAM_RULE(
    "kernel-shared-by-threads", Rank::cause, Severity::warning, Blame::application,
    "Two threads set the arguments of one kernel object at once, or one set them between the other's setting and "
    "its launch. clSetKernelArg is not thread-safe, and a launch takes whatever was set last.") {
    for (const Process& process : facts.trace->processes) {
        for (const Observation* seen : process.of_kind(NoteKind::arguments_shared)) {
            const std::string place = process.place(seen->note.site).text();
            Draft& draft = add_at(
                drafts, facts, process, seen->note.site,
                seen->details.empty()
                    ? fmt::format("Two threads set arguments of the kernel \"{}\" at once, one of them with {}.",
                                  seen->subject, place)
                    : fmt::format(
                          "{} launches the kernel \"{}\" after another thread has replaced its argument {} with {}.",
                          place, seen->subject, seen->details, process.place(seen->note.other_site).text()),
                "Give each thread a kernel object of its own, or hold one lock from the first clSetKernelArg to the "
                "launch.");
            draft.subjects = {process.summary.program + " shares " + seen->subject};
            // Which thread and which call are caught at it is a matter of timing.
            draft.identity() = {.kernel = seen->subject, .call = "clSetKernelArg"};
        }
    }
}

} // namespace cldoctor
