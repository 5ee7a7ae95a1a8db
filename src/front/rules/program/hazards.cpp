// Synchronisation that a program leaves out.

#include "front/rules/program/drafting.hpp"

namespace cldoctor {
namespace {

using trace::UseMode;

constexpr std::size_t most_uncertain_hazards = 5;

/// Where a program may order its work by calls that are not traced, no hazard is certain.
void lower_if_uncertain(Draft& draft, const Process& process) {
    if (process.may_order_unseen) {
        draft.finding.severity = Severity::note;
        draft.finding.blame = Blame::undetermined;
        draft.finding.evidence.emplace_back(
            "The program uses unknown extensions, other interfaces, native kernels or SVM atomics, by which it may "
            "order its work out of the tracer's sight.");
    }
}

/// Such as "writes bytes 0 to 63".
std::string use_phrase(const trace::ConflictingUse& use, const std::string& kernel, std::uint64_t size) {
    const char* const verb = use.mode == UseMode::reads ? "reads" : use.mode == UseMode::writes ? "writes" : "uses";
    const std::string part =
        use.is_contiguous != 0 && use.start == 0 && use.end >= size
            ? (use.is_exact != 0 ? "all of it" : "it")
            : fmt::format("{}bytes {} to {}", use.is_contiguous != 0 && use.is_exact != 0 ? "" : "some of ", use.start,
                          use.end - 1);
    return fmt::format("{} {}{}", verb, part, kernel.empty() ? "" : fmt::format(" in the kernel \"{}\"", kernel));
}

/// The places of the two commands, what they do and to what, in words.
struct Conflict {
    Conflict(const Process& process, const Observation& seen)
        : earlier(process.place(seen.note.other_site).text()), later(process.place(seen.note.site).text()),
          earlier_use(use_phrase(seen.note.earlier, seen.other_kernel, seen.note.storage_size)),
          later_use(use_phrase(seen.note.later, seen.kernel, seen.note.storage_size)),
          memory(fmt::format("{} of {} bytes",
                             seen.note.storage == trace::StorageKind::buffer  ? "a buffer"
                             : seen.note.storage == trace::StorageKind::image ? "an image"
                             : seen.note.storage == trace::StorageKind::svm   ? "an SVM allocation"
                                                                              : "a USM allocation",
                             seen.note.storage_size)) {}

    std::string earlier;
    std::string later;
    std::string earlier_use;
    std::string later_use;
    std::string memory;
};

using Wording = std::function<std::pair<std::string, std::string>(const Conflict&, const trace::Note& note)>;

/// `words` gives the summary and the advice.
void draft_conflicts(const Facts& facts, Drafts& drafts, NoteKind certain, NoteKind uncertain, const Wording& words) {
    for (const Process& process : facts.trace->processes) {
        std::vector<const Observation*> all = process.of_kind(uncertain);
        all.resize(std::min(all.size(), most_uncertain_hazards));
        const std::vector<const Observation*> sure = process.of_kind(certain);
        all.insert(all.begin(), sure.begin(), sure.end());
        for (const Observation* seen : all) {
            const Conflict conflict(process, *seen);
            const auto [summary, advice] = words(conflict, seen->note);
            Draft& draft = add_at(drafts, process, seen->note.site, summary, advice);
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
                draft.finding.summary +=
                    " That is harmless if the kernel leaves those bytes alone, or if both only read.";
            }
            lower_if_uncertain(draft, process);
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
                    [](const Conflict& conflict, const trace::Note& note) {
                        const bool in_one_queue = note.earlier.queue == note.later.queue;
                        const bool has_event = note.earlier.has_event != 0;
                        return std::pair(
                            fmt::format("Nothing orders two commands on {}, in {}: {} {}, and {} {}.", conflict.memory,
                                        in_one_queue ? "one out-of-order queue" : "different queues", conflict.earlier,
                                        conflict.earlier_use, conflict.later, conflict.later_use),
                            fmt::format("{} {} in the wait list of {}{}.",
                                        has_event ? "Put the event of" : "Take an event from",
                                        conflict.earlier + (has_event ? "" : ", and put it"), conflict.later,
                                        in_one_queue ? "" : ", and flush the first queue"));
                    });
}

PROGRAM_RULE(
    "used-while-mapped", Rank::cause, Severity::error, Blame::application,
    "A command uses memory that is mapped for writing, or writes memory that is mapped for reading. That works "
    "where the device shares the host's memory, and loses data where it has its own. It is a note if it depends "
    "on which bytes a kernel uses, if any, or on whether it writes.") {
    draft_conflicts(facts, drafts, NoteKind::used_while_mapped, NoteKind::perhaps_used_while_mapped,
                    [](const Conflict& conflict, const trace::Note& note) {
                        return std::pair(
                            fmt::format("A command uses {} that is still mapped: {} maps it for {}, and {} {}.",
                                        conflict.memory, conflict.earlier,
                                        note.earlier.mode == UseMode::reads ? "reading" : "writing", conflict.later,
                                        conflict.later_use),
                            fmt::format("Unmap it before {}.", conflict.later));
                    });
}

PROGRAM_RULE(
    "transfer-not-awaited", Rank::cause, Severity::warning, Blame::application,
    "The program made a read or a map that does not block, and never learnt that it had finished. Until then the "
    "host's memory may hold anything. Flushing or releasing a queue does not wait. A map needs no wait "
    "if its memory is given to a command that is ordered between it and the unmap.") {
    const auto add = [&](const Process& process, trace::SiteId site, const std::string& ending) {
        Draft& draft = add_at(drafts, process, site,
                              fmt::format("{} does not block, and the program {}.", process.place(site).text(), ending),
                              "Make the call blocking, or wait for its event before you use the data.");
        draft.subjects.front() += " is not awaited";
        lower_if_uncertain(draft, process);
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
                drafts, process, seen->note.site,
                fmt::format("The program {} the {} given to {} before it knew that the write had finished{}.",
                            seen->subject, seen->details, process.place(seen->note.site).text(), times_phrase(*seen)),
                "Make the write blocking, or wait for its event before you change or free that memory.");
            draft.subjects.front() += " loses its data";
            draft.identity().error = seen->subject;
            lower_if_uncertain(draft, process);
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
                drafts, process, seen->note.site,
                seen->note.argument == trace::no_argument
                    ? fmt::format("Two threads set arguments of the kernel \"{}\" at once, one of them with {}.",
                                  seen->subject, place)
                    : fmt::format(
                          "{} launches the kernel \"{}\" after another thread has replaced its argument {} with {}.",
                          place, seen->subject, seen->note.argument, process.place(seen->note.other_site).text()),
                "Give each thread a kernel object of its own, or hold one lock from the first clSetKernelArg to the "
                "launch.");
            draft.subjects = {process.summary.program + " shares " + seen->subject};
            // Which thread and which call are caught at it is a matter of timing.
            draft.identity() = {.kernel = seen->subject, .call = "clSetKernelArg"};
        }
    }
}

} // namespace cldoctor
