// Objects that a program releases too soon, too often or never.

#include "front/rules/program/drafting.hpp"

namespace cldoctor {
namespace {

using trace::UnreleasedObjects;

void draft_misuses(const Facts& facts, Drafts& drafts, NoteKind kind, const std::string& deed,
                   const std::string& advice) {
    for (const Process& process : facts.trace->processes) {
        for (const trace::Observation* seen : process.of_kind(kind)) {
            Draft& draft = add_at(drafts, facts, process, seen->note.site,
                                  fmt::format("{} {} {} {} that the program had already released{}. It was made by {}.",
                                              process.place(seen->note.site).text(), deed,
                                              seen->subject.find_first_of("aeiou") == 0 ? "an" : "a", seen->subject,
                                              times_phrase(*seen), process.place(seen->note.other_site).text()),
                                  advice);
            draft.identity().argument = seen->subject;
            draft.finding.evidence = seen->object ? history_lines(*seen->object) : Strings();
            if (seen->note.is_of_event != 0 && !process.crash) {
                draft.finding.evidence.emplace_back(
                    "The trace keeps released events alive for a while. Without it this can crash.");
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
             "The program released an object more often than it made and retained it. The object is freed while in "
             "use, and a crash may come much later, inside the driver.") {
    draft_misuses(facts, drafts, NoteKind::over_release, "releases",
                  "Remove this release or an earlier one, or retain the object for each owner.");
}

PROGRAM_RULE("use-after-release", Rank::cause, Severity::error, Blame::application,
             "The program passed an object to a call after releasing its last reference. The driver may have kept it "
             "alive, reused its memory or freed it, so the driver's own reference count proves nothing. A buffer must "
             "also outlast clSetKernelArg, until the launch is enqueued.") {
    draft_misuses(facts, drafts, NoteKind::use_after_release, "uses", "Release it only after this call.");
}

PROGRAM_RULE("object-leak", Rank::symptom, Severity::warning, Blame::application,
             "One place in the program kept making objects that were never released, so its memory grows for as long "
             "as it runs. The usual cause is asking for an event and not releasing it.") {
    for (const Process& process : facts.trace->processes) {
        for (const UnreleasedObjects& leftover : process.leftovers) {
            if (grows_steadily(process, leftover)) {
                Draft& draft =
                    add_at(drafts, facts, process, leftover.site,
                           fmt::format("{} leaks steadily: {} of the {} that it made were never released.",
                                       process.place(leftover.site).text(), leftover.alive,
                                       counted(leftover.made, kind_of(leftover))),
                           "Release each when you are done with it. For an event that you do not need, pass NULL.");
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
        Draft& draft = add_at(drafts, facts, process, few.front().site, "",
                              "Release them before exit, if you want a clean trace.");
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
