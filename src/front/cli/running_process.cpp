#include "front/cli/running_process.hpp"

#include <fmt/core.h>

#include "front/harness/queries.hpp"
#include "front/inventory/machine.hpp"
#include "front/rules/evidence.hpp"
#include "redaction/redaction.hpp"
#include "system/files.hpp"
#include "system/guarded_folder.hpp"
#include "system/library.hpp"
#include "system/other_process.hpp"
#include "system/terminal.hpp"
#include "json/reading.hpp"
#include "json/writing.hpp"

namespace cldoctor {
namespace {

Strings differing_variables(const Variables& its) {
    const Variables own = system::environment();
    Variables all = its;
    all.insert(own.begin(), own.end());
    const Secrets secrets = secrets_among(its);
    Strings set;
    Strings unset;
    for (const auto& [name, value] : all) {
        if ((bears_on_opencl(name) || name == "HOME") && !holds_a_secret(name, value) &&
            (!own.contains(name) || !its.contains(name) || own.at(name) != value)) {
            its.contains(name) ? set.push_back(name + "=" + secrets.removed_from(value, Author::others))
                               : unset.push_back(name);
        }
    }
    Strings lines;
    append(lines, set.empty() ? Strings() : Strings{"it has " + listed(set, 12)});
    append(lines, unset.empty() ? Strings() : Strings{"it has no " + listed(unset, 12)});
    return lines;
}

/// Those that can choose no file, and so no code. A driver's cache holds code too.
Variables harmless_variables(Variables variables) {
    std::erase_if(variables, [](const auto& entry) {
        const auto& [name, value] = entry;
        return !bears_on_opencl(name) || name.starts_with("LD_") || name.starts_with("OCL") ||
               name.starts_with("OPENCL") || contains(name, "CACHE") || name == "TMPDIR" ||
               value.find_first_of("/. ") != std::string::npos;
    });
    variables["PATH"] = "/usr/bin:/bin";
    return variables;
}

std::string examined_in_child(const system::OtherProcess& process, Scope scope,
                              const std::function<Report(const Scope&)>& examine) {
    const bool is_whole = process.escapes.empty();
    scope.process = process.description;
    append(scope.process->differences, differing_variables(process.environment));
    for (const std::string& escape : process.escapes) {
        add_once(scope.process->not_taken_on, escape);
    }
    if (!is_whole) {
        scope.process->not_taken_on.emplace_back("and so neither its files, its loader nor its variables that name "
                                                 "files, since their code would have had more rights than the process");
    }
    return process.run_as_it(is_whole ? process.environment : harmless_variables(process.environment), [&] {
        std::optional<system::GuardedFolder> home;
        if (!is_whole) {
            Variables variables = system::environment();
            variables["HOME"] = home.emplace().path().string();
            system::replace_environment(variables);
        }
        try {
            Harness harness(Options{}.timeout, 1, {});
            const std::string usual = identify_loader(harness, system::loader_name(), *scope.bits).path;
            if (is_whole && !scope.loader && !process.loader.empty() && system::real_path(usual) != process.loader) {
                scope.loader = process.loader;
                scope.process->differences.push_back("it has loaded " + process.loader);
            }
        } catch (const WorkerUnavailable& error) {
            // What the worker printed follows the colon.
            const std::string_view why = error.what();
            const std::size_t colon = std::min(why.find(": "), why.size());
            throw system::ProcessUnavailable(
                fmt::format("its surroundings, in which cldoctor's worker {}{}", why.substr(0, colon),
                            secrets_among(process.environment).removed_from(why.substr(colon), Author::others)));
        }
        return json_text(examine(scope));
    });
}

} // namespace

Report examine_as_process(int id, Scope scope, const std::function<Report(const Scope&)>& examine,
                          std::vector<PrivateText>& private_texts) {
    try {
        system::OtherProcess process(id);
        private_texts = process.private_texts;
        scope.bits = scope.bits.value_or(process.bits);
        scope.allowed_devices = process.allowed_devices;
        system::catch_interrupts();
        std::string json;
        try {
            json = examined_in_child(process, scope, examine);
        } catch (const system::ProcessUnavailable& error) {
            process.escapes.emplace_back(error.what());
            json = examined_in_child(process, scope, examine);
        }
        Report report = parse_report(json);
        remove_secrets(report, secrets_among(process.environment));
        return report;
    } catch (const system::ProcessUnavailable& error) {
        throw UsageError(fmt::format("cannot examine process {}: {}", id, error.what()));
    }
}

} // namespace cldoctor
