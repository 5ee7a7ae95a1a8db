#include "front/commands/check/driver_details.hpp"

#include "front/harness/parallel.hpp"
#include "front/harness/queries.hpp"
#include "front/harness/reduction.hpp"
#include "front/inventory/drivers.hpp"
#include "front/inventory/libraries.hpp"
#include "front/inventory/machine.hpp"
#include "front/knowledge/known_drivers.hpp"
#include "front/remedies/experiment.hpp"
#include "system/files.hpp"
#include "system/library.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t most_missing_modules = 6;

void look_into(const std::string& name, const Driver& driver, DriverDetails& details) {
    if (name.empty() || details.copies.contains(file_name(name))) {
        return;
    }
    Strings& copies = details.copies[file_name(name)] = find_copies(file_name(name), driver.bits, driver.library);
    if (has_folder(name)) {
        details.files[name] = system::inspect_binary(name);
        std::erase_if(copies,
                      [&](const std::string& copy) { return system::real_path(copy) == system::real_path(name); });
    }
}

void follow_trace(const Driver& driver, const std::string& error, DriverDetails& details) {
    look_into(subject_of_error(error), driver, details);
    std::size_t missing = 0;
    for (auto lookup = details.trace.lookups.rbegin(); lookup != details.trace.lookups.rend(); ++lookup) {
        if (lookup->found) {
            details.files[lookup->path] = system::inspect_binary(lookup->path);
        } else if (++missing <= most_missing_modules) {
            look_into(lookup->name, driver, details);
        }
    }
    for (const auto& [path, file] : details.files) {
        if (path == driver.library || path == subject_of_error(error) || !file.damage.empty()) {
            details.packages[path] = package_owning(path);
        }
    }
}

Strings cache_variables_of(const Driver& driver) {
    // A variable is advised only to a driver whose file holds its name, or that wraps the driver that reads it.
    const std::string image = system::read_start(driver.library, std::size_t{8} << 20);
    Strings names = driver_cache_variables();
    std::erase_if(names, [&](const std::string& name) {
        const auto reads_it = [&](const std::string& path) { return known_library(path).cache_variable == name; };
        return !contains(image, name) && !system::variable(name) &&
               (reads_it(driver.library) || std::ranges::none_of(driver.loaded_libraries, reads_it));
    });
    names.insert(names.end(), {"XDG_CACHE_HOME", system::temporary_folder_variable()});
    return names;
}

/// The folders that the driver may be using, and that it has not managed to make or may not write to.
Strings unwritable_folders_among(Strings variables) {
    const bool uses_home = !system::variable("XDG_CACHE_HOME") && system::temporary_folder_variable() == "TMPDIR";
    if (uses_home) {
        variables.insert(variables.begin(), "HOME");
    }
    Strings folders;
    for (const std::string& name : variables) {
        const auto value = system::variable(name);
        const std::filesystem::path folder = value.value_or("") + (name == "HOME" ? "/.cache" : "");
        if (value && (!system::is_folder(folder) || !system::may_write(folder))) {
            folders.push_back(folder.string() + (name == "HOME" ? ", under HOME" : ", which " + name + " names"));
        }
    }
    return folders;
}

/// Sets of variables to try without, likeliest first. Removing too much can itself break a driver,
/// which is why the search path is tried apart, and each related variable by itself.
std::vector<Strings> suspect_sets(bool thorough) {
    Strings related;
    Strings linker;
    Strings others;
    for (const auto& [name, value] : system::environment()) {
        if (name == "LD_LIBRARY_PATH" || name == "LD_PRELOAD") {
            linker.push_back(name);
        } else if (name.starts_with("OCL_ICD_") || name == "PATH" || name == "HOME" || name == "TMPDIR") {
            continue;
        } else {
            (bears_on_opencl(name) ? related : others).push_back(name);
        }
    }
    std::vector<Strings> sets{related, linker};
    if (thorough) {
        sets.push_back(others);
        for (std::size_t index = 0; related.size() > 1 && index < std::min<std::size_t>(related.size(), 12); ++index) {
            sets.push_back({related[index]});
        }
        sets.push_back(related);
        sets.back().insert(sets.back().end(), linker.begin(), linker.end());
        sets.back().insert(sets.back().end(), others.begin(), others.end());
    }
    std::erase(sets, Strings{});
    return sets;
}

