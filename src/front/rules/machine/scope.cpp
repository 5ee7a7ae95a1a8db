// What could not be examined. A gate must not pass by examining nothing.

#include "front/harness/harness.hpp"
#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {

RULE("no-device-matches", Rank::symptom, Severity::error, Blame::undetermined,
     "No device has the id or name given to --device, so nothing was probed. `cldoctor list` shows the ids.") {
    Strings known;
    for (const Driver& driver : facts.report.drivers) {
        for (const Device& device : driver.devices) {
            if (facts.is_selected(device)) {
                return;
            }
            add_once(known, fmt::format("{}: {}", device.id, device.name));
        }
    }
    if (facts.device_filter && !facts.report.interrupted) {
        Draft& draft = drafts.add("device filter",
                                  fmt::format("No device matches --device {}.", shell_word(*facts.device_filter)));
        draft.finding.evidence = known.empty() ? Strings{"There are no devices."} : known;
        draft.remedies = {{"Choose an id or part of a name from the list of devices.", {"cldoctor list"}}};
    }
}

RULE(
    "word-size-not-examined", Rank::cause, Severity::note, Blame::undetermined,
    "cldoctor's worker for a word size was not built or cannot run here, so nothing is known about OpenCL in that word "
    "size. It is an error if that word size was asked for with --bits.") {
    for (const WordSize& size : facts.report.machine.word_sizes) {
        if (!size.unavailable.empty()) {
            Draft& draft =
                drafts.add(fmt::format("loader {}", size.bits),
                           fmt::format("{}-bit OpenCL was not examined: its worker cannot run here.", size.bits));
            draft.finding.bits = size.bits;
            draft.finding.evidence = {size.unavailable};
            draft.costs_device = true;
            draft.remedies = {
                size.unavailable.ends_with(no_c_library)
                    ? install(facts, "Install the 32-bit C library.", {"libc6-i386", "glibc.i686", "lib32-glibc"})
                    : install(
                          facts, "On x86-64, install the 32-bit C library and compiler, then build cldoctor again.",
                          {"g++-multilib", "glibc-devel.i686 libstdc++-static.i686", "lib32-glibc lib32-gcc-libs"})};
        }
    }
}

} // namespace cldoctor
