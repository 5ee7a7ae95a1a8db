#include "verify/inspection.hpp"

#include <fmt/core.h>

#include "text/pattern.hpp"
#include "verify/variants.hpp"

namespace cldoctor::verify {
namespace {

using trace::KernelFault;
using trace::KernelFaultKind;

constexpr double longest_inspection = 10;
/// All work-groups are run if the first and the last promise that they take no longer.
constexpr double longest_whole_run = 4;
constexpr std::size_t items_worth_no_trial = 512;
/// The race detector keeps 48 bytes for each byte of memory.
constexpr std::size_t most_bytes_for_races = std::size_t{24} << 20;

std::size_t memory_of(const Launch& launch) {
    std::size_t bytes = 0;
    for (const LaunchArgument& argument : launch.arguments) {
        bytes += argument.bytes.size();
    }
    return bytes;
}

/// Units get names, since Oclgrind calls them all input.cl.
Launch with_named_units(Launch launch) {
    for (std::size_t index = 0; index < launch.other_units.size(); ++index) {
        std::string& source = launch.other_units[index].source;
        source.replace(0, source.starts_with("\xef\xbb\xbf") ? 3 : 0,
                       fmt::format("#line 1 \"unit-{}.cl\"\n", index + 2));
    }
    return launch;
}

Strings instructions_in(const std::string& printed) {
    static const Pattern counted_line(R"( +\d+ - (.*))");
    Strings executed;
    for (const std::string& line :
         split(printed.substr(std::min(printed.rfind("Instructions executed for kernel"), printed.size())), "\r\n")) {
        if (const Strings parts = counted_line.match(line.substr(0, 300)); !parts.empty()) {
            executed.push_back(parts[1]);
        }
    }
    return executed;
}

/// Oclgrind numbers buffers from 1 as they are made, and keeps the number in the top bits of an address.
std::string argument_at(const Launch& launch, const Parameters& parameters, const KernelFault& fault, int bits) {
    const int offset_bits = bits == 64 ? 48 : 24;
    const std::uint64_t number = (fault.address + (std::uint64_t{1} << (offset_bits - 1))) >> offset_bits;
    const auto offset = static_cast<std::int64_t>(fault.address - (number << offset_bits));
    std::uint64_t made = 0;
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        const bool is_memory = argument.kind == ArgumentKind::buffer || argument.kind == ArgumentKind::image;
        if (is_memory && !argument.shares && ++made == number) {
            return fmt::format("{}, at byte {} of {}", argument_phrase(parameters, index), offset,
                               argument.bytes.size());
        }
    }
    return "";
}

/// Where a message has no address, the line may name only one argument that it could be about.
std::string argument_named(const Launch& launch, const Parameters& parameters, const KernelFault& fault) {
    const Strings words = split(fault.steps.front().text, " \t()[]{}*&+-/=<>,;.!|^?:");
    Strings possible;
    Strings named;
    for (std::size_t index = 0; index < std::min(launch.arguments.size(), parameters.size()); ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        const bool fits = fault.memory == "local"                          ? argument.kind == ArgumentKind::local
                          : fault.kind == KernelFaultKind::read_only_write ? argument.access == KernelAccess::read_only
                          : fault.kind == KernelFaultKind::write_only_read
                              ? argument.access == KernelAccess::write_only
                              : fault.kind == KernelFaultKind::misaligned && argument.kind == ArgumentKind::buffer;
        if (fits) {
            possible.push_back(argument_phrase(parameters, index));
        }
        if (fits && includes(words, parameters[index].name)) {
            named.push_back(possible.back());
        }
    }
    const bool is_only_one =
        possible.size() == 1 && fault.memory != "local" && fault.kind != KernelFaultKind::misaligned;
    return is_only_one ? possible.front() : join(named, ", or ");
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

std::string changed_read_only_arguments(const Launch& launch, const LaunchOutcome& outcome) {
    Strings phrases;
    for (std::size_t index = 0, output = 0; index < launch.arguments.size(); ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        if (argument.read_back && outcome.outputs.at(output++) != argument.bytes &&
            argument.access == KernelAccess::read_only) {
            phrases.push_back(argument_phrase(outcome.parameters, index));
        }
    }
    return join(phrases, ", or ");
}

void name_arguments(const Launch& launch, const Parameters& parameters, int bits, KernelFault& fault) {
    const bool is_global = fault.memory == "global" || fault.memory == "constant";
    fault.argument =
        is_global ? argument_at(launch, parameters, fault, bits) : argument_named(launch, parameters, fault);
    if (const std::string unwritten = unwritten_arguments(launch, parameters);
        fault.kind == KernelFaultKind::uninitialised && !unwritten.empty()) {
        fault.details.push_back(fmt::format("Before the launch, nothing had written all of {}.", unwritten));
    }
    for (trace::KernelStep& step : fault.steps) {
        // The source is private, and a header has a number before its name.
        step.text.clear();
        static const Pattern numbered(R"((u\d+-)*\d+-(given_)?)");
        step.file = launch.headers.contains(step.file) ? step.file.substr(numbered.search(step.file + "0-")[0].size())
                                                       : step.file;
    }
}

} // namespace

Inspection Inspector::attempt(const Launch& launch, system::VariableChanges changes) {
    const std::string log = replayer_.new_file_name();
    system::VariableChanges usual = trace::oclgrind_checks(log);
    usual.insert({{"OCLGRIND_INST_COUNTS", "1"},
                  {"OCLGRIND_MAX_ERRORS", "300"},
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
    Inspection inspection{replayer_.run(oclgrind_, with_named_units(with_fixed_groups(portable(launch, own_))),
                                        {.variables = changes, .seconds = longest_inspection})};
    inspection.answer.role = Role::oclgrind;
    inspection.executed = instructions_in(inspection.answer.printed);
    inspection.faults = trace::parse_oclgrind_log(system::read_start(log));
    std::filesystem::remove(Path(log));
    for (KernelFault& fault : inspection.faults) {
        name_arguments(launch, inspection.answer.outcome.parameters, oclgrind_.driver->bits, fault);
        if (fault.kind == KernelFaultKind::read_only_write && fault.argument.empty() && inspection.answer.counts()) {
            fault.argument = changed_read_only_arguments(launch, inspection.answer.outcome);
        }
        if (fault.kind == KernelFaultKind::oclgrind_failed) {
            inspection.answer.abstention = "cannot run it: " + fault.what;
        }
    }
    return inspection;
}

void Inspector::vary_unset_variables(const Launch& launch, system::VariableChanges changes, Inspection& inspection) {
    changes["OCLGRIND_DATA_RACES"] = std::nullopt;
    changes["OCLGRIND_BUILD_OPTIONS"] = patterned_variables;
    const Answer other = attempt(launch, changes).answer;
    const Parameters& parameters = inspection.answer.outcome.parameters;
    const auto changed = other.counts() ? mismatch_between(launch, parameters, inspection.answer, other) : std::nullopt;
    if (changed) {
        const bool may_be_padding = !elements_of(launch, parameters, changed->argument).is_known;
        inspection.faults.push_back(
            {.kind = may_be_padding ? KernelFaultKind::copied_padding : KernelFaultKind::uninitialised,
             .what = "A read of a variable that nothing has set",
             .kernel = launch.kernel,
             .details = {"What the kernel writes changes with what such variables happen to hold."},
             .argument =
                 fmt::format("{}, at element {}", argument_phrase(parameters, changed->argument), changed->index)});
    }
}

Inspection Inspector::check(const Launch& launch, bool only_ends) {
    system::VariableChanges changes;
    if (only_ends) {
        changes["OCLGRIND_QUICK"] = "1";
    }
    const bool sees_races = memory_of(launch) <= most_bytes_for_races;
    if (!sees_races) {
        changes["OCLGRIND_DATA_RACES"] = std::nullopt;
    }
    // The check for unset values knows fewer instructions than Oclgrind itself, and takes what is read from an image
    // to be unset at random.
    const bool has_images = std::ranges::count(launch.arguments, ArgumentKind::image, &LaunchArgument::kind) > 0;
    Inspection inspection = has_images ? Inspection() : attempt(launch, changes);
    if (has_images || inspection.answer.symptom == Symptom::crash || !inspection.answer.abstention.empty()) {
        changes["OCLGRIND_UNINITIALIZED"] = std::nullopt;
        inspection = attempt(launch, changes);
        inspection.left_out.emplace_back("unset memory");
        if (inspection.answer.counts() && !inspection.found_undefined()) {
            vary_unset_variables(launch, changes, inspection);
        }
    }
    if (!sees_races) {
        inspection.saw_races = false;
        inspection.left_out.emplace_back("races");
    }
    inspection.answer.is_partial = only_ends;
    return inspection;
}

Inspection Inspector::inspect_whole(const Launch& launch) { return check(launch, false); }

Inspection Inspector::inspect(const Launch& launch) {
    const Launch sizes = with_fixed_groups({.global_size = launch.global_size, .local_size = launch.local_size});
    const std::size_t groups = group_count(sizes);
    std::size_t items = 1;
    std::ranges::for_each(sizes.global_size, [&](std::size_t along) { items *= along; });
    if (groups <= 2 || items <= items_worth_no_trial) {
        return inspect_whole(launch);
    }
    Inspection ends = check(launch, true);
    if (!ends.answer.counts() || ends.found_undefined() ||
        ends.answer.outcome.kernel_seconds * static_cast<double>(groups) / 2 > longest_whole_run) {
        return ends;
    }
    Inspection whole = inspect_whole(launch);
    return whole.answer.counts() || whole.found_undefined() ? whole : ends;
}

Answer Inspector::run(const Launch& launch, const std::string& options) {
    return attempt(launch, {{"OCLGRIND_DATA_RACES", std::nullopt},
                            {"OCLGRIND_UNINITIALIZED", std::nullopt},
                            {"OCLGRIND_BUILD_OPTIONS", options}})
        .answer;
}

std::optional<KernelFault> Inspector::undefined_arithmetic(const Launch& launch) {
    // Oclgrind hands options to Clang, whose checks then call a trap that Oclgrind lacks. Given an empty one, it stops
    // at the unreachable instruction behind the call. The check of signed overflow needs more that cannot be given.
    const std::string checks = "float-cast-overflow,integer-divide-by-zero";
    Launch checked = launch;
    checked.source +=
        "\nvoid cldoctor_trap(char kind) __asm__(\"llvm.ubsantrap\");\nvoid cldoctor_trap(char kind) {}\n";
    const Inspection inspection = attempt(
        checked, {{"OCLGRIND_DATA_RACES", std::nullopt},
                  {"OCLGRIND_UNINITIALIZED", std::nullopt},
                  {"OCLGRIND_BUILD_OPTIONS", fmt::format("-cl-opt-disable -disable-llvm-verifier -disable-llvm-passes "
                                                         "-fsanitize={0} -fsanitize-trap={0}",
                                                         checks)}});
    for (KernelFault fault : inspection.faults) {
        if (contains(fault.steps.front().instruction, "!nosanitize")) {
            fault.kind = KernelFaultKind::other;
            fault.what = "A conversion to an integer type that cannot hold the value, or an integer division by zero,";
            fault.count = 1;
            return fault;
        }
    }
    return std::nullopt;
}

} // namespace cldoctor::verify
