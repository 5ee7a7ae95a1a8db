// Registered libraries that are absent, damaged, foreign, or no drivers.

#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

const system::Binary* own_file(const Facts& facts, const Driver& driver) {
    const auto& files = facts.details(driver).files;
    const auto file = files.find(driver.library);
    return file != files.end() && file->second.exists ? &file->second : nullptr;
}

/// Another copy of the library if one works, else no registration at all.
std::vector<Remedy> ways_without_it(const Facts& facts, const Driver& driver) {
    std::vector<Remedy> remedies;
    for (const std::string& copy :
         driver.registrations.empty() ? Strings{} : facts.details(driver).copies_of(driver.library)) {
        remedies.push_back(rewrite_registration(facts, *facts.report.registration(driver.registrations.front()), copy,
                                                Goal::more_devices, driver.bits));
    }
    const std::string package = facts.details(driver).package_of(driver.library);
    if (package.empty()) {
        remedies.push_back(
            disable_registrations(facts, driver.registrations, Goal::nothing_lost, facts.report.main_bits()));
    }
    remedies.push_back(reinstall(facts, driver.library, package));
    return remedies;
}

} // namespace

RULE("library-missing", Rank::cause, Severity::warning, Blame::installation,
     "A registration names a library that is not there. A full path is usually left over from a driver that was "
     "removed or upgraded. A bare name is looked for on the library search path only, and a relative path in each "
     "program's working folder.") {
    for (const Driver& driver : facts.report.drivers) {
        if (driver.state != State::not_loaded || own_file(facts, driver) != nullptr ||
            !driver.error.starts_with(driver.registered_as + ": cannot open")) {
            continue;
        }
        const std::string why = !has_folder(driver.registered_as) ? "which is not on the library search path"
                                : Path(driver.registered_as).is_absolute()
                                    ? "which does not exist"
                                    : "a relative path, which the loader looks for in each program's working folder";
        Draft& draft = drafts.add(driver, fmt::format("{}, {}.", registered_phrase(facts, driver), why));
        draft.finding.evidence = {driver.error};
        for (const std::string& copy : facts.details(driver).copies_of(driver.library)) {
            draft.finding.evidence.push_back("There is a file of that name at " + copy + ".");
        }
        draft.remedies = ways_without_it(facts, driver);
    }
}

RULE("library-damaged", Rank::cause, Severity::warning, Blame::installation,
     "A driver, or a library that it needs, is cut short, empty, unreadable or not a library at all, as after an "
     "interrupted download or a full disk. A library that is cut short can kill the process that loads it.") {
    for (const Driver& driver : facts.report.drivers) {
        const DriverDetails& details = facts.details(driver);
        const auto damaged =
            std::ranges::find_if(details.files, [](const auto& file) { return !file.second.damage.empty(); });
        if (damaged == details.files.end() || (driver.state != State::not_loaded && !driver.died())) {
            continue;
        }
        const std::string& path = damaged->first;
        const bool own = path == driver.library;
        Draft& draft = drafts.add(driver, fmt::format("{}, {} is damaged: {}.", registered_phrase(facts, driver),
                                                      own ? "which" : "but " + path + ", which it needs,",
                                                      damaged->second.damage));
        draft.finding.evidence = driver_failure_evidence(facts, driver);
        draft.remedies = own ? ways_without_it(facts, driver) : ways_to_another_copy(facts, driver, path);
        draft.remedies.push_back(reinstall(facts, path, details.package_of(path)));
    }
}

RULE("wrong-architecture", Rank::cause, Severity::warning, Blame::installation,
     "A registered library was built for another processor or word size than the programs that need it. On Linux both "
     "word sizes read the same registrations, so a 32-bit driver beside its 64-bit twin is normal and is not "
     "reported.") {
    for (const Driver& driver : facts.report.drivers) {
        const system::Binary* file = own_file(facts, driver);
        if (driver.state == State::not_loaded && file != nullptr &&
            (file->foreign || (file->bits != 0 && file->bits != driver.bits))) {
            Draft& draft =
                drafts.add(driver, fmt::format("{}, which is built for {}-bit {}; programs here are {}-bit {}.",
                                               registered_phrase(facts, driver), file->bits, file->architecture,
                                               driver.bits, facts.report.machine.architecture));
            draft.finding.evidence = {driver.error};
            draft.remedies = ways_without_it(facts, driver);
            // Without a 32-bit worker, a 32-bit twin of a working driver is not known to be wrong.
            if (!file->foreign && facts.has_usable_device() && !facts.is_windows()) {
                draft.finding.severity = Severity::note;
                draft.remedies = {{"It may serve 32-bit programs, which were not examined."}};
            }
        } else if (driver.bits != facts.report.main_bits() && driver.state == State::ok && !facts.is_windows() &&
                   facts.driver(facts.report.main_bits(), driver.id) == nullptr) {
            Draft& draft = drafts.add("only 32 bits " + driver.id,
                                      fmt::format("{}, which {}-bit programs cannot use.",
                                                  registered_phrase(facts, driver), facts.report.main_bits()));
            draft.finding.library = driver.library;
            draft.finding.severity = Severity::note;
            draft.finding.evidence = {fmt::format("It works in {} bits.", driver.bits)};
            draft.costs_device = true;
            draft.remedies = {
                {fmt::format("Install the {}-bit build of the driver as well.", facts.report.main_bits())}};
        }
    }
}

RULE("not-a-driver", Rank::cause, Severity::warning, Blame::installation,
     "A registered library loads, but is not an installable OpenCL driver. It may be a loader, another library of the "
     "same product, or a driver built without ICD support. Loaders drop it silently.") {
    for (const Driver& driver : facts.report.drivers) {
        if (driver.state == State::not_a_driver) {
            Draft& draft = drafts.add(driver, fmt::format("{}, which is not an OpenCL driver: {}.",
                                                          registered_phrase(facts, driver), driver.error));
            draft.finding.evidence = {"The file is " + driver.library + "."};
            draft.remedies = {
                disable_registrations(facts, driver.registrations, Goal::nothing_lost, facts.report.main_bits()),
                {"Register the library that the driver's makers name."}};
        }
    }
}

RULE("driver-not-loaded", Rank::symptom, Severity::warning, Blame::undetermined,
     "The dynamic linker refuses a registered library, for a reason that cldoctor has no rule for. The evidence has "
     "the linker's own words.") {
    for (const Driver& driver : facts.report.drivers) {
        if (driver.state == State::not_loaded) {
            Draft& draft =
                drafts.add(driver, fmt::format("{}, which does not load{}.", registered_phrase(facts, driver),
                                               contains(driver.error, "DllMain") ? ", because a DllMain fails" : ""));
            draft.finding.evidence = driver_failure_evidence(facts, driver);
            draft.remedies = {reinstall(facts, driver.library, facts.details(driver).package_of(driver.library))};
        }
    }
}

} // namespace cldoctor
