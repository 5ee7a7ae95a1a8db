#include "front/judging/inspection.hpp"

#include <fmt/core.h>

#include "front/judging/variants.hpp"
#include "text/pattern.hpp"

namespace cldoctor::verify {
namespace {

using trace::FaultedArgument;
using trace::KernelFault;
using trace::KernelFaultKind;

/// Options under which Oclgrind fills a variable that has no initialiser with a pattern, where it would clear it.
constexpr const char* patterned_variables = "-cl-opt-disable -ftrivial-auto-var-init=pattern";

constexpr double longest_inspection = 10;
/// All work-groups are run if the first and the last promise that they take no longer.
constexpr double longest_whole_run = 4;
constexpr double longest_second_opinion = 0.5;
constexpr std::size_t largest_log = std::size_t{16} << 20;
constexpr std::size_t items_worth_no_trial = 512;
/// The race detector keeps 48 bytes for each byte of memory.
constexpr std::size_t most_bytes_for_races = std::size_t{24} << 20;
constexpr std::size_t most_bytes_for_second_opinion = std::size_t{1} << 20;

/// Units get names, since Oclgrind calls them all input.cl.
Launch with_named_units(Launch launch) {
    for (std::size_t index = 0; index < launch.other_units.size(); ++index) {
        std::string& source = launch.other_units[index].source;
        source.replace(0, source.starts_with("\xef\xbb\xbf") ? 3 : 0,
                       fmt::format("#line 1 \"{}\"\n", kernel_model::unit_name(index + 1)));
    }
    return launch;
}

/// Oclgrind counts calls in lines such as "64 - call _Z3maxDv2_ii()", where Dv marks a vector.
bool has_vector_function(const std::string& printed) {
    static const Pattern call(R"( +\d+ - call _Z\d+([a-z_0-9]+)Dv.*)");
    return std::ranges::any_of(split(printed, "\r\n"), [](const std::string& line) {
        const Strings parts = call.match(line);
        return !parts.empty() && kernel_model::kind_of_function(parts[1]) <= kernel_model::FunctionKind::inexact;
    });
}

/// Oclgrind quotes the line of the text that it built, which is another after rewriting.
void quote_given_line(const Launch& given, trace::KernelStep& step) {
    if (step.file != kernel_model::unit_name(0) || step.line < 1) {
        return;
    }
    std::string_view rest = given.source;
    for (int line = 1; line < step.line && !rest.empty(); ++line) {
        rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
    }
    step.text = rest.substr(0, rest.find('\n'));
}

FaultedArgument one_of_arguments(const Parameters& parameters, const std::vector<std::size_t>& indices) {
    Strings phrases;
    std::ranges::transform(indices, std::back_inserter(phrases),
                           [&](std::size_t index) { return argument_phrase(parameters, index); });
    return {indices.empty() ? std::nullopt : std::optional(indices.front()), join(phrases, ", or ")};
}

FaultedArgument argument_at(const Launch& launch, const Parameters& parameters, const KernelFault& fault, int bits) {
    const auto [number, offset] = trace::buffer_at(fault.address, bits);
    std::uint64_t made = 0;
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        const bool is_memory = argument.kind == ArgumentKind::buffer || argument.kind == ArgumentKind::image;
        if (is_memory && !argument.shares && ++made == number) {
            return {index, argument_phrase(parameters, index) + ", " +
                               trace::offset_phrase(offset, fault.access_size, argument.bytes.size())};
        }
    }
    return {};
}

/// Where a message has no address, the line may name only one argument that it could be about.
FaultedArgument argument_named(const Launch& launch, const Parameters& parameters, const KernelFault& fault) {
    const Strings words = split(fault.steps.front().text, " \t()[]{}*&+-/=<>,;.!|^?:");
    std::vector<std::size_t> possible;
    std::vector<std::size_t> named;
    for (std::size_t index = 0; index < std::min(launch.arguments.size(), parameters.size()); ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        const bool fits = fault.memory == "local"                          ? argument.kind == ArgumentKind::local
                          : fault.kind == KernelFaultKind::read_only_write ? argument.access == KernelAccess::read_only
                          : fault.kind == KernelFaultKind::write_only_read
                              ? argument.access == KernelAccess::write_only
                              : fault.kind == KernelFaultKind::misaligned && argument.kind == ArgumentKind::buffer;
        if (fits) {
            possible.push_back(index);
        }
        if (fits && includes(words, parameters[index].name)) {
            named.push_back(possible.back());
        }
    }
    const bool is_only_one =
        possible.size() == 1 && fault.memory != "local" && fault.kind != KernelFaultKind::misaligned;
    return one_of_arguments(parameters, is_only_one ? possible : named);
}

std::string unwritten_arguments(const Launch& launch, const Parameters& parameters) {
    Strings phrases;
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        if (!launch.arguments[index].unwritten.empty() && launch.arguments[index].access != KernelAccess::write_only) {
            phrases.push_back(argument_phrase(parameters, index));
        }
    }
    return join(phrases, "; ");
}

