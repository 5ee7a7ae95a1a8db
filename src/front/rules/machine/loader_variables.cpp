// Variables that were meant to steer the loader and do not.

#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

/// Under Wine the variables reach the host's loader, which is out of sight.
bool is_known(const Loader& loader) {
    return loader.family != LoaderFamily::unknown && loader.family != LoaderFamily::wine;
}

/// Drivers that work, and that the loader leaves out because it does not read this variable.
std::vector<const Driver*> lost_drivers(const Facts& facts, const std::string& name) {
    const std::string value = facts.variable(name).value_or("");
    std::vector<const Driver*> lost;
    for (const Driver& driver : facts.report.drivers) {
        const bool named = std::ranges::any_of(driver.registrations, [&](const std::string& source) {
            const Registration& registration = *facts.report.registration(source);
            return !registration.in_effect && registration.flaw != Flaw::wrong_name &&
                   (registration.is_file ? name != "OCL_ICD_FILENAMES" && contains(source, value)
                                         : source.starts_with(name + "="));
        });
        if (named && driver.bits == facts.report.main_bits() && facts.is_dropped(driver) && !facts.is_loaded(driver)) {
            lost.push_back(&driver);
        }
    }
    return lost;
}

void draft_ignored(const Facts& facts, Drafts& drafts, const std::string& name, const std::string& why,
                   std::vector<Remedy> remedies) {
    const auto lost = lost_drivers(facts, name);
    Strings names;
    for (const Driver* driver : lost) {
        names.push_back(file_name(driver->library));
    }
    const std::string summary = fmt::format("{} is set, but {} {}{}.", name, loader_phrase(facts.loader()), why,
                                            lost.empty() ? "" : ", so programs do not see " + listed(names));
    Draft& draft = lost.empty() ? drafts.add("variable " + name, summary) : drafts.add(*lost.front(), summary);
    draft.identity().argument = name;
    draft.finding.severity = lost.empty() ? Severity::note : Severity::warning;
    draft.finding.evidence = {name + "=" + *facts.variable(name),
                              "This loader reads " + listed(facts.loader().variables, 8) + "."};
    for (const Driver* driver : lost) {
        draft.subjects.push_back(subject_of(*driver));
    }
    if (lost.empty()) {
        draft.remedies = {{"Nothing is lost by it here. Unset it unless another loader needs it."}};
        return;
    }
    draft.remedies = std::move(remedies);
    const Lookup lookup = facts.lookup();
    if (lookup.variable.empty() || (name == "OCL_ICD_FILENAMES" && includes(facts.vendor_folders, lookup.place))) {
        Remedy all = register_driver(facts, *lost.front(), facts.loader());
        for (const Driver* driver : std::span(lost).subspan(1)) {
            all.steps.push_back(register_driver(facts, *driver, facts.loader()).steps.back());
            all.trial->change.add.push_back(driver->registered_as);
        }
        draft.remedies.push_back(all);
    } else if (name == "OCL_ICD_FILENAMES") {
        draft.remedies.push_back(change_variables("Name the library in the variable that this loader reads.",
                                                  {{"OCL_ICD_VENDORS", lost.front()->registered_as}},
                                                  Goal::more_devices, facts.report.main_bits()));
    }
    std::ranges::copy(switch_loader(facts, Goal::more_devices, facts.report.main_bits()),
                      std::back_inserter(draft.remedies));
}

Remedy point_at(const Facts& facts, const std::string& text, const std::string& folder) {
    return change_variables(text, {{"OCL_ICD_VENDORS", folder + (folder.ends_with('/') ? "" : "/")}},
                            Goal::more_devices, facts.report.main_bits());
}

} // namespace

