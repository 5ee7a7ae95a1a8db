// Loaders that are missing, damaged, old, fatal or at odds with each other.

#include "front/inventory/drivers.hpp"
#include "front/inventory/libraries.hpp"
#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"
#include "opencl/entry_table.hpp"
#include "opencl/version.hpp"

namespace cldoctor {
namespace {

/// Fedora has two loaders that conflict, so dnf is asked for the library and keeps the one that is there.
const Packages loader_packages{"ocl-icd-libopencl1", "'libOpenCL.so.1()(64bit)'", "ocl-icd", "libOpenCL1"};

std::string loader_subject(int bits) { return fmt::format("loader {}", bits); }

int newest_platform(const Facts& facts, int bits) {
    int newest = 0;
    for (const Driver& driver : facts.report.drivers) {
        for (const Platform& platform : driver.platforms) {
            newest = std::max(newest, driver.bits == bits ? parse_version(platform.version).value_or(0) : 0);
        }
    }
    return newest;
}

Strings devices_beyond(const Survey& more, const Survey& fewer) {
    Strings names;
    for (const Device& device : more.devices) {
        if (!lists(fewer, {.platforms = {more.platforms.at(device.platform)}})) {
            add_once(names, device.name);
        }
    }
    return names;
}

bool was_heard(const Loader& loader) { return loader.listing.state != State::skipped && !loader.listing.died(); }

/// Why `blind` lacks what `seeing` has, where their habits tell.
std::string why_blind(const Facts& facts, const Loader& blind, const Loader& seeing) {
    const Lookup own = lookup_of(blind, facts.report.machine.variables);
    const Lookup other = lookup_of(seeing, facts.report.machine.variables);
    if (facts.variable("OCL_ICD_FILENAMES") && other.reads_filenames && !own.reads_filenames) {
        return "it ignores OCL_ICD_FILENAMES";
    }
    if (blind.family == LoaderFamily::early_khronos && !own.variable.empty() && !own.place.ends_with('/')) {
        return "it needs " + own.variable + " to end in a slash";
    }
    return own.place != other.place ? fmt::format("it reads {} and not {}", own.place, other.place)
                                    : "it accepts other registrations";
}

std::vector<Remedy> cures_for_blindness(const Facts& facts, const Loader& blind, const Loader& seeing) {
    const Lookup own = lookup_of(blind, facts.report.machine.variables);
    const Lookup other = lookup_of(seeing, facts.report.machine.variables);
    std::vector<Remedy> remedies;
    if (other.place != own.place || !own.place.ends_with('/')) {
        remedies.push_back(
            change_variables("Point every loader at the same folder.",
                             {{"OCL_ICD_VENDORS", other.place + (other.place.ends_with('/') ? "" : "/")}},
                             Goal::more_devices, blind.bits));
    }
    for (const Driver& driver : facts.report.drivers) {
        if (driver.bits == blind.bits && driver.state == State::ok && lists(seeing.listing, driver) &&
            !lists(blind.listing, driver)) {
            remedies.push_back(register_driver(facts, driver, blind));
        }
    }
    for (Remedy& remedy : remedies) {
        remedy.trial->change.loader = blind.path;
    }
    return remedies;
}

} // namespace

RULE("loader-missing", Rank::cause, Severity::error, Blame::installation,
     "Programs link to the OpenCL loader, libOpenCL.so.1, which in turn finds the drivers. Without it they do not even "
     "start. cldoctor still examines the registered drivers directly.") {
    const Loader& loader = facts.loader();
    if (loader.in_use && loader.path.empty() && !facts.report.interrupted) {
        Draft& draft = drafts.add(
            loader_subject(loader.bits),
            fmt::format("There is no {}-bit OpenCL loader on the library search path, so OpenCL programs cannot start.",
                        loader.bits));
        draft.finding.bits = loader.bits;
        draft.finding.evidence = {loader.load_error};
        draft.remedies = switch_loader(facts, Goal::more_devices, loader.bits);
        draft.remedies.push_back(
            install(facts, "Install the loader.",
                    loader.bits == 32 && facts.report.machine.architecture == "x86_64"
                        ? Packages{"ocl-icd-libopencl1:i386", "libOpenCL.so.1", "lib32-ocl-icd", "libOpenCL1-32bit"}
                        : loader_packages));
    }
}

RULE("loader-damaged", Rank::cause, Severity::error, Blame::installation,
     "The first file called libOpenCL.so.1 on the search path cannot be loaded, or is not an OpenCL library. It hides "
     "any sound loader that comes after it.") {
    for (const Loader& loader : facts.report.loaders) {
        const bool hollow = includes(loader.missing_symbols, "clGetPlatformIDs");
        if (loader.in_use && !loader.path.empty() && (!loader.load_error.empty() || hollow)) {
            Draft& draft = drafts.add(loader_subject(loader.bits),
                                      fmt::format("The loader that programs get, {}, {}.", loader.path,
                                                  hollow ? "has no OpenCL functions" : "does not load"));
            draft.subjects.insert(draft.subjects.begin(), "loader " + loader.path);
            draft.finding.library = loader.path;
            draft.finding.bits = loader.bits;
            draft.finding.severity = loader.bits == facts.report.main_bits() ? Severity::error : Severity::warning;
            draft.finding.evidence = {hollow ? "It does not export clGetPlatformIDs." : loader.load_error};
            draft.costs_device = true;
            draft.remedies = switch_loader(facts, Goal::more_devices, loader.bits);
            draft.remedies.push_back(reinstall(facts, loader.path, facts.loader_package));
        }
    }
}

RULE("loader-outdated", Rank::context, Severity::warning, Blame::loader,
     "The loader lacks entry points of a newer OpenCL. A program that uses one fails to start, with a message such as "
     "\"version `OPENCL_2.0' not found\". Often a vendor's old copy comes before the system's on the search path. It "
     "is only a note if no driver here is that new.") {
    for (const Loader& loader : facts.report.loaders) {
        if (!loader.in_use || loader.missing_symbols.empty() || loader.family == LoaderFamily::wine) {
            continue;
        }
        int oldest = version_of(99, 0);
        for (const std::string& symbol : loader.missing_symbols) {
            oldest = std::min(oldest, info_of(entry_named(symbol).value()).since);
        }
        Draft& draft = drafts.add(loader_subject(loader.bits),
                                  fmt::format("Programs that use OpenCL {} calls cannot start: {} lacks them.",
                                              version_text(oldest), loader_phrase(loader)));
        draft.finding.library = loader.path;
        draft.finding.bits = loader.bits;
        draft.finding.severity = oldest <= std::max(newest_platform(facts, loader.bits), version_of(2, 0))
                                     ? Severity::warning
                                     : Severity::note;
        draft.finding.evidence = {"It does not export " + listed(loader.missing_symbols) + "."};
        draft.remedies = switch_loader(facts, Goal::complete_loader, loader.bits);
        draft.remedies.push_back(install(facts, "Install a current loader.", loader_packages));
    }
}

RULE("loader-link-missing", Rank::symptom, Severity::note, Blame::installation,
     "Some programs open the loader as libOpenCL.so, a link that distributions keep in their development package. "
     "Those programs find no OpenCL here, while programs that use libOpenCL.so.1 do.") {
    if (facts.has_unversioned_loader == false) {
        Draft& draft =
            drafts.add("loader link", "Programs that open libOpenCL.so, without the .1, will not find the loader.");
        draft.finding.evidence = {"The loader is " + facts.loader().path + "."};
        draft.remedies = {install(facts, "If you use such a program, install the loader's development package.",
                                  {"ocl-icd-opencl-dev", "/usr/lib64/libOpenCL.so", "ocl-icd", "ocl-icd-devel"})};
    }
}

RULE("loader-crash", Rank::symptom, Severity::error, Blame::undetermined,
     "Asking the loader for its platforms kills or hangs the process, though each driver works when asked directly and "
     "no two drivers clash. The cause may be a layer, the loader, or a driver's dispatch table; the stack shows which "
     "library was running.") {
    const auto draft_for = [&](const std::string& subject, const Loader& loader, const Survey& listing) -> Draft& {
        const Incident& incident = listing.incident.value();
        Draft& draft = drafts.add(subject, fmt::format("A program that asks {} for its platforms {}.",
                                                       loader_phrase(loader), incident_phrase(incident)));
        draft.finding.library = incident.fault ? incident.fault->library : loader.path;
        draft.finding.call = incident.call;
        draft.finding.bits = loader.bits;
        draft.finding.evidence = incident_evidence(incident);
        draft.costs_device = true;
        if (facts.variable("OPENCL_LAYERS")) {
            draft.remedies.push_back(change_variables("Run without the layers.", {{"OPENCL_LAYERS", std::nullopt}},
                                                      Goal::rest_listed, loader.bits));
        }
        std::ranges::copy(switch_loader(facts, Goal::rest_listed, loader.bits), std::back_inserter(draft.remedies));
        return draft;
    };
    for (const Driver& driver : facts.report.drivers) {
        if (driver.through_loader && driver.through_loader->died() && facts.is_loaded(driver)) {
            const auto& fault = driver.through_loader->incident.value().fault;
            // A layer that kills every driver's listing is one cause.
            Draft& draft = draft_for("loader death " + (fault ? fault->library : driver.id),
                                     *facts.report.loader_in_use(driver.bits), *driver.through_loader);
            draft.finding.evidence.insert(draft.finding.evidence.begin(),
                                          registered_phrase(facts, driver) + ", which works when asked directly.");
            draft.remedies.push_back(
                disable_registrations(facts, driver.registrations, Goal::nothing_lost, driver.bits));
        }
    }
    for (const auto& [bits, listing] : facts.calm_listings) {
        if (listing.died()) {
            draft_for(fmt::format("together {}", bits), *facts.report.loader_in_use(bits), listing);
        }
    }
}

RULE("loaders-disagree", Rank::symptom, Severity::warning, Blame::installation,
     "This machine has several loaders, and they list different devices, so one program sees a device and another does "
     "not. Loaders differ in the folder and the variables that they read. It is only a note if the loader that lacks "
     "the device is on no search path.") {
    for (const Loader& other : facts.report.loaders) {
        const Loader* in_use = facts.report.loader_in_use(other.bits);
        if (other.in_use || in_use == nullptr || !was_heard(other) || !was_heard(*in_use)) {
            continue;
        }
        const bool other_is_blind = !devices_beyond(in_use->listing, other.listing).empty();
        const Loader& blind = other_is_blind ? other : *in_use;
        const Loader& seeing = other_is_blind ? *in_use : other;
        const Strings unseen = devices_beyond(seeing.listing, blind.listing);
        // Where cldoctor knows the driver, the finding about that driver gives the cause.
        const bool explained = !other_is_blind && std::ranges::any_of(facts.report.drivers, [&](const Driver& driver) {
            return facts.is_dropped(driver) && lists(other.listing, driver);
        });
        if (unseen.empty() || explained) {
            continue;
        }
        const std::string why = why_blind(facts, blind, seeing);
        Draft& draft = drafts.add(
            fmt::format("blind {} {} {}", other.bits, why, listed(unseen)),
            fmt::format("Programs that get {} do not see {}, because {}.", loader_phrase(blind), listed(unseen), why));
        draft.finding.library = blind.path;
        draft.finding.bits = other.bits;
        draft.finding.severity = other.found_by == name_of(Origin::toolkit) ? Severity::note : Severity::warning;
        draft.finding.evidence = {fmt::format("Programs that get {} do, {} get that one.", loader_phrase(seeing),
                                              other_is_blind ? "and most" : "but most do not")};
        draft.costs_device = !other_is_blind;
        draft.remedies = cures_for_blindness(facts, blind, seeing);
        if (!other_is_blind) {
            std::ranges::copy(switch_loader(facts, Goal::more_devices, other.bits), std::back_inserter(draft.remedies));
        }
    }
}

} // namespace cldoctor