system::VariableChanges find_cure(Harness& harness, const Facts& facts, const Driver& driver) {
    const auto cures = [&](const system::VariableChanges& variables) {
        return succeeds(harness, facts, {Goal::driver_lists, driver.bits, driver.id, {.variables = variables}});
    };
    const auto without = [](const Strings& names) {
        system::VariableChanges variables;
        for (const std::string& name : names) {
            variables[name] = std::nullopt;
        }
        return variables;
    };
    const Strings folders = split(facts.variable("LD_LIBRARY_PATH").value_or(""), ":");
    const auto without_folders = [&](const Strings& removed) {
        Strings kept = folders;
        std::erase_if(kept, [&](const std::string& folder) { return includes(removed, folder); });
        return system::VariableChanges{
            {"LD_LIBRARY_PATH", kept.empty() ? std::nullopt : std::optional(join(kept, ":"))}};
    };
    const bool hangs = failing_step(facts, driver, harness.timeout()).timeout.has_value();
    for (const Strings& suspects : suspect_sets(!hangs)) {
        if (!cures(without(suspects))) {
            continue;
        }
        const Strings guilty = least_subset(suspects, [&](const Strings& names) { return cures(without(names)); });
        if (guilty != Strings{"LD_LIBRARY_PATH"}) {
            return without(guilty);
        }
        return without_folders(
            least_subset(folders, [&](const Strings& removed) { return cures(without_folders(removed)); }));
    }
    // The driver may need one folder of the search path and be broken by another.
    for (const std::string& folder : folders.size() > 1 && folders.size() <= 12 && !hangs ? folders : Strings{}) {
        if (cures(without_folders({folder}))) {
            return without_folders({folder});
        }
    }
    return {};
}

void investigate_failure(Harness& harness, const Facts& facts, const Driver& driver, DriverDetails& details) {
    if (const WorkerSetup step = failing_step(facts, driver, harness.timeout()); !step.timeout) {
        details.trace = trace_loading(harness, step);
    }
    follow_trace(driver, driver.state == State::not_loaded ? driver.error : "", details);
    const bool file_is_at_fault = has_folder(driver.library) && (!details.files[driver.library].exists ||
                                                                 !details.files[driver.library].damage.empty());
    if (!file_is_at_fault) {
        details.cache_variables = cache_variables_of(driver);
        details.unwritable_folders = unwritable_folders_among(details.cache_variables);
        details.cure = find_cure(harness, facts, driver);
    }
}

void load_as_other_programs_do(Harness& harness, const Facts& facts, const Driver& driver, DriverDetails& details) {
    WorkerSetup bound = direct_setup(driver);
    bound.job.bind_now = true;
    details.in_cxx_program = survey_confirmed(harness, cxx_program_setup(driver));
    if (facts.is_dropped(driver)) {
        details.fully_bound = survey_once(harness, bound);
    }
    if (details.fully_bound && details.fully_bound->state == State::not_loaded) {
        details.trace = trace_loading(harness, bound);
    } else if (details.in_cxx_program->state == State::not_loaded) {
        details.trace = trace_loading(harness, cxx_program_setup(driver));
        follow_trace(driver, details.in_cxx_program->error, details);
    }
}

} // namespace

void inspect_files(Facts& facts) {
    for (const Driver& driver : facts.report.drivers) {
        DriverDetails& details = facts.driver_details[{driver.bits, driver.id}];
        details.real_library = system::real_path(driver.library);
        if (driver.state != State::ok) {
            look_into(driver.library, driver, details);
            look_into(driver.state == State::not_loaded ? subject_of_error(driver.error) : "", driver, details);
        }
    }
    for (const char* name : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OPENCL_LAYER_PATH", "OPENCL_LAYERS"}) {
        const std::string value = facts.variable(name).value_or("");
        for (const std::string& path : split(value, std::string_view(name) == "OPENCL_LAYERS" ? ":" : "")) {
            facts.path_exists[path] = system::path_exists(path);
        }
    }
    for (const Layer& layer : facts.report.layers) {
        facts.path_exists[layer.library] = system::path_exists(layer.library);
    }
    for (const Loader& loader : facts.report.loaders) {
        const std::filesystem::path place = lookup_of(loader, facts.report.machine.variables).place;
        if (system::may_write(system::path_exists(place) ? place : place.parent_path())) {
            facts.writable_places.push_back(place.string());
        }
        if (system::is_folder(place)) {
            facts.vendor_folders.push_back(place.string());
        }
    }
    if (!facts.loader().load_error.empty()) {
        facts.loader_package = package_owning(facts.loader().path);
    }
    facts.temporary_folder = system::ScratchFolder().path().parent_path().string();
}

void gather_driver_details(Harness& harness, Facts& facts) {
    for_each_in_parallel(facts.report.drivers, [&](const Driver& driver) {
        DriverDetails& details = facts.driver_details.at({driver.bits, driver.id});
        if (facts.is_failing(driver)) {
            investigate_failure(harness, facts, driver, details);
        } else if (driver.state == State::ok && !driver.registrations.empty() && !system::cxx_runtime_name().empty()) {
            load_as_other_programs_do(harness, facts, driver, details);
        }
    });
    if (facts.loader().found_by == "search" && facts.loader().load_error.empty()) {
        const std::string versioned = system::loader_name();
        const Loader unversioned =
            identify_loader(harness, versioned.substr(0, versioned.rfind('.')), facts.report.main_bits());
        facts.has_unversioned_loader = unversioned.load_error.empty();
    }
}

} // namespace cldoctor
