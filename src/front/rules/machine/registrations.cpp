// Registrations that a loader silently drops, never reads, or reads twice.

#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

std::vector<const Driver*> drivers_of(const Facts& facts, const Registration& registration) {
    std::vector<const Driver*> drivers;
    for (const Driver& driver : facts.report.drivers) {
        if (includes(driver.registrations, registration.source)) {
            drivers.push_back(&driver);
        }
    }
    return drivers;
}

/// A draft about a registration. It also accounts for the absence of the drivers that depend on it.
Draft& about_registration(const Facts& facts, Drafts& drafts, const Registration& registration, std::string summary) {
    Draft& draft = drafts.add("registration " + registration.source, std::move(summary));
    draft.finding.registration = registration.source;
    draft.costs_device = true;
    if (!registration.library.empty()) {
        draft.finding.library = registration.library;
    }
    for (const Driver* driver : drivers_of(facts, registration)) {
        draft.finding.driver = driver->id;
        if (driver->state == State::ok && !facts.is_loaded(*driver)) {
            draft.subjects.push_back(subject_of(*driver));
        }
    }
    return draft;
}

/// Whether another registration already gets the same driver loaded.
bool is_redundant(const Facts& facts, const Registration& registration) {
    return std::ranges::any_of(drivers_of(facts, registration), [&](const Driver* driver) {
        return facts.is_loaded(*driver) && driver->registrations.size() > 1;
    });
}

std::vector<Remedy> ways_to_repair(const Facts& facts, const Registration& registration) {
    const auto drivers = drivers_of(facts, registration);
    std::vector<Remedy> remedies;
    if (!drivers.empty() && !is_redundant(facts, registration)) {
        remedies.push_back(rewrite_registration(facts, registration, registration.library, Goal::driver_listed,
                                                drivers.front()->bits, drivers.front()->id));
    } else {
        remedies.push_back(
            disable_registrations(facts, {registration.source}, Goal::nothing_lost, facts.report.main_bits()));
    }
    remedies.push_back({"The file must hold one plain line: the name of the driver's library. Reinstalling the driver "
                        "writes it again."});
    return remedies;
}

std::string why_dropped(const Facts& facts, const Driver& driver) {
    const Properties& properties = driver.platforms.front().properties;
    const PropertyValue extensions = property_value(properties, "CL_PLATFORM_EXTENSIONS");
    const bool ocl_icd = facts.report.loader_in_use(driver.bits)->family == LoaderFamily::ocl_icd;
    if (ocl_icd && !driver.exports_platform_info) {
        return "it neither exports clGetPlatformInfo nor gives it through clGetExtensionFunctionAddress";
    }
    if (!extensions.answered()) {
        return "its platform does not answer CL_PLATFORM_EXTENSIONS";
    }
    if (!includes(extensions.items, "cl_khr_icd")) {
        return "its platform does not list the extension cl_khr_icd";
    }
    return !property_value(properties, "CL_PLATFORM_ICD_SUFFIX_KHR").answered()
               ? "its platform does not answer CL_PLATFORM_ICD_SUFFIX_KHR"
               : "";
}

} // namespace

RULE("registration-unreadable", Rank::cause, Severity::warning, Blame::installation,
     "An .icd file cannot be read: it is a broken link, a folder, a FIFO, or lacks read permission. Loaders skip it "
     "without a word, except that ocl-icd waits for ever on a FIFO, which hangs every OpenCL program.") {
    for (const Registration& registration : facts.report.registrations) {
        if (registration.flaw < Flaw::unreadable || registration.flaw > Flaw::fifo) {
            continue;
        }
        Draft& draft = about_registration(facts, drafts, registration,
                                          fmt::format("{} {}.", registration.source, registration.flaw_text));
        draft.finding.evidence = {"The loader gets no driver from it."};
        if (registration.flaw == Flaw::fifo && facts.loader().family == LoaderFamily::ocl_icd &&
            registration.in_effect) {
            draft.finding.severity = Severity::error;
        }
        if (registration.flaw == Flaw::unreadable) {
            draft.remedies = {
                {"Let everyone read it.", {as_administrator(facts, "chmod a+r " + shell_word(registration.source))}}};
        } else {
            draft.remedies = ways_to_repair(facts, registration);
        }
    }
}

