// Time that a program spends for nothing.

#include "front/facts/profiled.hpp"
#include "front/rules/program/drafting.hpp"

namespace cldoctor {
namespace {

using trace::Repetition;

constexpr std::uint64_t many_launches = 100;

trace::SiteTime time_at(const Facts& facts, const Process& process, trace::SiteId site) {
    const auto found = facts.profiled->sites.find({process.summary.id, site});
    return found != facts.profiled->sites.end() ? found->second : trace::SiteTime();
}

/// `words` gives the rest of the summary after the place, or nothing if the repetition is no waste of this kind.
void draft_waste(const Facts& facts, Drafts& drafts, const std::string& advice,
                 const std::function<std::string(const Process&, const Repetition&, const EntryInfo&)>& words) {
    for (const Process& process : facts.trace->processes) {
        for (const Repetition& each : process.repetitions) {
            const trace::Place& place = process.place(each.site);
            const auto entry = entry_named(place.call);
            if (const std::string text = entry ? words(process, each, info_of(*entry)) : ""; !text.empty()) {
                Draft& draft = add_at(drafts, process, each.site,
                                      fmt::format("{} {} {:.3g} s.", place.text(), text, each.seconds), advice);
                draft.subjects.front() += " wastes";
                if (facts.profiled) {
                    set_cost(draft, facts,
                             info_of(*entry).always_blocks ? time_at(facts, process, each.site).usual_idle_seconds *
                                                                 static_cast<double>(each.count)
                                                           : each.seconds);
                }
            }
        }
    }
}

} // namespace

PROGRAM_RULE(
    "needless-upload", Rank::last, Severity::note, Blame::application,
    "Under cldoctor profile, a sample of each place's calls of clEnqueueWriteBuffer is compared with what the buffer "
    "holds already. At this place most of them changed nothing.") {
    for (const Process& process : facts.trace->processes) {
        for (const auto& [site, samples] : facts.profiled ? process.uploads : decltype(process.uploads)()) {
            if (samples.unchanged < 3 || 2 * samples.unchanged <= samples.compared) {
                continue;
            }
            const trace::SiteTime time = time_at(facts, process, site);
            const bool was_read = 2 * samples.read_back > samples.unchanged;
            Draft& draft = add_at(
                drafts, process, site,
                fmt::format("{} uploads {}, in {} of the {} calls that were compared.", process.place(site).text(),
                            was_read ? "what was just read back from the buffer" : "what the buffer holds already",
                            samples.unchanged, samples.compared),
                was_read ? "Leave the data on the device, and read it only when the host needs it."
                         : "Upload it once, and again only when it has changed.");
            draft.finding.evidence.push_back(fmt::format("It uploaded {} in {}.", size_text(time.bytes),
                                                         counted(static_cast<std::size_t>(time.count), "call")));
            set_cost(draft, facts, time.seconds * samples.unchanged / samples.compared);
        }
    }
}

PROGRAM_RULE("build-repeated", Rank::last, Severity::note, Blame::application,
             "The program built the same source with the same options for the same devices at least three times.") {
    draft_waste(facts, drafts, "Build it once, and keep the program.",
                [](const Process&, const Repetition& each, const EntryInfo& call) {
                    return call.action == Action::build && each.count >= 2
                               ? fmt::format("builds the same source again {} times, which took", each.count)
                               : "";
                });
}

PROGRAM_RULE(
    "made-for-each-launch", Rank::last, Severity::note, Blame::application,
    "One place in the program makes a context or a memory object for nearly every launch. Drivers may put off much "
    "of the cost until it is first used, so the time given is the least that it cost.") {
    draft_waste(facts, drafts, "Make it once, and use it again.",
                [](const Process& process, const Repetition& each, const EntryInfo& call) {
                    const std::uint64_t least = call.makes == ObjectType::context ? 5 : many_launches / 2;
                    const std::uint64_t launches = process.activity.launches;
                    return (call.makes == ObjectType::context || call.makes == ObjectType::memory) &&
                                   std::min(each.count, launches) >= least && 2 * each.count >= launches
                               ? fmt::format("is called {} times for {} launches, which took", each.count, launches)
                               : "";
                });
}

PROGRAM_RULE("wait-after-each-launch", Rank::last, Severity::note, Blame::application,
             "The program waits for nearly every launch, and then only launches the next. The device is idle while the "
             "host wakes up. The time given includes that of the kernels.") {
    draft_waste(
        facts, drafts, "Enqueue them all, and wait once. An in-order queue keeps them in order.",
        [](const Process& process, const Repetition& each, const EntryInfo& call) {
            const std::uint64_t launches = process.activity.launches;
            return call.always_blocks && each.count >= many_launches / 2 && 2 * each.count >= launches
                       ? fmt::format(
                             "waits after {} of the {} launches, only to launch the next. With the kernels' own time, "
                             "that took",
                             each.count, launches)
                       : "";
        });
}

} // namespace cldoctor