FaultedArgument changed_read_only_arguments(const Launch& launch, const LaunchOutcome& outcome) {
    std::vector<std::size_t> changed;
    for (std::size_t index = 0, output = 0; index < launch.arguments.size(); ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        if (argument.read_back && outcome.outputs.at(output++) != argument.bytes &&
            argument.access == KernelAccess::read_only) {
            changed.push_back(index);
        }
    }
    return one_of_arguments(outcome.parameters, changed);
}

void name_arguments(const Launch& launch, const Parameters& parameters, int bits, KernelFault& fault) {
    quote_given_line(launch, fault.steps.front());
    const bool is_global = fault.memory == "global" || fault.memory == "constant";
    fault.argument =
        is_global ? argument_at(launch, parameters, fault, bits) : argument_named(launch, parameters, fault);
    if (const std::string unwritten = unwritten_arguments(launch, parameters);
        fault.kind == KernelFaultKind::uninitialised && !unwritten.empty()) {
        fault.details.push_back(fmt::format("Before the launch, nothing had written all of {}.", unwritten));
    }
    for (trace::KernelStep& step : fault.steps) {
        // The source is private.
        step.text.clear();
        step.file = kernel_model::given_file_name(launch, step.file);
    }
}

} // namespace

Inspection Inspector::attempt(const Launch& launch, const Launch& given, system::VariableChanges changes) const {
    const std::string log = runner_.new_file_name();
    system::VariableChanges usual = trace::oclgrind_checks(log);
    usual.insert({{"OCLGRIND_INST_COUNTS", "1"},
                  {"OCLGRIND_MAX_ERRORS", "10000"},
                  {"OCLGRIND_QUICK", std::nullopt},
                  {"OCLGRIND_INTERACTIVE", std::nullopt},
                  {"OCLGRIND_UNIFORM_WRITES", std::nullopt},
                  {"OCLGRIND_NUM_THREADS", "1"},
                  {"OCLGRIND_MAX_WGSIZE", "65536"},
                  {"OCLGRIND_LOCAL_MEM_SIZE", "16777216"},
                  {"OCLGRIND_CONSTANT_MEM_SIZE", "1073741824"},
                  {"OCLGRIND_GLOBAL_MEM_SIZE", "2147483647"},
                  {"LC_ALL", "C"}});
    changes.merge(usual);
    Inspection inspection{runner_.run(oclgrind_, with_named_units(with_fixed_groups(portable(launch, own_))),
                                      {.variables = changes, .seconds = longest_inspection})};
    inspection.answer.role = Role::oclgrind;
    inspection.ran_vector_function = has_vector_function(inspection.answer.printed);
    const std::string messages = system::read_start(log, largest_log);
    inspection.faults = trace::parse_oclgrind_log(messages);
    inspection.lost_faults = trace::stopped_reporting(messages) || messages.size() == largest_log;
    std::filesystem::remove(Path(log));
    std::erase_if(inspection.faults, [](const KernelFault& fault) {
        return fault.kind == KernelFaultKind::uninitialised && fault.steps.front().file == kernel_model::generated_file;
    });
    for (KernelFault& fault : inspection.faults) {
        name_arguments(given, inspection.answer.outcome.parameters, oclgrind_.driver->bits, fault);
        if (fault.kind == KernelFaultKind::read_only_write && !fault.argument.index && inspection.answer.counts()) {
            fault.argument = changed_read_only_arguments(launch, inspection.answer.outcome);
        }
        if (fault.kind == KernelFaultKind::oclgrind_failed) {
            inspection.answer.abstention = "cannot run it: " + fault.what;
        }
    }
    return inspection;
}