RULE("registration-malformed", Rank::cause, Severity::warning, Blame::installation,
     "Loaders take the bytes of an .icd file for a library's name, and forgive only one final line feed. A carriage "
     "return, a byte order mark, a blank, a quote or a comment becomes part of the name. A second line breaks Khronos "
     "loaders only, and is just a note under ocl-icd.") {
    for (const Registration& registration : facts.report.registrations) {
        if (registration.flaw < Flaw::too_large || registration.flaw > Flaw::extra_lines) {
            continue;
        }
        const bool forgiven = registration.flaw == Flaw::extra_lines &&
                              facts.loader().family != LoaderFamily::khronos &&
                              facts.loader().family != LoaderFamily::early_khronos;
        const std::string loss = registration.library.empty() ? ""
                                 : forgiven                   ? ", so Khronos loaders would drop it"
                                                              : ", so the loader cannot find " + registration.library;
        Draft& draft = about_registration(facts, drafts, registration,
                                          fmt::format("{} {}{}.", registration.source, registration.flaw_text, loss));
        draft.finding.evidence = {fmt::format("It starts: \"{}\"", printable(registration.content.substr(0, 120)))};
        draft.remedies = ways_to_repair(facts, registration);
        if (forgiven) {
            draft.finding.severity = Severity::note;
            draft.costs_device = false;
        } else if (registration.flaw == Flaw::empty && facts.loader_would_hang) {
            draft.finding.severity = Severity::error;
            draft.finding.evidence.emplace_back(
                "A Khronos loader takes an empty name for the program itself, and can deadlock on it.");
        }
    }
}

RULE("registration-not-read", Rank::variable, Severity::warning, Blame::installation,
     "A file names a driver, but the loader in use never reads it: its name does not end in .icd, or it lies in a "
     "folder that this loader does not look in. Conda's loader, for one, has a vendors folder of its own.") {
    for (const Driver& driver : facts.report.drivers) {
        if (driver.registrations.empty() || facts.is_loaded(driver) || !facts.is_dropped(driver)) {
            continue;
        }
        const Registration& registration = *facts.report.registration(driver.registrations.front());
        if (registration.in_effect || !registration.is_file) {
            continue;
        }
        const Loader& loader = *facts.report.loader_in_use(driver.bits);
        const bool misnamed = registration.flaw == Flaw::wrong_name;
        Draft& draft = drafts.add(
            driver,
            misnamed
                ? fmt::format("{} names {} but {}.", registration.source, registration.library, registration.flaw_text)
                : fmt::format("{}, but {} looks only in {}.", registered_phrase(facts, driver), loader_phrase(loader),
                              lookup_of(loader, facts.report.machine.variables).place));
        draft.finding.evidence = {
            "Asked directly, the driver " +
            (driver.devices.empty() ? "has a platform." : "offers " + driver.devices.front().name + ".")};
        draft.remedies = {register_driver(facts, driver, loader)};
    }
}

