#include "front/harness/probe_run.hpp"
#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {

RULE(
    "driver-slow", Rank::symptom, Severity::note, Blame::undetermined,
    "The device takes a quarter of a second or more over a tiny command, or delivers a callback that late. The "
    "specification sets no deadlines, and shared or power-saving GPUs are like that. cldoctor waits longer by as much, "
    "up to --timeout, and skips a probe that would take over ten times --timeout.") {
    for (const Driver& driver : facts.report.drivers) {
        for (const Device& device : driver.devices) {
            const DriverDelays pace = pace_of(facts.report.results, device.id);
            Strings delays;
            if (pace.command >= DriverDelays::slow) {
                delays.push_back(fmt::format("takes {:.1f} s for a small command", pace.command));
            }
            if (pace.callback >= DriverDelays::slow) {
                delays.push_back(fmt::format("delivers callbacks {:.1f} s late", pace.callback));
            }
            if (!delays.empty()) {
                Draft& draft =
                    drafts.add("pace " + device.id, fmt::format("{} is slow: it {}.", device.id, listed(delays)));
                draft.finding.driver = driver.id;
                draft.finding.library = driver.library;
                draft.remedies = {{"See whether another program is using the device, or whether it is saving power."}};
            }
        }
    }
}

} // namespace cldoctor
