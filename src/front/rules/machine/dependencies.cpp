// Libraries that a driver needs and does not get, or gets the wrong copy of.

#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"
#include "text/pattern.hpp"

namespace cldoctor {
namespace {

/// The dynamic linker's complaint that a library lacks a symbol or a symbol version.
struct MissingRequirement {
    std::string provider; ///< Empty for a plain symbol, which could have come from any library.
    std::string what;
    std::string needer;
};

std::optional<MissingRequirement> missing_requirement_in(const std::string& messages) {
    static const Pattern version(R"((.+): version `([^']+)' not found \(required by (.+)\))");
    static const Pattern symbol(R"((?:.*symbol lookup error: )?(.+): undefined symbol: ([^ ,]+).*)");
    for (const std::string& line : split(messages, "\n")) {
        if (line.size() >= 2048) {
            continue;
        }
        if (const Strings match = version.match(line); !match.empty()) {
            return MissingRequirement{match[1], "version " + match[2], match[3]};
        }
        if (const Strings match = symbol.match(line); !match.empty()) {
            return MissingRequirement{"", "the symbol " + match[2], match[1]};
        }
    }
    return std::nullopt;
}

/// "a.icd registers liba.so, which needs libb.so, which needs libc.so".
std::string chain_phrase(const Facts& facts, const Driver& driver, const std::string& name) {
    std::string phrase = registered_phrase(facts, driver);
    if (file_name(name) != file_name(driver.library)) {
        for (const std::string& link : facts.details(driver).trace.chain(driver.library, name)) {
            phrase += ", which needs " + link;
        }
    }
    return phrase;
}

Strings copy_evidence(const DriverDetails& details, const std::string& path) {
    const LibraryLookup* lookup = details.trace.find(path);
    const std::string package = details.package_of(path);
    Strings lines;
    if (lookup != nullptr && !lookup->source.empty()) {
        lines.push_back(fmt::format("That copy{} was loaded because it was found through {}.",
                                    package.empty() ? "" : ", from the package " + package + ",", lookup->source));
    }
    if (const Strings copies = details.copies_of(path); !copies.empty()) {
        lines.push_back("Other copies: " + listed(copies) + ".");
    }
    return lines;
}

/// Each library that LD_LIBRARY_PATH supplied may be of another release than the driver expects.
std::vector<Remedy> ways_off_the_library_path(const Facts& facts, const Driver& driver, Goal goal, Strings& evidence) {
    std::vector<Remedy> remedies;
    Strings folders;
    for (const LibraryLookup& lookup : facts.details(driver).trace.lookups) {
        if (lookup.found && lookup.source == "LD_LIBRARY_PATH" && lookup.path != driver.library &&
            !includes(folders, folder_of(lookup.path))) {
            folders.push_back(folder_of(lookup.path));
            evidence.push_back(fmt::format("It got {} through LD_LIBRARY_PATH.", lookup.path));
            remedies.push_back(change_variables(fmt::format("Take {} out of LD_LIBRARY_PATH.", folders.back()),
                                                library_path_without(facts, folders.back()), goal, driver.bits,
                                                driver.id));
        }
    }
    return remedies;
}

/// The latest first. Windows' exception names a delay-loaded module even where no import table does.
Strings sought_in_vain(const LoadTrace& trace, const std::string& output) {
    static const Pattern delay_loaded(R"(The delay-loaded module (.{1,260}) was not found)");
    Strings modules;
    if (const Strings match = delay_loaded.search(output); !match.empty()) {
        modules.push_back(match[1]);
    }
    for (auto lookup = trace.lookups.rbegin(); lookup != trace.lookups.rend(); ++lookup) {
        if (!lookup->found && !trace.find(lookup->name)->found) {
            add_once(modules, lookup->name);
        }
    }
    return modules;
}

void draft_run_time_module(const Facts& facts, Drafts& drafts, const Driver& driver) {
    const Result* failed = facts.failed_basic_step(driver);
    const std::string said = failed == nullptr  ? driver.output
                             : failed->incident ? failed->incident->output
                                                : failed->failure.value().log;
    for (const std::string& module : sought_in_vain(facts.details(driver).trace, said)) {
        // Drivers look for many optional libraries. One is to blame if supplying it cures the
        // fault, or if the driver's dying words name it.
        const bool named = contains(said, file_name(module)) && (driver.died() || failed != nullptr);
        Draft& draft =
            drafts.add(driver, fmt::format("{}, which {} after failing to find {}.", registered_phrase(facts, driver),
                                           driver_failure_phrase(facts, driver), module));
        draft.finding.evidence = driver_failure_evidence(facts, driver);
        draft.remedies = ways_to_another_copy(facts, driver, module);
        if (named && driver.died()) {
            draft.remedies.push_back(
                disable_registrations(facts, driver.registrations, Goal::loader_lives, driver.bits));
        }
        draft.remedies.push_back(install_library(facts, file_name(module), driver.bits));
        draft.only_if_verified = !named;
    }
}

} // namespace

RULE("missing-dependency", Rank::cause, Severity::warning, Blame::installation,
     "A driver needs a library, directly or through others, that the dynamic linker cannot find. The loader then drops "
     "the driver without a word. If the driver opens that library itself later on, it may instead crash, have no "
     "device, or fail every build.") {
    for (const Driver& driver : facts.report.drivers) {
        const std::string name = subject_of_error(driver.error);
        const bool wrong_size = contains(driver.error, "wrong ELF class");
        if (driver.state == State::not_loaded && name != driver.registered_as && name != driver.library &&
            (contains(driver.error, ": cannot open ") || wrong_size)) {
            const Strings copies = facts.details(driver).copies_of(name);
            const std::string why = !copies.empty() ? "is not on the library search path"
                                    : wrong_size    ? fmt::format("is not installed in {} bits", driver.bits)
                                                    : "is not installed";
            Draft& draft = drafts.add(driver, fmt::format("{}, which {}.", chain_phrase(facts, driver, name), why));
            draft.finding.evidence = {driver.error};
            if (!copies.empty()) {
                draft.finding.evidence.push_back("There is a file of that name at " + listed(copies) + ".");
            }
            draft.remedies = ways_to_another_copy(facts, driver, name);
            draft.remedies.push_back(install_library(facts, file_name(name), driver.bits));
        } else if (driver.state != State::not_loaded && facts.is_failing(driver)) {
            draft_run_time_module(facts, drafts, driver);
        }
    }
}

RULE("mismatched-dependency", Rank::cause, Severity::warning, Blame::installation,
     "A driver finds a library of the right name that lacks a symbol or symbol version it needs: the copy is too old, "
     "or belongs to another release and came first through LD_LIBRARY_PATH. Khronos loaders then drop the driver; "
     "under ocl-icd it may load, and end the program when it reaches the missing function.") {
    for (const Driver& driver : facts.report.drivers) {
        const DriverDetails& details = facts.details(driver);
        const Result* failed = facts.failed_basic_step(driver);
        const std::string late = failed != nullptr && failed->incident ? failed->incident->output
                                 : driver.died()                       ? driver.output
                                                                       : "";
        const std::string bound = details.fully_bound && facts.is_dropped(driver) ? details.fully_bound->error : "";
        const auto missing = missing_requirement_in(driver.error + "\n" + late + "\n" + bound);
        if (!missing) {
            continue;
        }
        Draft& draft = drafts.add(
            driver, fmt::format("{}, which needs {}{}.", chain_phrase(facts, driver, missing->needer), missing->what,
                                missing->provider.empty() ? ", which none of the libraries that it gets has"
                                                          : ", which " + missing->provider + " lacks"));
        draft.finding.evidence = copy_evidence(details, missing->provider);
        if (missing->provider.empty()) {
            draft.remedies = ways_off_the_library_path(
                facts, driver,
                driver.state == State::ok && failed == nullptr ? Goal::driver_listed : Goal::driver_works,
                draft.finding.evidence);
        } else {
            draft.remedies = ways_to_another_copy(facts, driver, missing->provider);
        }
        append(draft.finding.evidence, bound.empty() ? driver_failure_evidence(facts, driver) : Strings{bound});
        if (driver.died()) {
            draft.remedies.push_back(
                disable_registrations(facts, driver.registrations, Goal::loader_lives, driver.bits));
        }
        draft.remedies.push_back(
            {"Install the release of the driver that was built for this system, with its own libraries."});
    }
}

RULE("cxx-library-clash", Rank::cause, Severity::warning, Blame::installation,
     "A driver brings a newer libstdc++ than the system's, and a process can hold only one. clinfo, a C program, sees "
     "the driver. A C++ program has loaded the system's copy first, so the driver fails to load and is silently "
     "dropped. Another driver that loads the system's copy has the same effect on every program.") {
    for (const Driver& driver : facts.report.drivers) {
        const DriverDetails& details = facts.details(driver);
        if (!details.in_cxx_program || details.in_cxx_program->state == State::ok ||
            details.in_cxx_program->state == State::skipped) {
            continue;
        }
        const Survey& survey = *details.in_cxx_program;
        const auto missing = missing_requirement_in(survey.error);
        const std::string cause = missing && !missing->provider.empty()
                                      ? fmt::format("{} needs {}, which the system's {} lacks",
                                                    file_name(missing->needer), missing->what, missing->provider)
                                      : "it fails once the system's C++ library is loaded";
        Draft& draft = drafts.add(driver, fmt::format("{}, which C programs can use and C++ programs cannot: {}.",
                                                      registered_phrase(facts, driver), cause));
        draft.subjects.insert(draft.subjects.begin(), subject_of(driver) + " in C++");
        draft.finding.evidence = survey.incident ? incident_evidence(*survey.incident) : Strings{survey.error};
        if (facts.is_loaded(driver) && facts.is_dropped(driver)) {
            draft.finding.evidence.emplace_back(
                "Here even C programs lose it, because another driver loads the system's copy first.");
        }
        if (!facts.is_loaded(driver)) {
            draft.subjects.pop_back();
            draft.costs_device = false;
        }
        for (const std::string& own : driver.loaded_libraries) {
            if (file_name(own).starts_with("libstdc++")) {
                const std::string path = std::filesystem::path(own).lexically_normal().string();
                const std::string others = facts.variable("LD_PRELOAD").value_or("");
                draft.finding.evidence.push_back("Alone, the driver gets " + path + ".");
                draft.remedies.push_back(
                    change_variables("Have programs load the driver's own libstdc++, which serves them as well.",
                                     {{"LD_PRELOAD", others.empty() ? path : path + ":" + others}},
                                     Goal::works_in_cxx_program, driver.bits, driver.id));
                draft.remedies.push_back(change_variables("Put the driver's libraries first on the search path.",
                                                          library_path_with(facts, folder_of(path)),
                                                          Goal::works_in_cxx_program, driver.bits, driver.id));
            }
        }
        draft.remedies.push_back(
            {"Upgrade the system's libstdc++, or use a release of the driver that was built for this system."});
    }
}

} // namespace cldoctor
