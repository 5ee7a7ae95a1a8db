#include "front/remedies/remedy.hpp"

#include <fmt/core.h>

namespace cldoctor {
namespace {

system::VariableChanges list_variable(const std::string& name, const Strings& entries) {
    return {{name, entries.empty() ? std::nullopt : std::optional(join(entries, ":"))}};
}

RemedyStep set_aside(const Registration& registration, const std::string& suffix) {
    return {RemedyStep::Kind::rename_file, registration.source, registration.source + suffix, !registration.writable};
}

std::string write_registration(const Facts& facts, const std::string& library, const std::string& file, bool writable) {
    // tee works under sudo, where a redirection would not.
    return fmt::format("printf '%s\\n' {} | {}", shell_word(library),
                       as_administrator(facts, "tee " + path_word(file), !writable));
}

/// The variable of a VARIABLE=LIBRARY source, with that entry replaced, or removed if `library` is empty.
void replace_entry(const Facts& facts, const Registration& registration, const std::string& library,
                   system::VariableChanges& changes) {
    const std::string name = registration.source.substr(0, registration.source.find('='));
    Strings entries =
        split(changes.contains(name) ? changes[name].value_or("") : facts.variable(name).value_or(""), ":");
    std::ranges::replace(entries, registration.library, library);
    std::erase(entries, "");
    changes[name] = list_variable(name, entries)[name];
}

} // namespace

std::string path_word(const std::string& path) { return shell_word(path.starts_with('-') ? "./" + path : path); }

std::string as_administrator(const Facts& facts, const std::string& command, bool needed) {
    return needed && !facts.report.machine.privileged ? "sudo " + command : command;
}

Remedy change_variables(std::string text, const system::VariableChanges& variables, Goal goal, int bits,
                        const std::string& driver) {
    Remedy remedy{std::move(text), {}, Trial{goal, bits, driver, {.variables = variables}}};
    for (const auto& [name, value] : variables) {
        remedy.steps.emplace_back(RemedyStep::Kind::set_variable, name, value);
    }
    return remedy;
}

Remedy remedy_for_kernel(const KernelCure* best, std::size_t cures_tried) {
    const std::string report = "Try another version of the driver, and tell its makers.";
    if (best == nullptr) {
        return {fmt::format("{} Use another device for such kernels. {}",
                            cures_tried > 0 ? "No option or switch that cldoctor tried cures it." : "No cure is known.",
                            report)};
    }
    const KernelCure& cure = *best;
    Remedy remedy =
        change_variables(cure.advice, {cure.variables.begin(), cure.variables.end()}, Goal::driver_works, 0);
    remedy.trial.reset();
    remedy.seen_to_work = cure.verified;
    remedy.text += cure.variables.empty() ? " The program must do that itself." : " The program need not change.";
    remedy.text += cure.verified ? " " + report : " This is the known cure; cldoctor --full tries it.";
    return remedy;
}

system::VariableChanges library_path_with(const Facts& facts, const std::string& folder) {
    Strings entries = split(facts.variable("LD_LIBRARY_PATH").value_or(""), ":");
    std::erase(entries, folder);
    entries.insert(entries.begin(), folder);
    return list_variable("LD_LIBRARY_PATH", entries);
}

system::VariableChanges library_path_without(const Facts& facts, const std::string& folder) {
    Strings entries = split(facts.variable("LD_LIBRARY_PATH").value_or(""), ":");
    std::erase_if(entries, [&](const std::string& entry) { return split(entry, "/") == split(folder, "/"); });
    return list_variable("LD_LIBRARY_PATH", entries);
}

Remedy disable_registrations(const Facts& facts, const Strings& sources, Goal goal, int bits) {
    std::vector<const Registration*> in_registry;
    std::ranges::transform(sources, std::back_inserter(in_registry),
                           [&](const std::string& source) { return facts.report.registration(source); });
    if (facts.is_windows()) {
        std::erase_if(in_registry, [](const Registration* each) { return each->key.empty(); });
        return in_registry.empty() ? Remedy{"Take the library out of OCL_ICD_FILENAMES."}
                                   : switch_registry_values(in_registry, false);
    }
    std::vector<RemedyStep> commands;
    system::VariableChanges variables;
    for (const std::string& source : sources) {
        if (const Registration& registration = *facts.report.registration(source); registration.is_file) {
            commands.push_back(set_aside(registration, ".disabled"));
        } else {
            replace_entry(facts, registration, "", variables);
        }
    }
    Remedy remedy = change_variables(commands.empty() ? "Take the library out of the variable."
                                                      : "Switch the registration off; renaming it back undoes that.",
                                     variables, goal, bits);
    remedy.steps.insert(remedy.steps.begin(), commands.begin(), commands.end());
    remedy.trial->change.drop = sources;
    return remedy;
}

Remedy rewrite_registration(const Facts& facts, const Registration& registration, const std::string& library, Goal goal,
                            int bits, const std::string& driver) {
    if (facts.is_windows()) {
        return {fmt::format("Register {} in its place.", library)};
    }
    if (!registration.is_file) {
        system::VariableChanges variables;
        replace_entry(facts, registration, library, variables);
        return change_variables("Name " + library + " in the variable.", variables, goal, bits, driver);
    }
    return {"Write the registration again, as one plain line that names " + library + ".",
            {set_aside(registration, ".bak"),
             write_registration(facts, library, registration.source, registration.writable)},
            Trial{goal, bits, driver, {.drop = {registration.source}, .add = {library}}}};
}

Remedy register_driver(const Facts& facts, const Driver& driver, const Loader& loader) {
    const std::string place = lookup_of(loader, facts.report.machine.variables).place;
    const bool writable = includes(facts.writable_places, place);
    std::string file = (std::filesystem::path(place) / (driver.id + ".icd")).string();
    while (facts.report.registration(file) != nullptr) {
        file.insert(file.size() - 4, "-new");
    }
    return {"Register the driver where the loader looks; renaming the new file undoes that.",
            {as_administrator(facts, "mkdir -p " + path_word(place), !writable),
             write_registration(facts, driver.registered_as, file, writable)},
            Trial{Goal::driver_listed, driver.bits, driver.id, {.add = {driver.registered_as}}}};
}

std::vector<Remedy> ways_to_another_copy(const Facts& facts, const Driver& driver, const std::string& name_or_path) {
    const DriverDetails& details = facts.details(driver);
    std::vector<Remedy> remedies;
    if (const LibraryLookup* lookup = details.trace.find(name_or_path);
        lookup != nullptr && lookup->source == "LD_LIBRARY_PATH") {
        remedies.push_back(change_variables(fmt::format("Take {} out of LD_LIBRARY_PATH.", folder_of(lookup->path)),
                                            library_path_without(facts, folder_of(lookup->path)), Goal::driver_works,
                                            driver.bits, driver.id));
    }
    for (const std::string& copy : facts.is_windows() ? Strings() : details.copies_of(name_or_path)) {
        remedies.push_back(change_variables(fmt::format("Let the driver find {}.", copy),
                                            library_path_with(facts, folder_of(copy)), Goal::driver_works, driver.bits,
                                            driver.id));
    }
    return remedies;
}

std::vector<Remedy> switch_loader(const Facts& facts, Goal goal, int bits, const std::string& driver) {
    std::vector<Remedy> remedies;
    const Loader* in_use = facts.report.loader_in_use(bits);
    if (facts.is_windows() || (in_use != nullptr && in_use->found_by == "option")) {
        return remedies;
    }
    if (const auto without = library_path_without(facts, in_use != nullptr ? folder_of(in_use->path) : "");
        in_use != nullptr && without != library_path_without(facts, "")) {
        remedies.push_back(
            change_variables("Take that loader's folder out of LD_LIBRARY_PATH.", without, goal, bits, driver));
    }
    for (const Loader& other : facts.report.loaders) {
        if (!other.in_use && other.bits == bits && other.load_error.empty()) {
            remedies.push_back(change_variables("Let programs get " + other.path + ".",
                                                library_path_with(facts, folder_of(other.path)), goal, bits, driver));
        }
    }
    return remedies;
}

} // namespace cldoctor