RULE("variable-ignored", Rank::cause, Severity::warning, Blame::installation,
     "Loaders read different variables. Only Khronos loaders read OCL_ICD_FILENAMES; only ocl-icd reads "
     "OPENCL_VENDOR_PATH, or takes a file for OCL_ICD_VENDORS; and the CUDA toolkit's loader needs OCL_ICD_VENDORS to "
     "end in a slash. It is only a note if no driver is lost by it.") {
    const Loader& loader = facts.loader();
    for (const auto& [name, value] : facts.report.machine.variables) {
        if (!is_known(loader) || value.empty()) {
            continue;
        }
        const Strings steering{"OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OCL_ICD_VENDORS", "OCL_ICD_DEFAULT_PLATFORM",
                               "OPENCL_LAYERS"};
        if (includes(steering, name) && !includes(loader.variables, name)) {
            draft_ignored(facts, drafts, name, "does not read it",
                          name == "OPENCL_VENDOR_PATH"
                              ? std::vector{point_at(facts, "Use the variable that every loader reads.", value)}
                              : std::vector<Remedy>{});
        } else if (name == "OCL_ICD_VENDORS" && !lost_drivers(facts, name).empty()) {
            const Registration& first =
                *facts.report.registration(lost_drivers(facts, name).front()->registrations.front());
            if (!first.is_file || first.source.ends_with(value)) {
                draft_ignored(facts, drafts, name, "takes only a folder for it",
                              {change_variables("Name the library in the variable that this loader has for that.",
                                                {{"OCL_ICD_FILENAMES", first.library}, {name, "/dev/null/"}},
                                                Goal::more_devices, loader.bits)});
            } else {
                draft_ignored(facts, drafts, name, "needs it to end in a slash",
                              {point_at(facts, "Add the slash.", value)});
            }
        }
    }
}

RULE("variable-points-nowhere", Rank::cause, Severity::warning, Blame::installation,
     "A loader variable names a folder, layer or platform that is not there. OCL_ICD_VENDORS replaces the usual "
     "folder, so a stale value hides every driver.") {
    const Lookup lookup = facts.lookup();
    const int bits = facts.report.main_bits();
    const auto is_absent = [&](const std::string& path) {
        return facts.path_exists.contains(path) && !facts.path_exists.at(path);
    };
    const auto draft_for = [&](const std::string& name, const std::string& what, Goal goal) -> Draft& {
        Draft& draft = drafts.add("variable " + name, fmt::format("{} {}.", name, what));
        draft.identity().argument = name;
        draft.finding.evidence = {name + "=" + facts.variable(name).value_or("")};
        draft.remedies = {change_variables("Unset it.", {{name, std::nullopt}}, goal, bits),
                          {"Correct the variable, or unset it.", {{RemedyStep::Kind::set_variable, name}}}};
        return draft;
    };
    const bool names_nothing = std::ranges::all_of(facts.report.registrations, [](const Registration& each) {
        return each.source.starts_with("OCL_ICD_FILENAMES=");
    });
    if (!lookup.variable.empty() && names_nothing && (lookup.place.empty() || is_absent(lookup.place)) &&
        !facts.has_usable_device()) {
        draft_for(lookup.variable,
                  lookup.place.empty()
                      ? "is empty, which this loader takes for a folder with no drivers"
                      : fmt::format("names {}, which does not exist, so the loader finds no driver", lookup.place),
                  Goal::more_devices)
            .costs_device = true;
    }
    for (const std::string& layer : split(facts.variable("OPENCL_LAYERS").value_or(""), ":")) {
        if (contains(layer, "/") && is_absent(layer)) {
            draft_for("OPENCL_LAYERS",
                      fmt::format("names {}, which does not exist, so that layer is silently left out", layer),
                      Goal::nothing_lost);
        }
    }
    const auto index = facts.variable("OCL_ICD_DEFAULT_PLATFORM");
    const std::size_t platforms = facts.loader().listing.platforms.size();
    if (index && platforms > 0 && includes(facts.loader().variables, "OCL_ICD_DEFAULT_PLATFORM") &&
        (index->empty() || index->size() > 6 || index->find_first_not_of("0123456789") != std::string::npos ||
         std::stoul(*index) >= platforms)) {
        draft_for(
            "OCL_ICD_DEFAULT_PLATFORM",
            fmt::format("is not a number below {}, the count of platforms, so programs that name no platform fail",
                        platforms),
            Goal::nothing_lost);
    }
}

} // namespace cldoctor