RULE("registration-duplicate", Rank::symptom, Severity::warning, Blame::installation,
     "One library is registered more than once. ocl-icd then lists its devices twice, and a program that uses every "
     "device shares each one with itself. Khronos loaders list it once, and there this is a note.") {
    for (const Driver& driver : facts.report.drivers) {
        Strings sources = driver.registrations;
        std::erase_if(sources, [&](const std::string& source) {
            return !facts.report.registration(source)->in_effect ||
                   facts.report.registration(source)->flaw != Flaw::none;
        });
        // On Windows one DLL in several places is normal.
        if (sources.size() < 2 || facts.is_windows() || driver.platforms.empty()) {
            continue;
        }
        std::ranges::sort(sources);
        const auto listing = facts.calm_listings.find(driver.bits);
        const bool twice = listing != facts.calm_listings.end() &&
                           std::ranges::count(listing->second.platforms, driver.platforms.front().library,
                                              &Platform::library) > std::ssize(driver.platforms);
        Draft& draft = drafts.add("duplicate " + join(sources, " "),
                                  fmt::format("{} register the same library, {}{}.", listed(sources), driver.library,
                                              twice ? ", so programs see each of its devices more than once" : ""));
        draft.finding.driver = driver.id;
        draft.finding.library = driver.library;
        draft.finding.registration = sources.back();
        draft.finding.severity = twice ? Severity::warning : Severity::note;
        draft.finding.evidence = sources;
        draft.remedies = {
            disable_registrations(facts, {sources.begin() + 1, sources.end()}, Goal::loader_lives, driver.bits)};
    }
}

RULE("driver-not-registered", Rank::cause, Severity::warning, Blame::installation,
     "A driver is on disk and has a device, but no .icd file tells the loader about it. This is common in containers, "
     "which are given the GPU's libraries but not its registration. It is only a note for a CPU driver on a machine "
     "that has another device.") {
    for (const Driver& driver : facts.report.drivers) {
        if (driver.registrations.empty() && !driver.reached_through && !driver.devices.empty()) {
            Draft& draft = drafts.add(driver, fmt::format("{} offers {}, but nothing registers it with the loader.",
                                                          driver.library, driver.devices.front().name));
            draft.finding.severity = driver.has_gpu() ? Severity::warning : Severity::note;
            draft.finding.evidence = {fmt::format("The loader looks in {}.", facts.lookup().place)};
            draft.remedies = {register_driver(facts, driver, facts.loader())};
            if (!facts.loader().load_error.empty()) {
                draft.remedies.front().trial.reset();
            }
        }
    }
}

RULE("driver-dropped", Rank::symptom, Severity::warning, Blame::undetermined,
     "A driver is rightly registered and works when asked directly, but the loader leaves it out. Loaders silently "
     "drop a driver that does not follow the cl_khr_icd extension, and then the driver is at fault. Otherwise this "
     "library may not be a loader for other vendors' drivers at all.") {
    for (const Driver& driver : facts.report.drivers) {
        if (!facts.is_loaded(driver) || !facts.is_dropped(driver) ||
            (driver.through_loader && driver.through_loader->died())) {
            continue;
        }
        const Loader& loader = *facts.report.loader_in_use(driver.bits);
        if (includes(loader.missing_symbols, "clGetPlatformIDs") || loader.family == LoaderFamily::wine) {
            continue;
        }
        const std::string why = why_dropped(facts, driver);
        Draft& draft = drafts.add(driver, fmt::format("{}, but {} leaves it out{}.", registered_phrase(facts, driver),
                                                      loader_phrase(loader), why.empty() ? "" : ": " + why));
        draft.finding.blame = !why.empty()                             ? Blame::driver
                              : loader.family == LoaderFamily::unknown ? Blame::loader
                                                                       : Blame::undetermined;
        draft.finding.evidence = {"Asked directly, it has the platform " + driver.platforms.front().name + "."};
        if (!why.empty() && includes(loader.variables, "OCL_ICD_ASSUME_ICD_EXTENSION")) {
            draft.remedies.push_back(change_variables("Tell the loader to skip that check.",
                                                      {{"OCL_ICD_ASSUME_ICD_EXTENSION", "1"}}, Goal::driver_listed,
                                                      driver.bits, driver.id));
        }
        std::ranges::copy(switch_loader(facts, Goal::driver_listed, driver.bits, driver.id),
                          std::back_inserter(draft.remedies));
        draft.remedies.push_back({"Try another version of the driver or of the loader."});
    }
}

} // namespace cldoctor
