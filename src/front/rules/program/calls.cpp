// Calls that a program should not have made.

#include "front/rules/program/drafting.hpp"
#include "opencl/version.hpp"

namespace cldoctor {
namespace {

bool failed_at(const Process& process, trace::SiteId site) {
    return std::ranges::any_of(process.of_kind(NoteKind::failed_call),
                               [&](const Observation* seen) { return seen->note.site == site; });
}

} // namespace

PROGRAM_RULE(
    "call-too-new", Rank::cause, Severity::warning, Blame::application,
    "The program made a call that is newer than its platform's version. The loader exports every call and checks "
    "nothing, so it jumps through a slot that the driver never filled. The driver is old, and not broken.") {
    for (const Process& process : facts.trace->processes) {
        for (const Observation* seen : process.of_kind(NoteKind::too_new)) {
            const trace::Place& place = process.place(seen->note.site);
            const auto entry = entry_named(place.call);
            Draft& draft = add_at(
                drafts, process, seen->note.site,
                fmt::format("{} needs OpenCL {}, and its platform has {}.", place.text(),
                            entry ? version_text(info_of(*entry).since) : "of a later version",
                            version_text(seen->note.status)),
                "Check CL_PLATFORM_VERSION and use the older form of the call there, or install a newer driver.");
            draft.finding.severity = failed_at(process, seen->note.site) ? Severity::error : Severity::warning;
            // A failed assertion shows that the driver does have the call.
            const bool asserted = process.crash && contains(process.crash->output, "Assertion");
            if (!asserted && (seen->in_last_call || (process.crash && process.crash->call == place.call))) {
                explain_crash(draft, process);
            }
        }
    }
}

PROGRAM_RULE("used-after-fork", Rank::cause, Severity::warning, Blame::application,
             "A process used OpenCL, forked, and the child used it too. A driver's threads and its hold on the device "
             "do not survive a fork, so the child may hang, crash or be refused. Python's multiprocessing forks unless "
             "it is told to spawn.") {
    for (const Process& process : facts.trace->processes) {
        for (const Observation* seen : process.of_kind(NoteKind::after_fork)) {
            Draft& draft = add_at(drafts, process, seen->note.site,
                                  process.place(seen->note.site).text() +
                                      " is made in the child of a fork, whose parent had already used OpenCL.",
                                  "Fork before the first OpenCL call, or have the child exec a new program.");
            explain_crash(draft, process);
            if (!process.waiters.empty() || !process.of_kind(NoteKind::failed_call).empty()) {
                draft.finding.severity = Severity::error;
                draft.finding.evidence.emplace_back(process.waiters.empty()
                                                        ? "Calls then failed there."
                                                        : "The child then hung in " +
                                                              process.place(process.waiters.front().site).text() + ".");
                draft.subjects.insert(draft.subjects.end(), {end_of(process), end_of(process) + " failures"});
            }
        }
    }
}

PROGRAM_RULE("no-device-queue", Rank::cause, Severity::error, Blame::application,
             "The program launched a kernel that contains enqueue_kernel, and its context has no default device queue. "
             "Drivers refuse the launch with CL_OUT_OF_RESOURCES, crash, or run no child, even if the call is in a "
             "branch that is never taken.") {
    for (const Process& process : facts.trace->processes) {
        for (const Observation* seen : process.of_kind(NoteKind::no_device_queue)) {
            Draft& draft = add_at(
                drafts, process, seen->note.site,
                fmt::format(
                    "{} launches the kernel \"{}\", which contains enqueue_kernel, with no default device queue.",
                    process.place(seen->note.site).text(), seen->subject),
                "Before the launch, call clCreateCommandQueueWithProperties with CL_QUEUE_PROPERTIES set to "
                "CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, and keep "
                "that queue.");
            draft.identity().kernel = seen->subject;
            for (const Result& result : facts.report.results) {
                if (result.probe == "device-enqueue.child-runs") {
                    const char* const outcome = result.status == Status::pass
                                                    ? "runs child kernels once it has such a queue"
                                                : result.failed() ? "fails even with such a queue"
                                                                  : "does not claim device-side enqueue";
                    draft.finding.evidence.push_back(fmt::format("{} {} ({}).", result.device, outcome, result.probe));
                }
            }
            explain_crash(draft, process);
        }
    }
}

} // namespace cldoctor
