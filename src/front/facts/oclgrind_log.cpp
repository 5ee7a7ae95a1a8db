#include "front/facts/oclgrind_log.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "text/pattern.hpp"

namespace cldoctor::trace {
namespace {

constexpr std::size_t longest_log_line = 400;

std::uint64_t number_in(const std::string& digits, int base = 10) {
    return std::strtoull(digits.c_str(), nullptr, base);
}

void read_detail(const std::string& line, KernelFault& fault) {
    static const Pattern entity(R"(\t(?:Entity|Work-item|First entity|Second entity): +(\S+\)).*?(?:Group(\S+))?)");
    static const Pattern place(R"(\tAt line (\d+) \(column (\d+)\) of (.*):)");
    KernelStep* const step = fault.steps.empty() ? nullptr : &fault.steps.back();
    if (line.starts_with("\tKernel:")) {
        fault.kernel = split(line, " ").back();
    } else if (const Strings who = entity.match(line); !who.empty()) {
        // A work-item says more than its work-group, which comes first.
        (step != nullptr && step->line == 0 && step->instruction.empty() ? *step : fault.steps.emplace_back()) = {
            who[1], who[2]};
    } else if (line.starts_with("\tWork-group: ")) {
        fault.steps.push_back({"Group" + split(line, " ").back()});
    } else if (line.starts_with("\tOnly ")) {
        fault.details.push_back(line.substr(1) + ".");
    } else if (line.starts_with("\tPrevious work-items")) {
        fault.steps.push_back({"others of its work-group"});
    } else if (const Strings at = place.match(line); !at.empty() && step != nullptr) {
        step->line = static_cast<int>(number_in(at[1]));
        step->column = static_cast<int>(number_in(at[2]));
        step->file = file_name(at[3]);
    } else if (line.starts_with("\t  ") && step != nullptr) {
        (step->line == 0 ? step->instruction : step->text) = line.substr(3);
    }
}

std::vector<KernelFault> messages_in(std::string_view log) {
    static const Pattern addressed(R"((.*) (\w+) memory address 0x([0-9a-f]+))");
    static const Pattern sized(R"(Invalid \w+ of size (\d+).*)");
    std::vector<KernelFault> all;
    for (std::string& line : split(log, "\r\n")) {
        line.resize(std::min(line.size(), longest_log_line));
        if (line[0] == '\t' && !all.empty()) {
            read_detail(line, all.back());
        } else if (!all.empty() && all.back().what.starts_with("OCLGRIND FATAL") && all.back().kernel.empty()) {
            all.back() = {.kind = KernelFaultKind::oclgrind_failed, .what = line};
        } else if (const Strings parts = addressed.match(line); !parts.empty()) {
            const Strings access = sized.match(line);
            all.push_back({.what = parts[1] + " " + parts[2] + " memory",
                           .is_write = contains(parts[1], "write"),
                           .access_size = access.empty() ? 0 : static_cast<std::size_t>(number_in(access[1])),
                           .memory = parts[2],
                           .address = number_in(parts[3], 16)});
        } else {
            all.push_back({.what = line});
        }
    }
    std::erase_if(all, [](const KernelFault& fault) { return fault.steps.empty(); });
    return all;
}

KernelFaultKind kind_of(const KernelFault& fault) {
    using enum KernelFaultKind;
    const std::string& instruction = fault.steps.front().instruction;
    // A whole struct or a vector of three is stored with its padding, and what is put in local memory may never be
    // used.
    if (fault.what.starts_with("Uninitialized value written") &&
        (fault.memory != "global" || contains(instruction, "llvm.memcpy") || contains(instruction, "extractVec"))) {
        return copied_padding;
    }
    for (const auto& [sign, kind] : {std::pair{"data race", data_race},
                                     {"divergence", divergent_barrier},
                                     {"to read-only", read_only_write},
                                     {"from write-only", write_only_read},
                                     {"aligned", misaligned},
                                     {"of size", out_of_bounds},
                                     {"exceeds static array", out_of_bounds},
                                     {"ninitialized", uninitialised}}) {
        if (fault.kind != oclgrind_failed && contains(fault.what, sign)) {
            return kind;
        }
    }
    return fault.kind;
}

std::set<std::pair<std::string, int>> lines_of(const KernelFault& fault) {
    std::set<std::pair<std::string, int>> lines;
    for (const KernelStep& step : fault.steps) {
        lines.emplace(step.file, step.line);
    }
    return lines;
}

/// A barrier orders only the work-items of one group, and cannot help those that update one place in one statement.
bool barrier_would_help(const std::vector<KernelFault>& races) {
    const bool one_address = races.size() > 1 && std::ranges::all_of(races, [&](const KernelFault& race) {
                                 return race.address == races.front().address;
                             });
    return std::ranges::all_of(races, [&](const KernelFault& race) {
        const KernelStep& one = race.steps.front();
        const KernelStep& other = race.steps.back();
        return (race.memory == "local" || one.group == other.group) &&
               (one.line != other.line || (one.column != other.column && !one_address));
    });
}

} // namespace

std::pair<std::uint64_t, std::int64_t> buffer_at(std::uint64_t address, int bits) {
    const int offset_bits = bits == 64 ? 48 : 24;
    const std::uint64_t number = (address + (std::uint64_t{1} << (offset_bits - 1))) >> offset_bits;
    return {number, static_cast<std::int64_t>(address - (number << offset_bits))};
}

std::string offset_phrase(std::int64_t offset, std::size_t access_size, std::size_t memory_size) {
    const auto start = static_cast<std::size_t>(offset);
    if (offset < 0) {
        return counted(0 - start, "byte") + " before its start";
    }
    const std::size_t end = start + access_size;
    return fmt::format("{} of its {}",
                       end > memory_size      ? counted(end - memory_size, "byte") + " past the end"
                       : start == memory_size ? "just past the end"
                                              : fmt::format("at byte {}", start),
                       counted(memory_size, "byte"));
}

bool stopped_reporting(std::string_view log) { return contains(log, "suppressing further errors"); }

system::VariableChanges oclgrind_checks(const std::string& log_file) {
    // An optimiser removes much undefined behaviour before Oclgrind can see it.
    return {{"OCLGRIND_LOG", log_file},
            {"OCLGRIND_DATA_RACES", "1"},
            {"OCLGRIND_UNINITIALIZED", "1"},
            {"OCLGRIND_BUILD_OPTIONS", system::variable("OCLGRIND_BUILD_OPTIONS").value_or("") + " -cl-opt-disable"}};
}

std::vector<KernelFault> parse_oclgrind_log(std::string_view log) {
    using enum KernelFaultKind;
    std::vector<std::vector<KernelFault>> groups;
    for (KernelFault& fault : messages_in(log)) {
        fault.kind = kind_of(fault);
        const auto group = std::ranges::find_if(groups, [&](const std::vector<KernelFault>& others) {
            const KernelFault& other = others.front();
            return std::tie(other.kind, other.kernel, other.memory) ==
                       std::tie(fault.kind, fault.kernel, fault.memory) &&
                   (fault.kind != out_of_bounds ||
                    (other.what.substr(0, 10) == fault.what.substr(0, 10) &&
                     buffer_at(other.address, 64).first == buffer_at(fault.address, 64).first)) &&
                   lines_of(other) == lines_of(fault);
        });
        (group != groups.end() ? *group : groups.emplace_back()).push_back(std::move(fault));
    }
    std::vector<KernelFault> faults;
    for (const std::vector<KernelFault>& group : groups) {
        const auto across_groups = std::ranges::find_if(
            group, [](const KernelFault& each) { return each.steps.front().group != each.steps.back().group; });
        KernelFault& fault = faults.emplace_back(across_groups != group.end() ? *across_groups : group.front());
        fault.count = group.size();
        fault.kind = fault.kind == data_race && barrier_would_help(group) ? missing_barrier : fault.kind;
    }
    const std::vector<KernelFault> all = faults;
    std::erase_if(faults, [&](const KernelFault& fault) {
        return std::ranges::any_of(all, [&](const KernelFault& cause) {
            const bool is_race = fault.kind == data_race || fault.kind == missing_barrier;
            const bool is_unset = fault.kind == uninitialised || fault.kind == copied_padding;
            const bool same_access = lines_of(cause) == lines_of(fault) && fault.kind == out_of_bounds &&
                                     cause.kind == out_of_bounds && fault.memory.empty() && !cause.memory.empty();
            return cause.kernel == fault.kernel && ((is_unset && cause.kind < misaligned) ||
                                                    (is_race && cause.kind == divergent_barrier) || same_access);
        });
    });
    return faults;
}

} // namespace cldoctor::trace