void Inspector::vary_unset_variables(const Launch& launch, system::VariableChanges changes,
                                     Inspection& inspection) const {
    changes["OCLGRIND_DATA_RACES"] = std::nullopt;
    changes["OCLGRIND_BUILD_OPTIONS"] = patterned_variables;
    const Answer other = attempt(launch, launch, changes).answer;
    const Parameters& parameters = inspection.answer.outcome.parameters;
    const Comparison comparison(launch, parameters, nullptr, false);
    const auto changed = other.counts() ? comparison.between(launch, inspection.answer, other) : std::nullopt;
    if (changed) {
        const bool may_be_padding = comparison.elements_of(changed->argument).may_hide_padding;
        inspection.faults.push_back(
            {.kind = may_be_padding ? KernelFaultKind::copied_padding : KernelFaultKind::uninitialised,
             .what = "A read of a variable that nothing has set",
             .kernel = launch.kernel,
             .details = {"What the kernel writes changes with what such variables happen to hold."},
             .argument = {
                 changed->argument,
                 fmt::format("{}, at element {}", argument_phrase(parameters, changed->argument), changed->index)}});
    }
}

Inspection Inspector::check(const Launch& launch, const Launch& given, bool only_ends) const {
    system::VariableChanges changes;
    if (only_ends) {
        changes["OCLGRIND_QUICK"] = "1";
    }
    const bool sees_races =
        launch.memory_size() <= (is_second_opinion_ ? most_bytes_for_second_opinion : most_bytes_for_races);
    if (!sees_races) {
        changes["OCLGRIND_DATA_RACES"] = std::nullopt;
    }
    // The check for unset values knows fewer instructions than Oclgrind itself, and takes what is read from an image
    // to be unset at random.
    const bool has_images = std::ranges::count(launch.arguments, ArgumentKind::image, &LaunchArgument::kind) > 0;
    Inspection inspection = has_images ? Inspection() : attempt(launch, given, changes);
    if (has_images || inspection.answer.symptom == Symptom::crash || !inspection.answer.abstention.empty()) {
        changes["OCLGRIND_UNINITIALIZED"] = std::nullopt;
        inspection = attempt(launch, given, changes);
        inspection.saw_unset_memory = false;
        if (inspection.answer.counts() && !inspection.found_undefined()) {
            vary_unset_variables(launch, changes, inspection);
        }
    }
    inspection.saw_races = sees_races;
    inspection.answer.is_partial = only_ends;
    return inspection;
}

Inspection Inspector::inspect(const Launch& launch, const Launch& given) const {
    const Launch sizes = with_fixed_groups({.global_size = launch.global_size, .local_size = launch.local_size});
    const std::size_t groups = group_count(sizes);
    std::size_t items = 1;
    std::ranges::for_each(sizes.global_size, [&](std::size_t along) { items *= along; });
    if (groups <= 2 || items <= items_worth_no_trial) {
        return check(launch, given, false);
    }
    Inspection ends = check(launch, given, true);
    if (!ends.answer.counts() || ends.found_undefined() ||
        ends.answer.outcome.kernel_seconds * static_cast<double>(groups) / 2 >
            (is_second_opinion_ ? longest_second_opinion : longest_whole_run)) {
        return ends;
    }
    Inspection whole = check(launch, given, false);
    return whole.answer.counts() || whole.found_undefined() ? whole : ends;
}

Answer Inspector::run(const Launch& launch, const std::string& options, bool only_ends) const {
    Answer answer = attempt(launch, launch,
                            {{"OCLGRIND_DATA_RACES", std::nullopt},
                             {"OCLGRIND_UNINITIALIZED", std::nullopt},
                             {"OCLGRIND_INST_COUNTS", std::nullopt},
                             {"OCLGRIND_QUICK", only_ends ? std::optional("1") : std::nullopt},
                             {"OCLGRIND_BUILD_OPTIONS", options}})
                        .answer;
    answer.is_partial = only_ends;
    return answer;
}

} // namespace cldoctor::verify
