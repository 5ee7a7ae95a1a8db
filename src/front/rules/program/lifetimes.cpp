// Objects that a program releases too soon, too often or never.

#include "front/rules/program/drafting.hpp"

namespace cldoctor {
namespace {

using trace::UnreleasedObjects;

struct MisuseWords {
    std::string deed;
    std::string advice;
};

void draft_misuses(const Facts& facts, Drafts& drafts, NoteKind kind, const MisuseWords& of_object,
                   const MisuseWords& of_allocation) {
    for (const Process& process : facts.trace->processes) {
        for (const trace::Observation* seen : process.of_kind(kind)) {
            const bool is_allocation = seen->note.released == ObjectType::allocation;
            const auto& [deed, advice] = is_allocation ? of_allocation : of_object;
            Draft& draft = add_at(drafts, process, seen->note.site,
                                  fmt::format("{} {} {} {} that the program had already {}{}. It was made by {}.",
                                              process.place(seen->note.site).text(), deed,
                                              seen->subject.find_first_of("aeiou") == 0 ? "an" : "a", seen->subject,
                                              is_allocation ? "freed" : "released", times_phrase(*seen),
                                              process.place(seen->note.other_site).text()),
                                  advice);
            draft.identity().argument = seen->subject;
            draft.finding.evidence = seen->object ? history_lines(*seen->object) : Strings();
            if ((seen->note.released == ObjectType::event || is_allocation) && !process.crash) {
                draft.finding.evidence.push_back(
                    fmt::format("The trace keeps {} alive for a while. Without it this can crash.",
                                is_allocation ? "freed allocations" : "released events"));
            }
            explain_crash(draft, process);
        }
    }
}

/// A pool is made in one go, or stops growing. These kept coming, with work in between.
bool grows_steadily(const Process& process, const UnreleasedObjects& leftover) {
    const std::uint32_t least = process.exited ? trace::least_leaked : 1000;
    return leftover.alive >= least && (leftover.rounds >= least || (process.exited && leftover.alive >= 100));
}

std::string kind_of(const UnreleasedObjects& leftover) { return leftover.example ? leftover.example->kind : "object"; }

} // namespace

PROGRAM_RULE("over-release", Rank::cause, Severity::error, Blame::application,
             "The program released an object more often than it made and retained it, or freed an allocation twice. "
             "The object is freed while in "
             "use, and a crash may come much later, inside the driver.") {
    draft_misuses(facts, drafts, NoteKind::over_release,
                  {"releases", "Remove this release or an earlier one, or retain the object for each owner."},
                  {"frees", "Remove this call, or the earlier one that frees it."});
}

PROGRAM_RULE("use-after-release", Rank::cause, Severity::error, Blame::application,
             "The program passed an object to a call after releasing its last reference. The driver may have kept it "
             "alive, reused its memory or freed it, so the driver's own reference count proves nothing. A buffer must "
             "also outlast clSetKernelArg, until the launch is enqueued. The same goes for a pointer into an "
             "allocation of SVM or USM that was freed.") {
    draft_misuses(facts, drafts, NoteKind::use_after_release, {"uses", "Release it only after this call."},
                  {"uses", "Free it only after the last command that uses it has finished."});
}

PROGRAM_RULE(
    "freed-while-in-use", Rank::cause, Severity::error, Blame::application,
    "The program freed an allocation of SVM or USM without knowing that the commands which use it had finished. "
    "Unlike the release of a buffer, that call does not wait. It is a warning if only a map or an unmap is left.") {
    for (const Process& process : facts.trace->processes) {
        for (const trace::Observation* seen : process.of_kind(NoteKind::freed_in_use)) {
            const trace::Note& note = seen->note;
            Draft& draft = add_at(
                drafts, process, note.site,
                fmt::format("{} frees an allocation of {} that {} may still be using{}{}.",
                            process.place(note.site).text(), counted(note.storage_size, "byte"),
                            process.place(note.other_site).text(),
                            seen->other_kernel.empty() ? "" : " in the kernel \"" + seen->other_kernel + "\"",
                            times_phrase(*seen)),
                note.storage == trace::StorageKind::usm
                    ? "Wait for that command first, or free it with clMemBlockingFreeINTEL."
                    : "Wait for that command first, or free it with a clEnqueueSVMFree that is ordered after it.");
            draft.identity().kernel = seen->other_kernel;
            draft.finding.severity = note.is_only_unmap != 0 ? Severity::warning : Severity::error;
            draft.finding.evidence.push_back(
                fmt::format("The memory comes from {}.", process.place(note.object_site).text()));
            if (note.is_only_unmap == 0) {
                explain_crash(draft, process);
            }
        }
    }
}

PROGRAM_RULE("invalid-free", Rank::cause, Severity::error, Blame::application,
             "The program freed a pointer into the middle of an allocation of SVM or USM.") {
    for (const Process& process : facts.trace->processes) {
        for (const trace::Observation* seen : process.of_kind(NoteKind::freed_inside)) {
            explain_crash(add_at(drafts, process, seen->note.site,
                                 fmt::format("{} frees a pointer that lies {}, made by {}.",
                                             process.place(seen->note.site).text(), seen->details,
                                             process.place(seen->note.other_site).text()),
                                 "Free the pointer that the allocating call returned."),
                          process);
        }
    }
}

PROGRAM_RULE("object-leak", Rank::symptom, Severity::warning, Blame::application,
             "One place in the program kept making objects that were never released, so its memory grows for as long "
             "as it runs. The usual cause is asking for an event and not releasing it.") {
    for (const Process& process : facts.trace->processes) {
        for (const UnreleasedObjects& leftover : process.leftovers) {
            if (grows_steadily(process, leftover)) {
                const bool is_allocation = kind_of(leftover) == object_name(ObjectType::allocation);
                Draft& draft = add_at(
                    drafts, process, leftover.site,
                    fmt::format("{} leaks steadily: {} of the {} that it made were never {}.",
                                process.place(leftover.site).text(), leftover.alive,
                                counted(leftover.made, kind_of(leftover)), is_allocation ? "freed" : "released"),
                    is_allocation
                        ? "Free each when you are done with it."
                        : "Release each when you are done with it. For an event that you do not need, pass NULL.");
                draft.subjects.front() += " leaks";
                append(draft.finding.evidence, leftover.example ? history_lines(*leftover.example) : Strings());
            }
        }
    }
}

PROGRAM_RULE("objects-left", Rank::symptom, Severity::note, Blame::application,
             "The program ended while it still held a few objects. Their number did not grow, and the system takes "
             "them back, so this does no harm.") {
    for (const Process& process : facts.trace->processes) {
        std::vector<UnreleasedObjects> few = process.leftovers;
        std::erase_if(few, [&](const UnreleasedObjects& leftover) {
            return !process.exited || grows_steadily(process, leftover);
        });
        if (few.empty()) {
            continue;
        }
        Draft& draft =
            add_at(drafts, process, few.front().site, "", "Release them before exit, if you want a clean trace.");
        draft.subjects = {process.summary.program + " leaves objects"};
        std::size_t total = 0;
        for (const UnreleasedObjects& leftover : few) {
            total += leftover.alive;
            draft.finding.evidence.push_back(fmt::format("{} from {}", counted(leftover.alive, kind_of(leftover)),
                                                         process.place(leftover.site).text()));
        }
        draft.finding.summary = fmt::format("{} left at exit, with no sign of growth; one is from {}.",
                                            counted(total, "object"), process.place(few.front().site).text());
    }
}

} // namespace cldoctor
