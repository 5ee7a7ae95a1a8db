// Drivers that are fine alone and fatal together.

#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {

RULE("driver-clash", Rank::variable, Severity::error, Blame::installation,
     "Each of these drivers works alone, but the loader puts all of them into one process, and together they crash, "
     "hang, or lose one of their number. Typically they bring different copies of LLVM or another library. cldoctor "
     "finds the least set that clashes by bisection.") {
    for (const DriverConflict& clash : facts.clashes) {
        Strings libraries;
        Strings evidence;
        std::vector<Remedy> remedies;
        for (const std::string& id : clash.drivers) {
            const Driver& driver = *facts.driver(clash.bits, id);
            libraries.push_back(driver_name(facts, driver));
            evidence.push_back(registered_phrase(facts, driver) + ".");
            // Giving up a driver that has no device costs nothing.
            Remedy remedy = disable_registrations(facts, driver.registrations, Goal::rest_listed, clash.bits);
            remedy.text = fmt::format("Keep only one of them registered; this switches off {}.", libraries.back());
            remedies.insert(driver.devices.empty() ? remedies.begin() : remedies.end(), remedy);
        }
        const Driver& named = *facts.driver(clash.bits, clash.victim.value_or(clash.drivers.back()));
        const std::string outcome = clash.listing.incident ? "a program " + incident_phrase(*clash.listing.incident)
                                                           : "the loader drops " + driver_name(facts, named);
        Draft& draft =
            drafts.add(named, fmt::format("{} each work alone, but together {}.", listed(libraries), outcome));
        draft.subjects = {clash.victim ? subject_of(named) : fmt::format("together {}", clash.bits)};
        draft.finding.evidence = evidence;
        if (clash.listing.incident) {
            draft.finding.call = clash.listing.incident->call;
            append(draft.finding.evidence, incident_evidence(*clash.listing.incident));
        }
        draft.remedies = remedies;
        draft.remedies.push_back(
            {"Give each program a vendors folder of its own, through OCL_ICD_VENDORS, with only one of them in it."});
    }
}

} // namespace cldoctor
