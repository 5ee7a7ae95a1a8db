#pragma once

// Advice, and the experiment that would prove it. A remedy is data, which wording.hpp puts into words for a
// shell, a service or a container. It renames where others would delete.

#include "front/facts/facts.hpp"

namespace cldoctor {

/// One thing to do differently in a child.
struct Change {
    system::VariableChanges variables;
    Strings fresh_folders;
    Strings drop;                      ///< Registrations to leave out, by source.
    Strings add;                       ///< Libraries to register.
    std::optional<std::string> loader; ///< A loader that programs get in some other way than by the search path.
    Strings lifted_limits;
    Strings dropped_layers; ///< By library.
};

enum class Goal {
    driver_lists,         ///< Alone, it lists a device and passes the basic step that it failed.
    driver_works,         ///< The same, and a device that it did not list before passes the basic probes.
    works_in_cxx_program, ///< It lists a device with the C++ library loaded first.
    more_devices,         ///< The loader lists what it did, and more.
    more_gpus,            ///< The loader lists what it did, and another GPU.
    driver_listed,        ///< The loader lists this driver.
    loader_lives,         ///< The loader neither dies nor hangs, and lists what it did.
    nothing_lost,         ///< The loader lives, and lists a device and all that it did.
    rest_listed,          ///< The loader lives, and lists each remaining driver that works alone.
    complete_loader,      ///< The loader has every entry point, and nothing is lost.
    loader_works,         ///< The loader lives, and a device passes the basic probes through it.
};

struct Trial {
    Goal goal;
    int bits;
    std::string driver;
    Change change;
};

/// One thing to do.
struct RemedyStep {
    enum class Kind {
        run,          ///< `subject` is a command that is the same in every place.
        set_variable, ///< To `value`, or with none to remove it.
        give_folder,  ///< Points the variable `subject` at a new folder.
        rename_file,  ///< To `value`.
        install,      ///< The packages `subject`.
        raise_limit,  ///< The one of this name.
        join_group,
        log_in_again,  ///< So that a group which the user has joined takes effect.
        allow_devices, ///< The nodes `subject`, of a GPU of the vendor `value`.
    };

    RemedyStep(std::string command) : subject(std::move(command)) {} // NOLINT(*-explicit-*)
    RemedyStep(const char* command) : subject(command) {}            // NOLINT(*-explicit-*)
    RemedyStep(Kind what, std::string about, std::optional<std::string> to = {}, bool privileged = false)
        : kind(what), subject(std::move(about)), value(std::move(to)), needs_administrator(privileged) {}

    Kind kind = Kind::run;
    std::string subject;
    std::optional<std::string> value;
    bool needs_administrator = false;
};

struct Remedy {
    std::string text;
    std::vector<RemedyStep> steps;
    std::optional<Trial> trial; ///< None where cldoctor cannot try it, as with installing a package.
    bool seen_to_work = false;  ///< A probe has tried it already.
};

Remedy change_variables(std::string text, const system::VariableChanges& variables, Goal goal, int bits,
                        const std::string& driver = "");

/// For a kernel that a driver gets wrong. `best` is null if there is no cure.
Remedy remedy_for_kernel(const KernelCure* best, std::size_t cures_tried);

/// LD_LIBRARY_PATH with a folder put first, or taken out.
system::VariableChanges library_path_with(const Facts& facts, const std::string& folder);
system::VariableChanges library_path_without(const Facts& facts, const std::string& folder);

Remedy disable_registrations(const Facts& facts, const Strings& sources, Goal goal, int bits);

/// Makes a registration name this library and nothing else, keeping the old file as a backup.
Remedy rewrite_registration(const Facts& facts, const Registration& registration, const std::string& library, Goal goal,
                            int bits, const std::string& driver = "");

/// Registers a driver where this loader looks.
Remedy register_driver(const Facts& facts, const Driver& driver, const Loader& loader);

/// Ways to make a driver get another copy of a library that it needs.
std::vector<Remedy> ways_to_another_copy(const Facts& facts, const Driver& driver, const std::string& name_or_path);

/// Ways to make programs get another of the loaders at hand.
std::vector<Remedy> switch_loader(const Facts& facts, Goal goal, int bits, const std::string& driver = "");

/// One word for Windows' cmd.
std::string cmd_word(const std::string& text);

Remedy switch_registry_values(const std::vector<const Registration*>& registrations, bool on);

struct Packages {
    std::string debian;
    std::string fedora;
    std::string arch;
    std::string suse;
};

/// Whether the system is a known release of this distribution, and an earlier one than that.
bool is_older_than(const Facts& facts, const std::string& distribution, double release);

/// On an unknown distribution the text names the package for all three families.
Remedy install(const Facts& facts, const std::string& text, const Packages& packages);
Remedy reinstall(const Facts& facts, const std::string& path, const std::string& package);
Remedy install_library(const Facts& facts, const std::string& name, int bits);

/// A path that no command can take for an option.
std::string path_word(const std::string& path);

/// The command, with sudo if this user needs it.
std::string as_administrator(const Facts& facts, const std::string& command, bool needed = true);

} // namespace cldoctor
